//! SequenceFiles that quern both writes and reads.

use std::fmt::Debug;

use quern::prelude::*;
use quern::testing::Harness;
use quern::{Mode, Record, Runner};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::support::*;
use crate::{append_pairs, pairs};

fn stored<T: Serialize + Send + Sync + Clone + 'static>(rows: &[T], options: &str) -> Vec<u8> {
    let dir = Dir::new();
    write(rows, &dir.path(&format!("a.seq{options}"))).unwrap();
    std::fs::read(dir.path("a.seq")).unwrap()
}

/// `row`, written and then read as a `T`.
fn convert<T: Record + Clone + Send + PartialEq + Debug>(
    row: impl Serialize + Send + Sync + Clone + 'static,
) -> Result<T> {
    read_split(&Dir::new().file("a.seq", stored(&[row], "")), u64::MAX).map(|mut rows| rows.remove(0))
}

fn replace(bytes: &[u8], old: &str, new: &str) -> Vec<u8> {
    let at = bytes.windows(old.len()).position(|window| window == old.as_bytes()).unwrap();
    [&bytes[..at], new.as_bytes(), &bytes[at + old.len()..]].concat()
}

#[test]
fn every_codec_reads_back_from_a_file_and_from_parts() {
    let dir = Dir::new();
    let codecs = ["gzip", "bzip2", "zstd", "deflate", "snappy", "lz4"];
    let options =
        codecs.iter().flat_map(|codec| ["", "&compression_type=record"].map(|it| format!("{codec}{it}")));
    for (at, options) in options.chain(["none".to_owned()]).enumerate() {
        for (name, format) in [(format!("{at}.seq"), ""), (format!("{at}"), "format=seq&")] {
            for numbers in [0..0, 0..40, 40..50] {
                append_pairs(numbers, &dir.path(&format!("{name}?{format}compression={options}"))).unwrap();
            }
            assert_eq!(
                read_split::<(String, u64)>(&dir.path(&name), 200).unwrap(),
                pairs(0..50),
                "{options}"
            );
        }
    }
    assert!(dir.names("0").contains(&"part-m-00000.seq".to_owned()));
}

#[test]
fn records_and_blocks_larger_than_a_read_are_shared_between_threads() {
    let dir = Dir::new();
    let rows: Vec<_> =
        (0..100_000).map(|n| (n, "x".repeat(if n % 40_000 == 7 { 700_000 } else { 9 }))).collect();
    for name in ["plain.seq", "block.seq?compression=lz4"] {
        write(&rows, &dir.path(name)).unwrap();
        assert!(read_split::<(i32, String)>(&dir.path(name), 70_001).unwrap() == rows, "{name}");
        let count = |job: &Job| job.read::<IgnoredAny>("input").discard();
        let runner = Runner::new(count).bind("input", dir.path(name)).threads(3).split_size(u64::MAX);
        assert_eq!(runner.run().unwrap().read.records, 100_000);
    }
}

#[test]
fn parts_from_repeated_tasks_in_other_processes_make_one_file() {
    let outcome =
        Harness::new(word_count).input("input", "b a\nc b\nd e f\n").output_file("output", "a.seq").run();
    assert_eq!(outcome.unwrap().lines("output").unwrap(), ["a\t1", "b\t2", "c\t1", "d\t1", "e\t1", "f\t1"]);
}

#[test]
fn each_job_has_its_own_sync_mark() {
    assert_ne!(stored(&[1], ""), stored(&[1], ""));
    // So one SequenceFile can hold another.
    let inner = stored(&[1, 2, 3], "");
    assert_eq!(read::<Vec<u8>>("a.seq", stored(&vec![inner.clone(); 3], "")).unwrap(), vec![inner; 3]);
}

#[test]
fn a_sequence_file_is_never_read_as_text() {
    let bytes = stored(&[("a", 1)], "?compression=snappy");
    for name in ["part-r-00000", "events.1234.snappy", "a.bin?format=seq"] {
        assert_eq!(read::<String>(name, &bytes).unwrap(), ["a\t1"]);
    }
    assert_eq!(read::<String>("part-r-00000", "SEQ\tSEQUEL\n").unwrap(), ["SEQ\tSEQUEL"]);
    assert_fails(read::<String>("a.csv", &bytes), &["it is a SequenceFile", "format=seq"]);
    assert_fails(read::<String>("part-r-00000?skip=1", &bytes), &["do not apply to a SequenceFile"]);
    assert_fails(read::<String>("a.seq", "text"), &["a.seq", "no SequenceFile"]);
    assert_fails(read::<String>("a", replace(&bytes, "SEQ\x06", "SEQ\x04")), &["version 4"]);
}

#[test]
fn records_read_as_pairs_structs_single_values_and_lines() {
    #[derive(Serialize, Deserialize, Clone, PartialEq, Debug)]
    struct Count {
        word: String,
        times: u8,
    }
    let count = Count { word: "a".into(), times: 2 };
    assert_eq!(convert::<Count>(("a", 2u64)).unwrap(), count);
    assert_eq!(convert::<(String, i64)>(count).unwrap(), ("a".into(), 2));
    assert_eq!(convert::<serde_json::Value>(("a", 2)).unwrap(), json!({"key": "a", "value": 2}));
    assert_eq!([convert::<u8>((7, ())).unwrap(), convert(((), 7)).unwrap(), convert(7).unwrap()], [7; 3]);
    assert_eq!(convert::<(Option<u8>, Option<u8>)>(7).unwrap(), (None, Some(7)));
    assert_eq!(convert::<String>((vec![0u8, 171], 1e7)).unwrap(), "00 ab\t1.0E7");
    assert_eq!(convert::<String>((true, ())).unwrap(), "true");
    assert_fails(convert::<u8>((1, 2)), &["a.seq, record 1", "pair of IntWritable and IntWritable"]);
    assert_fails(convert::<(u8,)>((1, 2)), &["a record is a pair"]);
    assert_fails(convert::<(u8, u8, u8)>((1, 2)), &["a record is a pair"]);
}

#[test]
fn values_convert_only_where_nothing_is_lost() {
    assert_eq!(convert::<(u8, f64)>(("12", 3)).unwrap(), (12, 3.0));
    assert_eq!(convert::<(String, Vec<u8>)>((-4, "é")).unwrap(), ("-4".into(), "é".into()));
    assert_eq!(convert::<(f32, i8)>((0.5f64, -2.0f32)).unwrap(), (0.5, -2));
    assert_fails(convert::<(u64, u8)>((-1i64, 1)), &["the key (LongWritable)", "-1", "u64"]);
    assert_fails(convert::<f32>(0.1f64), &["the value (DoubleWritable)", "0.1", "f32"]);
    assert_fails(convert::<f64>(i64::MAX), &["9223372036854775807", "f64"]);
    assert_fails(convert::<i64>(1.5), &["1.5", "an integer"]);
    assert_fails(convert::<(String, ())>(("a", 1)), &["the value (IntWritable)"]);
    assert_fails(convert::<(String, u8)>((vec![255u8], 1)), &["UTF-8", "Vec<u8>"]);
    assert_fails(convert::<Vec<u32>>("[1,2]"), &["Vec<u8>"]);
}

#[test]
fn errors_name_the_same_record_at_every_split_size() {
    for options in ["", "?compression=snappy"] {
        let (dir, name) = (Dir::new(), format!("a.seq{options}"));
        append_pairs(0..20, &dir.path(&name)).unwrap();
        let bytes = std::fs::read(dir.path("a.seq")).unwrap();
        assert_fails(read::<(String, u8)>("a.seq", &bytes), &["a.seq, record 17", "256"]);
        assert_fails(read::<String>("a.seq", &bytes[..bytes.len() - 1]), &["a.seq, byte", "cut short"]);
    }
}

#[test]
fn an_unknown_class_or_codec_is_named() {
    let bytes = stored(&[("a", 1)], "?compression=lz4");
    let odd = replace(&bytes, "IntWritable", "OddWritable");
    assert_fails(read::<String>("a.seq", &odd), &["org.apache.hadoop.io.OddWritable", "does not know"]);
    assert_fails(read::<(String, u8)>("a.seq", &odd), &["OddWritable", "does not know"]);
    assert_eq!(read::<IgnoredAny>("a.seq", &odd).unwrap().len(), 1);
    assert_fails(append_pairs(0..1, &Dir::new().file("a.seq", odd)), &["a.seq", "OddWritable"]);
    assert_fails(read::<String>("a.seq", replace(&bytes, "Lz4Codec", "LzoCodec")), &["compress.LzoCodec"]);
}

#[test]
fn a_record_over_the_limit_is_refused_however_it_is_stored() {
    for options in ["", "?compression=snappy", "?compression=zstd&compression_type=record"] {
        let dir = Dir::new();
        let path = dir.file("a.seq", stored(&["x".repeat(6 << 20)], options));
        let count = |memory| {
            let plan = |job: &Job| job.read::<str>("input").discard();
            Runner::new(plan).bind("input", &path).threads(1).memory(memory).run()
        };
        assert_fails(count(32 << 20), &["a.seq", "2 MiB", "--memory"]);
        assert_eq!(count(128 << 20).unwrap().read.records, 1);
    }
}

#[test]
fn what_no_sequence_file_can_hold_is_refused() {
    let dir = Dir::new();
    let url = dir.path("a.seq");
    assert_fails(write(&[("a", u64::MAX)], &url), &["18446744073709551615", "LongWritable"]);
    assert_fails(write(&[(1, 2, 3)], &url), &["a pair or one value"]);
    assert_fails(write(&[((1, 2), 3)], &url), &["tuple or struct inside"]);
    assert_fails(write(&[(1, vec!["a"])], &url), &["list"]);
    assert_fails(write(&[Some(1), None], &url), &["`None`"]);
    assert_fails(write(&[1], &dir.path("a.seq.gz")), &["out.seq?compression=gzip"]);
    assert_fails(write(&[1], &dir.path("a.seq?compression_type=record")), &["needs a codec"]);
    assert_fails(write(&[1], &dir.path("a.gz?compression_type=record")), &["SequenceFiles only"]);
    assert_fails(write(&[1], &dir.path("a.seq?header=true")), &["do not apply"]);
    let mixed = dir.file("in.jsonl", "1\n\"a\"\n");
    for split_size in [2, 100] {
        let outcome = runner(copy::<serde_json::Value>, &mixed, &url).split_size(split_size).run();
        assert_fails(outcome, &["LongWritable", "Text"]);
    }
    assert_eq!(dir.names(""), ["in.jsonl"]);
}

#[test]
fn an_append_follows_the_file_or_leaves_it_as_it_was() {
    let dir = Dir::new();
    let bytes = stored(&[("a", 1i8)], "?compression=gzip");
    let url = dir.file("a.seq", &bytes);
    assert_fails(append_pairs(0..13, &url), &["144 does not fit in ByteWritable"]);
    assert_fails(append_pairs(0..1, &format!("{url}?compression=lz4")), &["a.seq", "another way"]);
    let lines = runner(copy::<str>, &dir.file("in.txt", "a"), &url).mode(Mode::Append).run();
    assert_fails(lines, &["NullWritable", "keys are Text"]);
    assert_fails(append_pairs(0..1, &dir.file("cut.seq", &bytes[..bytes.len() - 1])), &["cut short"]);
    assert_fails(append_pairs(0..1, &dir.file("a.txt", &bytes)), &["it is a SequenceFile"]);
    assert_eq!(std::fs::read(&url).unwrap(), bytes);
    append_pairs(2..3, &url).unwrap();
    assert_eq!(read_split::<String>(&url, 50).unwrap(), ["a\t1", "ké2\t4"]);
}
