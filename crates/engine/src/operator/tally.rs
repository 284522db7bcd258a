use quern_core::{Error, Result};

use crate::Task;
use crate::report::MAX_COUNTERS;

/// What a step has to tell when its task ends.
#[derive(Default)]
pub struct Tally {
    counters: foldhash::HashMap<String, u64>,
    /// Kept so that the job fails even if the user's function ignores the error.
    failure: Option<Error>,
}

impl Tally {
    pub fn count(&mut self, name: &str, amount: u64) {
        if let Some(total) = self.counters.get_mut(name) {
            *total = total.saturating_add(amount);
        } else if self.counters.len() <= MAX_COUNTERS {
            // One over the limit is enough for the report to refuse.
            self.counters.insert(name.to_owned(), amount);
        }
    }

    #[cold]
    pub fn fail(&mut self, error: Error) -> Error {
        self.failure.get_or_insert(error).clone()
    }

    pub fn has_failed(&self) -> bool {
        self.failure.is_some()
    }

    pub fn finish(&mut self, task: &Task<'_>) -> Result {
        self.failure.take().map_or(Ok(()), Err)?;
        task.worker.report.borrow_mut().add_counters(self.counters.drain())
    }
}
