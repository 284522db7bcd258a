//! Holds what a task has written until the driver can pass it on.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};
use tempfile::SpooledTempFile;

use crate::parallel::lock;
use crate::store::Resources;
use crate::{Error, Result};

/// Beyond this the spool moves to a file without a name.
const MEMORY_BYTES: usize = 1 << 20;

/// The driver's temporary file, or in another process nothing. Clones share it.
#[derive(Clone)]
pub struct Spool(Option<Arc<File>>);

/// Bytes that wait. It belongs in a receipt.
#[derive(Clone, Serialize, Deserialize)]
pub struct Held(Place);

#[derive(Clone, Serialize, Deserialize)]
enum Place {
    Spooled(Range<u64>),
    /// A task in another process has no file, so its receipt carries the bytes.
    Carried(Vec<u8>),
}

struct File {
    file: Mutex<SpooledTempFile>,
    directory: PathBuf,
}

impl Spool {
    /// An empty one.
    pub fn new(resources: &Resources) -> Self {
        let directory = resources.temp_dir.clone();
        let file = Mutex::new(SpooledTempFile::new_in(MEMORY_BYTES, &directory));
        Self(resources.is_driver.then(|| Arc::new(File { file, directory })))
    }

    /// Keeps `bytes`.
    pub fn hold(&self, bytes: &[u8]) -> Result<Held> {
        let Some(spool) = &self.0 else { return Ok(Held(Place::Carried(bytes.to_vec()))) };
        spool.with_file(|file| {
            let start = file.seek(SeekFrom::End(0))?;
            file.write_all(bytes).map(|()| Held(Place::Spooled(start..start + bytes.len() as u64)))
        })
    }

    /// Gives back what this spool or another process's has kept.
    pub fn load(&self, held: Held) -> Result<Vec<u8>> {
        match (held.0, &self.0) {
            (Place::Carried(bytes), _) => Ok(bytes),
            (Place::Spooled(stored), Some(spool)) => spool.with_file(|file| {
                let mut bytes = vec![0; (stored.end - stored.start) as usize];
                file.seek(SeekFrom::Start(stored.start))?;
                file.read_exact(&mut bytes).map(|()| bytes)
            }),
            (Place::Spooled(_), None) => Err(Error::new("only the driver can commit this output")),
        }
    }
}

impl File {
    fn with_file<T>(&self, work: impl FnOnce(&mut SpooledTempFile) -> io::Result<T>) -> Result<T> {
        work(&mut lock(&self.file)).map_err(|error| {
            let place = format_args!("the output in {}", self.directory.display());
            Error::io("hold", place, format_args!("{error}; choose another place with --temp-dir"))
        })
    }
}
