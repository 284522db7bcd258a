//! Finds the files that a path or pattern names.

use std::collections::BTreeMap;

use quern_core::fs::{FileSystem, Kind, join};
use quern_core::{Error, Result};

use crate::{directory, staging};

/// Patterns such as `{a,b}{c,d}` multiply.
const MAX_ALTERNATIVES: usize = 100_000;

/// The files and streams under `pattern`, sorted by path.
///
/// A path that exists is never a pattern. Directories are read to any depth. Names that start with
/// `_` or `.` are skipped unless they are spelt out.
pub fn files(fs: &dyn FileSystem, pattern: &str) -> Result<Vec<(String, Kind)>> {
    let mut pending = match fs.kind(pattern)? {
        Some(kind) => vec![(pattern.to_owned(), kind)],
        None => matches(fs, pattern)?,
    };
    let mut files = BTreeMap::new();
    while let Some((path, kind)) = pending.pop() {
        if kind == Kind::Directory {
            pending.extend(children(fs, &path)?.map(|(name, kind)| (join(&path, &name), kind)));
        } else {
            files.insert(path, kind);
        }
    }
    Ok(files.into_iter().collect())
}

pub fn is_hidden(name: &str) -> bool {
    name.starts_with(['_', '.'])
}

fn children(fs: &dyn FileSystem, path: &str) -> Result<impl Iterator<Item = (String, Kind)> + use<>> {
    let entries = fs.list(path)?;
    if entries.iter().any(|(name, _)| name == staging::INSIDE) && directory::is_half_committed(fs, path)? {
        let cause = "a job is committing to it, or was killed while it did; run that job again";
        return Err(Error::io("read", fs.display(path), cause));
    }
    Ok(entries.into_iter().filter(|(name, _)| !is_hidden(name)))
}

fn matches(fs: &dyn FileSystem, pattern: &str) -> Result<Vec<(String, Kind)>> {
    let mut found = Vec::new();
    for alternative in expand_braces(pattern)? {
        let root = if alternative.starts_with('/') { "/" } else { "" };
        let mut paths = vec![(root.to_owned(), Kind::Directory)];
        for component in alternative.split('/').filter(|component| !component.is_empty()) {
            let directories = paths.into_iter().filter(|(_, kind)| *kind == Kind::Directory);
            let steps = directories.map(|(directory, _)| step(fs, directory, component));
            paths = steps.collect::<Result<Vec<_>>>()?.concat();
        }
        if !has_wildcard(&alternative) && (paths.is_empty() || alternative.is_empty()) {
            return Err(Error::io("read", fs.display(&alternative), "there is no such file or directory"));
        }
        found.extend(paths);
    }
    if found.is_empty() {
        return Err(Error::io("read", fs.display(pattern), "no file matches it"));
    }
    Ok(found)
}

/// What one component of a pattern matches in `directory`.
fn step(fs: &dyn FileSystem, directory: String, component: &str) -> Result<Vec<(String, Kind)>> {
    if component == "**" {
        let mut directories = vec![(directory, Kind::Directory)];
        let mut listed = 0;
        while let Some((path, _)) = directories.get(listed).cloned() {
            let below = children(fs, &path)?.filter(|(_, kind)| *kind == Kind::Directory);
            directories.extend(below.map(|(name, kind)| (join(&path, &name), kind)));
            listed += 1;
        }
        return Ok(directories);
    }
    let literal = join(&directory, component);
    if let Some(kind) = fs.kind(&literal)? {
        return Ok(vec![(literal, kind)]);
    }
    let pattern = glob::Pattern::new(&component.replace("[^", "[!"));
    let Some(pattern) = pattern.ok().filter(|_| has_wildcard(component)) else {
        return Ok(Vec::new());
    };
    let matching = children(fs, &directory)?.filter(|(name, _)| pattern.matches(name));
    Ok(matching.map(|(name, kind)| (join(&directory, &name), kind)).collect())
}

fn has_wildcard(pattern: &str) -> bool {
    pattern.contains(['*', '?', '['])
}

fn expand_braces(pattern: &str) -> Result<Vec<String>> {
    let (mut pending, mut expanded) = (vec![pattern.to_owned()], Vec::new());
    while let Some(pattern) = pending.pop() {
        let innermost = pattern.rfind('{').and_then(|open| Some((open, open + pattern[open..].find('}')?)));
        match innermost {
            Some((open, close)) => {
                let (before, after) = (&pattern[..open], &pattern[close + 1..]);
                pending.extend(
                    pattern[open + 1..close].split(',').map(|choice| [before, choice, after].concat()),
                );
            }
            None => expanded.push(pattern),
        }
        if pending.len() + expanded.len() > MAX_ALTERNATIVES {
            return Err(Error::new(format!(
                "a pattern's braces give over {MAX_ALTERNATIVES} paths; use `*`"
            )));
        }
    }
    Ok(expanded)
}
