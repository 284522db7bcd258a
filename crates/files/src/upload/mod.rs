//! Outputs on an object store, which cannot rename. Files are sent straight to their final paths,
//! and completing their uploads is the commit.

mod directory;
mod single;

pub use directory::{MANIFEST, UploadedDirectory};
use quern_core::fs::{FileSystem, Upload, Uploads};
use quern_core::{Error, Result, value};
use serde::{Deserialize, Serialize};
pub use single::UploadedFile;

use crate::staging::Staging;

/// Starts the names of the notes by which a later job cancels the uploads of a killed one.
const NOTE: &str = "upload-";

#[derive(Serialize, Deserialize)]
struct Note {
    path: String,
    id: String,
}

/// An upload that only waits for the commit.
#[derive(Clone, Serialize, Deserialize)]
struct Sent {
    path: String,
    note: String,
    ticket: Vec<u8>,
}

struct Sending {
    upload: Box<dyn Upload>,
    path: String,
    note: String,
}

fn uploads(fs: &dyn FileSystem) -> Result<&dyn Uploads> {
    fs.uploads().ok_or_else(|| Error::new("this file system has no uploads"))
}

impl Sending {
    /// No other upload of this output may have the same `label`.
    fn start(fs: &dyn FileSystem, staging: &Staging, path: String, label: &str) -> Result<Self> {
        let (upload, note) = (uploads(fs)?.start(&path)?, format!("{NOTE}{label}"));
        staging.write(&note, &value::to_bytes(&Note { path: path.clone(), id: upload.id().to_owned() })?)?;
        Ok(Self { upload, path, note })
    }

    fn finish(self) -> Result<Sent> {
        Ok(Sent { path: self.path, note: self.note, ticket: self.upload.finish()? })
    }
}

/// Cancels every upload that has a note, but those that are `completed`.
fn cancel_others(fs: &dyn FileSystem, staging: &Staging, completed: &[Sent]) -> Result {
    let completed: std::collections::HashSet<_> = completed.iter().map(|sent| &sent.note).collect();
    let mut notes = staging.names()?;
    notes.retain(|name| name.starts_with(NOTE) && !completed.contains(name));
    let cancel = |name: String| {
        let Note { path, id } = value::decode(&staging.read(&name)?)?;
        uploads(fs)?.cancel(&path, &id)
    };
    quern_core::parallel::map(crate::REQUESTS_AT_ONCE, notes, cancel).map(drop)
}
