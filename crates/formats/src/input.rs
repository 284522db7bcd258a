//! A file to read, and the errors that all formats give about one.

use std::io::{self, Read};
use std::ops::Range;

use quern_core::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::{FileFormat, Shape};

/// A file to read.
pub struct Input {
    /// How messages name it.
    pub name: String,
    /// Opens it at an offset.
    pub open: Box<dyn Fn(u64) -> Result<Box<dyn Read + Send>> + Send + Sync>,
    /// How it is stored.
    pub format: FileFormat,
    /// What its records are read as.
    pub shape: Shape,
    /// The size of the largest record that may be read.
    pub max_record_bytes: usize,
}

/// A range of a file. It owns the records that start in it, or in a SequenceFile those that follow
/// the sync marks that start in it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Piece {
    /// The range.
    pub bytes: Range<u64>,
    /// Whether its first line continues a quoted field. See [`crate::Reader::ends_in_quotes`].
    pub starts_in_quotes: bool,
}

impl Input {
    pub(crate) fn unreadable(&self, cause: &io::Error) -> Error {
        match self.format.compression.extension() {
            Some(kind) => {
                Error::io("read", &self.name, format_args!("{cause}; is it a complete .{kind} file?"))
            }
            None => Error::io("read", &self.name, cause),
        }
    }

    pub(crate) fn became_shorter(&self) -> Error {
        Error::io("read", &self.name, "it became shorter while the job ran")
    }

    /// `other_remedy` is empty, or ends in "or ".
    pub(crate) fn too_long(&self, other_remedy: &str) -> Error {
        Error::record(format!(
            "a record is over the limit of {} MiB, a sixteenth of a thread's memory and at most 1 GiB; \
             {other_remedy}raise --memory or lower --threads",
            self.max_record_bytes >> 20
        ))
    }
}
