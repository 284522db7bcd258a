//! Turns records into the chunks of a file.

use encoding_rs::{Encoding, UTF_8};
use quern_core::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::compression::Compression;
use crate::delimited::RowWriter;
use crate::options::Format;
use crate::reader::Layout;
use crate::{FileFormat, Input, Reader, encoding, json};

const PLAIN_CHUNK_BYTES: usize = 256 << 10;
/// Just under a block of bzip2, and enough for the others to compress as well as on a whole file.
const COMPRESSED_CHUNK_BYTES: usize = 880_000;

/// What a file has once, before its records.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Preamble {
    /// The byte order mark and the header, as stored.
    pub bytes: Vec<u8>,
    /// The names of the columns, whether or not a header shows them.
    pub columns: Vec<String>,
    /// The fields that every record of the output must have, in this order; or none.
    pub fixed_fields: Vec<String>,
}

/// Collects records into chunks. A file is a preamble and any chunks, from any encoders, end to end.
pub struct Encoder {
    /// `None` for JSON Lines.
    rows: Option<RowWriter>,
    encoding: &'static Encoding,
    compression: Compression,
    chunk: Vec<u8>,
    chunk_bytes: usize,
}

impl Encoder {
    /// For a file of `format`.
    pub fn new(format: &FileFormat) -> Result<Self> {
        if format.options.skip.is_some() {
            return Err(Error::new("the option `skip` applies to inputs only"));
        }
        let is_plain = format.compression == Compression::None;
        Ok(Self {
            rows: (format.format != Format::JsonLines).then(|| RowWriter::new(format)),
            encoding: format.options.encoding.unwrap_or(UTF_8),
            compression: format.compression,
            chunk: Vec::new(),
            chunk_bytes: if is_plain { PLAIN_CHUNK_BYTES } else { COMPRESSED_CHUNK_BYTES },
        })
    }

    /// Adds a record, and says whether the chunk is full.
    #[inline]
    pub fn push<T: Serialize + ?Sized>(&mut self, record: &T) -> Result<bool> {
        let start = self.chunk.len();
        match &mut self.rows {
            Some(rows) => rows.write(record, &mut self.chunk)?,
            None => json::encode(record, &mut self.chunk)?,
        }
        self.chunk.push(b'\n');
        if self.encoding != UTF_8 {
            encoding::encode_tail(&mut self.chunk, start, self.encoding)?;
        }
        Ok(self.chunk.len() >= self.chunk_bytes)
    }

    /// Passes the records so far to `write`, if there are any.
    pub fn flush(&mut self, write: impl FnOnce(&[u8]) -> Result) -> Result {
        if !self.chunk.is_empty() {
            compress(self.compression, &mut self.chunk)?;
            write(&self.chunk)?;
            self.chunk.clear();
        }
        Ok(())
    }

    /// The start of the file. The header follows the first record, so ask after pushing that.
    /// On its own, a preamble is a valid file with no records.
    pub fn preamble(&self) -> Result<Preamble> {
        let preamble = self.rows.as_ref().map_or(Ok(Preamble::default()), RowWriter::preamble)?;
        let text = [encoding::byte_order_mark(self.encoding).as_bytes(), &preamble.bytes].concat();
        Ok(Preamble { bytes: self.store(text)?, ..preamble })
    }

    /// What to put between the file `existing` and more chunks. Fails if they would not read as one.
    pub fn continuation(&self, existing: Input, new: &Preamble) -> Result<Vec<u8>> {
        let name = existing.name.clone();
        let reader = Reader::whole(existing)?;
        let difference = match (&*reader.layout, &self.rows) {
            _ if reader.encoding() != self.encoding => {
                Some(format!("it is {}; add `encoding=`", reader.encoding().name()))
            }
            (Layout::Table(table), Some(rows)) => rows.difference_from(table, &new.columns),
            _ => None,
        };
        if let Some(difference) = difference {
            return Err(Error::io("append to", name, difference));
        }
        if reader.ends_inside_line()? { self.store(b"\n".to_vec()) } else { Ok(Vec::new()) }
    }

    fn store(&self, mut text: Vec<u8>) -> Result<Vec<u8>> {
        encoding::encode_tail(&mut text, 0, self.encoding)?;
        compress(self.compression, &mut text).map(|()| text)
    }
}

fn compress(compression: Compression, bytes: &mut Vec<u8>) -> Result {
    compression.compress(bytes).map_err(|error| Error::io("compress", "the output", error))
}
