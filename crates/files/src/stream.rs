//! An output that cannot be taken back, such as stdout. Parts wait in a spool until all are complete.

use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use quern_core::parallel::lock;
use quern_core::store::{Part, Resources};
use quern_core::{Error, Result, value};
use quern_formats::Preamble;
use serde::{Deserialize, Serialize};
use tempfile::SpooledTempFile;

use crate::Location;
use crate::parts::{Chunks, Destination, Written};

/// Beyond this the spool moves to a file without a name.
const SPOOL_MEMORY_BYTES: usize = 1 << 20;

pub struct Stream {
    location: Location,
    spool: Option<Arc<Spool>>,
}

struct Spool {
    file: Mutex<SpooledTempFile>,
    directory: PathBuf,
}

#[derive(Serialize, Deserialize)]
enum Chunk {
    Spooled {
        offset: u64,
        len: usize,
    },
    /// A task in another process has no spool, so its receipt carries the bytes.
    Carried(Vec<u8>),
}

impl Stream {
    pub fn new(location: Location, resources: &Resources) -> Self {
        let directory = resources.temp_dir.clone();
        let file = Mutex::new(SpooledTempFile::new_in(SPOOL_MEMORY_BYTES, &directory));
        Self { location, spool: resources.is_driver.then(|| Arc::new(Spool { file, directory })) }
    }

    fn load(&self, chunk: Chunk) -> Result<Vec<u8>> {
        match (chunk, &self.spool) {
            (Chunk::Carried(bytes), _) => Ok(bytes),
            (Chunk::Spooled { offset, len }, Some(spool)) => spool.with_file(|file| {
                let mut bytes = vec![0; len];
                file.seek(SeekFrom::Start(offset))?;
                file.read_exact(&mut bytes).map(|()| bytes)
            }),
            (Chunk::Spooled { .. }, None) => Err(Error::new("only the driver can commit a stream")),
        }
    }
}

impl Spool {
    fn with_file<T>(&self, work: impl FnOnce(&mut SpooledTempFile) -> io::Result<T>) -> Result<T> {
        work(&mut lock(&self.file)).map_err(|error| {
            let place = format_args!("the output in {}", self.directory.display());
            Error::io("hold", place, format_args!("{error}; choose another place with --temp-dir"))
        })
    }
}

impl Destination for Stream {
    fn begin(&self) -> Result {
        Ok(())
    }

    fn start_part(&self, _: Part, _: &Preamble) -> Result<Box<dyn Chunks>> {
        Ok(Box::new(SpooledPart { spool: self.spool.clone(), chunks: Vec::new() }))
    }

    /// Writes here and not in `commit`: it can fail, and files should not be committed if it does.
    fn prepare(&self, parts: Vec<(Part, Option<Written>)>, preamble: &Preamble) -> Result {
        let mut chunks = vec![Chunk::Carried(preamble.bytes.clone())];
        for part in parts.into_iter().filter_map(|(_, written)| written) {
            chunks.extend(value::decode::<Vec<Chunk>>(&part.place)?);
        }
        let mut stream = self.location.fs.create(&self.location.path)?;
        for chunk in chunks {
            match stream.write_all(&self.load(chunk)?).and_then(|()| stream.flush()) {
                // The reader has all that it wants, as `head` does.
                Err(error) if error.kind() == ErrorKind::BrokenPipe => return Ok(()),
                written => written.map_err(|error| Error::io("write", "the output stream", error))?,
            }
        }
        stream.close()
    }

    fn commit(&self) -> Result {
        Ok(())
    }

    fn abort(&self) -> Result {
        Ok(())
    }
}

struct SpooledPart {
    spool: Option<Arc<Spool>>,
    chunks: Vec<Chunk>,
}

impl Chunks for SpooledPart {
    fn write(&mut self, bytes: &[u8]) -> Result {
        self.chunks.push(match &self.spool {
            Some(spool) => spool.with_file(|file| {
                let offset = file.seek(SeekFrom::End(0))?;
                file.write_all(bytes).map(|()| Chunk::Spooled { offset, len: bytes.len() })
            })?,
            None => Chunk::Carried(bytes.to_vec()),
        });
        Ok(())
    }

    fn close(self: Box<Self>) -> Result<Vec<u8>> {
        value::to_bytes(&self.chunks)
    }
}
