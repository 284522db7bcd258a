//! Plays the cluster's part with child processes, for tests. It keeps all blocks in memory.

use std::collections::BTreeMap;
use std::io::{BufReader, BufWriter};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use quern_core::store::{Attempt, TaskId};
use quern_core::{Error, Result};
use quern_engine::{Plan, Report, StageInput, Work};

use crate::protocol::{self, Address, Assignment, JobSpec, Message};

/// Runs each task twice and keeps one attempt, and kills a worker in mid-task once in every stage.
pub struct Processes<'a> {
    /// Makes the command that starts a worker.
    pub command: &'a dyn Fn() -> Command,
    /// The job.
    pub job: &'a JobSpec,
    /// The number of partitions of each shuffle that has no partitioner.
    pub partitions: usize,
}

type Blocks = BTreeMap<Address, Message>;

impl Processes<'_> {
    /// Runs every task of `plan`, as the job numbered `job`. The caller commits the report's receipts.
    pub fn run(&self, plan: &Plan, job: u64) -> Result<Report> {
        let mut workers = [self.start()?, self.start()?];
        let (mut report, mut blocks) = (Report::default(), Blocks::new());
        let mut senders = vec![0; plan.shuffles.len()];
        for (number, stage) in (0..).zip(&plan.stages) {
            let (tasks, inputs): (Vec<_>, &[_]) = match &stage.input {
                StageInput::Source(source) => {
                    let splits = source.splits(&|total| self.job.settings.split_bytes(total))?;
                    (splits.into_iter().map(Work::Split).collect(), &[])
                }
                StageInput::Shuffles(ids, _) => {
                    (vec![Work::Partition; plan.partitions_of(ids[0], self.partitions)], ids)
                }
            };
            for (index, work) in (0..).zip(&tasks) {
                let attempt = |attempt| Assignment {
                    job: self.job.clone(),
                    fingerprint: plan.fingerprint,
                    partitions: self.partitions,
                    attempt: Attempt { job, task: TaskId { stage: number, index }, number: attempt },
                    work: work.clone(),
                    senders: inputs.iter().map(|&shuffle| (shuffle, senders[shuffle])).collect(),
                };
                if index == 0 {
                    workers[0].kill_during(attempt(0), &blocks)?;
                    workers[0] = self.start()?;
                }
                let attempts = [workers[0].run(attempt(1), &blocks)?, workers[1].run(attempt(2), &blocks)?];
                // Sometimes the earlier attempt counts, and sometimes the later.
                for (task_report, emitted) in attempts.into_iter().skip(index as usize % 2).take(1) {
                    report.add(task_report)?;
                    blocks.extend(emitted);
                }
            }
            for (shuffle, senders) in senders.iter_mut().enumerate() {
                *senders += if stage.feeds.contains(&shuffle) { tasks.len() } else { 0 };
            }
        }
        Ok(report)
    }

    fn start(&self) -> Result<Worker> {
        let cannot_start = |cause: &dyn std::fmt::Display| Error::io("start", "a worker process", cause);
        let mut child = (self.command)()
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .map_err(|error| cannot_start(&error))?;
        let (input, output) =
            child.stdin.take().zip(child.stdout.take()).ok_or_else(|| cannot_start(&"no pipes"))?;
        let mut worker = Worker { child, input: BufWriter::new(input), output: BufReader::new(output) };
        protocol::await_greeting(&mut worker.output).map(|()| worker)
    }
}

struct Worker {
    child: Child,
    input: BufWriter<ChildStdin>,
    output: BufReader<ChildStdout>,
}

impl Worker {
    fn assign(&mut self, assignment: Assignment, blocks: &Blocks) -> Result {
        let (partition, inputs) = (assignment.attempt.task.index as usize, assignment.senders.clone());
        let is_input =
            |to: &Address| to.partition == partition && inputs.iter().any(|(id, _)| *id == to.shuffle);
        let blocks = blocks.iter().filter(|(address, _)| is_input(address)).map(|(_, message)| message);
        let first = Message::Assignment(Box::new(assignment));
        [&first]
            .into_iter()
            .chain(blocks)
            .chain([&Message::Start])
            .try_for_each(|message| message.write(&mut self.input))
    }

    fn run(&mut self, assignment: Assignment, blocks: &Blocks) -> Result<(Report, Blocks)> {
        let place = match &assignment.work {
            Work::Split(split) => split.label.clone(),
            Work::Partition => format!("partition {}", assignment.attempt.task.index),
        };
        // If the worker has stopped reading, its output says why.
        let assigned = self.assign(assignment, blocks);
        let mut emitted = Blocks::new();
        loop {
            match Message::read(&mut self.output)? {
                Some(message @ (Message::Block(address, _) | Message::End(address, _))) => {
                    emitted.insert(address, message);
                }
                Some(Message::Done(report)) => return assigned.map(|()| (report, emitted)),
                Some(Message::Failed(message)) => return Err(Error::new(message)),
                _ => return Err(Error::new(format!("the worker process for {place} died"))),
            }
        }
    }

    /// Lets the task run up to its first message, and never hears the rest.
    fn kill_during(&mut self, assignment: Assignment, blocks: &Blocks) -> Result {
        // A failure here shows again in the next attempt.
        let _ = self.assign(assignment, blocks).and_then(|()| Message::read(&mut self.output));
        self.child.kill().map_err(|error| Error::io("stop", "a worker process", error))
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
