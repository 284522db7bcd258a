//! The examples from HDFS to HDFS. Hadoop's own shell puts the input and reads the output.

use quern_testkit::{Server, stdout_of};

/// Runs `program` on copies of the files `inputs`, and returns its parts.
fn run(program: &str, inputs: &[&str]) -> String {
    let hdfs = Server::start("hdfs");
    let root = format!("{}/examples-{}-{}", hdfs.get("HDFS_URL"), std::process::id(), inputs.concat());
    stdout_of(hdfs.hadoop().args(["fs", "-put", concat!(env!("CARGO_MANIFEST_DIR"), "/data"), &root]));
    let mut job = hdfs.command(program);
    stdout_of(job.args(inputs.iter().map(|name| format!("{root}/{name}"))).arg(format!("{root}/out")));
    stdout_of(hdfs.hadoop().args([
        "fs",
        "-cat",
        &format!("{root}/out/_SUCCESS"),
        &format!("{root}/out/part-r-*"),
    ]))
}

#[test]
#[ignore = "needs a server: run dev/test"]
fn wordcount() {
    let counts = [("baby", 1), ("boy", 1), ("hadoop", 3), ("handcome", 1), ("hive", 1), ("inside", 2)];
    let counts = counts.into_iter().chain([("love", 1), ("salary", 1), ("walter", 1)]);
    for inputs in [1, 2] {
        let expected =
            String::from_iter(counts.clone().map(|(word, count)| format!("{word}\t{}\n", count * inputs)));
        assert_eq!(run(env!("CARGO_BIN_EXE_wordcount"), &["words.txt"].repeat(inputs)), expected);
    }
}

#[test]
#[ignore = "needs a server: run dev/test"]
fn student_totals() {
    assert_eq!(
        run(env!("CARGO_BIN_EXE_student_totals"), &["scores.txt"]),
        "jack\t168\t15\ntome\t79\t16\njane\t133\t14\n"
    );
}
