//! MapReduce for Rust.
//!
//! A job is a function that describes a pipeline between named ports. [`main`] turns it into a
//! program whose command line binds the ports to URLs.
//!
//! ```no_run
//! use quern::prelude::*;
//!
//! fn plan(job: &Job) -> Result {
//!     job.read::<str>("input")
//!         .map(|line, out| line.split_ascii_whitespace().try_for_each(|word| out.emit(word, 1)))
//!         .sum()
//!         .write("output")
//! }
//!
//! fn main() -> std::process::ExitCode {
//!     quern::main(plan)
//! }
//! ```
//!
//! Start at [`Job`], then [`Dataset`] and [`Pairs`]. [`testing::Harness`] tests a job, and
//! [`Runner`] runs one from inside another program.

mod cli;
mod dataset;
pub mod fs;
mod graph;
mod job;
mod pairs;
mod runner;
mod side_input;
mod stores;
mod summary;
#[cfg(feature = "tables")]
pub mod table;
pub mod testing;
mod words;
mod worker;

pub use cli::{main, run_command};
pub use dataset::Dataset;
pub use job::Job;
pub use pairs::Pairs;
pub use quern_core::key::Key;
pub use quern_core::store::Mode;
pub use quern_core::value::Value;
pub use quern_core::{Error, Result};
pub use quern_derive::Key;
pub use quern_engine::operator::{Emitter, Output, Values};
pub use quern_formats::Record;
pub use runner::Runner;
pub use side_input::SideInput;
pub use summary::Summary;
pub use words::{Words, words};

/// All that most jobs name.
pub mod prelude {
    pub use crate::{Dataset, Emitter, Job, Key, Output, Pairs, Result, SideInput, Values};
}

/// For implementing [`Key`](trait@Key) by hand.
pub mod key {
    pub use quern_core::key::{AsKey, Key, KeyReader, Position};
}

/// For adding a store. See [`Job::register_file_system`], [`Job::read_source`] and
/// [`Dataset::write_sink`].
pub mod store {
    pub use quern_core::fs::{FileSystem, FileWriter, Kind, Lease, Status, Upload, Uploads, Usage};
    pub use quern_core::store::{
        Attempt, Commit, Part, PartWriter, Push, Receipt, Sink, Source, Split, SplitReader, TaskId, Volume,
    };
    pub use quern_core::{Options, Url};
    #[cfg(feature = "hdfs")]
    pub use quern_hdfs::Hdfs;
    pub use quern_local::LocalFiles;
    #[cfg(feature = "s3")]
    pub use quern_s3::S3;
}

#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../../../README.md")]
    struct Readme;
    #[doc = include_str!("../../../docs/guide.md")]
    struct Guide;
    #[doc = include_str!("../../../docs/hadoop.md")]
    struct FromHadoop;
}
