use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::time::Duration;

use bytesize::ByteSize;
use indicatif::HumanCount;
use quern_core::store::Volume;
use quern_engine::Report;

/// What a job that succeeded did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// What it read from its inputs, side inputs apart.
    pub read: Volume,
    /// What it wrote to its outputs, headers apart.
    pub written: Volume,
    /// The bytes that did not fit in memory and went to temporary files.
    pub spilled_bytes: u64,
    /// The job's own counters.
    pub counters: BTreeMap<String, u64>,
    /// What its inputs say about how they were read, such as Cassandra's consistency level.
    pub notes: Vec<String>,
    /// How long it took.
    pub elapsed: Duration,
}

impl Summary {
    pub(crate) fn new(report: Report, notes: Vec<String>, elapsed: Duration) -> Self {
        let written = report.written();
        Self {
            read: report.read,
            written,
            spilled_bytes: report.spilled_bytes,
            counters: report.counters,
            notes,
            elapsed,
        }
    }
}

impl Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let amount = |Volume { records, bytes }| {
            format!(
                "{} record{} ({})",
                HumanCount(records),
                if records == 1 { "" } else { "s" },
                ByteSize(bytes)
            )
        };
        write!(f, "read {}, wrote {}", amount(self.read), amount(self.written))?;
        if self.spilled_bytes > 0 {
            write!(f, ", spilled {}", ByteSize(self.spilled_bytes))?;
        }
        write!(f, " in {:.3} s", self.elapsed.as_secs_f64())?;
        self.notes.iter().try_for_each(|note| write!(f, "\n  {note}"))?;
        self.counters.iter().try_for_each(|(name, &count)| write!(f, "\n  {name}: {}", HumanCount(count)))
    }
}
