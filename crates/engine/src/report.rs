use std::collections::BTreeMap;

use quern_core::store::{Receipt, Volume};
use quern_core::{Error, Result};
use serde::{Deserialize, Serialize};

/// Counters are for a summary that a person reads. Counts by key belong in the shuffle.
pub(crate) const MAX_COUNTERS: usize = 1000;

/// What some tasks did. Only the reports of the attempts that count are added up.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Report {
    /// What they read from the job's inputs.
    pub read: Volume,
    /// The bytes of runs that they wrote to disk.
    pub spilled_bytes: u64,
    /// The job's own counters.
    pub counters: BTreeMap<String, u64>,
    /// The parts that they wrote, each with its output's place in the plan.
    pub receipts: Vec<(usize, Receipt)>,
}

impl Report {
    /// Adds what other tasks did.
    pub fn add(&mut self, other: Self) -> Result {
        self.read += other.read;
        self.spilled_bytes += other.spilled_bytes;
        self.receipts.extend(other.receipts);
        self.add_counters(other.counters)
    }

    /// What the tasks wrote to the job's outputs.
    pub fn written(&self) -> Volume {
        let mut written = Volume::default();
        self.receipts.iter().for_each(|(_, receipt)| written += receipt.volume);
        written
    }

    pub(crate) fn add_counters(&mut self, counters: impl IntoIterator<Item = (String, u64)>) -> Result {
        for (name, amount) in counters {
            let total = self.counters.entry(name).or_default();
            *total = total.saturating_add(amount);
        }
        if self.counters.len() > MAX_COUNTERS {
            return Err(Error::new(format!(
                "the job has over {MAX_COUNTERS} counters; to count by key, emit the key and use `sum`"
            )));
        }
        Ok(())
    }
}
