use std::io::{self, Write};

use quern_core::{Error, Result};

use super::{Compression, framing, zlib};

/// Makes one complete member after another. It keeps its state, since a member may be one record.
pub struct Compressor {
    codec: Codec,
    member: Vec<u8>,
}

enum Codec {
    None,
    Gzip,
    Bzip2,
    Zstd(zstd::bulk::Compressor<'static>),
    Deflate(Box<flate2::Compress>),
    Snappy(Box<snap::raw::Encoder>),
    Lz4(Box<lz4_flex::block::CompressTable>),
}

impl Compressor {
    pub fn new(compression: Compression) -> Result<Self> {
        let codec = match compression {
            Compression::None => Codec::None,
            Compression::Gzip => Codec::Gzip,
            Compression::Bzip2 => Codec::Bzip2,
            Compression::Zstd => {
                let mut state =
                    zstd::bulk::Compressor::new(zstd::DEFAULT_COMPRESSION_LEVEL).map_err(failed)?;
                state.include_checksum(true).map_err(failed)?;
                Codec::Zstd(state)
            }
            Compression::Deflate => {
                Codec::Deflate(Box::new(flate2::Compress::new(flate2::Compression::default(), true)))
            }
            Compression::Snappy => Codec::Snappy(Box::new(snap::raw::Encoder::new())),
            Compression::Lz4 => Codec::Lz4(Box::new(lz4_flex::block::CompressTable::large())),
        };
        Ok(Self { codec, member: Vec::new() })
    }

    /// `bytes` as one member. Members can be joined end to end, so parts can.
    #[inline]
    pub fn compress<'a>(&'a mut self, bytes: &'a [u8]) -> Result<&'a [u8]> {
        if matches!(self.codec, Codec::None) {
            return Ok(bytes);
        }
        self.member.clear();
        self.codec.write_member(bytes, &mut self.member).map_err(failed)?;
        Ok(&self.member)
    }
}

impl Codec {
    /// `out` is empty.
    fn write_member(&mut self, bytes: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
        match self {
            Self::None => out.write_all(bytes),
            Self::Gzip => {
                let mut encoder = flate2::write::GzEncoder::new(out, flate2::Compression::default());
                encoder.write_all(bytes).and_then(|()| encoder.try_finish())
            }
            Self::Bzip2 => {
                let mut encoder = bzip2::write::BzEncoder::new(out, bzip2::Compression::best());
                encoder.write_all(bytes).and_then(|()| encoder.try_finish())
            }
            Self::Zstd(state) => {
                out.reserve(zstd::zstd_safe::compress_bound(bytes.len()));
                state.compress_to_buffer(bytes, out).map(drop)
            }
            Self::Deflate(state) => zlib::deflate(state, bytes, out),
            Self::Snappy(state) => framing::frame(bytes, out, |chunk, room| Ok(state.compress(chunk, room)?)),
            Self::Lz4(table) => framing::frame(bytes, out, |chunk, room| {
                lz4_flex::block::compress_into_with_table(chunk, room, table).map_err(io::Error::other)
            }),
        }
    }
}

fn failed(error: io::Error) -> Error {
    Error::io("compress", "the output", error)
}
