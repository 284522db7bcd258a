use std::borrow::Borrow;

use quern_core::Result;
use quern_core::panic::catch;
use quern_core::store::Push;

use crate::delimited::{self, Rows};
use crate::reader::{Block, Content};
use crate::sequence::SequenceDecoder;
use crate::text_reader::{Layout, TextBlock};
use crate::{Record, json, lines};

/// One thread's buffers for turning blocks into records.
#[derive(Default)]
pub struct Decoder {
    /// Where the block to decode is read to.
    pub buffer: Vec<u8>,
    positions: Vec<u32>,
    sequence: SequenceDecoder,
}

impl Decoder {
    /// Pushes the records of `block` to `out`, and returns how many there were. An error or a panic,
    /// in `out` too, is given the place of its record.
    pub fn decode<T: Record + ?Sized>(&mut self, block: &Block, out: &mut dyn Push<T>) -> Result<u64> {
        match &block.content {
            Content::Text(text) => self.decode_text(text, &text.layout, out),
            Content::Sequence(batch) => self.sequence.decode(batch, &self.buffer, out),
        }
    }

    /// As [`Decoder::decode`], but gives the lines as they stand, whatever the format.
    pub fn lines(&mut self, block: &Block, out: &mut dyn Push<str>) -> Result<u64> {
        match &block.content {
            Content::Text(text) => self.decode_text(text, &Layout::Lines, out),
            Content::Sequence(_) => self.decode(block, out),
        }
    }

    pub(crate) fn decode_text<T: Record + ?Sized>(
        &mut self,
        block: &TextBlock,
        layout: &Layout,
        out: &mut dyn Push<T>,
    ) -> Result<u64> {
        let (text, positions) = (block.text(&self.buffer)?, &mut self.positions);
        let (mut start, mut records) = (0, 0);
        let mut push = |record: &T| {
            records += 1;
            out.push(record)
        };
        let outcome = catch(|| match layout {
            Layout::Lines => lines::for_each(text, positions, &mut start, |line| match T::from_line(line) {
                Some(record) => push(record),
                None => {
                    delimited::decode_line::<T::Owned>(line)?.map_or(Ok(()), |record| push(record.borrow()))
                }
            }),
            Layout::JsonLines => lines::for_each(text, positions, &mut start, |line| {
                json::decode::<T::Owned>(line)?.map_or(Ok(()), |record| push(record.borrow()))
            }),
            Layout::Table(table) => {
                let (mut rows, mut last) = (Rows::new(text, table.dialect, positions), None);
                loop {
                    start = rows.offset();
                    let Some(row) = rows.next_row()? else { return Ok(()) };
                    table.decode(row, &mut last, |record: &T::Owned| push(record.borrow()))?;
                }
            }
        });
        outcome.map(|()| records).map_err(|error| error.at(|| block.place(text.as_bytes(), start)))
    }
}
