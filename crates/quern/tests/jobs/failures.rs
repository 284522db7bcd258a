//! A failed job says what happened and where.

use quern::Runner;
use quern::prelude::*;
use serde::{Deserialize, Serialize};

use crate::support::*;

/// Runs `plan` on the lines 1 to 100000, and checks that it leaves nothing behind.
fn failure(plan: impl Fn(&Job) -> Result) -> Result<quern::Summary> {
    let dir = Dir::new();
    let input = dir.file("in.txt", String::from_iter((1..=100_000).map(|n| format!("{n}\r\n"))));
    let outcome =
        runner(plan, &input, &dir.path("out")).split_size(50_000).threads(3).temp_dir(dir.path("")).run();
    assert_eq!(dir.names(""), ["in.txt"]);
    outcome
}

fn here(line: u32) -> String {
    format!("(at {}:{line})", file!())
}

#[test]
fn a_panic_names_the_input_line_and_the_source_line() {
    let source_line = line!() + 2;
    let check = |line: &str, out: &mut Emitter<String, u64>| {
        assert!(line != "77777", "bad price");
        out.emit(line, 1)
    };
    let outcome = failure(|job| job.read::<str>("input").map(check).sum().write("output"));
    assert_fails(outcome, &["in.txt, line 77777: panicked: bad price", &here(source_line)]);
}

#[test]
fn an_error_names_the_input_line_and_the_source_line() {
    let source_line = line!() + 1;
    let parse = |line: &str, out: &mut Output<u32>| out.emit(line.replace("65536", "x").parse::<u32>()?);
    let outcome = failure(|job| job.read::<str>("input").transform(parse).write("output"));
    assert_fails(outcome, &["in.txt, line 65536: invalid digit", &here(source_line)]);
}

#[test]
fn failures_after_the_map_name_the_key() {
    let pairs = |job: &Job, value: u64| {
        job.read::<u32>("input").map(move |n, out| out.emit(("n", *n.min(&99_999)), value))
    };
    let key = "key (\"n\", 99999): ";
    assert_fails(failure(|job| pairs(job, u64::MAX).sum().write("output")), &[key, "too large for a u64"]);
    assert_fails(
        failure(|job| pairs(job, 1).combine(|_, _| panic!("no")).write("output")),
        &[key, "panicked: no"],
    );
    let reducer =
        |_: &_, values: &mut Values<u64>, out: &mut Output<u64>| out.emit(1 / (2 - values.sum::<u64>()));
    assert_fails(failure(|job| pairs(job, 1).reduce(reducer).write("output")), &[key, "divide by zero"]);
    let sorted = |job: &Job| pairs(job, 0).sort_values_by(|zero| 1 / zero).reduce(reducer).write("output");
    assert_fails(failure(sorted), &["key (\"n\", ", "divide by zero"]);
    let partitioned =
        |job: &Job| pairs(job, 1).partition_by(2, |key| key.1 as usize / 99_999 * 2).sum().write("output");
    assert_fails(failure(partitioned), &[key, "chose partition 2"]);
}

#[test]
fn a_failed_setup_fails_the_job() {
    let plan = |job: &Job| {
        job.read::<str>("input")
            .transform_with(|| Err::<(), _>("no licence".into()), |(), _, out| out.emit(1))
            .write("output")
    };
    assert_fails(failure(plan), &["no licence"]);
}

#[test]
fn an_error_that_the_job_ignores_still_fails_it() {
    let ignoring = |_: &str, out: &mut Output<str>| out.emit_ref("two\nlines").or(Ok(()));
    assert_fails(
        failure(|job| job.read::<str>("input").transform(ignoring).write("output")),
        &["cannot hold"],
    );
    let ignoring = |_: &str, out: &mut Emitter<(), u64>| out.emit((), u64::MAX).or(Ok(()));
    assert_fails(failure(|job| job.read::<str>("input").map(ignoring).sum().write("output")), &["too large"]);
}

#[test]
fn a_value_that_cannot_cross_the_shuffle_fails_clearly() {
    #[derive(Serialize, Deserialize)]
    struct Sparse {
        #[serde(skip_serializing_if = "Option::is_none")]
        note: Option<u32>,
    }
    let sparse = |n: &u32, out: &mut Emitter<u32, Sparse>| {
        out.emit(n, Sparse { note: Some(*n).filter(|&n| n != 500) })
    };
    let outcome = failure(|job| job.read("input").map(sparse).combine(|_, _| ()).write("output"));
    assert_fails(outcome, &["Sparse", "`note` has `skip_serializing_if`"]);
    let json = |n: &u32, out: &mut Emitter<u32, serde_json::Value>| out.emit(n, (*n).into());
    assert_fails(
        failure(|job| job.read("input").map(json).combine(|_, _| ()).write("output")),
        &["self-describing"],
    );
}

#[test]
fn mistakes_in_a_plan_name_their_source_line() {
    let source_line = line!() + 2;
    let dangling = |job: &Job| {
        let _unused = job.read::<str>("input").transform(|_, out| out.emit(1));
        copy::<str>(job)
    };
    assert_fails(failure(dangling), &["nothing uses the result", &here(source_line)]);
    assert_fails(
        failure(|job| copy::<str>(job).and_then(|()| copy::<str>(job))),
        &["written twice", "support.rs"],
    );
    assert_fails(
        failure(|job| job.read::<str>("memory").write("output")),
        &["`memory` is taken", "failures.rs"],
    );
    assert_fails(failure(|job| job.read::<str>("in.txt").write("output")), &["binds a port to its URL"]);
    assert_fails(failure(|job| job.read::<str>("inputs").write("output")), &["no port `input`", "`inputs`"]);
    let ordered = |job: &Job| {
        job.read::<u64>("input").map(|n, out| out.emit((), *n)).sort_values_by(|n| *n).sum().write("output")
    };
    assert_fails(failure(ordered), &["use `reduce` after `sort_values_by`"]);
    let peeking =
        |job: &Job| if job.side_input::<Vec<String>>("input").is_empty() { Ok(()) } else { copy::<str>(job) };
    assert_fails(failure(peeking), &["not loaded while `plan` runs", "failures.rs"]);
}

#[test]
fn counters_have_a_limit() {
    let count_each = |line: &str, out: &mut Output<()>| {
        out.count(line, 1);
        Ok(())
    };
    assert_fails(
        failure(|job| job.read::<str>("input").transform(count_each).write("output")),
        &["over 1000 counters"],
    );
}

#[test]
fn settings_out_of_range_are_refused() {
    assert_fails(Runner::new(word_count).threads(0).run(), &["--threads"]);
    assert_fails(Runner::new(word_count).memory(512).run(), &["--memory", "16MiB"]);
    assert_fails(Runner::new(word_count).partitions(0).run(), &["--partitions"]);
    assert_fails(Runner::new(word_count).split_size(0).run(), &["--split-size"]);
}
