//! Each operator, run in all the ways of the harness.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use quern::prelude::*;
use quern::testing::Harness;

use crate::support::*;

fn lines(plan: impl Fn(&Job) -> Result, input: &str) -> Vec<String> {
    Harness::new(plan).input("input", input).run().unwrap().lines("output").unwrap()
}

fn pairs(job: &Job, port: &str) -> Pairs<String, i32> {
    job.read::<(String, i32)>(port).map(|(key, value), out| out.emit(key, *value))
}

#[test]
fn transform_keeps_the_order_of_its_input() {
    let plan = |job: &Job| {
        job.read::<u8>("input").transform(|&n, out| (0..n).try_for_each(|_| out.emit(n))).write("output")
    };
    assert_eq!(lines(plan, "2\n0\n1\n3\n"), ["2", "2", "1", "3", "3", "3"]);
}

#[test]
fn combine_folds_values_that_own_memory() {
    let plan = |job: &Job| {
        let sets = job
            .read::<(String, u8)>("input")
            .map(|(key, n), out| out.emit(key, std::collections::BTreeSet::from([*n])));
        sets.combine(|all, more| all.extend(more)).write("output")
    };
    assert_eq!(lines(plan, "b\t2\na\t3\nb\t1\nb\t2\n"), ["a\t[3]", "b\t[1,2]"]);
}

#[test]
fn a_key_is_reduced_once_with_its_values_in_the_same_order_everywhere() {
    let plan = |job: &Job| {
        let pairs =
            job.read::<(String, String)>("input").map(|(key, value), out| out.emit(key, value.clone()));
        pairs
            .reduce(|key, values, out| out.emit((key.clone(), values.next(), 1 + values.count())))
            .write("output")
    };
    let outcome =
        Harness::new(plan).input("input", "k\tz").input("input", "k\ta\nK\tb").input("input", "k\tm").run();
    assert_eq!(outcome.unwrap().lines("output").unwrap(), ["K\tb\t1", "k\ta\t3"]);
}

#[test]
fn values_can_be_sorted_and_left_unread() {
    let plan = |job: &Job| {
        let sorted = pairs(job, "input").sort_values_by(|&n| Reverse(n));
        sorted
            .reduce(|key, values, out| out.emit((key.clone(), Vec::from_iter(values.take(3)))))
            .write("output")
    };
    assert_eq!(lines(plan, "a\t-5\na\t300\nb\t1\na\t2\na\t-700\n"), ["a\t[300,2,-5]", "b\t[1]"]);
}

#[test]
fn a_partitioner_decides_the_part_files() {
    let plan =
        |job: &Job| pairs(job, "input").partition_by(3, String::len).combine(|a, b| *a += b).write("output");
    let input = "bb\t1\nc\t2\naa\t3\nc\t4\n";
    assert_eq!(lines(plan, input), ["c\t6", "aa\t3", "bb\t1"]);
    let dir = Dir::new();
    runner(plan, &dir.file("in", input), &dir.path("out")).partitions(7).run().unwrap();
    assert_eq!(Vec::from_iter(dir.tree("out").into_values()), ["", "", "c\t6\n", "aa\t3\nbb\t1\n"]);
}

#[test]
fn unions_merge_datasets_and_pairs() {
    let plan = |job: &Job| {
        let words = job.read::<str>("a").union(job.read("b"));
        words.clone().write("all")?;
        words
            .map(|word, out| out.emit(word, 1))
            .union(pairs(job, "c"))
            .combine(|a, b| *a += b)
            .write("output")
    };
    let outcome =
        Harness::new(plan).input("a", "y\nx").input("b", "x").input("c", "x\t10\nz\t5").run().unwrap();
    assert_eq!(outcome.lines("all").unwrap(), ["y", "x", "x"]);
    assert_eq!(outcome.lines("output").unwrap(), ["x\t12", "y\t1", "z\t5"]);
}

#[test]
fn a_dataset_that_splits_and_joins_again_is_read_once() {
    let plan = |job: &Job| {
        let numbers = job.read::<u64>("input");
        let both = numbers.clone().transform(|n, out| out.emit(n * 10)).union(numbers);
        both.clone().write("both")?;
        both.map(|n, out| out.emit((), *n)).sum().write("sum")
    };
    let outcome = Harness::new(plan).input("input", "1\n2\n").run().unwrap();
    assert_eq!(outcome.rows::<u64>("both").unwrap(), [10, 20, 1, 2]);
    assert_eq!(outcome.lines("sum").unwrap(), ["33"]);
    assert_eq!(outcome.summary.read.records, 2);
}

#[test]
fn cogroup_meets_every_key_of_either_side() {
    let plan = |job: &Job| {
        let right = job.read::<(String, char)>("right").map(|(key, letter), out| out.emit(key, *letter));
        let left = pairs(job, "left").sort_values_by(|&n| n);
        let right = if job.flag("by-length", "") { right.partition_by(3, String::len) } else { right };
        let both = left.cogroup(right, |key, numbers, letters, out| {
            let letters = String::from_iter(letters);
            out.emit((key.clone(), Vec::from_iter(numbers), letters))
        });
        both.write("output")
    };
    let harness = || {
        Harness::new(plan).input("left", "aa\t1\nc\t2\nc\t-3\ne\t4").input("right", "b\tx\nc\tz\nc\ty\nf\tw")
    };
    let mut expected = ["aa\t[1]\t", "b\t[]\tx", "c\t[-3,2]\tyz", "e\t[4]\t", "f\t[]\tw"];
    assert_eq!(harness().run().unwrap().lines("output").unwrap(), expected);
    expected.rotate_left(1);
    assert_eq!(harness().param("by-length", true).run().unwrap().lines("output").unwrap(), expected);
}

#[test]
fn params_side_inputs_and_counters_reach_every_task() {
    let plan = |job: &Job| {
        let (scale, suffix) =
            (job.param("scale", 1, ""), job.required_param::<String>("suffix", "Follows each word"));
        let (stop, weights) =
            (job.side_input::<HashSet<String>>("stop"), job.side_input::<HashMap<String, u64>>("weights"));
        let weigh = move |word: &str, out: &mut Emitter<String, u64>| {
            println!("a job may print");
            out.count(if stop.contains(word) { "stopped" } else { "kept" }, 1);
            weights.get(word).map_or(Ok(()), |weight| out.emit(format!("{word}{suffix}"), weight * scale))
        };
        job.read("input").map(weigh).sum().write("output")
    };
    let harness = || {
        Harness::new(plan)
            .input("input", "a\nthe\na")
            .input("stop", "the")
            .input_file("weights", "w.csv", "w,n\na,3")
    };
    let outcome = harness().param("scale", 2).param("suffix", "!").run().unwrap();
    assert_eq!(outcome.lines("output").unwrap(), ["a!\t12"]);
    assert_eq!((outcome.counter("kept"), outcome.counter("stopped")), (2, 1));
    assert_fails(harness().run(), &["needs --suffix"]);
    assert_fails(harness().param("suffix", "").param("scale", "x").run(), &["--scale", "invalid digit"]);
    assert_fails(harness().param("suffix", "").param("scael", 2).run(), &["did you mean `scale`"]);
}

#[test]
fn state_is_set_up_for_each_task_and_dropped_at_its_end() {
    struct Connection(Arc<[AtomicI64; 2]>);
    impl Drop for Connection {
        fn drop(&mut self) {
            self.0[1].fetch_add(1, Ordering::SeqCst);
        }
    }
    let opened_and_closed = Arc::<[AtomicI64; 2]>::default();
    let counts = opened_and_closed.clone();
    let connect = move || {
        counts[0].fetch_add(1, Ordering::SeqCst);
        Ok(Connection(counts.clone()))
    };
    let plan = |job: &Job| {
        let pairs = job.read::<str>("input").map_with(connect.clone(), |_, line, out| out.emit(line, ()));
        pairs.reduce_with(connect.clone(), |_, line, _, out| out.emit_ref(line)).write("output")
    };
    let dir = Dir::new();
    runner(plan, &dir.file("in", "b\na\nb\n"), &dir.path("out.txt"))
        .threads(1)
        .split_size(2)
        .partitions(2)
        .run()
        .unwrap();
    assert_eq!(dir.text("out.txt"), "a\nb\n");
    assert_eq!(opened_and_closed.each_ref().map(|count| count.load(Ordering::SeqCst)), [5, 5]);
}

#[test]
fn two_shuffles_lose_no_row_when_workers_are_killed_and_tasks_repeat() {
    let plan = |job: &Job| {
        let scattered = job.read::<u32>("input").map(|n, out| out.emit(n % 1000, *n));
        let regrouped = scattered.reduce(|_, numbers, out| numbers.try_for_each(|n| out.emit(n)));
        regrouped.map(|n, out| out.emit(n, 1)).sum().write("output")
    };
    let input = String::from_iter((1..=100_000).map(|n| format!("{n}\n")));
    let rows = Harness::new(plan).input("input", input).run().unwrap().rows::<(u32, u64)>("output").unwrap();
    assert!(rows.into_iter().eq((1..=100_000).map(|n| (n, 1))));
}

#[test]
fn a_job_beyond_its_memory_spills_and_its_parts_are_sorted_as_a_whole() {
    let (dir, mut rng) = (Dir::new(), fastrand::Rng::with_seed(9));
    let mut counts = BTreeMap::<String, u64>::new();
    let mut text = String::new();
    for _ in 0..600_000 {
        let word = format!("{}{}", "prefix/".repeat(rng.usize(..6)), rng.u32(..100_000));
        text.extend([word.as_str(), if rng.bool() { " " } else { "\n" }]);
        *counts.entry(word).or_default() += 1;
    }
    let job =
        runner(word_count, &dir.file("in", text), &dir.path("out")).memory(32 << 20).threads(2).partitions(5);
    assert!(job.run().unwrap().spilled_bytes > 0);
    let parts = dir.tree("out");
    assert_eq!(parts.values().filter(|part| part.len() > 1 << 20).count(), 5);
    assert!(
        String::from_iter(parts.into_values())
            == String::from_iter(counts.iter().map(|(word, n)| format!("{word}\t{n}\n")))
    );
}

#[test]
fn values_of_a_megabyte_go_through_a_small_budget() {
    let plan = |job: &Job| {
        let large = job.read::<u8>("input").map(|&n, out| {
            out.emit("k".repeat(70_000 * usize::from(n % 2)), char::from(n).to_string().repeat(1 << 20))
        });
        large
            .reduce(|key, values, out| {
                out.emit((key.len(), values.map(|value| value.len()).sum::<usize>() >> 20))
            })
            .write("output")
    };
    let dir = Dir::new();
    let input = dir.file("in", String::from_iter((0..61).map(|n| format!("{n}\n"))));
    runner(plan, &input, &dir.path("out.txt")).memory(16 << 20).partitions(2).run().unwrap();
    assert_eq!(dir.text("out.txt"), "0\t31\n70000\t30\n");
}
