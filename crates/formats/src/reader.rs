//! Opens a file, or a range of one, with the reader that its name and first bytes call for.

use quern_core::{Error, Result};

use crate::options::Format;
use crate::sequence::{self, Batch, SequenceReader};
use crate::text_reader::{Layout, TextBlock, TextReader};
use crate::{Input, Piece, Shape, Structure, feed};

pub(crate) const NEEDS_TABLES: &str = "Parquet needs quern's feature `tables`";

/// An open file or piece.
pub struct Reader(pub(crate) Opened);

pub(crate) enum Opened {
    Text(TextReader),
    Sequence(SequenceReader),
}

/// Whole records at the start of a buffer.
pub struct Block {
    pub(crate) content: Content,
    /// The bytes of the stored file that it stands for.
    pub stored_bytes: u64,
}

pub(crate) enum Content {
    Text(TextBlock),
    Sequence(Batch),
}

impl Reader {
    /// Opens `input` at its first record.
    pub fn whole(mut input: Input) -> Result<Self> {
        if input.shape == Shape::Untyped {
            input.shape = match input.format.structure() {
                Structure::Lines => Shape::Scalar,
                Structure::Json => Shape::Map,
                _ => Shape::List,
            };
        }
        if input.format.format == Format::Parquet {
            return Err(Error::io("read", &input.name, NEEDS_TABLES));
        }
        let (start, stored) =
            feed::peek((input.open)(0)?).map_err(|error| Error::io("read", &input.name, error))?;
        // Hadoop gives its SequenceFiles no extension, and the default format is text.
        let is_sequence = match input.format.format {
            Format::Text => sequence::starts_file(&start),
            format => format == Format::Sequence,
        };
        Ok(Self(match is_sequence {
            true => Opened::Sequence(SequenceReader::new(input, stored)?),
            false => Opened::Text(TextReader::new(input, stored)?),
        }))
    }

    /// Opens `input` at the first record of `piece`. The file must be one that [`Reader::can_split`].
    pub fn piece(input: Input, piece: &Piece) -> Result<Self> {
        let mut reader = Self::whole(input)?;
        match &mut reader.0 {
            Opened::Text(text) => text.narrow_to(piece)?,
            Opened::Sequence(sequence) => sequence.narrow_to(piece.bytes.clone())?,
        }
        Ok(reader)
    }

    /// What its records are, now that its start has been seen.
    pub fn structure(&self) -> Structure {
        match &self.0 {
            Opened::Text(text) => text.input().format.structure(),
            Opened::Sequence(_) => Structure::Pairs,
        }
    }

    /// The names of the columns that are read, if it has any.
    pub fn columns(&self) -> Vec<String> {
        let Opened::Text(text) = &self.0 else { return Vec::new() };
        let Layout::Table(table) = &*text.layout else { return Vec::new() };
        table.binding.selection().into_iter().flatten().map(|&column| table.names[column].clone()).collect()
    }

    /// Whether pieces of this file can be read on their own.
    pub fn can_split(&self) -> bool {
        match &self.0 {
            Opened::Text(text) => text.can_split(),
            Opened::Sequence(_) => true,
        }
    }

    /// Whether a line of this file may lie inside a quoted field.
    pub fn has_quotes(&self) -> bool {
        matches!(&self.0, Opened::Text(text) if text.has_quotes())
    }

    /// Whether the next piece starts in quotes, if this one does not and if it does.
    ///
    /// Nothing near a cut can tell for sure, since a quoted field may look like rows. So all pieces
    /// are scanned for both cases in parallel, and the answers are chained from the file's start.
    pub fn ends_in_quotes(self) -> Result<[bool; 2]> {
        match self.0 {
            Opened::Text(text) => text.ends_in_quotes(),
            Opened::Sequence(_) => Ok([false, true]),
        }
    }

    /// Reads the next block into `buffer`.
    pub fn next_block(&mut self, buffer: &mut Vec<u8>) -> Result<Option<Block>> {
        Ok(match &mut self.0 {
            Opened::Text(text) => (text.next_block(buffer)?)
                .map(|block| Block { stored_bytes: block.stored_bytes, content: Content::Text(block) }),
            Opened::Sequence(sequence) => (sequence.next_batch(buffer)?)
                .map(|batch| Block { stored_bytes: batch.stored_bytes, content: Content::Sequence(batch) }),
        })
    }
}
