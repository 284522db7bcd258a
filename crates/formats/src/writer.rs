//! Turns records into the chunks of a file, in any format.

use std::hash::{BuildHasher, RandomState};

use quern_core::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::compression::framing;
use crate::options::Format;
use crate::reader::Opened;
use crate::sequence::{SequenceEncoder, SequenceReader};
use crate::text_encoder::TextEncoder;
use crate::{FileFormat, Input, Reader};

/// What a file has once, before its records.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Preamble {
    /// The byte order mark and the header, as stored.
    pub bytes: Vec<u8>,
    /// The names of the columns, whether or not a header shows them.
    pub columns: Vec<String>,
    /// The fields that every record of the output must have, in this order; or none.
    pub fixed_fields: Vec<String>,
}

/// Collects records into chunks. A file is a preamble and the chunks of one job's encoders, one
/// encoder after another.
pub struct Encoder(Kind);

enum Kind {
    Text(TextEncoder),
    Sequence(SequenceEncoder),
}

impl Encoder {
    /// For a file of `format` that no other encoder adds to.
    pub fn new(format: &FileFormat) -> Result<Self> {
        Self::in_job(format, RandomState::new().hash_one(()))
    }

    /// For a part of a file. `job` is a random number that the encoders of all its parts share.
    pub fn in_job(format: &FileFormat, job: u64) -> Result<Self> {
        if format.options.skip.is_some() {
            return Err(Error::new("the option `skip` applies to inputs only"));
        }
        Ok(Self(match format.format {
            Format::Sequence => Kind::Sequence(SequenceEncoder::new(format, job)?),
            Format::Parquet => return Err(Error::new(crate::reader::NEEDS_TABLES)),
            _ => Kind::Text(TextEncoder::new(format)?),
        }))
    }

    /// Adds a record, and says whether the chunk is full.
    #[inline]
    pub fn push<T: Serialize + ?Sized>(&mut self, record: &T) -> Result<bool> {
        match &mut self.0 {
            Kind::Text(text) => text.push(record),
            Kind::Sequence(sequence) => sequence.push(record),
        }
    }

    /// As [`Encoder::push`], for a record that is already a line of the file's format.
    pub fn push_line(&mut self, line: &str) -> Result<bool> {
        match &mut self.0 {
            Kind::Text(text) => text.push_line(line),
            Kind::Sequence(sequence) => sequence.push(line),
        }
    }

    /// Passes the records so far to `write`, if there are any.
    pub fn flush(&mut self, write: impl FnOnce(&[u8]) -> Result) -> Result {
        match &mut self.0 {
            Kind::Text(text) => text.flush(write),
            Kind::Sequence(sequence) => sequence.flush(write),
        }
    }

    /// The start of the file. The header follows the first record, so ask after pushing that.
    /// On its own, a preamble is a valid file with no records.
    pub fn preamble(&self) -> Result<Preamble> {
        match &self.0 {
            Kind::Text(text) => text.preamble(),
            Kind::Sequence(sequence) => Ok(sequence.preamble()),
        }
    }

    /// What to put between the file `existing` and more chunks. Fails if they would not read as one.
    pub fn continuation(&self, existing: Input, new: &Preamble) -> Result<Vec<u8>> {
        let name = existing.name.clone();
        match (&self.0, Reader::whole(existing)?.0) {
            (Kind::Text(encoder), Opened::Text(reader)) => encoder.continuation(reader, new),
            (Kind::Sequence(_), Opened::Sequence(reader)) => {
                reader.check_continued_by(new).map(|()| Vec::new())
            }
            _ => Err(Error::io("append to", name, "it is a SequenceFile; add `?format=seq`")),
        }
    }
}

impl FileFormat {
    /// The format in which to add to the file `existing`. It is `None` if that file has no records
    /// and could take none, so that it must be replaced.
    pub fn for_appending_to(&self, existing: Input) -> Result<Option<Self>> {
        if self.format != Format::Sequence {
            let is_closed = self.compression.block_codec().is_some()
                && framing::is_only_end_mark((existing.open)(0)?)
                    .map_err(|error| existing.unreadable(&error))?;
            return Ok((!is_closed).then(|| self.clone()));
        }
        let stored = (existing.open)(0)?;
        let header = SequenceReader::new(existing, stored)?.header_to_continue()?;
        Ok(header.map(|header| Self { continued: Some(header), ..self.clone() }))
    }
}
