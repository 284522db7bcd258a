//! Cuts a file, or a range of one, into batches of whole entries. Nothing is decompressed here,
//! since threads take turns at this.
//!
//! A range owns what follows each sync mark that starts in it, up to the next mark. The first range
//! also owns what follows the header.

use std::io;
use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use quern_core::{Error, Result};
use serde::de::IgnoredAny;

use super::SequenceDecoder;
use super::cursor::{Cursor, Flaw};
use super::entry::Entry;
use super::header::{Header, Packing};
use super::writable::{Class, Writable};
use crate::feed::{BLOCK_BYTES, Feed, SLACK_BYTES, Stream};
use crate::{Input, Preamble};

/// Hadoop closes a block at a million bytes of keys and values, and their lengths come on top.
const USUAL_BLOCK_BYTES: usize = 3 << 20;
const SEARCH_BYTES: u64 = 64 << 10;
const WHOLE_FILE: Range<u64> = 0..u64::MAX;

/// What all batches of a file share.
pub struct Origin {
    pub input: Input,
    pub header: Header,
    header_len: u64,
}

/// Whole entries at the start of a buffer.
pub struct Batch {
    pub(super) origin: Arc<Origin>,
    pub(super) len: usize,
    /// Where its reader started, and how many records that has read before.
    first_offset: u64,
    records_before: u64,
    pub stored_bytes: u64,
}

pub struct SequenceReader {
    origin: Arc<Origin>,
    feed: Feed,
    range: Range<u64>,
    first_offset: u64,
    records: u64,
    is_done: bool,
    bytes_reported: u64,
}

enum Failure {
    Read(io::Error),
    CutShort,
    TooLong,
    Damaged(&'static str),
}

impl SequenceReader {
    /// `stored` is `input`, opened at its start.
    pub fn new(input: Input, stored: Stream) -> Result<Self> {
        input.format.options.check_for_sequence(&input.name)?;
        let mut feed = Feed::new(stored, 0);
        let (_, header) =
            take(&mut feed, &mut Vec::new(), SLACK_BYTES, input.max_record_bytes, |bytes, _| {
                let mut rest = Cursor(bytes);
                Header::parse(&mut rest).map(|header| (bytes.len() - rest.0.len(), header))
            })
            .map_err(|failure| failure.explain(&input, 0))?;
        let header = header.map_err(|reason| Error::io("read", &input.name, reason))?;
        Ok(Self::at(Arc::new(Origin { input, header, header_len: feed.offset }), feed, WHOLE_FILE))
    }

    fn at(origin: Arc<Origin>, feed: Feed, range: Range<u64>) -> Self {
        let first_offset = feed.offset;
        Self { origin, feed, range, first_offset, records: 0, is_done: false, bytes_reported: 0 }
    }

    /// Moves to the first record of `range`, and stops after its last.
    pub fn narrow_to(&mut self, range: Range<u64>) -> Result {
        if range.start > self.feed.offset {
            self.feed = Feed::new((self.origin.input.open)(range.start)?, range.start);
        }
        self.range = range;
        self.is_done = self.range.start > 0 && !self.find_sync()?;
        self.first_offset = self.feed.offset;
        Ok(())
    }

    fn find_sync(&mut self) -> Result<bool> {
        let Origin { input, header, .. } = &*self.origin;
        let (overlap, mut buffer) = (header.sync.len() - 1, Vec::new());
        while self.feed.offset < self.range.end {
            let wanted = (self.range.end - self.feed.offset).min(SEARCH_BYTES) as usize + overlap;
            let search = |bytes: &[u8], at_eof| {
                Ok(match memchr::memmem::find(bytes, &header.sync) {
                    Some(at) => (at, true),
                    None => (bytes.len() - if at_eof { 0 } else { overlap }, false),
                })
            };
            match take(&mut self.feed, &mut buffer, wanted, wanted, search) {
                Ok((_, true)) => return Ok(true),
                Ok((0, false)) => return Err(input.became_shorter()),
                Ok(_) => {}
                Err(failure) => return Err(failure.explain(input, self.feed.offset)),
            }
        }
        Ok(false)
    }

    /// Reads the next batch into `buffer`.
    pub fn next_batch(&mut self, buffer: &mut Vec<u8>) -> Result<Option<Batch>> {
        let (origin, first_offset, records_before) = (self.origin.clone(), self.first_offset, self.records);
        let len = if self.is_done { 0 } else { self.take_entries(buffer)? };
        let position = self.feed.offset.min(self.range.end).saturating_sub(self.range.start);
        let stored_bytes = position - std::mem::replace(&mut self.bytes_reported, position);
        let batch = Batch { origin, len, first_offset, records_before, stored_bytes };
        Ok(Some(batch).filter(|_| len > 0 || stored_bytes > 0))
    }

    fn take_entries(&mut self, buffer: &mut Vec<u8>) -> Result<usize> {
        let (origin, offset) = (&*self.origin, self.feed.offset);
        let owned = self.range.end.saturating_sub(offset);
        let (len, records) = take(&mut self.feed, buffer, BLOCK_BYTES, origin.entry_limit(), |bytes, _| {
            whole_entries(bytes, &origin.header, owned)
        })
        .map_err(|failure| failure.explain(&origin.input, offset))?;
        self.records += records;
        self.is_done = len == 0;
        if self.is_done && owned > 0 && self.range != WHOLE_FILE {
            return Err(origin.input.became_shorter());
        }
        Ok(len)
    }

    /// The header that records must follow to be added to this file. It is `None` for an empty
    /// output of quern's, whose classes no record has chosen.
    pub fn header_to_continue(mut self) -> Result<Option<Header>> {
        let is_placeholder = self.origin.header.classes.iter().all(|it| *it == Class::Known(Writable::Null))
            && self.take_entries(&mut Vec::new())? == 0;
        Ok((!is_placeholder).then(|| self.origin.header.clone()))
    }

    /// Checks every record, and that those under the header `new` can follow them.
    pub fn check_continued_by(mut self, new: &Preamble) -> Result {
        if self.origin.header.to_bytes() != new.bytes {
            return Err(Error::io("append to", &self.origin.input.name, "it changed while the job ran"));
        }
        let (mut decoder, mut buffer) = (SequenceDecoder::default(), Vec::new());
        while let Some(batch) = self.next_batch(&mut buffer)? {
            decoder.decode(&batch, &buffer, &mut |_: &IgnoredAny| Ok(()))?;
        }
        Ok(())
    }
}

/// The length of the whole entries at the start of `bytes`, and their number of records. They end
/// before any sync mark that is not within the first `owned` bytes.
fn whole_entries(bytes: &[u8], header: &Header, owned: u64) -> Result<(usize, u64), Flaw> {
    let (mut rest, mut len, mut records) = (Cursor(bytes), 0, 0);
    while !rest.0.is_empty() && ((len as u64) < owned || !rest.0.starts_with(&header.sync)) {
        match Entry::parse(&mut rest, header) {
            Ok(entry) => (len, records) = (bytes.len() - rest.0.len(), records + entry.records()),
            Err(flaw) if len == 0 => return Err(flaw),
            // The next batch starts with it.
            Err(_) => break,
        }
    }
    Ok((len, records))
}

/// Takes as many bytes as `parse` says, and reads more, up to `limit`, while it finds them short.
fn take<T>(
    feed: &mut Feed,
    buffer: &mut Vec<u8>,
    wanted: usize,
    limit: usize,
    parse: impl Fn(&[u8], bool) -> Result<(usize, T), Flaw>,
) -> Result<(usize, T), Failure> {
    let mut found = None;
    let len = feed.take(buffer, wanted, |bytes, at_eof| match parse(bytes, at_eof) {
        Ok((len, parsed)) => {
            found = Some(parsed);
            Ok(ControlFlow::Break(len))
        }
        Err(Flaw::Damaged(how)) => Err(Failure::Damaged(how)),
        Err(Flaw::Short(_)) if at_eof => Err(Failure::CutShort),
        Err(Flaw::Short(missing)) if bytes.len() + missing > limit => Err(Failure::TooLong),
        Err(Flaw::Short(missing)) => {
            Ok(ControlFlow::Continue(bytes.len() + missing + SLACK_BYTES.max(bytes.len() / 8)))
        }
    })?;
    found.map(|parsed| (len, parsed)).ok_or(Failure::CutShort)
}

impl Origin {
    /// The most bytes that an entry may have, stored or decompressed.
    pub fn entry_limit(&self) -> usize {
        let others = if self.header.packing == Packing::Blocks { USUAL_BLOCK_BYTES } else { 0 };
        self.input.max_record_bytes.saturating_add(others)
    }

    fn count_records(self: &Arc<Self>, end: u64) -> Option<u64> {
        if end == self.header_len {
            return Some(0);
        }
        let feed = Feed::new((self.input.open)(self.header_len).ok()?, self.header_len);
        let (mut reader, mut buffer) = (SequenceReader::at(self.clone(), feed, 0..end), Vec::new());
        while reader.next_batch(&mut buffer).ok()?.is_some() {}
        Some(reader.records)
    }
}

impl Batch {
    /// The file and number of the record at `index`. A range counts the records before it only now.
    pub(super) fn place(&self, index: u64) -> String {
        let (name, number) = (&self.origin.input.name, self.records_before + index + 1);
        match self.origin.count_records(self.first_offset) {
            Some(before) => format!("{name}, record {}", before + number),
            None => format!("{name}, record {number} after byte {}", self.first_offset),
        }
    }
}

impl Failure {
    fn explain(self, input: &Input, offset: u64) -> Error {
        match self {
            Self::Read(error) => Error::io("read", &input.name, error),
            Self::CutShort => damaged("it ends inside what starts here"),
            Self::TooLong => too_long(input),
            Self::Damaged(how) => damaged(how),
        }
        .at(|| format!("{}, byte {offset}", input.name))
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Read(error)
    }
}

#[cold]
pub fn damaged(how: impl std::fmt::Display) -> Error {
    Error::record(format!("the SequenceFile is damaged or cut short: {how}; get a new copy of it"))
}

#[cold]
pub fn too_long(input: &Input) -> Error {
    input.too_long("check that the file is not damaged, or ")
}
