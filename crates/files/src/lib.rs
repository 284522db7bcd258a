//! Files as a job's input and output, and the commands that manage them, written once for every
//! [`FileSystem`].

mod destination;
mod directory;
mod listing;
mod part_files;
mod parts;
pub mod shell;
mod single;
mod sink;
mod source;
mod staging;
mod stream;
#[cfg(feature = "tables")]
pub mod tables;
mod transfer;
mod upload;

use std::sync::Arc;

pub use parts::Feeds;
use quern_core::fs::FileSystem;
use quern_core::{Error, Result, Url};
use quern_formats::{FileOptions, Input, Shape};
pub use sink::open_sink;
pub use source::FileSource;

/// For work that mostly waits for a server.
const REQUESTS_AT_ONCE: usize = 8;

/// A path or pattern on a file system, with the options of its URL.
#[derive(Clone)]
pub struct Location {
    fs: Arc<dyn FileSystem>,
    path: String,
    options: FileOptions,
}

impl Location {
    /// The place on `fs` that `url` names.
    pub fn new(fs: Arc<dyn FileSystem>, url: &Url) -> Result<Self> {
        if url.path().is_empty() {
            return Err(Error::new(
                "a URL has no path; `.` is the current directory, and `-` is stdin or stdout",
            ));
        }
        Ok(Self { fs, path: url.path().to_owned(), options: FileOptions::parse(url)? })
    }

    /// The file at `path`, with this location's options.
    fn input(&self, path: &str, shape: Shape, max_record_bytes: usize) -> Result<Input> {
        let (fs, owned_path) = (self.fs.clone(), path.to_owned());
        Ok(Input {
            name: self.fs.display(path),
            open: Box::new(move |offset| fs.open(&owned_path, offset)),
            format: self.options.for_file(path)?,
            shape,
            max_record_bytes,
        })
    }
}
