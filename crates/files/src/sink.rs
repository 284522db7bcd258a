//! Records into parts. What becomes of the parts depends on the kind of output.

use std::sync::Arc;

use quern_core::fs::Kind;
use quern_core::store::{Commit, Mode, Part, PartWriter, Push, Receipt, Resources, Sink, Volume};
use quern_core::{Error, Result, value};
use quern_formats::{Encoder, FileFormat, FileOptions, Preamble, Shape};
use serde::Serialize;

use crate::parts::{Chunks, Destination, Feeds, Written};
use crate::{Location, destination};

/// The output at `location`: a stream, one file if the name has a known extension, or else a
/// directory of parts.
pub fn open_sink<T: Serialize + ?Sized>(
    location: Location,
    mode: Mode,
    feeds: Feeds,
    resources: &Resources,
) -> Result<Arc<dyn Sink<T>>> {
    Ok(Arc::new(FileSink::new(location, mode, feeds, resources)?))
}

pub struct FileSink {
    pub format: FileFormat,
    pub destination: Arc<dyn Destination>,
    /// A file with no records that an append replaces, and what it was when that was decided.
    replaced: Option<(Location, Option<Kind>)>,
}

impl FileSink {
    pub fn new(location: Location, mut mode: Mode, feeds: Feeds, resources: &Resources) -> Result<Self> {
        let (fs, path) = (&location.fs, &location.path);
        let (mut format, kind, mut replaced) = (location.options.for_file(path)?, fs.kind(path)?, None);
        if mode == Mode::Append
            && FileOptions::has_known_extension(path)
            && matches!(kind, Some(Kind::File(1..)))
        {
            let existing = location.input(path, Shape::Ignored, resources.max_record_bytes)?;
            match format.for_appending_to(existing)? {
                Some(continued) => format = continued,
                None => (mode, replaced) = (Mode::Overwrite, Some((location.clone(), kind))),
            }
        }
        Encoder::new(&format).map_err(|error| Error::io("write", fs.display(path), error))?;
        let destination = destination::choose(location, kind, &format, mode, feeds, resources)?;
        Ok(Self { format, destination, replaced })
    }
}

impl Commit for FileSink {
    fn begin(&self) -> Result {
        self.destination.begin()
    }

    fn prepare(&self, receipts: Vec<Receipt>) -> Result {
        if let Some((Location { fs, path, .. }, kind)) = &self.replaced
            && fs.kind(path)? != *kind
        {
            return Err(Error::io("append to", fs.display(path), "it changed while the job ran"));
        }
        let decode = |receipt: Receipt| Ok((receipt.part, value::decode(&receipt.detail)?));
        let parts = receipts.into_iter().map(decode).collect::<Result<Vec<_>>>()?;
        // An empty file has the header of the others, or the one that the URL gives.
        let mut preambles =
            parts.iter().filter_map(|(_, written): &(_, Option<Written>)| Some(&written.as_ref()?.preamble));
        let preamble =
            preambles.next().cloned().map_or_else(|| Encoder::new(&self.format)?.preamble(), Ok)?;
        if let Some(odd) = preambles.find(|other| other.fixed_fields != preamble.fixed_fields) {
            return Err(Error::new(format!(
                "some records have the columns {} and others {}; give all the same, or write .jsonl",
                preamble.columns.join(", "),
                odd.columns.join(", ")
            )));
        }
        self.destination.prepare(parts, &preamble)
    }

    fn commit(&self) -> Result {
        self.destination.commit()
    }

    fn abort(&self) -> Result {
        self.destination.abort()
    }
}

impl<T: Serialize + ?Sized> Sink<T> for FileSink {
    fn writer(&self, part: Part) -> Result<Box<dyn PartWriter<T>>> {
        Ok(Box::new(Writer::new(&self.format, self.destination.clone(), part)?))
    }
}

pub struct Writer {
    encoder: Encoder,
    destination: Arc<dyn Destination>,
    part: Part,
    /// Not before there is a record, so that thousands of empty parts cost nothing.
    started: Option<(Box<dyn Chunks>, Preamble)>,
    volume: Volume,
    /// What the columns of all parts must be, where the records do not name them.
    pub fixed_fields: Option<Vec<String>>,
}

impl Writer {
    pub fn new(format: &FileFormat, destination: Arc<dyn Destination>, part: Part) -> Result<Self> {
        let encoder = Encoder::in_job(format, part.attempt.job)?;
        Ok(Self { encoder, destination, part, started: None, volume: Volume::default(), fixed_fields: None })
    }

    /// Adds the record that `encode` gives to the encoder.
    #[inline]
    pub fn add(&mut self, encode: impl FnOnce(&mut Encoder) -> Result<bool>) -> Result {
        self.volume.records += 1;
        if encode(&mut self.encoder)? { self.flush() } else { Ok(()) }
    }

    pub fn flush(&mut self) -> Result {
        let (chunks, _) = match &mut self.started {
            Some(started) => started,
            None => {
                let mut preamble = self.encoder.preamble()?;
                preamble.fixed_fields = self.fixed_fields.take().unwrap_or(preamble.fixed_fields);
                self.started.insert((self.destination.start_part(self.part, &preamble)?, preamble))
            }
        };
        self.encoder.flush(|chunk| {
            self.volume.bytes += chunk.len() as u64;
            chunks.write(chunk)
        })
    }

    pub fn close(mut self) -> Result<Receipt> {
        if self.volume.records > 0 {
            self.flush()?;
        }
        let written =
            self.started.map(|(chunks, preamble)| chunks.close().map(|place| Written { place, preamble }));
        Ok(Receipt { part: self.part, volume: self.volume, detail: value::to_bytes(&written.transpose()?)? })
    }
}

impl<T: Serialize + ?Sized> Push<T> for Writer {
    fn push(&mut self, record: &T) -> Result {
        self.add(|encoder| encoder.push(record))
    }
}

impl<T: Serialize + ?Sized> PartWriter<T> for Writer {
    fn finish(self: Box<Self>) -> Result<Receipt> {
        self.close()
    }
}
