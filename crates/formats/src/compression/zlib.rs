//! zlib streams, end to end. `flate2`'s readers stop after the first, and cannot lend their state.

use std::io::{self, BufRead};

use flate2::{Compress, Decompress, FlushCompress, FlushDecompress, Status};

use super::cut_short;

pub struct Inflater {
    state: Decompress,
    is_between_members: bool,
}

impl Default for Inflater {
    fn default() -> Self {
        Self { state: Decompress::new(true), is_between_members: false }
    }
}

impl Inflater {
    pub fn restart(&mut self) {
        self.state.reset(true);
        self.is_between_members = false;
    }

    pub fn read(&mut self, input: &mut impl BufRead, out: &mut [u8]) -> io::Result<usize> {
        loop {
            let stored = input.fill_buf()?;
            let at_eof = stored.is_empty();
            match self.is_between_members {
                true if at_eof => return Ok(0),
                true => self.restart(),
                false => {}
            }
            let before = (self.state.total_in(), self.state.total_out());
            let status = self.state.decompress(stored, out, FlushDecompress::None)?;
            input.consume((self.state.total_in() - before.0) as usize);
            self.is_between_members = status == Status::StreamEnd;
            match self.state.total_out() - before.1 {
                0 if at_eof && !self.is_between_members => return Err(cut_short()),
                0 => {}
                written => return Ok(written as usize),
            }
        }
    }
}

/// Appends `bytes` as one stream.
pub fn deflate(state: &mut Compress, bytes: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
    state.reset();
    loop {
        out.reserve(64 + bytes.len() / 2);
        let rest = &bytes[state.total_in() as usize..];
        if state.compress_vec(rest, out, FlushCompress::Finish)? == Status::StreamEnd {
            return Ok(());
        }
    }
}
