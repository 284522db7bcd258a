//! A shuffle between processes: runs leave as blocks of one partition each, and arrive as runs again.

use std::sync::Arc;

use quern_core::{Error, Result};

use super::compact::RunStack;
use super::merge::Merge;
use super::record::{self, Span};
use super::run::RunWriter;
use super::{KeyRange, PARTITION_BYTES, Shuffle};

/// Large enough that a JVM's cost per block vanishes, small enough for its sort buffer.
const SENT_BLOCK_BYTES: usize = 1 << 20;

impl Shuffle {
    /// Passes all records to `send`, in order. The shuffle must have a partitioner.
    pub fn send(&self, threads: usize, send: &mut dyn FnMut(usize, &[u8]) -> Result) -> Result {
        let runs = self.take_runs(threads)?;
        let mut merge = Merge::new(&runs, &KeyRange::ALL, &self.scratch, false)?;
        let partition_of = |head: u128| (head >> (128 - 8 * PARTITION_BYTES)) as usize;
        let mut block = Vec::new();
        while let Some(next) = merge.peek() {
            let partition = partition_of(next.head());
            record::append(&mut block, &[], next.key(), record::copy(next.value()))?;
            merge.advance()?;
            let partition_ends = merge.peek().is_none_or(|next| partition_of(next.head()) != partition);
            if partition_ends || block.len() >= SENT_BLOCK_BYTES {
                send(partition, &block)?;
                block.clear();
            }
        }
        Ok(())
    }
}

/// Takes the blocks that other tasks sent to a partition, one sender after another.
pub struct Inbox {
    runs: RunStack,
    current: Option<RunWriter>,
}

impl Inbox {
    pub(crate) fn new(shuffle: &Arc<Shuffle>) -> Self {
        Self { runs: RunStack::new(shuffle), current: None }
    }

    /// Takes the next block of the current sender.
    pub fn push_block(&mut self, block: &[u8]) -> Result {
        let run = self.current.get_or_insert_with(|| self.runs.writer());
        let mut at = 0;
        while at < block.len() {
            let span = Span::at(block, at).filter(|span| span.key.len() >= PARTITION_BYTES);
            let span = span.ok_or_else(|| Error::new("a block of the shuffle is damaged"))?;
            run.push_with(&block[span.key.clone()], record::copy(&block[span.value()]))?;
            at = span.end;
        }
        Ok(())
    }

    /// Ends the current sender's blocks.
    pub fn end_sender(&mut self) -> Result {
        self.current.take().map_or(Ok(()), |run| self.runs.push(run.finish()?))
    }

    /// Makes all that has arrived the input of the next task.
    pub fn close(mut self) -> Result {
        self.end_sender().map(|()| self.runs.close())
    }
}
