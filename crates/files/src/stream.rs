//! An output that cannot be taken back, such as stdout. Parts wait in a spool until all are complete.

use std::io::{ErrorKind, Write};
use std::ops::Range;
use std::sync::Arc;

use quern_core::store::{Part, Resources};
use quern_core::{Error, Result, value};
use quern_formats::Preamble;
use serde::{Deserialize, Serialize};

use crate::Location;
use crate::parts::{Chunks, Destination, Written};
use crate::spool::Spool;

pub struct Stream {
    location: Location,
    spool: Option<Arc<Spool>>,
}

#[derive(Serialize, Deserialize)]
enum Chunk {
    Spooled(Range<u64>),
    /// A task in another process has no spool, so its receipt carries the bytes.
    Carried(Vec<u8>),
}

impl Stream {
    pub fn new(location: Location, resources: &Resources) -> Self {
        Self { location, spool: Spool::new(resources) }
    }

    fn load(&self, chunk: Chunk) -> Result<Vec<u8>> {
        match chunk {
            Chunk::Carried(bytes) => Ok(bytes),
            Chunk::Spooled(stored) => Spool::load(self.spool.as_deref(), stored),
        }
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
            Some(spool) => Chunk::Spooled(spool.store(bytes)?),
            None => Chunk::Carried(bytes.to_vec()),
        });
        Ok(())
    }

    fn close(self: Box<Self>) -> Result<Vec<u8>> {
        value::to_bytes(&self.chunks)
    }
}
