use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, Write};

use quern_core::panic::guard;
use quern_core::{Error, Result};
use quern_engine::{Execution, Plan, Report};

use crate::exchange::{Receiver, Sender};
use crate::protocol::{self, Assignment, JobSpec, Message};

/// Runs the tasks that arrive on `input`, one after another, until it ends or one fails.
///
/// All must be of one job, whose plan `build` makes. A failure is reported on `output` too.
pub fn serve(
    input: &mut dyn BufRead,
    output: &mut dyn Write,
    build: &dyn Fn(&JobSpec) -> Result<Plan>,
) -> Result {
    protocol::greet(output)?;
    let mut built = None;
    let served = guard(|| {
        while let Some(message) = Message::read(input)? {
            let Message::Assignment(assignment) = message else { return Err(unexpected()) };
            let plan = match &mut built {
                Some(plan) => plan,
                None => built.insert(
                    build(&assignment.job).and_then(|plan| (plan.load_side_inputs)().map(|()| plan))?,
                ),
            };
            Message::Done(run(plan, *assignment, input, output)?).write(output)?;
        }
        Ok(())
    });
    served.or_else(|error| Message::Failed(error.to_string()).write(output).and(Err(error)))
}

fn run(
    plan: &Plan,
    assignment: Assignment,
    input: &mut dyn BufRead,
    output: &mut dyn Write,
) -> Result<Report> {
    if plan.fingerprint != assignment.fingerprint {
        return Err(Error::new(
            "a worker built another plan than the driver; `plan` must depend on nothing but the job's params",
        ));
    }
    let execution = Execution::for_one_task(plan, &assignment.job.settings, assignment.partitions);
    receive(&execution, &assignment, input)?;
    let task = assignment.attempt.task;
    let report = execution.run_task(assignment.attempt, assignment.work)?;
    for shuffle in BTreeSet::from_iter(plan.stages[task.stage as usize].feeds.iter().copied()) {
        let mut sender = Sender::new(shuffle, task, plan.partitions_of(shuffle, assignment.partitions));
        execution.send(shuffle, &mut |partition, records| sender.block(partition, records).write(output))?;
        sender.ends().try_for_each(|end| end.write(output))?;
    }
    Ok(report)
}

/// Stores all of a task's blocks before it runs, so that it writes nothing from a partial input.
fn receive(execution: &Execution<'_>, assignment: &Assignment, input: &mut dyn BufRead) -> Result {
    let partition = assignment.attempt.task.index as usize;
    let mut shuffles = BTreeMap::new();
    for &(shuffle, senders) in &assignment.senders {
        shuffles.insert(shuffle, (Receiver::new(partition, senders), execution.inbox(shuffle)?));
    }
    loop {
        match Message::read(input)? {
            Some(Message::Block(address, block)) => {
                let (receiver, inbox) = shuffles.get_mut(&address.shuffle).ok_or_else(unexpected)?;
                inbox.push_block(&receiver.block(address, &block)?)?;
            }
            Some(Message::End(address, hash)) => {
                let (receiver, inbox) = shuffles.get_mut(&address.shuffle).ok_or_else(unexpected)?;
                receiver.end(address, hash).and_then(|()| inbox.end_sender())?;
            }
            Some(Message::Start) | None => break,
            Some(_) => return Err(unexpected()),
        }
    }
    shuffles.into_values().try_for_each(|(receiver, inbox)| receiver.finish().and_then(|()| inbox.close()))
}

fn unexpected() -> Error {
    Error::new("a worker got a message that it did not expect")
}
