//! The trait for stores that hold files. Globs, splits, formats and commits are built on it once.

use std::any::Any;
use std::io::{Read, Write};

use crate::Result;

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

/// A file that is being written.
pub trait FileWriter: Write + Send {
    /// Completes the file. Without this call its content is undefined.
    fn close(self: Box<Self>) -> Result;
}

/// A tree of files. Paths are separated by `/`, and every error names its path.
pub trait FileSystem: Send + Sync {
    /// What `path` names, if anything.
    fn kind(&self, path: &str) -> Result<Option<Kind>>;

    /// The names in a directory, in any order.
    fn list(&self, directory: &str) -> Result<Vec<(String, Kind)>>;

    /// Reads a file from `offset` on.
    fn open(&self, path: &str, offset: u64) -> Result<Box<dyn Read + Send>>;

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
    /// if another holds it.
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
