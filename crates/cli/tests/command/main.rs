//! The `quern` command, as a shell runs it.
#![cfg(unix)]

mod interruptions;
mod usage;

use std::process::{Command, Output};

use tempfile::TempDir;

/// A shell in `dir`, with `quern` on its path and its temporary files in `dir` too.
fn shell(dir: &TempDir, script: &str) -> Command {
    let binaries = std::path::Path::new(env!("CARGO_BIN_EXE_quern")).parent().unwrap();
    let mut command = Command::new("bash");
    command.args(["-o", "pipefail", "-c", script]).current_dir(dir).env("TMPDIR", dir.path());
    command.env("PATH", format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap()));
    command
}

/// The exit code, stdout and stderr.
fn run(dir: &TempDir, script: &str) -> (i32, String, String) {
    let Output { status, stdout, stderr } = shell(dir, script).output().unwrap();
    (status.code().unwrap(), String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap())
}

#[track_caller]
fn stdout(dir: &TempDir, script: &str) -> String {
    let (code, stdout, stderr) = run(dir, script);
    assert_eq!(code, 0, "{script}: {stderr}");
    stdout
}

#[track_caller]
fn assert_exits(dir: &TempDir, script: &str, expected_code: i32, cause: &str) {
    let (code, stdout, stderr) = run(dir, script);
    assert!(
        code == expected_code && stdout.is_empty() && stderr.contains(cause),
        "{script}: {code}, {stdout:?}, {stderr}"
    );
}
