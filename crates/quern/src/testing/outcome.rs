use std::collections::BTreeMap;

use quern_core::store::Resources;
use quern_core::{Error, Result, excerpt, nearest};
use quern_formats::Record;
use tempfile::TempDir;

use crate::Summary;
use crate::side_input::collect;
use crate::stores::FileSystems;

/// What a job under a [`Harness`](super::Harness) gave.
#[derive(Debug)]
pub struct Outcome {
    /// The job's summary, with its counters.
    pub summary: Summary,
    outputs: BTreeMap<String, String>,
    resources: Resources,
    _directory: TempDir,
}

impl Outcome {
    pub(super) fn new(
        summary: Summary,
        outputs: BTreeMap<String, String>,
        resources: Resources,
        directory: TempDir,
    ) -> Self {
        Self { summary, outputs, resources, _directory: directory }
    }

    /// The lines of an output, in order. Those of a `.parquet` file are its rows as plain text.
    pub fn lines(&self, port: &str) -> Result<Vec<String>> {
        if !self.outputs.get(port).is_some_and(|path| path.ends_with(".parquet")) {
            return self.read(port, "?format=text");
        }
        let line = |row: Vec<Option<String>>| {
            Vec::from_iter(row.iter().map(|cell| cell.as_deref().unwrap_or("\\N"))).join("\t")
        };
        Ok(self.rows(port)?.into_iter().map(line).collect())
    }

    /// The records of an output, read back as a later job would read them.
    pub fn rows<T: Record + Clone>(&self, port: &str) -> Result<Vec<T>> {
        self.read(port, "")
    }

    /// The value of a counter; 0 if the job never counted it.
    pub fn counter(&self, name: &str) -> u64 {
        self.summary.counters.get(name).copied().unwrap_or(0)
    }

    fn read<T: Record + Clone>(&self, port: &str, options: &str) -> Result<Vec<T>> {
        let path = self.outputs.get(port).ok_or_else(|| {
            let ports: Vec<_> = self.outputs.keys().map(String::as_str).collect();
            Error::new(format!("the job has no output `{port}`; {}", nearest(port, &ports)))
        })?;
        collect::<_, T>(&*FileSystems::default().source(&[format!("{path}{options}")], &self.resources)?)
    }

    pub(super) fn check_equal(&self, other: &Self) -> Result {
        for port in self.outputs.keys() {
            let mut surplus = BTreeMap::<String, i64>::new();
            for (outcome, sign) in [(other, 1), (self, -1)] {
                outcome.lines(port)?.into_iter().for_each(|line| *surplus.entry(line).or_default() += sign);
            }
            let first = |sign: i64, verb: &str| {
                let (line, _) = surplus.iter().find(|(_, count)| count.signum() == sign)?;
                Some(format!("{verb} {}", excerpt(line)))
            };
            let differences: Vec<_> = [first(1, "has"), first(-1, "lacks")].into_iter().flatten().collect();
            if !differences.is_empty() {
                return Err(Error::new(format!(
                    "`{port}` {}. A combiner must be associative and commutative, and no result may depend on \
                     a task's state",
                    differences.join(" and ")
                )));
            }
        }
        let (expected, got) = (&self.summary.counters, &other.summary.counters);
        if expected == got {
            Ok(())
        } else {
            Err(Error::new(format!("the counters are {got:?}, not {expected:?}")))
        }
    }
}
