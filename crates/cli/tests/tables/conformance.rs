//! What every table store promises. The suite needs only tables of three text columns, the first a key.

use std::io::Write;
use std::ops::Deref;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use quern::Mode;
use quern::store::{Attempt, Commit, Part, Sink, TaskId, Url};
use quern_core::store::Resources;
use quern_table::{TableSink, TypedSink};
use serde::Serialize;

use crate::db::{Scratch, sorted};
use crate::relay::relay;

pub type OpenOutput = fn(&Url, Mode, &Resources) -> quern::Result<TableSink>;

/// A place for tables that no other test uses.
pub trait Store: Deref<Target = Scratch> + Sync {
    /// The URL that reads the three columns in order.
    fn input(&self, table: &str) -> String;

    /// The URL that writes three columns by position, and creates the table if need be.
    fn output(&self, table: &str) -> String;

    /// What the store's own client reads: a line for each row, with tabs between, and `NULL` for no value.
    fn rows(&self, table: &str) -> String;

    fn open_output(&self) -> OpenOutput;

    fn is_transactional(&self) -> bool;

    /// The URL's port, if all that the store sends goes through it.
    fn only_port(&self) -> Option<&str>;
}

/// Makes a test of each case, each on a new `$store`.
macro_rules! suite {
    ($store:expr) => {
        crate::conformance::suite! { $store;
            every_row_is_written_and_read_once_in_any_number_of_splits
            modes_keep_or_replace_the_old_rows
            two_rows_never_become_one_unnoticed
            any_text_survives_each_format
            c4_no_type_is_guessed
            y1_a_task_may_run_twice_or_be_killed
            a_killed_job_loses_no_old_row_and_can_run_again
            a_broken_connection_gives_all_rows_or_an_error
        }
    };
    ($store:expr; $($case:ident)*) => {$(
        #[test]
        #[ignore = "needs a server or its client: run dev/test"]
        fn $case() {
            crate::conformance::$case(&$store);
        }
    )*};
}
pub(crate) use suite;

fn numbered(rows: std::ops::Range<u32>) -> String {
    String::from_iter(rows.map(|n| format!("{:08x}\t{n}\t{n:040}\n", n.reverse_bits())))
}

fn write(store: &impl Store, table: &str, mode: &str, lines: &str) -> Result<(), String> {
    store.write("in.tsv", lines);
    let output = store.command(&["copy", "in.tsv", &store.output(table), "--mode", mode]).output().unwrap();
    if output.status.success() { Ok(()) } else { Err(String::from_utf8(output.stderr).unwrap()) }
}

pub fn every_row_is_written_and_read_once_in_any_number_of_splits(store: &impl Store) {
    let lines = numbered(0..5000);
    store.write("in.tsv", &lines);
    store.quern(&["copy", "in.tsv", &store.output("t"), "--split-size", "40KiB"]);
    assert!(sorted(&store.rows("t")) == sorted(&lines));
    for split_size in ["1GiB", "10MiB", "64KiB"] {
        assert!(sorted(&store.in_splits(&store.input("t"), split_size).0) == sorted(&lines), "{split_size}");
        assert_eq!(store.quern(&["count", &store.input("t"), "--split-size", split_size]), "5000\n");
    }
}

pub fn modes_keep_or_replace_the_old_rows(store: &impl Store) {
    let rows = || sorted(&store.rows("t")).join("; ").replace('\t', " ");
    write(store, "t", "create", "1\ta\tb\n2\tc\td\n").unwrap();
    assert!(write(store, "t", "create", "3\te\tf\n").unwrap_err().contains("--mode"));
    write(store, "t", "append", "3\te\t\n").unwrap();
    write(store, "t", "upsert", "1\tA\tB\n4\tg\th\n").unwrap();
    assert_eq!(rows(), "1 A B; 2 c d; 3 e NULL; 4 g h");
    write(store, "t", "overwrite", "2\tC\t\n5\ti\tj\n").unwrap();
    assert_eq!(rows(), "2 C NULL; 5 i j");
    assert!(write(store, "t", "overwrite", "6\tk\tl\n\tm\tn\n").unwrap_err().contains("line 2"));
    assert_eq!(rows().replace("; 6 k l", ""), "2 C NULL; 5 i j");
    write(store, "t", "overwrite", "").unwrap();
    assert_eq!(rows(), "");
    write(store, "t", "create", "2\tagain\tz\n").unwrap();
    assert_eq!(rows(), "2 again z");
}

pub fn two_rows_never_become_one_unnoticed(store: &impl Store) {
    store.write("in.tsv", format!("twice\t1\t1\n{}twice\t2\t2\n", numbered(0..3000)));
    let advice = if store.is_transactional() { "" } else { "partly written" };
    store.assert_fails(&["copy", "in.tsv", &store.output("t"), "--split-size", "40KiB"], &["twice", advice]);
}

pub fn any_text_survives_each_format(store: &impl Store) {
    let values = [
        "'); DROP TABLE t; --",
        "\\N",
        "\\x",
        "\\.",
        "a\tb\r\nc\\",
        "NULL",
        "😀 \u{1a}%_ 名前",
        " ?:x ",
        "\"",
        "",
    ];
    let row = |(at, value): (usize, &str)| {
        format!("{}\n", serde_json::json!([format!("{at}{value}"), value, null]))
    };
    store.write("in.jsonl", String::from_iter(values.into_iter().enumerate().map(row)));
    store.copy("in.jsonl", &store.output("t"));
    let expected = String::from_iter(
        values.iter().enumerate().map(|(at, value)| format!("{at}{value}\t{value}\tNULL\n")),
    );
    assert_eq!(sorted(&store.rows("t")), sorted(&expected));
    for format in ["csv", "jsonl", "parquet"] {
        store.copy(&store.input("t"), &format!("t.{format}"));
        store.copy(&format!("t.{format}"), &store.output(&format!("by_{format}")));
        assert_eq!(sorted(&store.rows(&format!("by_{format}"))), sorted(&expected), "{format}");
    }
}

pub fn c4_no_type_is_guessed(store: &impl Store) {
    write(store, "t", "create", "00420\t90071992547409930001\t1e3\n").unwrap();
    assert_eq!(store.rows("t"), "00420\t90071992547409930001\t1e3\n");
    assert_eq!(store.csv(&store.input("t")), "00420,90071992547409930001,1e3\n");
}

/// Writes the records numbered below 120,000. As on a cluster, each attempt has a sink of its own.
pub fn write_in_repeated_attempts<T: Serialize>(store: &impl Store, url: &str, record: fn(u32) -> T) {
    let sink = |is_driver| {
        let resources =
            Resources { threads: 1, max_record_bytes: 99, temp_dir: std::env::temp_dir(), is_driver };
        let sink = store.open_output()(&Url::parse(url).unwrap(), Mode::Append, &resources);
        TypedSink::new(Arc::new(sink.unwrap()), &resources)
    };
    let job = fastrand::u64(..);
    let start = |index: u32, number| {
        let attempt = Attempt { job, task: TaskId { stage: 0, index }, number };
        let mut writer =
            Sink::<T>::writer(&sink(false), Part { attempt, branch: 0, shuffled: false }).unwrap();
        (index * 40_000..(index + 1) * 40_000).for_each(|n| writer.push(&record(n)).unwrap());
        writer
    };
    let driver = sink(true);
    driver.begin().unwrap();
    // One whose receipt was lost, one that was killed after a batch, and two that run at once.
    start(0, 0).finish().unwrap();
    drop(start(1, 0));
    let slow = start(2, 0);
    let receipts = std::thread::scope(|scope| {
        let rival = scope.spawn(|| start(2, 1).finish().unwrap());
        let [first, second] = [0, 1].map(|index| start(index, 1).finish().unwrap());
        slow.finish().unwrap();
        vec![first, second, rival.join().unwrap()]
    });
    driver.prepare(receipts).and_then(|()| driver.commit()).unwrap();
}

pub fn y1_a_task_may_run_twice_or_be_killed(store: &impl Store) {
    write_in_repeated_attempts(store, &store.output("t"), |n| (n.to_string(), "a", "b"));
    let expected = String::from_iter((0..120_000).map(|n| format!("{n}\ta\tb\n")));
    assert!(sorted(&store.rows("t")) == sorted(&expected));
}

pub fn a_killed_job_loses_no_old_row_and_can_run_again(store: &impl Store) {
    write(store, "t", "create", "old\ta\tb\n").unwrap();
    // More than a batch and a pipe hold, so that some have been written.
    let lines = String::from_iter((0..8000).map(|n| format!("{n}\ta\t{n:01000}\n")));
    let mut copy = store.command(&["copy", "-?format=tsv", &store.output("t"), "--mode", "overwrite"]);
    let mut job = copy.stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    job.stdin.as_mut().unwrap().write_all(lines.as_bytes()).unwrap();
    job.kill().and_then(|()| job.wait()).unwrap();
    let rows = store.rows("t");
    assert!(rows.lines().any(|row| row == "old\ta\tb"));
    assert_eq!(rows.lines().count() == 1, store.is_transactional());
    write(store, "t", "overwrite", &lines).unwrap();
    assert!(sorted(&store.rows("t")) == sorted(&lines));
}

pub fn a_broken_connection_gives_all_rows_or_an_error(store: &impl Store) {
    let (lines, budget) = (numbered(0..10_000), Arc::new(AtomicI64::new(0)));
    write(store, "t", "create", &lines).unwrap();
    // A store with several ports, or none, has its own tests of such faults.
    let [port, relayed] = store.only_port().map_or(Default::default(), |port| {
        [format!(":{port}/"), format!(":{}/", relay(port, budget.clone()))]
    });
    for (table, bytes) in [("first", 100_000), ("second", 400_001)] {
        let [from, to] = [store.input("t"), store.output(table)].map(|url| url.replace(&port, &relayed));
        for (from, to) in [(&*from, "out.tsv"), ("in.tsv", &*to)] {
            budget.store(bytes, Ordering::SeqCst);
            let output = store.command(&["copy", from, to, "--mode", "overwrite"]).output().unwrap();
            assert_eq!(budget.load(Ordering::SeqCst) <= 0, store.only_port().is_some());
            if output.status.success() {
                let copied = if to == "out.tsv" {
                    std::fs::read_to_string(store.path(to)).unwrap()
                } else {
                    store.rows(table)
                };
                assert!(sorted(&copied) == sorted(&lines));
            } else {
                assert!(
                    store.is_transactional() && String::from_utf8(output.stderr).unwrap().contains("cannot")
                );
            }
        }
    }
}
