//! What a job's `plan` function has described, and how that becomes the engine's [`Plan`].

use std::cell::RefCell;
use std::panic::Location;
use std::rc::Rc;
use std::sync::Arc;

use quern_cluster::JobSpec;
use quern_core::store::Commit;
use quern_core::{Error, Result, nearest};
use quern_engine::{Partitioner, Plan, ShuffleId, Stage, StageInput};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::stores::{Binder, FileSystems};

/// The flags that every job has or is going to have.
const RESERVED_NAMES: &[&str] = &[
    "threads",
    "memory",
    "partitions",
    "split-size",
    "temp-dir",
    "mode",
    "quiet",
    "help",
    "on",
    "resume",
    "rate",
    "rejects",
    "max-rejects",
    "explain",
    "report",
];

pub type SharedGraph = Rc<RefCell<Graph>>;
/// A piece of the plan that waits for the URLs.
pub type Unbound<T> = Box<dyn FnOnce(&Binder<'_>) -> Result<T>>;
pub type Load = Box<dyn Fn() -> Result + Send + Sync>;

#[derive(Default)]
pub struct Graph {
    pub interface: Interface,
    pub file_systems: FileSystems,
    stages: Vec<StageDraft>,
    shuffles: Vec<Option<Partitioner>>,
    pub outputs: Vec<Unbound<Arc<dyn Commit>>>,
    pub side_inputs: Vec<Unbound<Load>>,
    steps: Vec<Step>,
    fingerprint: u64,
    /// Kept for later, so that `plan` needs no `?` on each call and `--help` still works.
    pub first_error: Option<Error>,
    /// Whether that error is the fault of whoever runs the job, not of its code.
    pub is_misused: bool,
}

/// What a job shows on its command line.
#[derive(Clone, Default)]
pub struct Interface {
    pub about: String,
    pub options: Vec<(String, Role)>,
}

#[derive(Clone, PartialEq)]
pub enum Role {
    Input,
    SideInput,
    Output,
    Flag { help: String },
    Param { help: String, default: Option<String> },
}

impl Interface {
    pub fn ports<'a>(&'a self, wanted: &'a Role) -> impl Iterator<Item = &'a String> {
        self.options.iter().filter(move |(_, role)| role == wanted).map(|(name, _)| name)
    }
}

impl Role {
    pub fn is_port(&self) -> bool {
        matches!(self, Self::Input | Self::SideInput | Self::Output)
    }
}

struct Step {
    location: &'static Location<'static>,
    is_used: Box<dyn Fn() -> bool>,
}

struct StageDraft {
    name: String,
    input: Unbound<StageInput>,
    feeds: Vec<ShuffleId>,
    writes: bool,
}

impl Graph {
    #[track_caller]
    pub fn fail(&mut self, error: Error) {
        self.first_error.get_or_insert(error.in_source(Location::caller()));
    }

    /// Notes a param that is missing or wrong.
    pub fn refuse(&mut self, error: Error) {
        self.is_misused |= self.first_error.is_none();
        self.first_error.get_or_insert(error);
    }

    #[track_caller]
    pub fn declare(&mut self, name: &str, role: Role) {
        let is_plain = name.starts_with(char::is_alphabetic)
            && name.chars().all(|letter| letter.is_alphanumeric() || "-_".contains(letter));
        let earlier = self.interface.options.iter().find(|(earlier, _)| earlier == name);
        let problem = match earlier {
            _ if !is_plain => {
                "must be letters, digits, `-` and `_`; the command line binds a port to its URL"
            }
            _ if RESERVED_NAMES.contains(&name) => "is taken by a flag that every job has; choose another",
            Some((_, Role::Output)) if role == Role::Output => "is written twice; `union` the datasets first",
            Some((_, earlier)) if *earlier != role => "is used for two different things",
            Some(_) => return,
            None => return self.interface.options.push((name.to_owned(), role)),
        };
        self.fail(Error::new(format!("the name `{name}` {problem}")));
    }

    /// Notes a step of the job, which is an error unless `is_used` holds in the end.
    #[track_caller]
    pub fn add_step(&mut self, is_used: impl Fn() -> bool + 'static) {
        let location = Location::caller();
        self.add_to_fingerprint(&location.to_string());
        self.steps.push(Step { location, is_used: Box::new(is_used) });
    }

    pub fn add_stage(&mut self, name: String, input: Unbound<StageInput>) -> usize {
        self.add_to_fingerprint(&name);
        self.stages.push(StageDraft { name, input, feeds: Vec::new(), writes: false });
        self.stages.len() - 1
    }

    /// Adds a shuffle that the stages `origins` emit into.
    pub fn add_shuffle(&mut self, origins: &[usize], partitioner: Option<Partitioner>) -> ShuffleId {
        let shuffle = self.shuffles.len();
        self.shuffles.push(partitioner);
        origins.iter().for_each(|&stage| self.stages[stage].feeds.push(shuffle));
        self.add_to_fingerprint(&format!("{origins:?}"));
        shuffle
    }

    /// Notes that the stages `origins` write the next output, and returns its number.
    pub fn next_output(&mut self, name: &str, origins: &[usize]) -> usize {
        origins.iter().for_each(|&stage| self.stages[stage].writes = true);
        self.add_to_fingerprint(&format!("{name} {origins:?}"));
        self.outputs.len()
    }

    fn add_to_fingerprint(&mut self, text: &str) {
        self.fingerprint = xxh3_64_with_seed(text.as_bytes(), self.fingerprint);
    }

    pub fn take_error(&mut self) -> Result {
        self.first_error.take().map_or(Ok(()), Err)
    }

    /// Connects the ports to their stores. Nothing is read or written yet.
    pub fn bind(mut self, spec: &JobSpec, is_driver: bool) -> Result<Plan> {
        self.take_error()?;
        spec.settings.check()?;
        self.check_names("port", spec.ports.keys(), true)?;
        self.check_names("param", spec.params.keys(), false)?;
        let binder = Binder::new(spec, &self.file_systems, self.interface.ports(&Role::Output), is_driver)?;
        let outputs = self.outputs.into_iter().map(|bind| bind(&binder)).collect::<Result<_>>()?;
        if let Some(Step { location, .. }) = self.steps.iter().find(|step| !(step.is_used)()) {
            return Err(Error::new("nothing uses the result of this step; end it with `write` or `discard`")
                .in_source(location));
        }
        let loads: Vec<Load> =
            self.side_inputs.into_iter().map(|bind| bind(&binder)).collect::<Result<_>>()?;
        let stage = |StageDraft { name, input, feeds, writes }| {
            Ok(Stage { name, input: input(&binder)?, feeds, writes })
        };
        Ok(Plan {
            stages: self.stages.into_iter().map(stage).collect::<Result<_>>()?,
            shuffles: self.shuffles,
            outputs,
            load_side_inputs: Box::new(move || loads.iter().try_for_each(|load| load())),
            fingerprint: self.fingerprint,
        })
    }

    fn check_names<'a>(
        &self,
        kind: &str,
        mut given: impl Iterator<Item = &'a String>,
        are_ports: bool,
    ) -> Result {
        let known = self.interface.options.iter().filter(|(_, role)| role.is_port() == are_ports);
        let known: Vec<_> = known.map(|(name, _)| name.as_str()).collect();
        match given.find(|name| !known.contains(&name.as_str())) {
            Some(name) => {
                Err(Error::new(format!("the job has no {kind} `{name}`; {}", nearest(name, &known))))
            }
            None => Ok(()),
        }
    }
}
