//! Cuts a stream into blocks of whole records.
//!
//! A range of a file owns the records that start in it. Its reader skips the record that began
//! earlier, and reads past the end to finish its last one.

use std::io;
use std::ops::ControlFlow;

use crate::delimited::Dialect;
use crate::feed::{BLOCK_BYTES, Feed, SLACK_BYTES, Stream};
use crate::lines;

pub enum Failure {
    Read(io::Error),
    /// The record that covers this many bytes into the buffer is over the limit.
    TooLong(usize),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Read(error)
    }
}

pub struct Blocks {
    pub feed: Feed,
    /// No block starts here or later.
    pub end: u64,
    pub max_record_bytes: usize,
    /// Where line ends between quotes belong to a record.
    pub quoting: Option<Dialect>,
}

impl Blocks {
    pub fn new(input: Stream, offset: u64, max_record_bytes: usize) -> Self {
        Self { feed: Feed::new(input, offset), end: u64::MAX, max_record_bytes, quoting: None }
    }

    /// Puts the next block at the start of `buffer`, and returns its length; 0 at the end.
    pub fn next(&mut self, buffer: &mut Vec<u8>) -> Result<usize, Failure> {
        self.take(buffer, BLOCK_BYTES.max(self.feed.carried()), false)
    }

    /// Takes the records that start in the next `bytes` bytes. `in_quotes` is the state before them.
    pub fn take(&mut self, buffer: &mut Vec<u8>, bytes: usize, in_quotes: bool) -> Result<usize, Failure> {
        let bytes = self.end.saturating_sub(self.feed.offset).min(bytes as u64) as usize;
        if bytes == 0 {
            return Ok(0);
        }
        let mut extra = SLACK_BYTES;
        self.feed.take(buffer, bytes + extra, |text, at_eof| {
            let end = match &self.quoting {
                Some(dialect) => dialect.next_record(text, bytes - 1, in_quotes),
                None => lines::next_line(text, bytes - 1),
            };
            match end {
                // At the very end of the buffer, a CR may yet be followed by its LF.
                Some(end) if end < text.len() => Ok(ControlFlow::Break(end)),
                _ if at_eof => Ok(ControlFlow::Break(text.len())),
                _ if extra > self.max_record_bytes => Err(Failure::TooLong(bytes - 1)),
                _ => {
                    extra = (extra * 2).min(self.max_record_bytes + 2);
                    Ok(ControlFlow::Continue(bytes + extra))
                }
            }
        })
    }
}
