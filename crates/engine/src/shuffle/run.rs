//! A run: sorted records in blocks. It stays in memory while the budget allows and goes on on disk.
//!
//! A block is its length and its CRC-32, as little-endian `u32`, and then whole records.

use std::ops::Range;
use std::sync::Arc;

use quern_core::Result;

use super::resident::Resident;
use super::scratch::SpillFile;
use super::{PARTITION_BYTES, record};

pub const BLOCK_BYTES: usize = 64 << 10;
const HEADER_BYTES: usize = 8;
/// A mark's key is cut here. It then sorts no later than its record, which is all that a seek needs.
const MAX_MARK_BYTES: usize = 512;

pub struct Run {
    memory: Resident,
    pub(super) file: Arc<SpillFile>,
    file_start: u64,
    bytes: u64,
    largest_block: usize,
    pub marks: Vec<Mark>,
}

/// A sample of a run's keys, for choosing ranges and seeking to them.
pub struct Mark {
    pub key: Box<[u8]>,
    /// The offset of the record, and of its block.
    pub offset: u64,
    block: u64,
}

impl Run {
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// The memory that reading it takes.
    pub fn buffer_bytes(&self) -> usize {
        self.largest_block.max(BLOCK_BYTES)
    }

    /// The offset of a block before which every key is less than `key`.
    pub fn block_before(&self, key: &[u8]) -> u64 {
        self.marks[..self.marks.partition_point(|mark| *mark.key < *key)].last().map_or(0, |mark| mark.block)
    }

    /// Replaces `records` with those of the block at `offset`, and returns the next block's offset.
    /// Memory in `private` is freed once it has been read.
    pub fn read_block(&self, offset: u64, private: &Range<u64>, records: &mut Vec<u8>) -> Result<u64> {
        let word = |bytes: &[u8]| u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]);
        if let Some(past_memory) = offset.checked_sub(self.memory.len()) {
            let mut header = [0; HEADER_BYTES];
            self.file.read(self.file_start + past_memory, &mut header)?;
            let len = word(&header) as usize;
            records.resize(if len <= self.largest_block { len } else { 0 }, 0);
            self.file.read(self.file_start + past_memory + HEADER_BYTES as u64, records)?;
            if records.is_empty() || crc32fast::hash(records) != word(&header[4..]) {
                return Err(self
                    .file
                    .scratch
                    .error("read", "its checksum is wrong, so the disk may be failing"));
            }
        } else {
            records.clear();
            self.memory.read(offset, private, |block| {
                records.extend_from_slice(&block[HEADER_BYTES..][..word(block) as usize]);
                HEADER_BYTES + records.len()
            })?;
        }
        Ok(offset + (HEADER_BYTES + records.len()) as u64)
    }
}

/// Takes records in order.
pub struct RunWriter {
    run: Run,
    block: Vec<u8>,
    partition: Option<[u8; PARTITION_BYTES]>,
    next_mark: u64,
    mark_spacing: u64,
}

impl RunWriter {
    pub fn new(file: &Arc<SpillFile>) -> Self {
        let run = Run {
            memory: Resident::default(),
            file: file.clone(),
            file_start: file.len(),
            bytes: 0,
            largest_block: 0,
            marks: Vec::new(),
        };
        Self { run, block: vec![0; HEADER_BYTES], partition: None, next_mark: 0, mark_spacing: 1 }
    }

    /// Puts `partition` before the keys that follow.
    pub fn start_partition(&mut self, partition: u32) {
        self.partition = Some(partition.to_be_bytes());
    }

    #[inline(always)]
    pub fn push_with(&mut self, key: &[u8], write_value: impl FnOnce(&mut Vec<u8>) -> Result) -> Result {
        if self.run.bytes + self.block.len() as u64 >= self.next_mark {
            self.mark(key);
        }
        record::append(&mut self.block, self.partition.as_slice().as_flattened(), key, write_value)?;
        if self.block.len() >= BLOCK_BYTES { self.write_block() } else { Ok(()) }
    }

    #[cold]
    fn mark(&mut self, key: &[u8]) {
        let Run { marks, bytes, file, .. } = &mut self.run;
        let offset = *bytes + self.block.len() as u64;
        let key = self.partition.iter().flatten().chain(key).take(MAX_MARK_BYTES).copied().collect();
        marks.push(Mark { key, offset, block: *bytes });
        if marks.len() >= file.scratch.limits.marks_per_run {
            let mut keep = false;
            marks.retain(|_| {
                keep = !keep;
                keep
            });
            self.mark_spacing = offset / marks.len() as u64;
        }
        self.next_mark = offset + self.mark_spacing;
    }

    fn write_block(&mut self) -> Result {
        let (run, block) = (&mut self.run, &mut self.block);
        let records_len = block.len() - HEADER_BYTES;
        block[..4].copy_from_slice(&(records_len as u32).to_le_bytes());
        let all_in_memory = run.bytes == run.memory.len();
        if !(all_in_memory && run.memory.try_push(block, &run.file.scratch.pool)) {
            let checksum = crc32fast::hash(&block[HEADER_BYTES..]);
            block[4..HEADER_BYTES].copy_from_slice(&checksum.to_le_bytes());
            run.file.append(block)?;
        }
        run.bytes += block.len() as u64;
        run.largest_block = run.largest_block.max(records_len);
        block.truncate(HEADER_BYTES);
        run.file.scratch.monitor.advance(0)
    }

    pub fn finish(mut self) -> Result<Run> {
        if self.block.len() > HEADER_BYTES {
            self.write_block()?;
        }
        self.run.memory.trim();
        Ok(self.run)
    }
}
