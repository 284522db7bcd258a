use std::io;

use zstd::zstd_safe::DCtx;

use super::framing::{BlockCodec, Unframer};
use super::zlib::Inflater;
use super::{Compression, ReadWith};
use crate::feed::{BLOCK_BYTES, fill};

/// Unpacks members that are in memory. It keeps its state, since a member may be one record.
#[derive(Default)]
pub struct Decompressor {
    inflater: Option<Inflater>,
    zstd: Option<DCtx<'static>>,
    unframer: Unframer,
}

impl Decompressor {
    /// The content of `stored`, which is put in `buffer`; or `None` if it is longer than `limit`.
    pub fn decompress<'a>(
        &mut self,
        compression: Compression,
        mut stored: &'a [u8],
        buffer: &'a mut Vec<u8>,
        limit: usize,
    ) -> io::Result<Option<&'a [u8]>> {
        // Some of Hadoop's codecs write nothing for nothing.
        if stored.is_empty() {
            return Ok(Some(stored));
        }
        // Room for any usual chunk, so that one over `limit` is not taken for damage.
        let chunk_limit = limit.max(stored.len()).max(BLOCK_BYTES);
        let mut read_all = |input: &mut dyn io::Read| fill(input, buffer, 0, limit.saturating_add(1));
        let mut unframe = |codec, mut stored: &[u8], unframer: &mut Unframer| {
            unframer.restart();
            read_all(&mut ReadWith(|out: &mut [u8]| unframer.read(codec, &mut stored, out, chunk_limit)))
        };
        let len = match compression {
            Compression::None => return Ok(Some(stored).filter(|plain| plain.len() <= limit)),
            Compression::Snappy => unframe(BlockCodec::Snappy, stored, &mut self.unframer),
            Compression::Lz4 => unframe(BlockCodec::Lz4, stored, &mut self.unframer),
            Compression::Gzip => read_all(&mut flate2::bufread::MultiGzDecoder::new(stored)),
            Compression::Bzip2 => read_all(&mut bzip2::bufread::MultiBzDecoder::new(stored)),
            Compression::Zstd => {
                read_all(&mut zstd::Decoder::with_context(stored, self.zstd.get_or_insert_with(DCtx::create)))
            }
            Compression::Deflate => {
                let inflater = self.inflater.get_or_insert_default();
                inflater.restart();
                read_all(&mut ReadWith(|out: &mut [u8]| inflater.read(&mut stored, out)))
            }
        }?;
        Ok((len <= limit).then(|| &buffer[..len]))
    }
}
