use std::sync::{Arc, Mutex};

use quern_core::parallel::lock;
use quern_core::store::{Commit, Receipt};
use quern_core::{Error, Result};

use crate::Report;

/// Commits a job's outputs together, or none of them.
#[derive(Default)]
pub struct Transaction {
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The outputs that have begun and are neither committed nor aborted.
    open: Vec<Arc<dyn Commit>>,
    committed: bool,
}

impl Transaction {
    /// Begins `outputs`, runs `tasks`, and commits what they wrote. Any failure aborts them all.
    pub fn run(&self, outputs: &[Arc<dyn Commit>], tasks: impl FnOnce() -> Result<Report>) -> Result<Report> {
        let outcome = quern_core::panic::guard(|| {
            for output in outputs {
                let mut state = lock(&self.state);
                output.begin()?;
                state.open.push(output.clone());
            }
            let report = tasks()?;
            for (id, output) in outputs.iter().enumerate() {
                output.prepare(receipts_of(id, &report))?;
            }
            lock(&self.state).commit().map(|()| report)
        });
        outcome.map_err(|error| match lock(&self.state).abort() {
            Ok(()) => error,
            Err(during_abort) => Error::new(format!("{error}; also, {during_abort}")),
        })
    }

    /// Aborts from another thread and calls `exit`, before the job can notice. Does nothing if the
    /// job has committed; if it is committing, waits for that.
    pub fn interrupt(&self, exit: impl FnOnce(Result)) {
        let mut state = lock(&self.state);
        if !state.committed {
            exit(state.abort());
        }
    }
}

impl State {
    fn commit(&mut self) -> Result {
        while let Some(output) = self.open.last() {
            output.commit()?;
            self.open.pop();
        }
        self.committed = true;
        Ok(())
    }

    fn abort(&mut self) -> Result {
        // Last first, since an earlier output may have made the directory that a later one is in.
        let outcomes: Vec<_> = self.open.drain(..).rev().map(|output| output.abort()).collect();
        outcomes.into_iter().collect()
    }
}

fn receipts_of(output: usize, report: &Report) -> Vec<Receipt> {
    let of_output = report.receipts.iter().filter(|(id, _)| *id == output);
    let mut receipts: Vec<_> = of_output.map(|(_, receipt)| receipt.clone()).collect();
    receipts.sort_by_key(|receipt| (receipt.part.attempt.task, receipt.part.branch));
    receipts
}
