//! The typed steps of a job. In a task they form a tree that records are pushed through.
//!
//! Each function here describes a step; the step itself is made anew for every task.

mod emitter;
mod map;
mod output;
mod read;
mod reduce;
mod tally;
mod values;
mod write;

use std::sync::{Arc, Mutex};

pub use emitter::{Emitter, Inlet};
pub use map::{map, transform};
pub use output::Output;
use quern_core::Result;
use quern_core::parallel::lock;
use quern_core::store::Push;
pub use read::read;
pub use reduce::{cogroup, combine, partition_by, reduce};
pub use values::{Grouping, Values};
pub use write::{discard, write};

use crate::Task;

/// A step in a running task.
pub trait Consumer<T: ?Sized>: Push<T> {
    /// Ends the task, for this step and those after it.
    fn finish(self: Box<Self>, task: &Task<'_>) -> Result;
}

/// Makes a step for a task.
pub type Step<T> = Arc<dyn Fn(&Task<'_>) -> Result<Box<dyn Consumer<T>>> + Send + Sync>;

/// The steps that take the records of a dataset. More are added while the job is described.
pub struct Outlet<T: ?Sized>(Arc<Mutex<Vec<Step<T>>>>);

impl<T: ?Sized + 'static> Outlet<T> {
    /// Adds a step.
    pub fn connect(&self, step: Step<T>) {
        lock(&self.0).push(step);
    }

    /// Whether any step takes the records.
    pub fn is_connected(&self) -> bool {
        !lock(&self.0).is_empty()
    }

    fn open(&self, task: &Task<'_>) -> Result<Box<dyn Consumer<T>>> {
        let steps = lock(&self.0).clone();
        match steps.as_slice() {
            [only] => only(task),
            _ => Ok(Box::new(FanOut(steps.iter().map(|step| step(task)).collect::<Result<_>>()?))),
        }
    }
}

impl<T: ?Sized> Default for Outlet<T> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<T: ?Sized> Clone for Outlet<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

struct FanOut<T: ?Sized>(Vec<Box<dyn Consumer<T>>>);

impl<T: ?Sized> Push<T> for FanOut<T> {
    fn push(&mut self, record: &T) -> Result {
        self.0.iter_mut().try_for_each(|consumer| consumer.push(record))
    }
}

impl<T: ?Sized> Consumer<T> for FanOut<T> {
    fn finish(self: Box<Self>, task: &Task<'_>) -> Result {
        self.0.into_iter().try_for_each(|consumer| consumer.finish(task))
    }
}
