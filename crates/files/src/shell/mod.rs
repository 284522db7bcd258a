//! What `ls`, `cp`, `rm` and their kin do, within and between file systems.

mod copy;
mod draft;
mod permissions;
mod tree;

use std::fmt::{self, Display};
use std::io::Write;
use std::sync::Arc;

pub use copy::Copier;
pub use permissions::PermissionChange;
use quern_core::fs::{FileSystem, Kind, Status, Usage, join, split};
use quern_core::{Error, Result};

use crate::listing::{self, Sight};
use crate::transfer;

/// A path on a file system, which need not exist. It prints as a URL, or as the plain path it was given as.
#[derive(Clone)]
pub struct Place {
    fs: Arc<dyn FileSystem>,
    path: String,
    is_url: bool,
}

/// A place, and what was there.
#[derive(Clone)]
pub struct Entry {
    /// The place.
    pub place: Place,
    /// What was there.
    pub status: Status,
}

/// What [`Place::remove`] may do.
#[derive(Clone, Copy, Debug, Default)]
pub struct Removal {
    /// Remove a directory, with all that is in it.
    pub recursive: bool,
    /// Delete at once, even where there is a trash.
    pub skip_trash: bool,
}

impl Place {
    /// `path` on `fs`. `is_url` says how it prints.
    #[doc(hidden)]
    pub fn new(fs: Arc<dyn FileSystem>, path: String, is_url: bool) -> Self {
        Self { fs, path, is_url }
    }

    /// The path, without scheme or host.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// The last part of the path.
    pub fn name(&self) -> &str {
        split(&self.path).1
    }

    /// The place `name` inside this one.
    #[must_use]
    pub fn join(&self, name: &str) -> Self {
        self.at(join(&self.path, name))
    }

    fn at(&self, path: String) -> Self {
        Self { path, ..self.clone() }
    }

    /// Without a `/` at the end, through which a link would be followed.
    fn bare_path(&self) -> &str {
        Some(self.path.trim_end_matches('/')).filter(|path| !path.is_empty()).unwrap_or(&self.path)
    }

    fn cannot(&self, action: &str, cause: impl Display) -> Error {
        Error::io(action, self.fs.display(&self.path), cause)
    }

    /// Whether anything is here.
    pub fn exists(&self) -> Result<bool> {
        Ok(self.fs.status(self.bare_path())?.is_some())
    }

    /// What is here. It is an error if nothing is.
    pub fn entry(&self) -> Result<Entry> {
        let status =
            self.fs.status(self.bare_path())?.ok_or_else(|| listing::no_such_path(&*self.fs, &self.path))?;
        Ok(Entry { place: self.clone(), status })
    }

    /// The places that exist and that this one names, in order: itself, or else what it matches as a
    /// pattern. Wildcards match hidden names too, as in Hadoop's shell.
    pub fn matches(&self) -> Result<Vec<Self>> {
        if self.exists()? {
            return Ok(vec![self.clone()]);
        }
        let (found, _) = listing::search(&*self.fs, &self.path, Sight::Everything)?;
        Ok(found.into_iter().map(|(path, _)| self.at(path)).collect())
    }

    /// As [`Place::matches`], but it is an error if there are none.
    pub fn expand(&self) -> Result<Vec<Self>> {
        Some(self.matches()?)
            .filter(|found| !found.is_empty())
            .ok_or_else(|| listing::no_such_path(&*self.fs, &self.path))
    }

    /// What is in this directory, by name.
    pub fn list(&self) -> Result<Vec<Entry>> {
        let mut entries = self.fs.list_statuses(&self.path)?;
        entries.sort_by(|(a, _), (b, _)| a.cmp(b));
        Ok(entries.into_iter().map(|(name, status)| Entry { place: self.join(&name), status }).collect())
    }

    /// Writes this file to `out`, or each file that it matches as a pattern. As in a job's input,
    /// wildcards pass over names that start with `_` or `.`.
    pub fn cat(&self, out: &mut dyn Write) -> Result {
        let files = listing::existing(&*self.fs, &self.path, Sight::Data)?;
        let (directories, files): (Vec<_>, _) =
            files.into_iter().partition(|(_, kind)| *kind == Kind::Directory);
        let mut write = transfer::writing_to(out, "the output");
        files.iter().try_for_each(|(path, _)| transfer::read(&*self.fs, path, 0, &mut write))?;
        directories.into_iter().try_for_each(|(path, _)| {
            Err(self.at(path).cannot("read", "it is a directory; add /* for the files in it"))
        })
    }

    /// Makes a new directory in one that exists.
    pub fn make_directory(&self) -> Result {
        if self.exists()? {
            return Err(self.cannot("create", "it exists"));
        }
        self.check_parent().and_then(|()| self.fs.make_directory(&self.path))
    }

    /// Makes a directory and those above it, unless they exist.
    pub fn make_directories(&self) -> Result {
        let inside = join(self.bare_path(), "name");
        let missing = listing::missing_above(&*self.fs, &inside)?;
        // An object store has every directory above a key.
        let implied = if self.fs.uploads().is_some() { missing.len().saturating_sub(1) } else { 0 };
        missing[implied..].iter().try_for_each(|path| self.fs.make_directory(path))
    }

    fn check_parent(&self) -> Result {
        match listing::missing_above(&*self.fs, &self.path)?.pop().filter(|_| self.fs.uploads().is_none()) {
            Some(parent) => {
                let parent = self.fs.display(parent);
                Err(self.cannot(
                    "create",
                    format_args!("there is no directory {parent}; make it with `mkdir -p`"),
                ))
            }
            None => Ok(()),
        }
    }

    /// Removes what is here. If it went to the trash, says where that is.
    pub fn remove(&self, how: Removal) -> Result<Option<Self>> {
        let (Entry { status, .. }, path) = (self.entry()?, self.bare_path());
        if ["", ".", ".."].contains(&self.name()) {
            return Err(self.cannot("remove", "it is the root, `.` or `..`; name what is to go"));
        }
        if status.kind == Kind::Directory && !status.is_link && !how.recursive {
            return Err(self.cannot("remove", "it is a directory; add -r"));
        }
        let no_trash = |error| Error::new(format!("{error}; -skipTrash deletes it for good"));
        match if how.skip_trash { None } else { self.fs.try_trash(path).map_err(no_trash)? } {
            Some(trashed) => Ok(Some(Self { is_url: true, ..self.at(trashed) })),
            None => self.fs.remove(path).map(|()| None),
        }
    }

    /// The size of this file, or of all files below this directory.
    pub fn usage(&self) -> Result<Usage> {
        self.entry()?.usage()
    }

    /// Changes the permissions of what is here, and if `recursive` of all below it.
    pub fn chmod(&self, change: &PermissionChange, recursive: bool) -> Result {
        self.change(recursive, &|Entry { place, status }| {
            let permissions = change.apply(status.permissions.unwrap_or(0), status.kind == Kind::Directory);
            place.fs.set_permissions(&place.path, permissions)
        })
    }

    /// Changes the owner, the group or both of what is here, and if `recursive` of all below it.
    pub fn chown(&self, owner: Option<&str>, group: Option<&str>, recursive: bool) -> Result {
        self.change(recursive, &|Entry { place, .. }| place.fs.set_owner(&place.path, owner, group))
    }

    fn change(&self, recursive: bool, change: &dyn Fn(&Entry) -> Result) -> Result {
        let top = self.entry()?;
        change(&top)?;
        // A link may lead out of the tree.
        let mut below = |entry: &Entry| if entry.status.is_link { Ok(()) } else { change(entry) };
        if recursive { top.walk(&mut below) } else { Ok(()) }
    }
}

impl Entry {
    /// Calls `visit` with all that is below it, each directory before what is in it. Links below it
    /// are not followed.
    pub fn walk(&self, visit: &mut dyn FnMut(&Self) -> Result) -> Result {
        let listed = |entry: &Self| Ok::<_, Error>(entry.place.list()?.into_iter().rev());
        let mut waiting =
            if self.status.kind == Kind::Directory { listed(self)?.collect() } else { Vec::new() };
        while let Some(entry) = waiting.pop() {
            visit(&entry)?;
            if entry.status.kind == Kind::Directory && !entry.status.is_link {
                waiting.extend(listed(&entry)?);
            }
        }
        Ok(())
    }

    /// The size of this file, or of all files below this directory.
    pub fn usage(&self) -> Result<Usage> {
        if let Some(usage) = self.place.fs.try_measure(&self.place.path)? {
            return Ok(usage);
        }
        let len = |entry: &Self| if let Kind::File(len) = entry.status.kind { len } else { 0 };
        let mut bytes = len(self);
        self.walk(&mut |entry| {
            bytes += if entry.status.is_link { 0 } else { len(entry) };
            Ok(())
        })?;
        Ok(Usage { bytes, stored_bytes: bytes })
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.path.as_str() {
            path if self.is_url => f.write_str(&self.fs.display(path)),
            "" => f.write_str("."),
            path => f.write_str(path.strip_prefix("./").filter(|rest| !rest.is_empty()).unwrap_or(path)),
        }
    }
}
