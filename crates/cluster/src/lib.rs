//! Runs a job's tasks in other processes.
//!
//! A worker is the job's own executable. It reads an [`Assignment`] and the task's blocks from stdin,
//! rebuilds the plan, and writes blocks and a report to stdout. Whatever starts workers and moves
//! blocks between them needs to understand only a block's [`Address`].

mod exchange;
mod processes;
mod protocol;
mod worker;

pub use processes::Processes;
pub use protocol::{Address, Assignment, JobSpec};
pub use worker::serve;
