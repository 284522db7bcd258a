//! One file on an object store. Its parts are gathered, and sent in order as one upload.

use std::sync::Mutex;

use quern_core::parallel::lock;
use quern_core::spool::{Held, Spool};
use quern_core::store::{Mode, Part, Resources};
use quern_core::{Error, Result, value};
use quern_formats::{FileFormat, Preamble};
use serde::{Deserialize, Serialize};

use super::{Sending, Sent, cancel_others, uploads};
use crate::parts::{Chunks, Destination, Written};
use crate::single::Target;
use crate::staging::{self, Staging};
use crate::{Location, transfer};

pub struct UploadedFile {
    target: Target,
    staging: Staging,
    spool: Spool,
    is_driver: bool,
    sent: Mutex<Option<Sent>>,
}

/// Where a part waits: with the driver, or in staging if another process wrote it.
#[derive(Serialize, Deserialize)]
enum Place {
    Spooled(Vec<Held>),
    Staged(String),
}

impl UploadedFile {
    pub fn new(location: Location, format: &FileFormat, mode: Mode, resources: &Resources) -> Self {
        let (staging, spool) = (Staging::beside(&location.fs, &location.path), Spool::new(resources));
        Self {
            target: Target::new(location, format, mode, resources),
            staging,
            spool,
            is_driver: resources.is_driver,
            sent: Mutex::default(),
        }
    }

    fn cancel_uploads(&self) -> Result {
        cancel_others(&*self.target.location.fs, &self.staging, &[])
    }
}

impl Destination for UploadedFile {
    fn begin(&self) -> Result {
        self.staging.claim(|| self.cancel_uploads(), || self.target.has_data().map(drop))
    }

    fn start_part(&self, part: Part, _: &Preamble) -> Result<Box<dyn Chunks>> {
        if self.is_driver {
            return Ok(Box::new(SpooledPart(self.spool.clone(), Vec::new())));
        }
        let name = staging::attempt_name(part);
        Ok(Box::new(StagedPart(self.staging.start_part(part, &Preamble::default())?, name)))
    }

    fn prepare(&self, parts: Vec<(Part, Option<Written>)>, preamble: &Preamble) -> Result {
        let Location { fs, path, .. } = &self.target.location;
        let (mut sending, name) =
            (Sending::start(&**fs, &self.staging, path.clone(), "joined")?, fs.display(path));
        let mut write = transfer::writing_to(&mut sending.upload, &name);
        match self.target.continuation(preamble)? {
            Some(between) => transfer::read(&**fs, path, 0, &mut write).and_then(|()| write(&between))?,
            None => write(&preamble.bytes)?,
        }
        for written in parts.into_iter().filter_map(|(_, written)| written) {
            match value::decode(&written.place)? {
                Place::Staged(name) => transfer::read(&**fs, &self.staging.path(&name), 0, &mut write)?,
                Place::Spooled(chunks) => {
                    chunks.into_iter().try_for_each(|chunk| write(&self.spool.load(chunk)?))?;
                }
            }
        }
        drop(write);
        *lock(&self.sent) = Some(sending.finish()?);
        Ok(())
    }

    fn commit(&self) -> Result {
        let sent = lock(&self.sent).take().ok_or_else(|| Error::new("an output was not prepared"))?;
        self.staging.check_claim()?;
        self.target.has_data()?;
        uploads(&*self.target.location.fs)?
            .complete(&sent.path, &sent.ticket)
            .map(|()| self.staging.release())
    }

    fn abort(&self) -> Result {
        self.staging.abandon_after(|| self.cancel_uploads())
    }
}

struct SpooledPart(Spool, Vec<Held>);

impl Chunks for SpooledPart {
    fn write(&mut self, chunk: &[u8]) -> Result {
        self.0.hold(chunk).map(|stored| self.1.push(stored))
    }

    fn close(self: Box<Self>) -> Result<Vec<u8>> {
        value::to_bytes(&Place::Spooled(self.1))
    }
}

struct StagedPart(Box<dyn Chunks>, String);

impl Chunks for StagedPart {
    fn write(&mut self, chunk: &[u8]) -> Result {
        self.0.write(chunk)
    }

    fn close(self: Box<Self>) -> Result<Vec<u8>> {
        let Self(file, name) = *self;
        file.close().and_then(|_| value::to_bytes(&Place::Staged(name)))
    }
}
