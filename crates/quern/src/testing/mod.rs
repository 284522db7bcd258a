//! Tests a job on the real engine, with no files to set up and no cluster.

mod children;
mod outcome;

use std::collections::BTreeMap;
use std::path::Path;

pub use outcome::Outcome;
use quern_cluster::{JobSpec, Processes};
use quern_core::{Error, Result, Url};
use quern_engine::{Plan, Settings, Transaction};
use quern_formats::{Encoder, FileOptions};
use serde::Serialize;

use self::children::Role as Process;
use crate::graph::Role;
use crate::{Job, Summary, runner};

/// Above this, splits hold more than a record each, to keep a test quick.
const MAX_SPLITS: u64 = 2000;

/// Runs a job in several ways, and fails if their outputs or counters differ. A job that passes does
/// not depend on how it is cut into tasks, so it behaves the same on a cluster.
///
/// The ways are: one split; a split for each record; forced spills; and child processes that speak
/// the cluster's protocol, with every task attempted twice and a worker killed in each stage.
///
/// ```
/// use quern::prelude::*;
/// use quern::testing::Harness;
///
/// fn plan(job: &Job) -> Result {
///     job.read::<str>("input").map(|line, out| out.emit(line, 1)).sum().write("output")
/// }
///
/// let outcome = Harness::new(plan).input("input", "b\na\nb\n").run()?;
/// assert_eq!(outcome.lines("output")?, ["a\t1", "b\t2"]);
/// # Ok::<(), quern::Error>(())
/// ```
///
/// A child process runs the calling test again, up to the same call of [`Harness::run`]. So call it
/// on the test's own thread, after set-up that is safe to repeat.
#[must_use = "nothing happens before `run`"]
pub struct Harness<'a> {
    plan: Box<dyn Fn(&Job) -> Result + 'a>,
    inputs: Vec<Input>,
    output_names: BTreeMap<String, String>,
    spec: JobSpec,
}

type Run<'a> = &'a dyn Fn(&JobSpec) -> Result<Summary>;

struct Input {
    port: String,
    file_name: String,
    content: Result<Vec<u8>>,
}

impl<'a> Harness<'a> {
    /// For the job that `plan` describes.
    pub fn new(plan: impl Fn(&Job) -> Result + 'a) -> Self {
        Self {
            plan: Box::new(plan),
            inputs: Vec::new(),
            output_names: BTreeMap::new(),
            spec: runner::default_spec(),
        }
    }

    /// Adds `text` to an input or side input, as if it were a plain text file.
    pub fn input(self, port: &str, text: impl AsRef<str>) -> Self {
        self.input_file(port, &format!("{port}.txt"), text.as_ref())
    }

    /// Adds a file to an input. Its name gives the format, as in `"scores.csv?header=false"`.
    pub fn input_file(self, port: &str, file_name: &str, content: impl AsRef<[u8]>) -> Self {
        self.add_input(port, file_name, Ok(content.as_ref().to_vec()))
    }

    /// Adds records to an input, as if they were a file of JSON Lines.
    pub fn input_rows<T: Serialize>(self, port: &str, rows: impl IntoIterator<Item = T>) -> Self {
        let file_name = format!("{port}.jsonl");
        let content = FileOptions::default().for_file(&file_name).and_then(|format| {
            let (mut encoder, mut content) = (Encoder::new(&format)?, Vec::new());
            rows.into_iter().try_for_each(|row| encoder.push(&row).map(drop))?;
            encoder.flush(|chunk| {
                content.extend_from_slice(chunk);
                Ok(())
            })?;
            Ok(content)
        });
        self.add_input(port, &file_name, content)
    }

    fn add_input(mut self, port: &str, file_name: &str, content: Result<Vec<u8>>) -> Self {
        self.inputs.push(Input { port: port.to_owned(), file_name: file_name.to_owned(), content });
        self
    }

    /// Writes an output in the format of a name such as `"out.csv"`, and not as plain text.
    pub fn output_file(mut self, port: &str, file_name: &str) -> Self {
        self.output_names.insert(port.to_owned(), file_name.to_owned());
        self
    }

    /// Sets a param, or a flag to `true`.
    pub fn param(mut self, name: &str, value: impl ToString) -> Self {
        self.spec.params.insert(name.to_owned(), value.to_string());
        self
    }

    /// Runs the job in every way, and returns the outcome of the first. The others must have the
    /// same lines in each output, in any order.
    pub fn run(mut self) -> Result<Outcome> {
        let process = children::role(&self.plan);
        let directory = temporary_directory()?;
        let input_bytes = self.write_inputs(directory.path())?;
        let here = |spec: &JobSpec| runner::run_here(&self.plan, spec);
        let way = |threads, partitions, split_size, starved| Settings {
            threads,
            partitions: Some(partitions),
            split_size: Some(split_size),
            starved,
            ..self.spec.settings.clone()
        };
        let expected = self.run_way(way(1, 1, u64::MAX, false), &here)?;
        let Process::Parent(children) = process else { return Ok(expected) };

        let in_children = |spec: &JobSpec| {
            let command = children.command(directory.path())?;
            let tasks =
                |plan: &Plan, job| Processes { command: &command, job: spec, partitions: 3 }.run(plan, job);
            runner::drive(runner::describe(&self.plan, spec), spec, &Transaction::default(), tasks)
        };
        let (tiny, few) = (input_bytes.div_ceil(MAX_SPLITS).max(1), input_bytes.div_ceil(8).max(1));
        let others: [(_, _, Run<'_>); 3] = [
            ("a split for each record", way(3, 3, tiny, false), &here),
            ("forced spills", way(2, 2, tiny, true), &here),
            ("repeated tasks in child processes", way(1, 3, few, false), &in_children),
        ];
        for (name, settings, run) in others {
            let compared = self.run_way(settings, run).and_then(|outcome| expected.check_equal(&outcome));
            compared.map_err(|error| Error::new(format!("with {name}, unlike with one split: {error}")))?;
        }
        Ok(expected)
    }

    fn write_inputs(&mut self, directory: &Path) -> Result<u64> {
        let mut bytes = 0;
        for (number, Input { port, file_name, content }) in
            std::mem::take(&mut self.inputs).into_iter().enumerate()
        {
            let (content, url) = (content?, format!("{}/{number}-{file_name}", directory.display()));
            std::fs::write(Url::parse(&url)?.path(), &content)
                .map_err(|error| Error::io("write", &url, error))?;
            bytes += content.len() as u64;
            self.spec.ports.entry(port).or_default().push(url);
        }
        Ok(bytes)
    }

    fn run_way(&self, settings: Settings, run: Run<'_>) -> Result<Outcome> {
        let directory = temporary_directory()?;
        let interface = runner::describe(&self.plan, &self.spec).interface;
        let ports = interface.ports(&Role::Output).cloned();
        let outputs: BTreeMap<_, _> = (ports.chain(self.output_names.keys().cloned()))
            .map(|port| {
                let file_name = self.output_names.get(&port).map_or("parts", String::as_str);
                let path = format!("{}/{port}/{file_name}", directory.path().display());
                (port, path)
            })
            .collect();
        let mut spec = JobSpec { settings, ..self.spec.clone() };
        spec.ports.extend(outputs.iter().map(|(port, path)| (port.clone(), vec![path.clone()])));
        Ok(Outcome::new(run(&spec)?, outputs, spec.settings.resources(true), directory))
    }
}

fn temporary_directory() -> Result<tempfile::TempDir> {
    tempfile::tempdir().map_err(|error| Error::io("create", "a temporary directory", error))
}
