//! Jobs that are stopped from outside.

use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Stdio};

use tempfile::tempdir;

use crate::*;

/// A job that has spilled and is waiting for more input.
fn start(dir: &TempDir, command: &str) -> Child {
    let mut child = shell(dir, command).stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let lines = String::from_iter((0..1_000_000).map(|n| format!("{n:020}\n")));
    child.stdin.as_mut().unwrap().write_all(lines.as_bytes()).unwrap();
    child
}

fn signal(dir: &TempDir, child: &Child, signal: i32) {
    stdout(dir, &format!("kill -{signal} {}", child.id()));
}

#[test]
fn ctrl_c_and_term_leave_nothing_behind() {
    for (number, output) in [(2, "new/out"), (15, "out.txt"), (2, "old")] {
        let dir = tempdir().unwrap();
        stdout(&dir, "mkdir old; echo old > old/part-r-00000");
        let mut child = start(&dir, &format!("exec quern sort --memory 16MiB --mode overwrite - {output}"));
        assert!(stdout(&dir, "find .").contains("quern"), "the job has not begun");
        let _open_input = child.stdin.take();
        signal(&dir, &child, number);
        let ended = child.wait_with_output().unwrap();
        assert_eq!(ended.status.signal(), Some(number));
        assert!(String::from_utf8_lossy(&ended.stderr).contains("interrupted; no output was committed"));
        assert_eq!(stdout(&dir, "find . | sort; cat old/*"), ".\n./old\n./old/part-r-00000\nold\n");
    }
}

#[test]
fn a_hangup_does_not_stop_a_job_under_nohup() {
    let dir = tempdir().unwrap();
    let child = start(&dir, "trap '' HUP; exec quern sort - out.txt");
    signal(&dir, &child, 1);
    assert!(child.wait_with_output().unwrap().status.success());
    assert_eq!(stdout(&dir, "quern count out.txt"), "1000000\n");
}

#[test]
fn after_kill_9_the_same_command_runs_again() {
    let dir = tempdir().unwrap();
    let command = "exec quern sort --memory 16MiB - out";
    let mut first = start(&dir, command);
    assert_exits(&dir, "echo a | quern sort - out", 1, "being written already");
    first.kill().unwrap();
    first.wait().unwrap();
    assert_eq!(stdout(&dir, "ls"), "");

    assert!(start(&dir, command).wait_with_output().unwrap().status.success());
    assert_eq!(stdout(&dir, "ls -A; quern count out"), "out\n1000000\n");
}

#[test]
fn a_write_that_fails_leaves_nothing_behind() {
    let dir = tempdir().unwrap();
    stdout(&dir, "seq 2000000 > in");
    // A limit on file size fails writes as a full disk does, and needs no privileges.
    assert_exits(&dir, "ulimit -f 500; quern sort in out", 1, "cannot write out: File too large");
    assert_exits(&dir, "ulimit -f 10000; quern sort --partitions 4 in out.txt", 1, "File too large");
    assert_exits(&dir, "ulimit -f 500; quern sort --memory 16MiB in out", 1, "--temp-dir");
    assert_exits(&dir, "quern sort --memory 16MiB --temp-dir missing in out", 1, "a spill in missing");
    assert_eq!(stdout(&dir, "ls -A"), "in\n");
}
