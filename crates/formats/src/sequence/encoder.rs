//! Turns records into the entries of a SequenceFile.

use quern_core::{Error, Result};
use serde::Serialize;

use super::SIDES;
use super::cursor::{put_sized, put_vint};
use super::header::{Header, Packing, sync_of};
use super::ser::{Column, write_pair};
use super::writable::{Class, Writable};
use crate::compression::{Compression, Compressor};
use crate::feed::BLOCK_BYTES;
use crate::{FileFormat, Preamble};

// Both as in Hadoop.
const PLAIN_BLOCK_BYTES: usize = 1_000_000;
const SYNC_INTERVAL: usize = 100 << 10;
/// Java's lengths are signed, and compression may add to a record.
const MAX_RECORD_BYTES: usize = 1536 << 20;

pub struct SequenceEncoder {
    /// Its classes are null until a record chooses them.
    header: Header,
    compressor: Compressor,
    columns: [Column; 2],
    /// Of the keys and values in the open block.
    lengths: [Vec<u8>; 2],
    block_records: usize,
    /// `None` before the first record.
    bytes_since_sync: Option<usize>,
    chunk: Vec<u8>,
}

impl SequenceEncoder {
    pub fn new(format: &FileFormat, job: u64) -> Result<Self> {
        let mut columns = <[Column; 2]>::default();
        let header = match &format.continued {
            None => new_header(format, job)?,
            Some(header) => {
                check_same_compression(format, header)?;
                for (column, class) in columns.iter_mut().zip(&header.classes) {
                    let Class::Known(class) = class else {
                        return Err(cannot_append(format_args!("quern cannot write its class {class}")));
                    };
                    (column.class, column.is_inherited) = (Some(*class), true);
                }
                header.clone()
            }
        };
        Ok(Self {
            compressor: Compressor::new(header.compression)?,
            header,
            columns,
            lengths: Default::default(),
            block_records: 0,
            bytes_since_sync: None,
            chunk: Vec::new(),
        })
    }

    /// Adds a record, and says whether the chunk is full.
    #[inline]
    pub fn push<T: Serialize + ?Sized>(&mut self, record: &T) -> Result<bool> {
        let starts = self.columns.each_ref().map(|column| column.bytes.len());
        write_pair(record, &mut self.columns).map_err(Error::record)?;
        let lens = [0, 1].map(|side| self.columns[side].bytes.len() - starts[side]);
        if lens[0] + lens[1] > MAX_RECORD_BYTES {
            return Err(Error::record("a record is over 1.5 GiB, too large for a SequenceFile"));
        }
        match self.header.packing {
            Packing::Records => self.store_record(),
            Packing::Blocks => Ok(self.add_to_block(lens)),
        }
    }

    #[inline]
    fn store_record(&mut self) -> Result<bool> {
        // Hadoop takes two marks in a row for the end, and a file that is added to may end with one.
        // So a part has its first mark after its first record, and never one after its last.
        if self.bytes_since_sync >= Some(SYNC_INTERVAL) {
            self.chunk.extend_from_slice(&self.header.sync);
            self.bytes_since_sync = Some(0);
        }
        let [key, value] = self.columns.each_mut().map(|column| &mut column.bytes);
        let (start, stored) = (self.chunk.len(), self.compressor.compress(value)?);
        self.chunk.extend_from_slice(&((key.len() + stored.len()) as u32).to_be_bytes());
        self.chunk.extend_from_slice(&(key.len() as u32).to_be_bytes());
        self.chunk.extend_from_slice(key);
        self.chunk.extend_from_slice(stored);
        key.clear();
        value.clear();
        let added = self.chunk.len() - start;
        self.bytes_since_sync = Some(self.bytes_since_sync.map_or(SYNC_INTERVAL, |bytes| bytes + added));
        Ok(self.chunk.len() >= BLOCK_BYTES)
    }

    #[inline]
    fn add_to_block(&mut self, lens: [usize; 2]) -> bool {
        put_vint(lens[0] as i64, &mut self.lengths[0]);
        put_vint(lens[1] as i64, &mut self.lengths[1]);
        self.block_records += 1;
        // Counting the records bounds a block of nulls too.
        self.columns[0].bytes.len() + self.columns[1].bytes.len() + self.block_records >= PLAIN_BLOCK_BYTES
    }

    pub fn flush(&mut self, write: impl FnOnce(&[u8]) -> Result) -> Result {
        if self.block_records > 0 {
            self.store_block()?;
        }
        if !self.chunk.is_empty() {
            write(&self.chunk)?;
            self.chunk.clear();
        }
        Ok(())
    }

    fn store_block(&mut self) -> Result {
        self.chunk.extend_from_slice(&self.header.sync);
        put_vint(std::mem::take(&mut self.block_records) as i64, &mut self.chunk);
        for (lengths, column) in self.lengths.iter_mut().zip(&mut self.columns) {
            for plain in [lengths, &mut column.bytes] {
                put_sized(self.compressor.compress(plain)?, &mut self.chunk);
                plain.clear();
            }
        }
        Ok(())
    }

    pub fn preamble(&self) -> Preamble {
        let classes = self.columns.each_ref().map(|it| Class::Known(it.class.unwrap_or(Writable::Null)));
        let columns: Vec<_> = SIDES.iter().zip(&classes).map(|(side, it)| format!("{side} ({it})")).collect();
        let bytes = Header { classes, ..self.header }.to_bytes();
        Preamble { bytes, fixed_fields: columns.clone(), columns }
    }
}

fn new_header(format: &FileFormat, job: u64) -> Result<Header> {
    if format.is_misnamed {
        return Err(Error::new(
            "a SequenceFile is compressed inside and not as a whole; name it as in `out.seq?compression=gzip`",
        ));
    }
    let compression = format.options.compression.unwrap_or(Compression::None);
    let packing = match (compression, format.options.packing) {
        (Compression::None, None) => Packing::Records,
        (Compression::None, Some(_)) => {
            return Err(Error::new("`compression_type` needs a codec; add one, as in `compression=snappy`"));
        }
        (_, packing) => packing.unwrap_or(Packing::Blocks),
    };
    // Any odd multiplier spreads the job's random bits over the mark.
    let mark = (u128::from(job) << 1 | 1).wrapping_mul(0x9E37_79B9_7F4A_7C15_F39C_C060_5CED_C835);
    let classes = [Writable::Null; 2].map(Class::Known);
    Ok(Header { classes, compression, packing, sync: sync_of(mark.to_be_bytes()) })
}

fn check_same_compression(format: &FileFormat, existing: &Header) -> Result {
    let options = &format.options;
    let agrees = options.compression.is_none_or(|given| given == existing.compression)
        && options.packing.is_none_or(|given| given == existing.packing);
    match agrees {
        true => Ok(()),
        false => Err(cannot_append(
            "it is compressed in another way; leave out `compression` and `compression_type` to follow it",
        )),
    }
}

fn cannot_append(reason: impl std::fmt::Display) -> Error {
    Error::new(format!("records cannot be appended, since {reason}"))
}
