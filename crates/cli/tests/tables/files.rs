//! `copy` and `show` between files.

use std::io::Write;
use std::process::Stdio;

use crate::db::Scratch;

const DATA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/tables/data");

#[test]
fn every_row_survives_parquet_at_any_split_size() {
    let scratch = Scratch::new();
    let rows = String::from_iter(
        (0..200_000).map(|n| format!("{n},\"a\n{}\",{}\n", n % 7, ["", "\"\"", "x"][n % 3])),
    );
    scratch.write("in.csv", format!("n,text,maybe\n{rows}"));
    for (output, input) in [
        ("one.parquet", "one.parquet"),
        ("parts?format=parquet", "parts"),
        ("z.parquet?compression=gzip", "z.parquet"),
    ] {
        scratch.quern(&["copy", "in.csv", output, "--split-size", "500KiB"]);
        for size in ["50KiB", "1GiB"] {
            assert!(
                scratch.quern(&["copy", input, "-?format=csv&header=false", "--split-size", size]) == rows
            );
            assert_eq!(scratch.quern(&["count", input, "in.csv", "--split-size", size]), "400000\n");
        }
    }
    assert!(scratch.csv("one.parquet?columns=maybe,N").starts_with(",0\n\"\",1\nx,2\n"));
    scratch.assert_fails(&["copy", "in.csv", "one.parquet", "--mode", "append"], &["directory"]);
    scratch.write("empty.csv", "a,b\n");
    scratch.copy("empty.csv", "empty.parquet");
    assert_eq!(scratch.quern(&["copy", "empty.parquet", "-?format=csv"]), "a,b\n");
}

/// `data/make.py` wrote the file with Apache Arrow's own library.
#[test]
fn other_programs_parquet_is_read_exactly() {
    let scratch = Scratch::new();
    scratch.copy(&format!("{DATA}/types.parquet"), "again.parquet");
    for file in [format!("{DATA}/types.parquet"), "again.parquet".to_owned()] {
        assert_eq!(scratch.quern(&["copy", &file, "-?format=jsonl"]), include_str!("data/types.jsonl"));
    }
    assert_eq!(scratch.csv(&format!("{DATA}/spark_times.parquet")), "9999-12-31 23:59:59.999999\n");
}

#[test]
fn damaged_parquet_is_an_error_and_no_panic() {
    let (scratch, whole, mut rng) = (
        Scratch::new(),
        std::fs::read(format!("{DATA}/types.parquet")).unwrap(),
        fastrand::Rng::with_seed(12),
    );
    for len in [0, 7, whole.len() / 2, whole.len() - 1] {
        scratch.write("cut.parquet", &whole[..len]);
        scratch.assert_fails(&["count", "cut.parquet"], &["cut.parquet", "complete"]);
    }
    for _ in 0..100 {
        let mut bytes = whole.clone();
        bytes[rng.usize(..whole.len())] = rng.u8(..);
        scratch.write("bad.parquet", bytes);
        let output = scratch.command(&["copy", "bad.parquet", "-?format=jsonl"]).output().unwrap();
        assert!(
            matches!(output.status.code(), Some(0 | 1))
                && !String::from_utf8_lossy(&output.stderr).contains("RUST_BACKTRACE")
        );
    }
    scratch.write("000000_0", whole);
    scratch.assert_fails(&["count", "000000_0"], &["format=parquet"]);
}

#[test]
fn json_lines_keep_their_members_and_digits() {
    let scratch = Scratch::new();
    let lines = "{\"a\":1,\"n\":1.50}\n{\"n\":2,\"a\":null,\"late\":{\"x\":[1]},\"big\":90071992547409930001,\"s\":\"\\u00e9\"}\n";
    scratch.write("in.jsonl", format!("\u{feff}{lines}\r\n"));
    assert_eq!(scratch.quern(&["copy", "in.jsonl", "-?format=jsonl"]), lines);
    assert_eq!(
        scratch.quern(&["copy", "in.jsonl", "-?format=csv", "--split-size", "9"]),
        "a,n,late,big,s\n1,1.50,,,\n,2,\"{\"\"x\"\":[1]}\",90071992547409930001,é\n"
    );
    scratch.copy("in.jsonl", "out.parquet");
    let types = Vec::from_iter(
        scratch
            .quern(&["show", "out.parquet", "--schema"])
            .lines()
            .skip(2)
            .map(|line| line.split_whitespace().nth(1).unwrap().to_owned()),
    );
    assert_eq!(types, ["int64", "double", "json", "number", "text"]);
    let mut piped =
        scratch.command(&["copy", "-?format=jsonl", "piped.csv"]).stdin(Stdio::piped()).spawn().unwrap();
    piped.stdin.take().unwrap().write_all(lines.as_bytes()).unwrap();
    assert!(piped.wait().unwrap().success());
    assert_eq!(scratch.csv("piped.csv"), scratch.csv("in.jsonl"));
    scratch.write("bad.jsonl", "{\"a\":1}\n{\"a\":\n");
    scratch.assert_fails(&["copy", "bad.jsonl", "bad.csv"], &["bad.jsonl, line 2"]);
}

#[test]
fn a_file_as_people_save_it_gives_the_same_rows_or_a_cause() {
    let scratch = Scratch::new();
    let expected = "{\"id\":\"1\",\"name\":\"é\"}\n";
    for text in
        ["id,name\n1,é", "\u{feff}id;name\r\n\r\n1;é\r\n\r\n", "id, name\n1, é\n", "sep=|\nid|name\n1|é\n"]
    {
        scratch.write("in.csv", text);
        assert_eq!(scratch.quern(&["copy", "in.csv", "-?format=jsonl"]), expected, "{text:?}");
    }
    scratch.write("in.csv", "Report\nid,name\n1,é\n");
    scratch.assert_fails(&["copy", "in.csv", "out.jsonl"], &["skip="]);
    scratch.write("in.csv", "id,name\n1,é\n,\n");
    for output in ["out.jsonl", "out.parquet", "sqlite:db?table=t"] {
        scratch.assert_fails(&["copy", "in.csv", output], &["in.csv, line 3", "empty_rows=skip"]);
    }
    scratch.copy("in.csv", "sqlite:db?table=t&key=id");
    for input in ["in.csv?empty_rows=skip", "sqlite:db?table=t"] {
        assert_eq!(scratch.quern(&["copy", input, "-?format=jsonl"]), expected);
    }
    assert_eq!(scratch.quern(&["count", "in.csv?empty_rows=keep"]), "2\n");
}

#[test]
fn lines_pairs_and_unnamed_columns_are_copied() {
    let scratch = Scratch::new();
    scratch.write("in.txt", "a\t1\n\nb\t2\n");
    assert_eq!(scratch.quern(&["copy", "in.txt", "-"]), "a\t1\n\nb\t2\n");
    assert_eq!(scratch.quern(&["copy", "in.txt?columns=word,n", "-?format=csv"]), "word,n\na,1\nb,2\n");
    scratch.quern(&["wordcount", "in.txt", "counts.seq"]);
    scratch.copy("counts.seq", "again.seq");
    assert!(
        scratch.quern(&["copy", "again.seq", "-?format=jsonl"]).starts_with("{\"key\":\"1\",\"value\":1}\n")
    );
    scratch.write("a.csv", "x,y\n1,2\n");
    scratch.write("b.csv", "y,x\n4,3\n");
    for (output, size) in
        [("out.csv", "1"), ("out.csv", "1MiB"), ("out.parquet", "1"), ("out.parquet", "1MiB")]
    {
        scratch.assert_fails(&["copy", "a.csv", "b.csv", output, "--split-size", size], &["columns"]);
    }
    assert_eq!(scratch.quern(&["copy", "*.csv?columns=x,y", "-?format=csv"]), "x,y\n1,2\n3,4\n");
}

#[test]
fn show_keeps_each_row_on_one_line() {
    let scratch = Scratch::new();
    scratch.write("in.csv", "名前,note\n太郎,\"a\nb\u{1b}\"\nx,\nNULL,\"\"\nmore,rows\n");
    let table = "名前    note\n------  ----------\n太郎    a\\nb\\u{1b}\nx       NULL\n\"NULL\"  \"\"\n";
    assert_eq!(scratch.quern(&["show", "in.csv", "-n", "3"]), table);
}
