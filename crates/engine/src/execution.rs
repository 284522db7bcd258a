//! Runs tasks on the threads of this process, whoever schedules them.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use quern_core::panic::guard;
use quern_core::parallel::{self, lock};
use quern_core::store::{Attempt, Split};
use quern_core::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::plan::{OpenSplit, Reduce, SourceStage};
use crate::shuffle::{Inbox, KeyRange, Run, Scratch, Shuffle};
use crate::task::Worker;
use crate::{Monitor, Partitioner, Plan, Report, Settings, ShuffleId, Stage, StageInput, Task};

/// Less input than this is not worth another thread.
const MIN_BYTES_PER_THREAD: u64 = 64 << 10;

/// What one task reads.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Work {
    /// A split of the stage's input.
    Split(Split),
    /// The runs of the stage's shuffles that were put into their [`Inbox`].
    Partition,
}

/// A plan, and the shuffled data that this process holds for it.
pub struct Execution<'a> {
    plan: &'a Plan,
    threads: usize,
    scratch: Arc<Scratch>,
    shuffles: Vec<Arc<Shuffle>>,
}

impl<'a> Execution<'a> {
    /// For a process that runs one task. Shuffles without a partitioner go by hash, into `partitions`.
    pub fn for_one_task(plan: &'a Plan, settings: &Settings, partitions: usize) -> Self {
        Self::new(plan, settings, Arc::default(), Some(&Partitioner::hash(partitions)))
    }

    pub(crate) fn new(
        plan: &'a Plan,
        settings: &Settings,
        monitor: Arc<Monitor>,
        default_partitioner: Option<&Partitioner>,
    ) -> Self {
        let scratch = Arc::new(Scratch::new(settings, monitor));
        let shuffle =
            |own: &Option<Partitioner>| Shuffle::new(&scratch, own.as_ref().or(default_partitioner).cloned());
        let shuffles = plan.shuffles.iter().map(shuffle).map(Arc::new).collect();
        Self { plan, threads: settings.usable_threads(), scratch, shuffles }
    }

    /// Takes blocks of `shuffle` that other processes sent.
    pub fn inbox(&self, shuffle: ShuffleId) -> Result<Inbox> {
        self.shuffles.get(shuffle).map(Inbox::new).ok_or_else(not_in_plan)
    }

    /// Runs one task. What it emits stays here until [`Execution::send`].
    pub fn run_task(&self, attempt: Attempt, work: Work) -> Result<Report> {
        let stage = self.plan.stages.get(attempt.task.stage as usize).ok_or_else(not_in_plan)?;
        let report = match (&stage.input, work) {
            (StageInput::Source(source), Work::Split(split)) => {
                self.run_splits(stage, &**source, vec![(attempt, split)])
            }
            (StageInput::Shuffles(ids, reduce), Work::Partition) => {
                let partition = KeyRange::numbered(attempt.task.index as usize);
                self.run_partitions(stage, reduce, &self.take_runs(ids)?, vec![(attempt, partition)])
            }
            _ => Err(not_in_plan()),
        };
        Ok(Report { spilled_bytes: self.spilled_bytes(), ..report? })
    }

    /// Passes what was emitted into `shuffle` to `send`, as sorted blocks with their partitions.
    pub fn send(&self, shuffle: ShuffleId, send: &mut dyn FnMut(usize, &[u8]) -> Result) -> Result {
        self.shuffles[shuffle].send(self.threads, send)
    }

    pub(crate) fn spilled_bytes(&self) -> u64 {
        self.scratch.spilled_bytes()
    }

    pub(crate) fn take_runs(&self, ids: &[ShuffleId]) -> Result<Vec<Side<'_>>> {
        let shuffles = ids.iter().map(|&id| &*self.shuffles[id]);
        shuffles.map(|shuffle| Ok(Side { shuffle, runs: shuffle.take_runs(self.threads)? })).collect()
    }

    /// When no split is left to start, a thread joins one that is still being read, unless the
    /// order of records matters. So all cores work on stdin or on one large compressed file.
    pub(crate) fn run_splits(
        &self,
        stage: &Stage,
        source: &dyn SourceStage,
        splits: Vec<(Attempt, Split)>,
    ) -> Result<Report> {
        let threads_for = |split: &Split| match split.bytes {
            _ if stage.writes => 1,
            Some(bytes) => 1 + bytes / MIN_BYTES_PER_THREAD,
            None => self.threads as u64,
        };
        let threads = splits.iter().map(|(_, split)| threads_for(split)).sum::<u64>();
        let queue = Mutex::new((splits.into_iter(), VecDeque::<(Attempt, OpenSplit<'_>)>::new()));
        let next = || -> Result<_> {
            let (waiting, running) = &mut *lock(&queue);
            let Some((attempt, split)) = waiting.next() else {
                // In turn, so that the helpers spread over the splits.
                return Ok(running.pop_front().inspect(|task| running.push_back(task.clone())));
            };
            let task = (attempt, source.open(&split)?);
            running.extend((!stage.writes).then(|| task.clone()));
            Ok(Some(task))
        };
        self.on_workers(stage, threads, |worker| {
            while let Some((attempt, read)) = next()? {
                read(&Task::new(worker, attempt, false))?;
                lock(&queue).1.retain(|(running, _)| *running != attempt);
            }
            Ok(())
        })
    }

    pub(crate) fn run_partitions(
        &self,
        stage: &Stage,
        reduce: &Reduce,
        sides: &[Side<'_>],
        partitions: Vec<(Attempt, KeyRange)>,
    ) -> Result<Report> {
        let threads = partitions.len() as u64;
        let queue = Mutex::new(partitions.into_iter());
        let next = || lock(&queue).next();
        self.on_workers(stage, threads, |worker| {
            while let Some((attempt, range)) = next() {
                let groups = sides.iter().map(|side| side.shuffle.groups(&side.runs, &range));
                reduce(groups.collect::<Result<_>>()?, &Task::new(worker, attempt, true))?;
            }
            Ok(())
        })
    }

    fn on_workers(
        &self,
        stage: &Stage,
        wanted_threads: u64,
        run_tasks: impl Fn(&Worker<'_>) -> Result + Sync,
    ) -> Result<Report> {
        let threads = wanted_threads.min(self.threads as u64) as usize;
        let monitor = &*self.scratch.monitor;
        let reports = parallel::map(threads, vec![(); threads], |()| {
            let worker = Worker {
                shuffles: &self.shuffles,
                monitor,
                quota: self.scratch.limits.collect_bytes / stage.feeds.len().max(1),
                report: RefCell::default(),
                parked: RefCell::default(),
            };
            guard(|| run_tasks(&worker).and_then(|()| worker.finish())).inspect_err(|_| monitor.cancel())
        })?;
        let mut total = Report::default();
        reports.into_iter().try_for_each(|report| total.add(report)).map(|()| total)
    }
}

/// One of the shuffles that a stage reads.
pub(crate) struct Side<'a> {
    pub shuffle: &'a Shuffle,
    pub runs: Vec<Run>,
}

fn not_in_plan() -> Error {
    Error::new("the task is not part of this job's plan")
}
