//! Picks the kind of output that a location calls for.

use std::sync::Arc;

use quern_core::fs::Kind;
use quern_core::store::{Mode, Resources};
use quern_core::{Error, Result};
use quern_formats::{FileFormat, FileOptions};

use crate::Location;
use crate::directory::Directory;
use crate::parts::{Destination, Feeds};
use crate::single::SingleFile;
use crate::stream::Stream;
use crate::upload::{UploadedDirectory, UploadedFile};

/// A stream, one file if the name has a known extension, or else a directory of parts. `kind` is
/// what is there now.
pub fn choose(
    mut location: Location,
    kind: Option<Kind>,
    format: &FileFormat,
    mode: Mode,
    feeds: Feeds,
    resources: &Resources,
) -> Result<Arc<dyn Destination>> {
    let (fs, path) = (&location.fs, &location.path);
    if mode == Mode::Upsert {
        return Err(Error::io(
            "write",
            fs.display(path),
            "files have no keys to upsert by; use --mode append or overwrite",
        ));
    }
    if kind == Some(Kind::Stream) {
        return Ok(Arc::new(Stream::new(location, resources)));
    }
    let is_one_file = kind != Some(Kind::Directory) && FileOptions::has_known_extension(path);
    if !is_one_file && kind.is_some_and(|kind| kind != Kind::Directory) {
        return Err(Error::new(format!(
            "{} is a file, but an output without a known extension is a directory of parts; \
             remove it, or write to a name that ends in .txt, .csv, .tsv, .jsonl or .seq",
            fs.display(path)
        )));
    }
    let can_rename = fs.uploads().is_none();
    location.path = fs.resolve(path)?;
    Ok(match (is_one_file, can_rename) {
        (true, true) => Arc::new(SingleFile::new(location, format, mode, resources)),
        (true, false) => Arc::new(UploadedFile::new(location, format, mode, resources)),
        (false, true) => Arc::new(Directory::new(location, format, mode, kind.is_some())),
        (false, false) => Arc::new(UploadedDirectory::new(location, format, mode, feeds)),
    })
}
