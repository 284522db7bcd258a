use quern_core::Result;

use super::tally::Tally;
use super::{Consumer, Outlet};
use crate::Task;

/// Takes the records of a `transform` or `reduce` function.
pub struct Output<T: ?Sized> {
    next: Box<dyn Consumer<T>>,
    tally: Tally,
}

impl<T: ?Sized + 'static> Output<T> {
    /// Passes `record` on.
    #[inline]
    pub fn emit(&mut self, record: T) -> Result
    where
        T: Sized,
    {
        self.emit_ref(&record)
    }

    /// Passes a borrowed record on, which saves a clone.
    #[inline]
    pub fn emit_ref(&mut self, record: &T) -> Result {
        self.next.push(record).map_err(|error| self.tally.fail(error))
    }

    /// Adds `amount` to the counter `name`, which the job's summary shows.
    pub fn count(&mut self, name: &str, amount: u64) {
        self.tally.count(name, amount);
    }

    pub(super) fn open(outlet: &Outlet<T>, task: &Task<'_>) -> Result<Self> {
        Ok(Self { next: outlet.open(task)?, tally: Tally::default() })
    }

    pub(super) fn finish(mut self, task: &Task<'_>) -> Result {
        self.tally.finish(task)?;
        self.next.finish(task)
    }
}
