//! Brings equal keys together, in bounded memory.
//!
//! An emitter stages pairs in a [`Batch`]. A [`Table`] combines batches, or a [`Buffer`] keeps them.
//! When that is full it is sorted into a [`Run`], in memory or on disk. A reducer reads one
//! [`KeyRange`] of all runs, merged into [`Groups`].

mod batch;
mod buffer;
mod compact;
mod exchange;
mod groups;
mod index;
mod merge;
mod range;
mod record;
mod repeats;
mod resident;
mod run;
mod scratch;
mod sort;
mod table;
#[cfg(test)]
mod tests;

use std::sync::{Arc, Mutex};

pub use batch::Batch;
pub use buffer::{Buffer, ValueOrder};
pub use exchange::Inbox;
pub use groups::Groups;
use quern_core::Result;
use quern_core::parallel::lock;
pub use range::KeyRange;
pub use run::{BLOCK_BYTES, Run};
pub use scratch::Scratch;
pub use table::Table;

use crate::Partitioner;

/// With a partitioner, a key in a run starts with its partition's number. Sorting and merging then
/// need not know about partitions.
const PARTITION_BYTES: usize = size_of::<u32>();

/// The finished runs of one shuffle.
pub struct Shuffle {
    scratch: Arc<Scratch>,
    pub partitioner: Option<Partitioner>,
    runs: Mutex<Vec<Run>>,
}

impl Shuffle {
    pub fn new(scratch: &Arc<Scratch>, partitioner: Option<Partitioner>) -> Self {
        Self { scratch: scratch.clone(), partitioner, runs: Mutex::default() }
    }

    /// All runs, first merged in as many passes as it takes for one merge to read them together.
    pub fn take_runs(&self, threads: usize) -> Result<Vec<Run>> {
        compact::to_one_merge(std::mem::take(&mut lock(&self.runs)), &self.scratch, threads)
    }

    pub fn groups<'a>(&'a self, runs: &'a [Run], range: &KeyRange) -> Result<Groups<'a>> {
        let skip = if self.partitioner.is_some() { PARTITION_BYTES } else { 0 };
        Ok(Groups::new(merge::Merge::new(runs, range, &self.scratch, true)?, range.end.clone(), skip))
    }
}

/// Takes the pairs that one thread emits into a shuffle.
pub trait Collector<V> {
    /// Empties `batch`.
    fn absorb(&mut self, batch: &mut Batch<V>) -> Result;

    /// Hands all pairs to the shuffle.
    fn close(self: Box<Self>) -> Result;
}
