//! A job as a program.

mod arguments;
mod progress;
mod signals;

use std::ffi::OsString;
use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use quern_core::Result;
use quern_engine::{Plan, Transaction, run_local};

use crate::{Job, Summary, runner, worker};

/// As the only argument, makes the program run tasks for a driver.
const WORKER_ARGUMENT: &str = "--quern-worker";
const MISUSE: u8 = 2;

/// Runs the job that `plan` describes, as this program's command line says.
///
/// The program gets `--help`, a flag for each port and param, and the flags that all jobs share.
/// It exits with 0 on success, 2 if a flag or the number of arguments is wrong, and otherwise with 1.
pub fn main(plan: impl Fn(&Job) -> Result) -> ExitCode {
    let mut arguments = std::env::args_os();
    let program = arguments.next().unwrap_or_default();
    let name = Path::new(&program).file_stem().unwrap_or("job".as_ref()).to_string_lossy();
    run_command(&name, arguments, plan).map_or_else(|code| code, |_| ExitCode::SUCCESS)
}

/// As [`main`], for a program that has several jobs or prints a result. `name` is the command as
/// `--help` shows it, and `arguments` is what follows it.
///
/// An `Err` means that all has been said, help included, and the program should exit with that code.
pub fn run_command(
    name: &str,
    arguments: impl IntoIterator<Item = OsString>,
    plan: impl Fn(&Job) -> Result,
) -> Result<Summary, ExitCode> {
    run(name, arguments.into_iter().collect(), &plan)
}

fn run(name: &str, arguments: Vec<OsString>, plan: &dyn Fn(&Job) -> Result) -> Result<Summary, ExitCode> {
    if arguments == [WORKER_ARGUMENT] {
        return Err(worker::serve(plan).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS));
    }
    let fail = |error| {
        say(format_args!("{name}: {error}"));
        ExitCode::FAILURE
    };
    let mut graph = Job::describe(plan, arguments::lookup(arguments.clone()));
    let described = graph.take_error();
    let parsed = match (arguments::parse(name, &graph.interface, arguments), described) {
        (Ok(parsed), Ok(())) => parsed,
        (Err(help), _) if !help.use_stderr() => {
            return Err(help.print().map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS));
        }
        // Before any usage error: a plan that stopped early has not declared all its arguments.
        (_, Err(error)) => {
            let failure = fail(error);
            return Err(if graph.is_misused { ExitCode::from(MISUSE) } else { failure });
        }
        (Err(usage), Ok(())) => {
            let _ = usage.print();
            return Err(ExitCode::from(MISUSE));
        }
    };

    let transaction = Arc::new(Transaction::default());
    signals::abort_on_signal(name, &transaction).map_err(fail)?;
    let tasks = |plan: &Plan, job| {
        let monitor = Arc::default();
        progress::show_while(&monitor, !parsed.quiet, || {
            run_local(plan, &parsed.spec.settings, job, &monitor)
        })
    };
    let summary = runner::drive(graph, &parsed.spec, &transaction, tasks).map_err(fail)?;
    if !parsed.quiet {
        say(&summary);
    }
    Ok(summary)
}

/// Unlike `eprintln!`, it does not panic when stderr is closed.
fn say(message: impl Display) {
    let _ = io::stderr().write_all(format!("{message}\n").as_bytes());
}
