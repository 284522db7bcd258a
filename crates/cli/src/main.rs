//! The `quern` command. Its jobs use the public API and nothing else.

mod fs;
mod jobs;
mod show;

use std::io::Write;
use std::process::ExitCode;

use clap::Command;

fn main() -> ExitCode {
    let mut arguments = std::env::args_os().skip(1).peekable();
    let wants_help = arguments.next_if(|first| first == "help").is_some();
    let name = arguments.next().unwrap_or_default();
    let arguments = arguments.chain(wants_help.then(|| "--help".into()));
    if name == "fs" {
        return fs::run(arguments);
    } else if name == "show" {
        return show::run(arguments);
    }
    let Some(job) = jobs::ALL.iter().find(|job| name == job.name) else {
        let subcommands = jobs::ALL
            .iter()
            .map(|job| (job.name, job.about))
            .chain([("show", show::ABOUT), ("fs", fs::ABOUT)]);
        let subcommands = subcommands.map(|(name, about)| Command::new(name).about(about));
        let about = "MapReduce over files, HDFS, S3 and databases, exact and in bounded memory";
        // Whatever the line holds now is a request for help or a mistake, and clap answers both.
        let command =
            Command::new("quern").version(env!("CARGO_PKG_VERSION")).about(about).subcommands(subcommands);
        command.arg_required_else_help(true).get_matches();
        return ExitCode::from(2);
    };
    let plan = |described: &quern::Job| {
        described.about(job.about);
        (job.plan)(described)
    };
    match quern::run_command(&format!("quern {}", job.name), arguments, plan) {
        Ok(summary) if job.prints_count => print_count(summary.read.records),
        Ok(_) => ExitCode::SUCCESS,
        Err(code) => code,
    }
}

fn print_count(records: u64) -> ExitCode {
    let Err(error) = writeln!(std::io::stdout(), "{records}") else { return ExitCode::SUCCESS };
    let _ = writeln!(std::io::stderr(), "quern count: cannot write to stdout: {error}");
    ExitCode::FAILURE
}
