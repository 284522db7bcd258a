//! Runs a plan: its tasks, the shuffle between them, and the commit at the end.
//!
//! The engine knows no format and no store. `docs/architecture.md` describes how the parts fit.

mod execution;
mod local;
mod memory;
mod monitor;
pub mod operator;
mod pages;
mod plan;
mod report;
mod settings;
mod shuffle;
mod task;
mod transaction;

pub use execution::{Execution, Work};
pub use local::run_local;
pub use monitor::{Monitor, Progress};
pub use plan::{Partitioner, Plan, ShuffleId, Stage, StageInput};
pub use report::Report;
pub use settings::Settings;
pub use shuffle::Inbox;
pub use task::Task;
pub use transaction::Transaction;
