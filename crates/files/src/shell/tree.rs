//! Works out all that a copy involves, so that it can be refused before anything is written.

use std::collections::HashMap;

use quern_core::Result;
use quern_core::fs::Kind;

use super::{Entry, Place};

/// A file or directory to copy.
pub struct Step {
    pub source: Entry,
    pub target: Place,
    /// What is at the target.
    pub replaces: Option<Kind>,
    /// Whether a link to a directory leads to it.
    pub is_behind_link: bool,
}

/// Where each of `sources` goes: into `target` if that is a directory, and else to `target` itself.
pub fn tops(sources: &[Place], target: &Place) -> Result<Vec<Step>> {
    let kind = target.fs.kind(&target.path)?;
    let must_be_directory = sources.len() != 1 || target.path.ends_with('/');
    let is_directory = match kind {
        None if must_be_directory && target.fs.uploads().is_some() => target.check_parent().map(|()| true)?,
        _ if must_be_directory && kind != Some(Kind::Directory) => {
            return Err(target.cannot("write into", "there is no such directory; make it with `mkdir -p`"));
        }
        None => target.check_parent().map(|()| false)?,
        Some(kind) => kind == Kind::Directory,
    };
    let mut taken = HashMap::new();
    let step = |source: &Place| {
        let target = match source.name() {
            _ if !is_directory => target.clone(),
            "-" | ".." => {
                return Err(source.cannot("copy", "it has no name; give the whole path of the copy"));
            }
            "" | "." => target.clone(),
            name => target.join(name),
        };
        if let Some(other) = taken.insert(target.path.clone(), source.clone()) {
            return Err(target.cannot("write", format_args!("both {other} and {source} would go there")));
        }
        if source.fs.display("/") == target.fs.display("/")
            && target.resolved().starts_with(source.resolved())
        {
            return Err(source.cannot("copy or move", "the target is the same, or lies inside it"));
        }
        let replaces = if is_directory { target.fs.kind(&target.path)? } else { kind };
        Ok(Step { source: source.entry()?, target, replaces, is_behind_link: false })
    };
    sources.iter().map(step).collect()
}

/// `tops` and all that is below them, each directory before what is in it.
pub fn with_all_below(tops: Vec<Step>) -> Result<Vec<Step>> {
    let (mut steps, mut waiting) = (Vec::new(), tops);
    while let Some(step) = waiting.pop() {
        let Step { source, target, replaces, is_behind_link } = &step;
        match (source.status.kind == Kind::Directory, replaces) {
            (true, None | Some(Kind::Directory)) => {
                let there = if replaces.is_some() { target.fs.list(&target.path)? } else { Vec::new() };
                let there: HashMap<_, _> = there.into_iter().collect();
                for child in source.place.list()? {
                    if child.status.kind == Kind::Stream {
                        return Err(child
                            .place
                            .cannot("copy", "it is a device, a pipe, or a link that is broken or circular"));
                    }
                    let name = child.place.name();
                    let (target, replaces) = (target.join(name), there.get(name).copied());
                    let is_behind_link = *is_behind_link || source.status.is_link;
                    waiting.push(Step { source: child, target, replaces, is_behind_link });
                }
            }
            (true, Some(_)) => return Err(target.cannot("write into", "it is a file")),
            (false, Some(Kind::Directory)) => return Err(target.cannot("write", "it is a directory")),
            (false, _) => {}
        }
        steps.push(step);
    }
    Ok(steps)
}

impl Place {
    /// A form in which two spellings of one path are equal.
    fn resolved(&self) -> std::path::PathBuf {
        let shown = self.fs.display(&self.path);
        match quern_core::Url::has_scheme(&shown) {
            true => shown.into(),
            false => std::path::absolute(&shown).unwrap_or_else(|_| shown.into()),
        }
    }
}
