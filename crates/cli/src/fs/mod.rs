//! `quern fs`, which takes the commands and flags of `hadoop fs` and exits with its codes.

mod arguments;
mod commands;
mod output;
mod table;

use std::ffi::OsString;
use std::process::ExitCode;

use commands::Shell;

pub const ABOUT: &str = "List, copy, move and remove files: local ones, on HDFS and on S3";
/// What Hadoop's `-1` becomes.
const MISUSE: u8 = 255;

pub fn run(arguments: impl Iterator<Item = OsString>) -> ExitCode {
    match arguments::parse(arguments.collect()) {
        Ok((name, matches)) => Shell::new(&name, &matches).run(),
        Err(message) => {
            let _ = message.print();
            ExitCode::from(if message.use_stderr() { MISUSE } else { 0 })
        }
    }
}
