//! Hadoop's framing of Snappy and LZ4.
//!
//! A block is its plain length, and then chunks until that many bytes have come out. A chunk is its
//! stored length and its bytes. Lengths are big-endian, of four bytes. Nothing has a checksum.

use std::io::{self, BufRead, Read};
use std::ops::Range;

use super::cut_short;
use crate::feed::fill;

/// Even where it grows, a chunk of this size fits in Hadoop's buffers of 256 KiB.
const CHUNK_BYTES: usize = 192 << 10;
/// Hadoop stops at a block of no bytes. quern never writes one, so that its files can be joined.
const END_MARK: [u8; 4] = [0; 4];
/// No chunk holds more than this many times its size.
const MAX_RATIO: usize = 255;

#[derive(Clone, Copy)]
pub enum BlockCodec {
    Snappy,
    Lz4,
}

/// Appends `bytes` as blocks of one chunk each. `compress` is given room for any outcome.
pub fn frame(
    bytes: &[u8],
    out: &mut Vec<u8>,
    mut compress: impl FnMut(&[u8], &mut [u8]) -> io::Result<usize>,
) -> io::Result<()> {
    for chunk in bytes.chunks(CHUNK_BYTES) {
        out.extend((chunk.len() as u32).to_be_bytes());
        let start = out.len() + 4;
        let room = snap::raw::max_compress_len(chunk.len());
        out.resize(start + room.max(lz4_flex::block::get_maximum_output_size(chunk.len())), 0);
        let len = compress(chunk, &mut out[start..])?;
        out[start - 4..start].copy_from_slice(&(len as u32).to_be_bytes());
        out.truncate(start + len);
    }
    Ok(())
}

/// Whether `input` is what Hadoop writes for no data.
pub fn is_only_end_mark(input: impl Read) -> io::Result<bool> {
    let mut start = Vec::new();
    input.take(END_MARK.len() as u64 + 1).read_to_end(&mut start).map(|_| start == END_MARK)
}

pub fn has_end_mark(codec: BlockCodec, mut input: impl BufRead, limit: usize) -> io::Result<bool> {
    let mut unframer = Unframer::default();
    while unframer.next_chunk(codec, &mut input, limit)? {}
    Ok(unframer.passed_end_mark)
}

#[derive(Default)]
pub struct Unframer {
    stored: Vec<u8>,
    plain: Vec<u8>,
    unread: Range<usize>,
    left_in_block: usize,
    passed_end_mark: bool,
}

impl Unframer {
    pub fn restart(&mut self) {
        (self.unread, self.left_in_block) = (0..0, 0);
    }

    pub fn read(
        &mut self,
        codec: BlockCodec,
        input: &mut impl BufRead,
        out: &mut [u8],
        limit: usize,
    ) -> io::Result<usize> {
        while self.unread.is_empty() && self.next_chunk(codec, input, limit)? {}
        let read = (&self.plain[self.unread.clone()]).read(out)?;
        self.unread.start += read;
        Ok(read)
    }

    fn next_chunk(&mut self, codec: BlockCodec, input: &mut impl BufRead, limit: usize) -> io::Result<bool> {
        while self.left_in_block == 0 {
            if input.fill_buf()?.is_empty() {
                return Ok(false);
            }
            // What follows an end mark is data too, as after `cat` of parts of which one is empty.
            self.left_in_block = read_length(input)?;
            self.passed_end_mark |= self.left_in_block == 0;
        }
        let len = read_length(input)?;
        if len > limit {
            return Err(io::Error::other(format!("a chunk claims {len} bytes, more than --memory allows")));
        }
        if fill(input, &mut self.stored, 0, len)? < len {
            return Err(cut_short());
        }
        let room = self.left_in_block.min(limit).min(len.saturating_mul(MAX_RATIO));
        self.plain.resize(self.plain.len().max(room), 0);
        let (stored, plain) = (&self.stored[..len], &mut self.plain[..room]);
        let written = match codec {
            BlockCodec::Snappy => snap::raw::Decoder::new().decompress(stored, plain)?,
            BlockCodec::Lz4 => lz4_flex::block::decompress_into(stored, plain).map_err(io::Error::other)?,
        };
        self.left_in_block -= written;
        self.unread = 0..written;
        Ok(true)
    }
}

fn read_length(input: &mut impl Read) -> io::Result<usize> {
    let mut bytes = [0; 4];
    match input.read_exact(&mut bytes) {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Err(cut_short()),
        read => read.map(|()| u32::from_be_bytes(bytes) as usize),
    }
}
