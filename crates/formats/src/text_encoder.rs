//! Turns records into the chunks of a text file.

use encoding_rs::{Encoding, UTF_8};
use quern_core::{Error, Result};
use serde::Serialize;

use crate::compression::{Compression, Compressor};
use crate::delimited::RowWriter;
use crate::options::Format;
use crate::text_reader::{Layout, TextReader};
use crate::{FileFormat, Preamble, encoding, json};

const PLAIN_CHUNK_BYTES: usize = 256 << 10;
/// Just under a block of bzip2, and enough for the others to compress as well as on a whole file.
const COMPRESSED_CHUNK_BYTES: usize = 880_000;

pub struct TextEncoder {
    /// `None` for JSON Lines.
    rows: Option<RowWriter>,
    encoding: &'static Encoding,
    compression: Compression,
    compressor: Compressor,
    chunk: Vec<u8>,
    chunk_bytes: usize,
}

impl TextEncoder {
    pub fn new(format: &FileFormat) -> Result<Self> {
        let is_plain = format.compression == Compression::None;
        Ok(Self {
            rows: (format.format != Format::JsonLines).then(|| RowWriter::new(format)),
            encoding: format.options.encoding.unwrap_or(UTF_8),
            compression: format.compression,
            compressor: Compressor::new(format.compression)?,
            chunk: Vec::new(),
            chunk_bytes: if is_plain { PLAIN_CHUNK_BYTES } else { COMPRESSED_CHUNK_BYTES },
        })
    }

    #[inline]
    pub fn push<T: Serialize + ?Sized>(&mut self, record: &T) -> Result<bool> {
        let start = self.chunk.len();
        match &mut self.rows {
            Some(rows) => rows.write(record, &mut self.chunk)?,
            None => json::encode(record, &mut self.chunk)?,
        }
        self.end_line(start)
    }

    pub fn push_line(&mut self, line: &str) -> Result<bool> {
        let start = self.chunk.len();
        self.chunk.extend_from_slice(line.as_bytes());
        self.end_line(start)
    }

    #[inline]
    fn end_line(&mut self, start: usize) -> Result<bool> {
        self.chunk.push(b'\n');
        if self.encoding != UTF_8 {
            encoding::encode_tail(&mut self.chunk, start, self.encoding)?;
        }
        Ok(self.chunk.len() >= self.chunk_bytes)
    }

    pub fn flush(&mut self, write: impl FnOnce(&[u8]) -> Result) -> Result {
        if !self.chunk.is_empty() {
            write(self.compressor.compress(&self.chunk)?)?;
            self.chunk.clear();
        }
        Ok(())
    }

    pub fn preamble(&self) -> Result<Preamble> {
        let preamble = self.rows.as_ref().map_or(Ok(Preamble::default()), RowWriter::preamble)?;
        let text = [encoding::byte_order_mark(self.encoding).as_bytes(), &preamble.bytes].concat();
        Ok(Preamble { bytes: self.store(text)?, ..preamble })
    }

    pub fn continuation(&self, reader: TextReader, new: &Preamble) -> Result<Vec<u8>> {
        let existing = reader.input();
        let obstacle =
            (self.compression.obstacle_to_appending((existing.open)(0)?, existing.max_record_bytes))
                .map_err(|error| existing.unreadable(&error))?;
        let difference = match (&*reader.layout, &self.rows) {
            _ if obstacle.is_some() => obstacle.map(str::to_owned),
            _ if reader.encoding() != self.encoding => {
                Some(format!("it is {}; add `encoding=`", reader.encoding().name()))
            }
            (Layout::Table(table), Some(rows)) => rows.difference_from(table, &new.columns),
            _ => None,
        };
        if let Some(difference) = difference {
            return Err(Error::io("append to", &existing.name, difference));
        }
        if reader.ends_inside_line()? { self.store(b"\n".to_vec()) } else { Ok(Vec::new()) }
    }

    fn store(&self, mut text: Vec<u8>) -> Result<Vec<u8>> {
        encoding::encode_tail(&mut text, 0, self.encoding)?;
        Compressor::new(self.compression)?.compress(&text).map(<[u8]>::to_vec)
    }
}
