//! An output that cannot be taken back, such as stdout. Parts wait in a spool until all are complete.

use std::io::{ErrorKind, Write};

use quern_core::spool::{Held, Spool};
use quern_core::store::{Part, Resources};
use quern_core::{Error, Result, value};
use quern_formats::Preamble;

use crate::Location;
use crate::parts::{Chunks, Destination, Written};

pub struct Stream {
    location: Location,
    spool: Spool,
}

impl Stream {
    pub fn new(location: Location, resources: &Resources) -> Self {
        Self { location, spool: Spool::new(resources) }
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
        let mut chunks = vec![self.spool.hold(&preamble.bytes)?];
        for part in parts.into_iter().filter_map(|(_, written)| written) {
            chunks.extend(value::decode::<Vec<Held>>(&part.place)?);
        }
        let mut stream = self.location.fs.create(&self.location.path)?;
        for chunk in chunks {
            match stream.write_all(&self.spool.load(chunk)?).and_then(|()| stream.flush()) {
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
    spool: Spool,
    chunks: Vec<Held>,
}

impl Chunks for SpooledPart {
    fn write(&mut self, bytes: &[u8]) -> Result {
        self.spool.hold(bytes).map(|held| self.chunks.push(held))
    }

    fn close(self: Box<Self>) -> Result<Vec<u8>> {
        value::to_bytes(&self.chunks)
    }
}
