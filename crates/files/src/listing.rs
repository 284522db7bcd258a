//! Finds the files that a path or pattern names.

use std::collections::BTreeMap;

use quern_core::fs::{FileSystem, Kind, join, split};
use quern_core::{Error, Result};

use crate::{directory, staging, upload};

/// Patterns such as `{a,b}{c,d}` multiply.
const MAX_ALTERNATIVES: usize = 100_000;
const WILDCARDS: [char; 3] = ['*', '?', '['];

/// Which names in a directory a wildcard sees.
#[derive(Clone, Copy, PartialEq)]
pub enum Sight {
    /// Those that hold data, provided that no job is in the middle of changing them.
    Data,
    Everything,
}

/// The files and streams under `pattern`, sorted by path.
///
/// A path that exists is never a pattern. Directories are read to any depth. Names that start with
/// `_` or `.` are skipped unless they are spelt out.
pub fn files(fs: &dyn FileSystem, pattern: &str) -> Result<Vec<(String, Kind)>> {
    let mut pending = existing(fs, pattern, Sight::Data)?;
    let mut files = BTreeMap::new();
    while let Some((path, kind)) = pending.pop() {
        if kind == Kind::Directory {
            pending.extend(children(fs, &path, Sight::Data)?.map(|(name, kind)| (join(&path, &name), kind)));
        } else {
            files.insert(path, kind);
        }
    }
    Ok(files.into_iter().collect())
}

/// The directories above `path` that do not exist, outermost first. It is an error if one is a file.
pub fn missing_above<'a>(fs: &dyn FileSystem, path: &'a str) -> Result<Vec<&'a str>> {
    let (mut missing, mut parent) = (Vec::new(), split(path).0);
    while !["", "/"].contains(&parent) {
        match fs.kind(parent)? {
            Some(Kind::Directory) => break,
            Some(_) => return Err(Error::io("write into", fs.display(parent), "it is a file")),
            None => missing.insert(0, parent),
        }
        parent = split(parent).0;
    }
    Ok(missing)
}

pub fn is_hidden(name: &str) -> bool {
    name.starts_with(['_', '.'])
}

fn children(
    fs: &dyn FileSystem,
    path: &str,
    sight: Sight,
) -> Result<impl Iterator<Item = (String, Kind)> + use<>> {
    let entries = fs.list(path)?;
    if sight == Sight::Data && entries.iter().any(|(name, _)| name == staging::INSIDE) {
        let is_in_flux = match fs.uploads() {
            None => directory::is_half_committed(fs, path)?,
            // Staging is all that there is of an output that does not exist yet.
            Some(_) => {
                entries.len() == 1
                    || fs.kind(&join(&join(path, staging::INSIDE), upload::MANIFEST))?.is_some()
            }
        };
        if is_in_flux {
            let cause = "a job is writing it, or was killed while it did; run that job again";
            return Err(Error::io("read", fs.display(path), cause));
        }
    }
    Ok(entries.into_iter().filter(move |(name, _)| sight == Sight::Everything || !is_hidden(name)))
}

/// What `pattern` itself names. That is an error if it is nothing, or if a path in its braces is missing.
pub fn existing(fs: &dyn FileSystem, pattern: &str, sight: Sight) -> Result<Vec<(String, Kind)>> {
    let (found, missing) = search(fs, pattern, sight)?;
    match missing {
        Some(path) => Err(no_such_path(fs, &path)),
        None if found.is_empty() => Err(no_such_path(fs, pattern)),
        None => Ok(found),
    }
}

pub fn no_such_path(fs: &dyn FileSystem, pattern: &str) -> Error {
    let cause =
        if has_wildcard(pattern) { "no file matches it" } else { "there is no such file or directory" };
    Error::io("read", fs.display(pattern), cause)
}

type Found = (String, Kind);

/// What `pattern` names, and a path in it that has no wildcard and does not exist.
pub fn search(fs: &dyn FileSystem, pattern: &str, sight: Sight) -> Result<(Vec<Found>, Option<String>)> {
    if let Some(kind) = fs.kind(pattern)? {
        return Ok((vec![(pattern.to_owned(), kind)], None));
    }
    let (mut found, mut missing) = (Vec::new(), None);
    for alternative in expand_braces(pattern)? {
        // In one step to the first wildcard, since the directories above it may be closed to listing.
        let literal = &alternative[..alternative.find(WILDCARDS).unwrap_or(alternative.len())];
        let (start, rest) = alternative.split_at(literal.rfind('/').map_or(0, |slash| slash + 1));
        let kind = if start.is_empty() { Some(Kind::Directory) } else { fs.kind(start)? };
        let mut paths = Vec::from_iter(kind.map(|kind| (start.to_owned(), kind)));
        for component in rest.split('/').filter(|component| !component.is_empty()) {
            let directories = paths.into_iter().filter(|(_, kind)| *kind == Kind::Directory);
            let steps = directories.map(|(directory, _)| step(fs, directory, component, sight));
            paths = steps.collect::<Result<Vec<_>>>()?.concat();
        }
        if !has_wildcard(&alternative) && (paths.is_empty() || alternative.is_empty()) {
            missing = Some(alternative);
        } else {
            found.extend(paths);
        }
    }
    found.sort_by(|(a, _), (b, _)| a.cmp(b));
    found.dedup();
    Ok((found, missing))
}

/// What one component of a pattern matches in `directory`.
fn step(
    fs: &dyn FileSystem,
    directory: String,
    component: &str,
    sight: Sight,
) -> Result<Vec<(String, Kind)>> {
    if component == "**" {
        let mut directories = vec![(directory, Kind::Directory)];
        let mut listed = 0;
        while let Some((path, _)) = directories.get(listed).cloned() {
            let below = children(fs, &path, sight)?.filter(|(_, kind)| *kind == Kind::Directory);
            directories.extend(below.map(|(name, kind)| (join(&path, &name), kind)));
            listed += 1;
        }
        return Ok(directories);
    }
    let literal = join(&directory, component);
    if let Some(kind) = fs.kind(&literal)? {
        return Ok(vec![(literal, kind)]);
    }
    let pattern = glob::Pattern::new(&in_glob_syntax(component));
    let Some(pattern) = pattern.ok().filter(|_| has_wildcard(component)) else {
        return Ok(Vec::new());
    };
    let matching = children(fs, &directory, sight)?.filter(|(name, _)| pattern.matches(name));
    Ok(matching.map(|(name, kind)| (join(&directory, &name), kind)).collect())
}

/// Hadoop's `\*` and `[^a]` as the `glob` crate writes them.
fn in_glob_syntax(component: &str) -> String {
    WILDCARDS.iter().fold(component.replace("[^", "[!"), |text, sign| {
        text.replace(&format!("\\{sign}"), &format!("[{sign}]"))
    })
}

fn has_wildcard(pattern: &str) -> bool {
    pattern.contains(WILDCARDS)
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
