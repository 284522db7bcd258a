//! Hadoop's own classes write what quern reads, and read what it writes.

use std::collections::BTreeMap;

use quern_testkit::{hadoop, stdout_of};
use serde::de::IgnoredAny;

use crate::support::*;
use crate::{append_pairs, pairs};

/// For each file, a line that says how it is stored, and then its records.
type Shown = BTreeMap<String, String>;

fn run_java(action: &str, files: &Dir) -> Shown {
    let program = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/hadoop_files/HadoopFiles.java");
    let shown = Dir::new();
    stdout_of(hadoop().args([program, action, &files.path(""), &shown.path("")]));
    shown.tree("")
}

fn pair_lines(numbers: std::ops::Range<u64>) -> String {
    pairs(numbers).iter().map(|(key, value)| format!("{key}\t{value}\n")).collect()
}

#[track_caller]
fn assert_hadoop_reads(files: &Dir, expected: &Shown) {
    let shown = run_java("read", files);
    let outline = |text: &str| (text.lines().take(3).collect::<String>(), text.lines().count());
    for (name, text) in expected {
        assert!(shown[name] == *text, "{name}: {:?}, not {:?}", outline(&shown[name]), outline(text));
    }
}

#[test]
#[ignore = "needs Hadoop: run dev/test"]
fn hadoops_files_are_read_and_appended_to() {
    let files = Dir::new();
    let mut shown = run_java("write", &files);
    assert_eq!(shown.len(), 66);
    shown.remove("opaque");
    assert_fails(read_split::<String>(&files.path("opaque"), 99), &["org.apache.hadoop.io.MD5Hash"]);
    assert_eq!(read_split::<(String, IgnoredAny)>(&files.path("opaque"), 99).unwrap()[0].0, "a");
    let numbers = read_split::<(i32, i64)>(&files.path("class-VIntWritable"), 99).unwrap();
    assert_eq!(numbers[7..], [(i32::MIN, i32::MIN.into()), (0, i64::MIN), (-1, i64::MAX)]);

    for (name, text) in &mut shown {
        let path = files.path(name);
        for split_size in [u64::MAX, 997] {
            let lines = read_split::<String>(&path, split_size).unwrap();
            assert!(lines.iter().eq(text.lines().skip(1)), "{name} by {split_size}");
        }
        if name.starts_with("pairs") {
            assert_eq!(read_split::<(String, u64)>(&path, 500).unwrap(), pairs(0..300), "{name}");
        }
        if ["one-write.snappy", "one-write.lz4"].contains(&name.as_str()) {
            assert_fails(append_pairs(300..330, &path), &["end mark"]);
        } else if ["pairs", "empty", "lines"].iter().any(|start| name.starts_with(start)) {
            append_pairs(300..330, &path).unwrap();
            *text += &pair_lines(300..330);
        }
    }
    assert_hadoop_reads(&files, &shown);
}

#[test]
#[ignore = "needs Hadoop: run dev/test"]
fn hadoop_reads_what_quern_writes() {
    let (files, mut expected) = (Dir::new(), Shown::new());
    let mut add = |name: &str, text: String, write: &dyn Fn(&str) -> quern::Result| {
        write(&files.path(name)).unwrap();
        expected.insert(name.split('?').next().unwrap().to_owned(), text);
    };
    let in_three_jobs = |end| {
        move |url: &str| [0..0, 0..end - 9, end - 9..end].into_iter().try_for_each(|it| append_pairs(it, url))
    };
    let mut rng = fastrand::Rng::with_seed(1);
    let noise: String = (0..600_000).map(|_| rng.alphanumeric()).collect();

    add("plain.seq", format!("Text LongWritable NONE\n{}", pair_lines(0..50_000)), &in_three_jobs(50_000));
    let codecs =
        [("deflate", "Default"), ("gz", "Gzip"), ("bz2", "BZip2"), ("snappy", "Snappy"), ("lz4", "Lz4")];
    for (codec, class) in codecs {
        add(&format!("pairs.{codec}"), format!("text\n{}", pair_lines(0..50_000)), &in_three_jobs(50_000));
        add(&format!("noise.{codec}"), format!("text\n{noise}\n"), &|url| {
            write(std::slice::from_ref(&noise), url)
        });
        add(&format!("empty.{codec}"), "text\n".into(), &|url| append_pairs(0..0, url));
        for (kind, end) in [("RECORD", 100), ("BLOCK", 50_000)] {
            let name =
                |start| format!("{start}-{codec}-{kind}.seq?compression={codec}&compression_type={kind}");
            let text = |classes, lines: &str| format!("{classes} {kind} {class}Codec\n{lines}");
            add(&name("pairs"), text("Text LongWritable", &pair_lines(0..end)), &in_three_jobs(end));
            add(&name("empty"), text("NullWritable NullWritable", ""), &|url| append_pairs(0..0, url));
            add(&name("keys"), text("Text NullWritable", "a\nb\n"), &|url| {
                write(&[("a", ()), ("b", ())], url)
            });
            let lines = text("NullWritable Text", &format!("{noise}\n\n"));
            add(&name("noise"), lines, &|url| write(&[noise.clone(), String::new()], url));
        }
    }
    let text = |classes, line| format!("{classes} NONE\n{line}\n");
    add("1.seq", text("BooleanWritable ByteWritable", "true\t-128"), &|url| write(&[(true, i8::MIN)], url));
    add("2.seq", text("ShortWritable IntWritable", "255\t-7"), &|url| write(&[(255u8, -7)], url));
    add("3.seq", text("FloatWritable DoubleWritable", "0.1\t-2.5"), &|url| write(&[(0.1f32, -2.5)], url));
    add("4.seq", text("BytesWritable Text", "00 ff\té"), &|url| write(&[(vec![0u8, 255], 'é')], url));

    // One word for three partitions, so that parts are empty.
    let job = Dir::new();
    let output = job.path("out?format=seq&compression=snappy");
    runner(word_count, &job.file("in.txt", "a a"), &output).partitions(3).run().unwrap();
    let parts: Vec<_> = job.names("out").into_iter().filter(|name| name != "_SUCCESS").collect();
    assert_eq!(parts.len(), 3);
    for name in parts {
        let part = job.path(&format!("out/{name}"));
        let line = if read_split::<String>(&part, 999).unwrap().is_empty() { "" } else { "a\t2\n" };
        let text = format!("Text LongWritable BLOCK SnappyCodec\n{line}");
        add(&name, text, &|path| Ok(std::fs::copy(&part, path).map(drop)?));
    }
    assert_hadoop_reads(&files, &expected);
}
