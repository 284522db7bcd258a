use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use quern_cluster::JobSpec;
use quern_core::Result;
use quern_core::store::Mode;
use quern_engine::{Plan, Report, Settings, Transaction, run_local};

use crate::graph::Graph;
use crate::{Job, Summary};

/// Runs a job from inside another program. It prints nothing and leaves signals alone.
///
/// Its settings are the flags of the command line, with the same defaults.
///
/// ```
/// # use quern::prelude::*;
/// let count_lines = |job: &Job| job.read::<str>("input").discard();
/// let summary = quern::Runner::new(count_lines).bind("input", "Cargo.toml").threads(1).run()?;
/// assert!(summary.read.records > 0);
/// # Ok::<(), quern::Error>(())
/// ```
#[must_use = "nothing happens before `run`"]
pub struct Runner<'a> {
    plan: Box<dyn Fn(&Job) -> Result + 'a>,
    spec: JobSpec,
}

impl<'a> Runner<'a> {
    /// For the job that `plan` describes.
    pub fn new(plan: impl Fn(&Job) -> Result + 'a) -> Self {
        Self { plan: Box::new(plan), spec: default_spec() }
    }

    /// Binds a port to a path or URL. An input may be bound several times, and then reads them all.
    pub fn bind(mut self, port: &str, url: impl Into<String>) -> Self {
        self.spec.ports.entry(port.to_owned()).or_default().push(url.into());
        self
    }

    /// Sets a param, or a flag to `true`.
    pub fn param(mut self, name: &str, value: impl ToString) -> Self {
        self.spec.params.insert(name.to_owned(), value.to_string());
        self
    }

    /// What to do with outputs that hold data.
    pub fn mode(mut self, mode: Mode) -> Self {
        self.spec.mode = mode;
        self
    }

    /// The most threads to use.
    pub fn threads(mut self, threads: usize) -> Self {
        self.spec.settings.threads = threads;
        self
    }

    /// The most memory to use, in bytes.
    pub fn memory(mut self, bytes: usize) -> Self {
        self.spec.settings.memory = bytes;
        self
    }

    /// The number of partitions of each shuffle.
    pub fn partitions(mut self, partitions: usize) -> Self {
        self.spec.settings.partitions = Some(partitions);
        self
    }

    /// The bytes of input for one task.
    pub fn split_size(mut self, bytes: u64) -> Self {
        self.spec.settings.split_size = Some(bytes);
        self
    }

    /// Where spills go.
    pub fn temp_dir(mut self, directory: impl Into<PathBuf>) -> Self {
        self.spec.settings.temp_dir = directory.into();
        self
    }

    /// Runs the job and commits its outputs. After an error they are as they were.
    pub fn run(mut self) -> Result<Summary> {
        crate::stores::reserve_memory(&mut self.spec);
        run_here(&self.plan, &self.spec)
    }
}

pub(crate) fn default_spec() -> JobSpec {
    JobSpec {
        ports: BTreeMap::new(),
        params: BTreeMap::new(),
        mode: Mode::default(),
        settings: Settings::default(),
    }
}

/// The job that `plan` describes, given the params of `spec`.
pub(crate) fn describe(plan: &dyn Fn(&Job) -> Result, spec: &JobSpec) -> Graph {
    let params = spec.params.clone();
    Job::describe(plan, Box::new(move |name, _| params.get(name).cloned()))
}

pub(crate) fn run_here(plan: &dyn Fn(&Job) -> Result, spec: &JobSpec) -> Result<Summary> {
    let tasks = |plan: &Plan, job| run_local(plan, &spec.settings, job, &Arc::default());
    drive(describe(plan, spec), spec, &Transaction::default(), tasks)
}

/// The driver's part of a job, wherever `run_tasks` runs its tasks.
pub(crate) fn drive(
    graph: Graph,
    spec: &JobSpec,
    transaction: &Transaction,
    run_tasks: impl FnOnce(&Plan, u64) -> Result<Report>,
) -> Result<Summary> {
    let start = Instant::now();
    let plan = graph.bind(spec, true)?;
    let random_job_number = RandomState::new().hash_one(());
    let report = transaction.run(&plan.outputs, || run_tasks(&plan, random_job_number))?;
    Ok(Summary::new(report, plan.notes(), start.elapsed()))
}
