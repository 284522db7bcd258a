//! The start of a file, which names its classes, its codec and its sync mark.

use super::cursor::{Cursor, Flaw, put_sized};
use super::writable::Class;
use crate::compression::Compression;

const MAGIC: &[u8] = b"SEQ";
const VERSION: u8 = 6;
/// Stands where a record's length would, before the sixteen bytes of a sync mark.
pub const SYNC_ESCAPE: [u8; 4] = [0xFF; 4];

const CODEC_PACKAGE: &str = "org.apache.hadoop.io.compress.";
/// The first for each is the one written.
const CODECS: &[(&str, Compression)] = &[
    ("DefaultCodec", Compression::Deflate),
    ("DeflateCodec", Compression::Deflate),
    ("GzipCodec", Compression::Gzip),
    ("BZip2Codec", Compression::Bzip2),
    ("SnappyCodec", Compression::Snappy),
    ("Lz4Codec", Compression::Lz4),
    ("ZStandardCodec", Compression::Zstd),
];

/// How records are stored.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Packing {
    /// One by one. If there is a codec, each value is compressed on its own.
    Records,
    /// In compressed blocks.
    Blocks,
}

#[derive(Clone, PartialEq, Debug)]
pub struct Header {
    pub classes: [Class; 2],
    pub compression: Compression,
    pub packing: Packing,
    /// With its escape.
    pub sync: [u8; 20],
}

/// Whether `start` is that of a SequenceFile of any version. No text starts like this.
pub fn starts_file(start: &[u8]) -> bool {
    matches!(start.strip_prefix(MAGIC), Some([1..=VERSION, ..]))
}

/// The escape, and then `mark`.
pub fn sync_of(mark: [u8; 16]) -> [u8; 20] {
    std::array::from_fn(|at| if at < 4 { SYNC_ESCAPE[at] } else { mark[at - 4] })
}

impl Header {
    /// The inner error says why a file with an intact header, or with none, cannot be read.
    pub fn parse(bytes: &mut Cursor<'_>) -> Result<Result<Self, String>, Flaw> {
        if !bytes.0.starts_with(MAGIC) {
            return Ok(Err(
                "it is no SequenceFile; give its `format`, or unpack it if it is compressed as a whole"
                    .into(),
            ));
        }
        let [.., version] = bytes.array::<4>()?;
        if version != VERSION {
            return Ok(Err(format!("it is a SequenceFile of version {version}, and quern reads version 6")));
        }
        let mut class = || bytes.sized().map(|name| Class::named(&String::from_utf8_lossy(name)));
        let classes = [class()?, class()?];
        let (codec, packing) = match bytes.array()? {
            [0, 0] => (None, Packing::Records),
            [1, 0] => (Some(bytes.sized()?), Packing::Records),
            [1, 1] => (Some(bytes.sized()?), Packing::Blocks),
            _ => return Err(Flaw::Damaged("the header has an unknown kind of compression")),
        };
        let metadata_pairs = bytes.length()?;
        for _ in 0..2 * metadata_pairs {
            bytes.sized()?;
        }
        let sync = sync_of(bytes.array()?);
        let compression =
            codec.map_or(Ok(Compression::None), |name| codec_named(&String::from_utf8_lossy(name)));
        Ok(compression.map(|compression| Self { classes, compression, packing, sync }))
    }

    /// The header with no metadata.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = [MAGIC, &[VERSION]].concat();
        self.classes.iter().for_each(|class| put_sized(class.full_name().as_bytes(), &mut bytes));
        let codec = CODECS.iter().find(|(_, compression)| *compression == self.compression);
        bytes.extend([u8::from(codec.is_some()), u8::from(self.packing == Packing::Blocks)]);
        if let Some((name, _)) = codec {
            put_sized(format!("{CODEC_PACKAGE}{name}").as_bytes(), &mut bytes);
        }
        bytes.extend(0i32.to_be_bytes());
        bytes.extend(&self.sync[SYNC_ESCAPE.len()..]);
        bytes
    }
}

fn codec_named(name: &str) -> Result<Compression, String> {
    let known = CODECS.iter().find(|(known, _)| name.strip_prefix(CODEC_PACKAGE) == Some(known));
    known.map(|(_, compression)| *compression).ok_or_else(|| {
        let names: Vec<_> = CODECS.iter().map(|(name, _)| *name).collect();
        format!("its codec is {}; write it again with one of {}", name.escape_debug(), names.join(", "))
    })
}
