//! A job with its types erased.

use std::sync::Arc;

use quern_core::Result;
use quern_core::store::{Commit, Split};

use crate::Task;
use crate::shuffle::Groups;

/// A shuffle's place in [`Plan::shuffles`].
pub type ShuffleId = usize;

/// Stages in an order in which they can run, and what lies between and after them.
pub struct Plan {
    /// The stages.
    pub stages: Vec<Stage>,
    /// Each shuffle's partitioner, where the job gives one.
    pub shuffles: Vec<Option<Partitioner>>,
    /// The outputs.
    pub outputs: Vec<Arc<dyn Commit>>,
    /// Loads the side inputs, in each process that runs tasks.
    pub load_side_inputs: Box<dyn Fn() -> Result + Send + Sync>,
    /// The same in two processes if they built the same plan.
    pub fingerprint: u64,
}

/// Records from one place, and all that happens to them before the next shuffle or output.
pub struct Stage {
    /// How messages name it.
    pub name: String,
    /// Where its records come from.
    pub input: StageInput,
    /// The shuffles that it emits into, each as often as it reaches it.
    pub feeds: Vec<ShuffleId>,
    /// Whether it writes an output, and so must keep its records in order.
    pub writes: bool,
}

/// Where a stage's records come from.
pub enum StageInput {
    /// An input of the job. A task reads a split.
    Source(Box<dyn SourceStage>),
    /// One shuffle, or two for a cogroup. A task reads the same partition of each.
    Shuffles(Vec<ShuffleId>, Reduce),
}

/// Runs a task over the groups of its partition.
pub type Reduce = Box<dyn Fn(Vec<Groups<'_>>, &Task<'_>) -> Result + Send + Sync>;

/// Runs a task over a split. Several threads may do so at once, and then share its records.
pub type OpenSplit<'a> = Arc<dyn Fn(&Task<'_>) -> Result + Send + Sync + 'a>;

pub trait SourceStage: Send + Sync {
    fn splits(&self, split_bytes: &dyn Fn(u64) -> u64) -> Result<Vec<Split>>;

    fn note(&self) -> Option<String>;

    fn open(&self, split: &Split) -> Result<OpenSplit<'_>>;
}

/// Sends each key to a numbered partition.
#[derive(Clone)]
pub struct Partitioner {
    pub(crate) partitions: usize,
    pub(crate) choose: Arc<ChoosePartition>,
}

type ChoosePartition = dyn Fn(&[u8]) -> Result<usize> + Send + Sync;

impl Partitioner {
    /// By a hash of the encoded key that is the same in every process.
    pub(crate) fn hash(partitions: usize) -> Self {
        let choose = move |key: &[u8]| Ok((xxhash_rust::xxh3::xxh3_64(key) % partitions as u64) as usize);
        Self { partitions, choose: Arc::new(choose) }
    }
}

impl Plan {
    /// What its inputs say about how they are read.
    pub fn notes(&self) -> Vec<String> {
        let note = |stage: &Stage| match &stage.input {
            StageInput::Source(source) => source.note(),
            StageInput::Shuffles(..) => None,
        };
        self.stages.iter().filter_map(note).collect()
    }

    /// The number of partitions of `shuffle` when its tasks run in separate processes.
    pub fn partitions_of(&self, shuffle: ShuffleId, default: usize) -> usize {
        self.shuffles[shuffle].as_ref().map_or(default, |partitioner| partitioner.partitions)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_partition_hash_is_xxh3() {
        // XXH3's published hash of no bytes is 0x2D06800538D394C2.
        assert_eq!((Partitioner::hash(99_991).choose)(b"").unwrap() as u64, 0x2D06_8005_38D3_94C2 % 99_991);
    }
}
