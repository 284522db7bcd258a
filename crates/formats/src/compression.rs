use std::io::{self, Read, Write};

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Compression {
    None,
    Gzip,
    Bzip2,
    Zstd,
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
        ("none", Self::None),
    ];

    pub fn extension(self) -> Option<&'static str> {
        Self::NAMES.iter().find(|(_, named)| *named == self && self != Self::None).map(|(name, _)| *name)
    }

    /// Reads every member of `input`, not just the first.
    pub fn decompress(self, input: Box<dyn Read + Send>) -> io::Result<Box<dyn Read + Send>> {
        Ok(match self {
            Self::None => input,
            Self::Gzip => Box::new(flate2::read::MultiGzDecoder::new(input)),
            Self::Bzip2 => Box::new(bzip2::read::MultiBzDecoder::new(input)),
            Self::Zstd => Box::new(zstd::Decoder::new(input)?),
        })
    }

    /// Replaces `bytes` with one complete member. Members can be joined end to end, so parts can.
    pub fn compress(self, bytes: &mut Vec<u8>) -> io::Result<()> {
        let member = match self {
            Self::None => return Ok(()),
            Self::Gzip => {
                let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
                encoder.write_all(bytes).and_then(|()| encoder.finish())?
            }
            Self::Bzip2 => {
                let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::best());
                encoder.write_all(bytes).and_then(|()| encoder.finish())?
            }
            Self::Zstd => {
                let mut encoder = zstd::bulk::Compressor::new(zstd::DEFAULT_COMPRESSION_LEVEL)?;
                encoder.include_checksum(true)?;
                encoder.compress(bytes)?
            }
        };
        bytes.clone_from(&member);
        Ok(())
    }
}
