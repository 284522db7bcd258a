//! Cuts a stream into blocks of whole records.
//!
//! A range of a file owns the records that start in it. Its reader skips the record that began
//! earlier, and reads past the end to finish its last one.

use std::io::{self, Read};

use crate::delimited::Dialect;
use crate::lines;

/// Small enough to stay in the cache from the read to the last record.
const BLOCK_BYTES: usize = 256 << 10;
/// Read past a block's end, in the hope of finding the end of its last record there.
const SLACK_BYTES: usize = 4 << 10;

pub enum Failure {
    Read(io::Error),
    /// The record that covers this many bytes into the buffer is over the limit.
    TooLong(usize),
}

pub struct Blocks {
    input: Box<dyn Read + Send>,
    /// Read, but not yet handed out.
    carry: Vec<u8>,
    at_eof: bool,
    /// The offset of the next block.
    pub offset: u64,
    /// No block starts here or later.
    pub end: u64,
    pub max_record_bytes: usize,
    /// Where line ends between quotes belong to a record.
    pub quoting: Option<Dialect>,
}

impl Blocks {
    pub fn new(input: Box<dyn Read + Send>, offset: u64, max_record_bytes: usize) -> Self {
        Self {
            input,
            carry: Vec::new(),
            at_eof: false,
            offset,
            end: u64::MAX,
            max_record_bytes,
            quoting: None,
        }
    }

    /// Puts the next block at the start of `buffer`, and returns its length; 0 at the end.
    pub fn next(&mut self, buffer: &mut Vec<u8>) -> Result<usize, Failure> {
        self.take(buffer, BLOCK_BYTES.max(self.carry.len()), false)
    }

    /// Takes the records that start in the next `bytes` bytes. `in_quotes` is the state before them.
    pub fn take(&mut self, buffer: &mut Vec<u8>, bytes: usize, in_quotes: bool) -> Result<usize, Failure> {
        let bytes = self.end.saturating_sub(self.offset).min(bytes as u64) as usize;
        if bytes == 0 {
            return Ok(0);
        }
        let mut filled = self.carry.len();
        buffer.resize(buffer.len().max(filled), 0);
        buffer[..filled].copy_from_slice(&self.carry);
        let mut extra = SLACK_BYTES;
        let len = loop {
            filled = self.fill(buffer, filled, bytes + extra).map_err(Failure::Read)?;
            let text = &buffer[..filled];
            let end = match &self.quoting {
                Some(dialect) => dialect.next_record(text, bytes - 1, in_quotes),
                None => lines::next_line(text, bytes - 1),
            };
            match end {
                // At the very end of the buffer, a CR may yet be followed by its LF.
                Some(end) if end < filled => break end,
                _ if self.at_eof => break filled,
                _ if extra > self.max_record_bytes => return Err(Failure::TooLong(bytes - 1)),
                _ => extra = (extra * 2).min(self.max_record_bytes + 2),
            }
        };
        self.carry.clear();
        self.carry.extend_from_slice(&buffer[len..filled]);
        self.offset += len as u64;
        Ok(len)
    }

    /// Puts back the last bytes that were taken.
    pub fn put_back(&mut self, bytes: &[u8]) {
        self.carry.splice(..0, bytes.iter().copied());
        self.offset -= bytes.len() as u64;
    }

    fn fill(&mut self, buffer: &mut Vec<u8>, mut filled: usize, wanted: usize) -> io::Result<usize> {
        while filled < wanted && !self.at_eof {
            if filled == buffer.len() {
                // By steps, so that a small file does not pay for zeroing a whole block.
                buffer.resize(wanted.min(4 * filled.max(SLACK_BYTES)), 0);
            }
            let room = filled..wanted.min(buffer.len());
            match self.input.read(&mut buffer[room]) {
                Ok(0) => self.at_eof = true,
                Ok(read) => filled += read,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(filled)
    }
}
