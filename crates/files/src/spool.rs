//! Holds parts on the driver's machine, until they can be sent on in order.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use quern_core::parallel::lock;
use quern_core::store::Resources;
use quern_core::{Error, Result};
use tempfile::SpooledTempFile;

/// Beyond this the spool moves to a file without a name.
const MEMORY_BYTES: usize = 1 << 20;

pub struct Spool {
    file: Mutex<SpooledTempFile>,
    directory: PathBuf,
}

impl Spool {
    /// Only the driver has one.
    pub fn new(resources: &Resources) -> Option<Arc<Self>> {
        let directory = resources.temp_dir.clone();
        let file = Mutex::new(SpooledTempFile::new_in(MEMORY_BYTES, &directory));
        resources.is_driver.then(|| Arc::new(Self { file, directory }))
    }

    pub fn store(&self, bytes: &[u8]) -> Result<Range<u64>> {
        self.with_file(|file| {
            let start = file.seek(SeekFrom::End(0))?;
            file.write_all(bytes).map(|()| start..start + bytes.len() as u64)
        })
    }

    pub fn load(spool: Option<&Self>, stored: Range<u64>) -> Result<Vec<u8>> {
        spool.ok_or_else(|| Error::new("only the driver can commit this output"))?.with_file(|file| {
            let mut bytes = vec![0; (stored.end - stored.start) as usize];
            file.seek(SeekFrom::Start(stored.start))?;
            file.read_exact(&mut bytes).map(|()| bytes)
        })
    }

    fn with_file<T>(&self, work: impl FnOnce(&mut SpooledTempFile) -> io::Result<T>) -> Result<T> {
        work(&mut lock(&self.file)).map_err(|error| {
            let place = format_args!("the output in {}", self.directory.display());
            Error::io("hold", place, format_args!("{error}; choose another place with --temp-dir"))
        })
    }
}
