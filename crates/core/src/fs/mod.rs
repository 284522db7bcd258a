//! The trait for stores that hold files. Globs, splits, formats and commits are built on it once.

mod lease;
mod uploads;

use std::any::Any;
use std::io::{Read, Write};
use std::ops::Range;
use std::time::SystemTime;

pub use lease::Lease;
pub use uploads::{Upload, Uploads};

use crate::{Error, Result};

/// What a path names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A file of this many bytes.
    File(u64),
    /// A directory.
    Directory,
    /// Something that is read or written once, from the start: a pipe, a device, `-`.
    Stream,
}

/// What a file system knows of a path. It leaves out what it does not keep.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Status {
    /// What the path names, or what it leads to if it is a link.
    pub kind: Kind,
    /// Whether it is a symbolic link.
    pub is_link: bool,
    /// When it was last written, by the file system's clock.
    pub modified: Option<SystemTime>,
    /// The permission bits, as in `0o644`.
    pub permissions: Option<u32>,
    /// The name of its owner.
    pub owner: Option<String>,
    /// The name of its group.
    pub group: Option<String>,
    /// The number of copies that are kept of a file.
    pub replication: Option<u32>,
    /// The size of the blocks that a file is spread over machines in.
    pub block_bytes: Option<u64>,
}

impl From<Kind> for Status {
    fn from(kind: Kind) -> Self {
        Self {
            kind,
            is_link: false,
            modified: None,
            permissions: None,
            owner: None,
            group: None,
            replication: None,
            block_bytes: None,
        }
    }
}

/// The size of a file, or of all files below a directory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// Their lengths.
    pub bytes: u64,
    /// The same with every replica counted.
    pub stored_bytes: u64,
}

/// A file that is being written.
pub trait FileWriter: Write + Send {
    /// Completes the file. Without this call its content is undefined.
    fn close(self: Box<Self>) -> Result;

    /// The same, but where a file appears only now, it fails if another has taken its path meanwhile.
    fn close_as_new(self: Box<Self>) -> Result {
        self.close()
    }
}

/// A tree of files. Paths are separated by `/`, and every error names its path.
pub trait FileSystem: Send + Sync {
    /// What `path` names, if anything.
    fn kind(&self, path: &str) -> Result<Option<Kind>>;

    /// The names in a directory, in any order.
    fn list(&self, directory: &str) -> Result<Vec<(String, Kind)>>;

    /// Reads a file from `offset` on.
    fn open(&self, path: &str, offset: u64) -> Result<Box<dyn Read + Send>>;

    /// Reads a part of a file. Where reading ahead costs, it stops at the part's end.
    fn open_range(&self, path: &str, bytes: Range<u64>) -> Result<Box<dyn Read + Send>> {
        Ok(Box::new(self.open(path, bytes.start)?.take(bytes.end - bytes.start)))
    }

    /// Starts a new file in a directory that exists, or opens a stream for writing.
    fn create(&self, path: &str) -> Result<Box<dyn FileWriter>>;

    /// Adds the bytes of `source`, from `offset` on, to the end of `target`.
    fn concatenate(&self, target: &str, source: &str, offset: u64) -> Result;

    /// Makes a directory in one that exists. It is no error if it is there already.
    fn make_directory(&self, path: &str) -> Result;

    /// As [`FileSystem::make_directory`], closed to other users where that does not hinder tasks.
    fn make_private_directory(&self, path: &str) -> Result {
        self.make_directory(path)
    }

    /// Removes a directory if it is empty, and fails otherwise.
    fn remove_empty_directory(&self, path: &str) -> Result;

    /// Moves a file or directory in one step. A file at `to` is replaced, and its permissions stay.
    fn rename(&self, from: &str, to: &str) -> Result;

    /// Removes a file, or a directory with all that is in it. It is no error if there is none.
    fn remove(&self, path: &str) -> Result;

    /// Takes the lock file `path` until the result is dropped or this process dies. Gives `None`
    /// if another holds it. A file system with no locks of its own can take a [`Lease`].
    fn lock(&self, path: &str) -> Result<Option<Box<dyn Any + Send>>>;

    /// Makes a closed file survive a power failure, where closing it has not done that.
    fn sync(&self, _path: &str) -> Result {
        Ok(())
    }

    /// The path that `path` leads to, where links exist.
    fn resolve(&self, path: &str) -> Result<String> {
        Ok(path.to_owned())
    }

    /// How a message names `path`.
    fn display(&self, path: &str) -> String;

    /// On an object store, what takes the place of renames. Its directories need not be made, and
    /// a file appears whole when it is closed.
    fn uploads(&self) -> Option<&dyn Uploads> {
        None
    }

    /// As [`FileSystem::kind`], with all that is known.
    fn status(&self, path: &str) -> Result<Option<Status>> {
        Ok(self.kind(path)?.map(Status::from))
    }

    /// As [`FileSystem::list`], with all that is known.
    fn list_statuses(&self, directory: &str) -> Result<Vec<(String, Status)>> {
        Ok(self.list(directory)?.into_iter().map(|(name, kind)| (name, kind.into())).collect())
    }

    /// Moves a file or directory in one step to a path where nothing is. Gives `false`, having done
    /// nothing, if that would take a copy.
    fn try_move(&self, _from: &str, _to: &str) -> Result<bool> {
        Ok(false)
    }

    /// Has the server copy a file, so that `to` appears whole. Gives `false` if it cannot.
    fn try_copy(&self, _from: &str, _to: &str) -> Result<bool> {
        Ok(false)
    }

    /// Moves `path` to the trash if there is one, and says where it is now.
    fn try_trash(&self, _path: &str) -> Result<Option<String>> {
        Ok(None)
    }

    /// The size of all below `path`, if the server can tell without listing it.
    fn try_measure(&self, _path: &str) -> Result<Option<Usage>> {
        Ok(None)
    }

    /// Sets the permission bits.
    fn set_permissions(&self, path: &str, _permissions: u32) -> Result {
        Err(Error::io("change the permissions of", self.display(path), "this file system has none"))
    }

    /// Sets the owner, the group or both, by name.
    fn set_owner(&self, path: &str, _owner: Option<&str>, _group: Option<&str>) -> Result {
        Err(Error::io("change the owner of", self.display(path), "this file system has no owners"))
    }
}

/// `name` inside `directory`, where an empty `directory` is the current one.
pub fn join(directory: &str, name: &str) -> String {
    let separator = if directory.is_empty() || directory.ends_with('/') { "" } else { "/" };
    format!("{directory}{separator}{name}")
}

/// The directory and the name of `path`.
pub fn split(path: &str) -> (&str, &str) {
    match path.trim_end_matches('/').rsplit_once('/') {
        Some(("", name)) => ("/", name),
        Some(parts) => parts,
        None => ("", path.trim_end_matches('/')),
    }
}

/// `path` from the root, without `.`, `..` or empty names. For file systems that have no links.
pub fn normalize(path: &str) -> String {
    let mut names = Vec::new();
    for name in path.split('/') {
        match name {
            "" | "." => {}
            ".." => drop(names.pop()),
            _ => names.push(name),
        }
    }
    format!("/{}", names.join("/"))
}

/// The names and kinds of a listing.
pub fn kinds(statuses: Vec<(String, Status)>) -> Vec<(String, Kind)> {
    statuses.into_iter().map(|(name, status)| (name, status.kind)).collect()
}
