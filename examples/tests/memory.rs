//! `--memory` bounds the real size of the process, on inputs that need several times as much.
#![cfg(target_os = "linux")]

use std::io::{BufRead, BufReader, BufWriter, Write};
use std::process::{Command, Stdio};

const LIMIT_MIB: u64 = 48;

/// Runs `command` on `count` lines, and returns its peak resident MiB and its number of output lines.
fn measure(command: &mut Command, count: u64, line: fn(u64) -> String) -> (u64, u64) {
    let mut child = command
        .args(["--threads=2", "-q", "-"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut input = BufWriter::new(child.stdin.take().unwrap());
    (0..count).for_each(|n| writeln!(input, "{}", line(n)).unwrap());
    drop(input);
    // Output starts when all work is done, and the full pipe keeps the process there to be measured.
    let mut output = BufReader::new(child.stdout.take().unwrap());
    output.fill_buf().unwrap();
    let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    let lines = output.lines().count() as u64;
    assert!(child.wait().unwrap().success());
    (peak.trim_end_matches("kB").trim().parse::<u64>().unwrap() / 1024, lines)
}

fn assert_bounded(program: &str, inputs: &[&str], count: u64, line: fn(u64) -> String) {
    let run =
        |mib: u64| measure(Command::new(program).arg(format!("--memory={mib}MiB")).args(inputs), count, line);
    let ((limited, lines), (unlimited, _)) = (run(LIMIT_MIB), run(4096));
    assert_eq!(lines, count);
    assert!(
        limited <= LIMIT_MIB && unlimited > 2 * LIMIT_MIB,
        "{limited} MiB, and {unlimited} MiB without the limit"
    );
}

#[test]
fn with_distinct_keys() {
    assert_bounded(env!("CARGO_BIN_EXE_wordcount"), &["-"], 2_000_000, |n| {
        format!("{:040x}", n.reverse_bits())
    });
}

#[test]
fn with_values_that_own_memory() {
    assert_bounded(env!("CARGO_BIN_EXE_student_totals"), &["-"], 100_000, |n| format!("{n} {n:01000} 1 1"));
}

#[test]
fn with_one_key_that_has_every_value() {
    let customers = concat!(env!("CARGO_MANIFEST_DIR"), "/data/customers.csv");
    assert_bounded(env!("CARGO_BIN_EXE_join"), &[customers, "-"], 3_000_000, |n| {
        format!("1\t{:030x}", n.reverse_bits())
    });
}
