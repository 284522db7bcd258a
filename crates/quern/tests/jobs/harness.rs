//! The harness catches jobs that would misbehave on a cluster.

use quern::prelude::*;
use quern::testing::Harness;

use crate::support::*;

#[test]
fn a_combiner_that_is_not_associative_is_caught() {
    let plan = |job: &Job| {
        job.read::<f64>("input")
            .map(|x, out| out.emit((), *x))
            .combine(|a, b| *a = (*a + b) / 2.0)
            .write("output")
    };
    assert_fails(
        Harness::new(plan).input("input", "8\n4\n1\n2\n").run(),
        &["unlike with one split", "lacks \"2.75\"", "associative"],
    );
}

#[test]
fn a_result_that_depends_on_task_state_is_caught() {
    let number_lines = |seen: &mut u8, _: &str, out: &mut Output<u8>| {
        *seen += 1;
        out.emit(*seen)
    };
    let plan = |job: &Job| job.read("input").transform_with(|| Ok(0), number_lines).write("output");
    assert_fails(Harness::new(plan).input("input", "a\nb\n").run(), &["a split for each record"]);
}

#[test]
fn a_job_that_depends_on_its_process_is_caught() {
    let emit_id = |_: &str, out: &mut Output<u32>| out.emit(std::process::id());
    let count_id = |_: &str, out: &mut Output<u32>| {
        out.count("id", std::process::id().into());
        Ok(())
    };
    let run = |plan: &dyn Fn(&Job) -> Result| {
        Harness::new(plan).input("input", "a").run().map_err(|error| error.to_string())
    };
    // The children pass through the earlier calls, which succeed there, so all checks come last.
    let outcomes = [
        run(&|job| job.read("input").transform(emit_id).write("output")),
        run(&|job| job.read("input").transform(count_id).discard()),
        run(&|job| {
            job.read_source(&std::process::id().to_string(), crate::stores::Numbers)
                .discard()
                .and(copy::<str>(job))
        }),
    ];
    for (outcome, cause) in
        outcomes.into_iter().zip(["`output` has", "the counters are", "another plan than the driver"])
    {
        assert_fails(outcome, &["child processes", cause]);
    }
}

#[test]
fn an_error_in_a_child_reaches_the_test_with_its_place() {
    let plan = |job: &Job| {
        let in_child = std::env::var_os("QUERN_HARNESS_CALL").is_some();
        let check = move |line: &str, out: &mut Output<str>| {
            if in_child && line == "b" { Err("bad price".into()) } else { out.emit_ref(line) }
        };
        job.read("input").transform(check).write("output")
    };
    assert_fails(Harness::new(plan).input("input", "a\nb\n").run(), &["input.txt, line 2: bad price"]);
}
