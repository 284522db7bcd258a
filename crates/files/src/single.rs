//! An output that is one file. The parts are joined in staging, and one rename shows them.

use quern_core::Result;
use quern_core::fs::Kind;
use quern_core::store::{Mode, Part, Resources};
use quern_formats::{Encoder, FileFormat, Input, Preamble, Shape};

use crate::Location;
use crate::parts::{self, Chunks, Destination, Written};
use crate::staging::Staging;

const JOINED: &str = "joined";

pub struct SingleFile {
    target: Target,
    staging: Staging,
}

/// The file that an output is to become.
pub struct Target {
    pub location: Location,
    format: FileFormat,
    mode: Mode,
    max_record_bytes: usize,
}

impl Target {
    pub fn new(location: Location, format: &FileFormat, mode: Mode, resources: &Resources) -> Self {
        Self { location, format: format.clone(), mode, max_record_bytes: resources.max_record_bytes }
    }

    /// Whether there is data, which is an error under the default mode.
    pub fn has_data(&self) -> Result<bool> {
        let Location { fs, path, .. } = &self.location;
        match fs.kind(path)? {
            None | Some(Kind::File(0)) => Ok(false),
            _ if self.mode == Mode::Create => Err(parts::not_empty(&fs.display(path))),
            _ => Ok(true),
        }
    }

    /// If the data that is there stays, what comes between it and the new parts.
    pub fn continuation(&self, preamble: &Preamble) -> Result<Option<Vec<u8>>> {
        if self.mode != Mode::Append || !self.has_data()? {
            return Ok(None);
        }
        let existing = self.location.input(&self.location.path, Shape::List, self.max_record_bytes)?;
        let existing = Input { format: self.format.for_reading_back(), ..existing };
        Encoder::new(&self.format)?.continuation(existing, preamble).map(Some)
    }
}

impl SingleFile {
    pub fn new(location: Location, format: &FileFormat, mode: Mode, resources: &Resources) -> Self {
        let staging = Staging::beside(&location.fs, &location.path);
        Self { target: Target::new(location, format, mode, resources), staging }
    }
}

impl Destination for SingleFile {
    fn begin(&self) -> Result {
        self.staging.claim(|| Ok(()), || self.target.has_data().map(drop))
    }

    fn start_part(&self, part: Part, preamble: &Preamble) -> Result<Box<dyn Chunks>> {
        self.staging.start_part(part, preamble)
    }

    fn prepare(&self, parts: Vec<(Part, Option<Written>)>, preamble: &Preamble) -> Result {
        let (Location { fs, path, .. }, joined) = (&self.target.location, self.staging.path(JOINED));
        let mut parts = parts.into_iter().filter_map(|(_, written)| written);
        let has_data = self.target.has_data()?;
        if let Some(between) = self.target.continuation(preamble)? {
            fs.concatenate(&self.staging.write(JOINED, &[])?, path, 0)?;
            fs.concatenate(&joined, &self.staging.write("between", &between)?, 0)?;
        } else if let Some(first) = parts.next() {
            fs.rename(&self.staging.path_of(&first)?, &joined)?;
        } else {
            self.staging.write(JOINED, &preamble.bytes)?;
        }
        for part in parts {
            let path = self.staging.path_of(&part)?;
            fs.concatenate(&joined, &path, part.preamble.bytes.len() as u64)?;
            fs.remove(&path)?;
        }
        // A power failure must not take both the old data and the new.
        if has_data { fs.sync(&joined) } else { Ok(()) }
    }

    fn commit(&self) -> Result {
        let Location { fs, path, .. } = &self.target.location;
        self.staging.check_claim()?;
        self.target.has_data()?;
        fs.rename(&self.staging.path(JOINED), path).map(|()| self.staging.release())
    }

    fn abort(&self) -> Result {
        self.staging.abandon_after(|| Ok(()))
    }
}
