//! The codecs. Each writes members that can be joined end to end, and reads all members of a file.

mod compressor;
mod decompressor;
pub mod framing;
mod zlib;

use std::io::{self, BufRead, BufReader, Read};

pub use compressor::Compressor;
pub use decompressor::Decompressor;

use self::framing::{BlockCodec, Unframer};
use self::zlib::Inflater;
use crate::feed::{self, Stream};

const BUFFER_BYTES: usize = 32 << 10;
/// How the files of the `lz4` program, and those in Snappy's own framing, start.
pub const LZ4_FRAME: &[u8] = b"\x04\x22\x4D\x18";
pub const SNAPPY_FRAME: &[u8] = b"\xFF\x06\0\0";

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Compression {
    None,
    Gzip,
    Bzip2,
    Zstd,
    /// zlib, as Hadoop's `.deflate` is.
    Deflate,
    Snappy,
    Lz4,
}

impl Compression {
    /// The values of `compression`, which are extensions too. The first for each is the one written.
    pub const NAMES: &[(&str, Self)] = &[
        ("gz", Self::Gzip),
        ("gzip", Self::Gzip),
        ("bz2", Self::Bzip2),
        ("bzip2", Self::Bzip2),
        ("zst", Self::Zstd),
        ("zstd", Self::Zstd),
        ("deflate", Self::Deflate),
        ("snappy", Self::Snappy),
        ("lz4", Self::Lz4),
        ("none", Self::None),
    ];

    pub fn extension(self) -> Option<&'static str> {
        Self::NAMES.iter().find(|(_, named)| *named == self && self != Self::None).map(|(name, _)| *name)
    }

    /// The codec inside Hadoop's framing, if this compression has that.
    pub fn block_codec(self) -> Option<BlockCodec> {
        match self {
            Self::Snappy => Some(BlockCodec::Snappy),
            Self::Lz4 => Some(BlockCodec::Lz4),
            _ => None,
        }
    }

    /// Reads every member of `input`, not just the first. No length in it may claim more than `limit`.
    pub fn decompress(self, input: Stream, limit: usize) -> io::Result<Stream> {
        Ok(match self {
            Self::None => input,
            Self::Gzip => Box::new(flate2::read::MultiGzDecoder::new(input)),
            Self::Bzip2 => Box::new(bzip2::read::MultiBzDecoder::new(input)),
            Self::Zstd => Box::new(zstd::Decoder::new(input)?),
            Self::Deflate => {
                let (mut input, mut inflater) = (buffered(input), Inflater::default());
                Box::new(ReadWith(move |out: &mut [u8]| inflater.read(&mut input, out)))
            }
            Self::Snappy => unframe(BlockCodec::Snappy, input, limit)?,
            Self::Lz4 => unframe(BlockCodec::Lz4, input, limit)?,
        })
    }

    /// Why Hadoop would not read members that are put after `stored`, if it would not.
    pub fn obstacle_to_appending(self, stored: Stream, limit: usize) -> io::Result<Option<&'static str>> {
        let Some(codec) = self.block_codec() else { return Ok(None) };
        let (start, stored) = feed::peek(stored)?;
        if [LZ4_FRAME, SNAPPY_FRAME].contains(&&*start) {
            return Ok(Some("it has its codec's own frames, and quern writes Hadoop's; write a new file"));
        }
        let has_end_mark = framing::has_end_mark(codec, buffered(stored), limit)?;
        Ok(has_end_mark.then_some("it has an end mark, past which Hadoop does not read; write a new file"))
    }
}

/// Reads Hadoop's framing, or the codec's own, whose files have the same extension.
fn unframe(codec: BlockCodec, input: Stream, limit: usize) -> io::Result<Stream> {
    let (start, input) = feed::peek(input)?;
    let mut input = buffered(input);
    Ok(match (codec, &*start) {
        (BlockCodec::Snappy, SNAPPY_FRAME) => Box::new(snap::read::FrameDecoder::new(input)),
        (BlockCodec::Lz4, LZ4_FRAME) => {
            let mut frames = lz4_flex::frame::FrameDecoder::new(input);
            // The decoder reports an end after each frame.
            Box::new(ReadWith(move |out: &mut [u8]| {
                loop {
                    let read = frames.read(out)?;
                    if read > 0 || frames.get_mut().fill_buf()?.is_empty() {
                        return Ok(read);
                    }
                }
            }))
        }
        _ => {
            let mut unframer = Unframer::default();
            Box::new(ReadWith(move |out: &mut [u8]| unframer.read(codec, &mut input, out, limit)))
        }
    })
}

fn buffered(input: Stream) -> BufReader<Stream> {
    BufReader::with_capacity(BUFFER_BYTES, input)
}

fn cut_short() -> io::Error {
    io::Error::new(io::ErrorKind::UnexpectedEof, "the compressed data is cut short")
}

/// A reader made of a function, which is never given an empty buffer.
struct ReadWith<F>(F);

impl<F: FnMut(&mut [u8]) -> io::Result<usize>> Read for ReadWith<F> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if out.is_empty() { Ok(0) } else { self.0(out) }
    }
}

#[cfg(test)]
mod tests;
