//! What the engine asks of an input and of an output.
//!
//! Splits, attempts and receipts are plain data, because a task may run in another process than
//! the one that plans and commits the job.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::Result;

/// Takes records one at a time. The record is only lent, so its producer can reuse it.
pub trait Push<T: ?Sized> {
    /// Takes one record.
    fn push(&mut self, record: &T) -> Result;
}

impl<T: ?Sized, F: FnMut(&T) -> Result> Push<T> for F {
    #[inline]
    fn push(&mut self, record: &T) -> Result {
        self(record)
    }
}

/// What a store may use of this process.
#[derive(Clone, Debug)]
pub struct Resources {
    /// The number of threads.
    pub threads: usize,
    /// The size of the largest record that may be read.
    pub max_record_bytes: usize,
    /// Where temporary files go.
    pub temp_dir: PathBuf,
    /// Whether this process also commits the job, so that a receipt may refer to its memory.
    pub is_driver: bool,
}

/// The part of an input that one task reads.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Split {
    /// Its size, if that is known.
    pub bytes: Option<u64>,
    /// How a message names it.
    pub label: String,
    /// What its source needs in order to read it.
    pub detail: Vec<u8>,
}

/// An input of records.
pub trait Source<T: ?Sized>: Send + Sync {
    /// Cuts the input so that every record is in exactly one split. `split_bytes` maps the input's
    /// size to the size that a split should have.
    fn splits(&self, split_bytes: &dyn Fn(u64) -> u64) -> Result<Vec<Split>>;

    /// What the job's summary should say about how it was read.
    fn note(&self) -> Option<String> {
        None
    }

    /// Starts to read a split, which another process may have planned.
    fn open(&self, split: &Split) -> Result<Box<dyn SplitReader<T> + '_>>;
}

/// A split that is being read.
pub trait SplitReader<T: ?Sized>: Send + Sync {
    /// Pushes records to `out` until none is left, and calls `on_batch` after each batch of them.
    /// An error from `out` is given the place of its record.
    ///
    /// Several threads may call this at once. Each batch then goes to one of them.
    fn read(&self, out: &mut dyn Push<T>, on_batch: &mut dyn FnMut(Volume) -> Result) -> Result;
}

/// An amount of data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Volume {
    /// The number of records.
    pub records: u64,
    /// Their size in the store.
    pub bytes: u64,
}

impl std::ops::AddAssign for Volume {
    fn add_assign(&mut self, other: Self) {
        self.records += other.records;
        self.bytes += other.bytes;
    }
}

/// One task of a job: a split of an input, or a partition of a shuffle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TaskId {
    /// The stage's place in the plan.
    pub stage: u32,
    /// The number of the split or partition.
    pub index: u32,
}

/// One run of a task. Several may run, even at once; the output of one counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attempt {
    /// Tells this run of the job from earlier ones whose tasks may still be alive.
    pub job: u64,
    /// The task.
    pub task: TaskId,
    /// Tells the attempts at a task apart.
    pub number: u32,
}

/// The part of an output that one writer makes.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Part {
    /// The attempt that writes it.
    pub attempt: Attempt,
    /// Tells apart the writers of one attempt, when a dataset reaches an output by several ways.
    pub branch: u32,
    /// Whether the records come from a shuffle rather than straight from an input.
    pub shuffled: bool,
}

/// A writer's proof that its part is complete, and its claim to be committed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Receipt {
    /// The part.
    pub part: Part,
    /// How much it holds.
    pub volume: Volume,
    /// What its sink needs in order to commit it.
    pub detail: Vec<u8>,
}

/// What to do with an output that already holds data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mode {
    /// Refuse it.
    #[default]
    Create,
    /// Replace the data, once the new data is complete.
    Overwrite,
    /// Add to the data.
    Append,
    /// Add to the data, replacing rows that have the same key.
    Upsert,
}

/// The driver's side of an output: it shows all of a job's parts or none of them.
pub trait Commit: Send + Sync {
    /// Checks that the job may write here, and undoes what a killed job left.
    fn begin(&self) -> Result;

    /// Does the slow part of committing, without changing what readers see. `receipts` holds one
    /// attempt of each task, in the order of the tasks; the parts of other attempts are dropped.
    fn prepare(&self, receipts: Vec<Receipt>) -> Result;

    /// Shows the prepared output. Every output of a job is prepared before the first is shown.
    fn commit(&self) -> Result;

    /// Leaves the output as `begin` found it. Writers and `prepare` may still be running.
    fn abort(&self) -> Result;
}

/// An output of records.
pub trait Sink<T: ?Sized>: Commit {
    /// Starts a part, which stays invisible until its receipt is committed.
    fn writer(&self, part: Part) -> Result<Box<dyn PartWriter<T>>>;
}

/// Writes one part of an output.
pub trait PartWriter<T: ?Sized>: Push<T> {
    /// Completes the part.
    fn finish(self: Box<Self>) -> Result<Receipt>;
}
