use std::any::Any;
use std::cell::{Cell, RefCell};
use std::sync::Arc;

use quern_core::Result;
use quern_core::store::{Attempt, Part};

use crate::shuffle::Shuffle;
use crate::{Monitor, Report, ShuffleId};

/// What a task's operators need from the engine.
pub struct Task<'a> {
    pub(crate) worker: &'a Worker<'a>,
    attempt: Attempt,
    shuffled: bool,
    next_branch: Cell<u32>,
}

impl<'a> Task<'a> {
    pub(crate) fn new(worker: &'a Worker<'a>, attempt: Attempt, shuffled: bool) -> Self {
        Self { worker, attempt, shuffled, next_branch: Cell::new(0) }
    }

    pub(crate) fn next_part(&self) -> Part {
        let branch = self.next_branch.replace(self.next_branch.get() + 1);
        Part { attempt: self.attempt, branch, shuffled: self.shuffled }
    }
}

/// A thread's state during a stage. Its emitters outlive tasks, so that one table combines all the
/// splits that the thread reads.
pub(crate) struct Worker<'a> {
    pub shuffles: &'a [Arc<Shuffle>],
    pub monitor: &'a Monitor,
    /// The memory for each emitter.
    pub quota: usize,
    pub report: RefCell<Report>,
    pub parked: RefCell<Vec<(ShuffleId, Box<dyn Parked>)>>,
}

/// An emitter between two tasks.
pub(crate) trait Parked: Any {
    /// Hands all that it holds to its shuffle.
    fn close(self: Box<Self>) -> Result;
}

impl Worker<'_> {
    pub fn unpark<P: Parked>(&self, shuffle: ShuffleId) -> Option<Box<P>> {
        let mut parked = self.parked.borrow_mut();
        let at = parked.iter().position(|(id, _)| *id == shuffle)?;
        (parked.swap_remove(at).1 as Box<dyn Any>).downcast().ok()
    }

    pub fn finish(self) -> Result<Report> {
        for (_, emitter) in self.parked.into_inner() {
            emitter.close()?;
        }
        Ok(self.report.into_inner())
    }
}
