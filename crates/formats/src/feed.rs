//! Reads a stream into its callers' buffers, and keeps what they read too far.

use std::io::{self, Cursor, Read};
use std::ops::ControlFlow;

/// Small enough to stay in the cache from the read to the last record.
pub const BLOCK_BYTES: usize = 256 << 10;
/// Read past a block's end, in the hope of finding the end of its last record there.
pub const SLACK_BYTES: usize = 4 << 10;

pub type Stream = Box<dyn Read + Send>;

pub struct Feed {
    input: Stream,
    /// Read, but not yet handed out.
    carry: Vec<u8>,
    at_eof: bool,
    /// The offset of the next byte to hand out.
    pub offset: u64,
}

impl Feed {
    pub fn new(input: Stream, offset: u64) -> Self {
        Self { input, carry: Vec::new(), at_eof: false, offset }
    }

    pub fn carried(&self) -> usize {
        self.carry.len()
    }

    /// Reads `wanted` bytes to the start of `buffer`, and returns how many of them `cut` takes.
    ///
    /// `cut` is told whether the stream ends with them. It breaks with a length, or continues with
    /// a larger number of bytes to look at.
    pub fn take<E: From<io::Error>>(
        &mut self,
        buffer: &mut Vec<u8>,
        mut wanted: usize,
        mut cut: impl FnMut(&[u8], bool) -> Result<ControlFlow<usize, usize>, E>,
    ) -> Result<usize, E> {
        let mut filled = self.carry.len();
        buffer.resize(buffer.len().max(filled), 0);
        buffer[..filled].copy_from_slice(&self.carry);
        let len = loop {
            if !self.at_eof {
                filled = fill(&mut self.input, buffer, filled, wanted)?;
                self.at_eof = filled < wanted;
            }
            match cut(&buffer[..filled], self.at_eof)? {
                ControlFlow::Break(len) => break len,
                ControlFlow::Continue(more) => wanted = more,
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
}

/// Reads on until `buffer` starts with `wanted` bytes or `input` ends, and returns how many it has.
pub fn fill(
    mut input: impl Read,
    buffer: &mut Vec<u8>,
    mut filled: usize,
    wanted: usize,
) -> io::Result<usize> {
    while filled < wanted {
        if filled == buffer.len() {
            // By steps, so that neither a small file nor a damaged length pays for all of `wanted`.
            buffer.resize(wanted.min(4 * filled.max(SLACK_BYTES)), 0);
        }
        let room = filled..wanted.min(buffer.len());
        match input.read(&mut buffer[room]) {
            Ok(0) => break,
            Ok(read) => filled += read,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(filled)
}

/// Up to four bytes from the start of `input`, and the whole of it. A pipe cannot be opened twice.
pub fn peek(mut input: Stream) -> io::Result<(Vec<u8>, Stream)> {
    let mut start = Vec::new();
    input.by_ref().take(4).read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(input))))
}
