//! Schedules a whole job on this machine, stage by stage.

use std::sync::Arc;

use quern_core::Result;
use quern_core::store::{Attempt, TaskId};

use crate::execution::Side;
use crate::shuffle::{KeyRange, Run};
use crate::{Execution, Monitor, Plan, Report, Settings, StageInput};

const MIN_PARTITION_BYTES: u64 = 256 << 10;
const MAX_PARTITION_BYTES: u64 = 1 << 30;

/// Runs every task of `plan`, as the job numbered `job`. The caller commits the report's receipts.
pub fn run_local(plan: &Plan, settings: &Settings, job: u64, monitor: &Arc<Monitor>) -> Result<Report> {
    // Every input is checked before any work is done.
    let splits = plan.stages.iter().map(|stage| match &stage.input {
        StageInput::Source(source) => source.splits(&|total| settings.split_bytes(total)),
        StageInput::Shuffles(..) => Ok(Vec::new()),
    });
    let splits: Vec<_> = splits.collect::<Result<_>>()?;
    (plan.load_side_inputs)()?;

    let execution = Execution::new(plan, settings, monitor.clone(), None);
    let mut report = Report::default();
    for ((number, stage), splits) in (0..).zip(&plan.stages).zip(splits) {
        let attempts = (0..).map(|index| Attempt { job, task: TaskId { stage: number, index }, number: 0 });
        let title = format!("{}/{} {}", number + 1, plan.stages.len(), stage.name);
        report.add(match &stage.input {
            StageInput::Source(source) => {
                monitor.start_stage(title, splits.iter().map(|split| split.bytes).sum());
                execution.run_splits(stage, &**source, attempts.zip(splits).collect())?
            }
            StageInput::Shuffles(ids, reduce) => {
                let sides = execution.take_runs(ids)?;
                let bytes = sides.iter().flat_map(|side| &side.runs).map(Run::bytes).sum();
                monitor.start_stage(title, Some(bytes));
                let partitions = attempts.zip(partitions(&sides, bytes, settings)).collect();
                execution.run_partitions(stage, reduce, &sides, partitions)?
            }
        })?;
    }
    Ok(Report { spilled_bytes: execution.spilled_bytes(), ..report })
}

/// Key ranges of about equal size, so that the parts are sorted as a whole.
fn partitions(sides: &[Side<'_>], bytes: u64, settings: &Settings) -> Vec<KeyRange> {
    if let Some(partitioner) = sides.first().and_then(|side| side.shuffle.partitioner.as_ref()) {
        return (0..partitioner.partitions).map(KeyRange::numbered).collect();
    }
    let threads = settings.usable_threads() as u64;
    let by_size = match bytes.div_ceil(MIN_PARTITION_BYTES) {
        few if few <= threads => few.max(1),
        _ => threads * bytes.div_ceil(threads * MAX_PARTITION_BYTES).min(16),
    };
    KeyRange::even(sides.iter().flat_map(|side| &side.runs), settings.partitions.unwrap_or(by_size as usize))
}
