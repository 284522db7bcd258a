//! Reading CSV, TSV and JSON Lines, as programs write them and as people save them.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::support::*;

#[derive(Deserialize, Clone, PartialEq, Debug)]
struct Item {
    sku: String,
    unit_count: u32,
}

fn items() -> Vec<Item> {
    vec![Item { sku: "A, 1".into(), unit_count: 1 }, Item { sku: "B".into(), unit_count: 20 }]
}

#[test]
fn lines_inside_quotes_are_never_rows() {
    let rows = read::<(u8, String)>("a.csv", "id,note\n1,\"p\n7,q\n8,r\"\n2,s\n").unwrap();
    assert_eq!(rows, [(1, "p\n7,q\n8,r".into()), (2, "s".into())]);
    let rows = read::<(u8, String)>("a.csv", "id,\"no\nte\"\n1,5\" pipe\n2,\"\n\"\"\n,\"\"\r\"\n3,6\" pipe")
        .unwrap();
    assert_eq!(rows, [(1, "5\" pipe".into()), (2, "\n\"\n,\"\r".into()), (3, "6\" pipe".into())]);
}

#[test]
fn what_the_csv_crate_writes_is_read_exactly_at_any_split_size() {
    let dir = Dir::new();
    for seed in 0..300 {
        let mut rng = Rng::with_seed(seed);
        let (count, width) = (if seed % 30 == 0 { 40_000 } else { rng.usize(..12) }, rng.usize(1..4));
        let mut cell = || {
            (0..rng.usize(..6))
                .map(|_| ["\"", ",", "\n", "\r", "a", "é", " ", "1,2\n"][rng.usize(..8)])
                .collect()
        };
        let rows: Vec<Vec<String>> =
            (0..count).map(|n: usize| (0..width).map(|_| cell()).chain([n.to_string()]).collect()).collect();
        let ends = [csv::Terminator::CRLF, csv::Terminator::Any(b'\n'), csv::Terminator::Any(b'\r')];
        let style = [csv::QuoteStyle::Always, csv::QuoteStyle::Necessary][rng.usize(..2)];
        let mut writer = csv::WriterBuilder::new()
            .terminator(ends[rng.usize(..3)])
            .quote_style(style)
            .from_writer(Vec::new());
        writer.write_record((0..=width).map(|n| format!("c{n}"))).unwrap();
        rows.iter().for_each(|row| writer.write_record(row).unwrap());
        let text = writer.into_inner().unwrap();
        let path = dir.file("a.csv", &text);
        for split_size in [rng.u64(1..20).max(text.len() as u64 / 40), rng.u64(1..=text.len() as u64)] {
            assert!(
                read_split::<Vec<String>>(&path, split_size).unwrap() == rows,
                "seed {seed} by {split_size}"
            );
        }
    }
}

#[test]
fn noise_gives_the_same_rows_or_the_same_error_at_every_split_size() {
    let mut outcomes = [0, 0];
    for seed in 0..250 {
        let mut rng = Rng::with_seed(seed);
        let pieces = ["\"", "\"", ",", ", ", ";", "\n", "\r\n", "a", "é", " ", "\t"];
        let text: String = (0..rng.usize(..14)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
        let name = ["a.csv", "a.csv?header=false", "a.txt"][rng.usize(..3)];
        let outcome = read::<Vec<Option<String>>>(name, &text);
        assert!(
            outcome.as_ref().err().is_none_or(|error| !error.contains("panicked")),
            "{text:?}: {outcome:?}"
        );
        outcomes[usize::from(outcome.is_ok())] += 1;
    }
    assert!(outcomes.iter().all(|&count| count > 25), "{outcomes:?}");
}

#[test]
fn a_byte_order_mark_does_not_join_the_first_name() {
    #[derive(Deserialize, Clone, PartialEq, Debug)]
    struct Row {
        sku: Option<String>,
        n: u8,
    }
    let dir = Dir::new();
    for name in ["in/1.csv", "in/2.csv"] {
        dir.file(name, "\u{feff}sku,n\nA,1\n");
    }
    assert_eq!(
        read_split::<Row>(&dir.path("in"), u64::MAX).unwrap(),
        vec![Row { sku: Some("A".into()), n: 1 }; 2]
    );
}

#[test]
fn a_header_is_a_rule_and_not_a_guess() {
    assert_eq!(read::<f64>("a.tsv", "0.25\n7.5\n1.5\n").unwrap(), [0.25, 7.5, 1.5]);
    assert_eq!(read::<String>("a.tsv", "name\nx\n").unwrap(), ["name", "x"]);
    assert_eq!(read::<String>("a.tsv?header=true", "name\nx\n").unwrap(), ["x"]);
    assert_eq!(read::<f64>("a.csv?header=false", "0.25\n7.5\n").unwrap(), [0.25, 7.5]);
    assert_fails(read::<Item>("a.csv", "A,1\nB,2\n"), &["a.csv, line 1", "header=false"]);
    assert_fails(read::<(String, u8)>("a.tsv", "sku\tn\nA\t1\n"), &["line 1", "column 2", "header=true"]);
}

#[test]
fn files_as_people_save_them_give_the_same_rows() {
    for (name, text) in [
        ("a.csv", "sku,unit_count\n\"A, 1\",1\nB,20"),
        ("A.CSV", "\u{feff}Unit Count ,SKU,remarks\r\n 1,\"A, 1\",\r\n\r\n\"20\",B,x\r\n,,\r\n,,\r\n"),
        ("a.csv", "sku;unit_count\nA, 1;1\nB;20\n"),
        ("a.csv", "sep=|\nsku|unit_count\nA, 1|1\nB|+20\n"),
        ("a.csv", "sku, unit_count\n\"A, 1\", 1\nB, \"20\"\n"),
        ("a.csv", "unit_count, sku\n1, \"A, 1\"\n20, B\n"),
        ("a.csv", "Stock report,\n,\n# Exported: 1, 2, 3\nsku,unit_count,\n\"A, 1\",1,\nB,20,\n"),
        ("a.csv?header=false&columns=unit_count,x,sku", "1,,\"A, 1\"\n20,,B\n"),
        ("a.csv?skip=2&header=false", "title\n\"\n\"A, 1\",1\nB,20\n"),
        ("a.csv", "sku,unit_count\n\"A, 1\",1.0\n  \t\nB,2.00E+01\n"),
        ("a.tsv", "A, 1\t1\nB\t20\n"),
        ("a.tsv", "unit_count\tsku\n1\tA, 1\n20\tB\n"),
        ("part-r-00000", "A, 1\t1\n\nB\t20\n"),
        (
            "a.jsonl",
            "\u{feff}{\"sku\": \"A, 1\", \"unit_count\": 1}\r\n \r\n{\"x\": [], \"unit_count\": 20, \"sku\": \"B\"}",
        ),
    ] {
        assert_eq!(read::<Item>(name, text), Ok(items()), "{name}: {text:?}");
    }
}

#[test]
fn bad_rows_name_their_line_and_column() {
    let read = |rows: &str| read::<Item>("a.csv", format!("sku,unit_count\n\"A\n\",1\n{rows}"));
    assert_fails(read("B,1.5\n"), &["a.csv, line 4", "column `unit_count`", "\"1.5\"", "u32"]);
    for ambiguous in ["1.000", "1.2E+05", "1e3"] {
        assert_fails(read(&format!("B,{ambiguous}\n")), &["line 4", ambiguous]);
    }
    assert_fails(read("B,4294967296\n"), &["line 4", "u32"]);
    assert_fails(read("B,\n"), &["line 4", "empty", "Option"]);
    assert_fails(read("B\n"), &["line 4", "1 field ", "the header has 2"]);
    assert_fails(read("B,1,2\n"), &["line 4", "3 fields"]);
    assert_fails(read("\"B,1\nC,2\n"), &["line 4", "never closes"]);
    assert_fails(read("\"B\"x,1\n"), &["line 4", "after its closing quote"]);
}

#[test]
fn headers_that_do_not_fit_say_why() {
    assert_fails(
        read::<Item>("a.csv", "sku,unit_counter\nA,1\n"),
        &["`unit_count`", "did you mean `unit_counter`"],
    );
    assert_fails(read::<Item>("a.csv", "sku,sku,unit_count\nA,B,1\n"), &["two columns called `sku`"]);
    assert_fails(read::<String>("a.csv", "a,b\n1,2\n"), &["columns=NAME", "format=text"]);
    assert_eq!(read::<String>("a.csv?columns=B", "a,b\n1,2\n").unwrap(), ["2"]);
    assert_eq!(read::<(u8, u8)>("a.csv?columns=c,a", "a,b,c\n1,2,3\n").unwrap(), [(3, 1)]);
    assert_fails(read::<(u8, u8)>("a.csv", "a,b,c\n1,2,3\n"), &["3 fields", "the job reads 2"]);
}

#[test]
fn a_title_is_never_counted_as_a_row() {
    for title in ["Report\n", "Report,,\n,,\n", "Group,,Values\n"] {
        let text = format!("{title}a,b,c\n1,2,3\n");
        assert_fails(read::<IgnoredAny>("a.csv", &text), &["skip=N"]);
        assert_eq!(
            read::<IgnoredAny>(&format!("a.csv?skip={}", title.lines().count()), &text).unwrap().len(),
            1
        );
    }
}

#[test]
fn serde_attributes_work_on_rows() {
    #[derive(Deserialize, Clone, PartialEq, Debug)]
    struct Row {
        #[serde(rename = "ID", alias = "number")]
        id: u8,
        #[serde(default)]
        absent: u8,
        optional: Option<bool>,
    }
    let row = |optional| Row { id: 1, absent: 0, optional };
    assert_eq!(read::<Row>("a.csv", "optional,number\nTRUE,1\n,1\n").unwrap(), [row(Some(true)), row(None)]);
    let map = BTreeMap::from([("a".to_owned(), 1), ("b".to_owned(), 2)]);
    assert_eq!(read::<BTreeMap<String, u8>>("a.csv", "b,a\n2,1\n").unwrap(), [map]);
}

#[test]
fn bad_json_names_its_line() {
    let first = "{\"sku\": \"A\", \"unit_count\": 1}\n";
    assert_fails(
        read::<Item>("a.jsonl", format!("{first}{{\"sku\": \"A\"}}")),
        &["a.jsonl, line 2", "unit_count"],
    );
    assert_fails(read::<Item>("a.jsonl", format!("{first}{{\"sku\": ")), &["line 2", "one whole value"]);
    assert_fails(read::<IgnoredAny>("a.json", "[{}, {}]"), &["JSON array", "format=jsonl"]);
    assert_fails(read::<String>("a.jsonl", first), &["format=text"]);
    assert_fails(read::<serde_json::Value>("a.jsonl", "[".repeat(1000)), &["line 1", "recursion limit"]);
}

#[test]
fn data_is_not_taken_for_a_header_or_a_delimiter() {
    #[derive(Deserialize, Clone, PartialEq, Debug)]
    struct One {
        word: String,
    }
    #[derive(Deserialize, Clone, PartialEq, Debug)]
    struct Two {
        name: String,
        text: String,
    }
    assert_eq!(read::<One>("a.txt", "a,\n").unwrap()[0].word, "a,");
    assert_eq!(read::<Vec<String>>("a.tsv", "a, b\nc\td\n").unwrap(), [vec!["a, b"], vec!["c", "d"]]);
    assert_eq!(read::<One>("a.tsv", "word\na\nword\n").unwrap().len(), 3);
    assert_eq!(read::<Two>("a.txt", "a\tits name and text\nname\tb\nc\tthe name text\n").unwrap().len(), 3);
}

#[test]
fn a_first_row_that_does_not_parse_does_not_change_the_delimiter() {
    assert_fails(read::<IgnoredAny>("a.csv", "a,\"b\n1,2\n"), &["line 1", "never closes"]);
    assert_eq!(read::<(u8, u8)>("a.csv?header=false", "\"1\";\"2\"\n").unwrap(), [(1, 2)]);
    let (dir, long) = (Dir::new(), "x, y\n".repeat(30_000));
    let rows = read_split::<(u8, String)>(&dir.file("a.tsv", format!("1\t\"{long}\"\n")), 50_000).unwrap();
    assert!(rows == [(1, long)]);
}

#[test]
fn rows_above_a_line_of_field_names_are_never_dropped() {
    #[derive(Deserialize, Clone, PartialEq, Debug)]
    struct Edge {
        from: String,
        to: Option<String>,
        weight: Option<String>,
    }
    assert_eq!(read::<Edge>("a.tsv", "go\tto\t\nto\tfrom\tweight\nx\ty\t\n").unwrap().len(), 3);
    assert_fails(read::<Edge>("a.csv", "from,to\na,b\nfrom,to,weight\nc,d,1\n"), &["line 3", "3 fields"]);
    assert_fails(read::<Edge>("a.csv", "a,b\nfrom,to\nc,d\n"), &["line 1", "skip=N"]);
}

#[test]
fn a_header_may_be_long_and_hold_line_ends() {
    let names = Vec::from_iter((0..9000).map(|n| format!("\"Q{n};\nwhat of it?\"")));
    let text = format!("{}id,{}\n{}\n", "\n".repeat(70_000), names.join(","), ["1"; 9001].join(","));
    assert_eq!(read_split::<Vec<u8>>(&Dir::new().file("a.csv", text), 50_000).unwrap(), [[1; 9001]]);
}

#[test]
fn a_column_that_would_be_missed_is_an_error() {
    #[derive(Deserialize, Clone, PartialEq, Debug)]
    struct Person {
        id: u8,
        name: Option<String>,
        line2: Option<String>,
    }
    #[derive(Deserialize, Clone, PartialEq, Debug)]
    #[serde(deny_unknown_fields)]
    struct Strict {
        id: u8,
    }
    assert_fails(read::<Person>("a.csv", "id,nmae\n1,a\n"), &["`nmae`", "misspelling of `name`"]);
    assert_eq!(read::<Person>("a.csv", "id,line1\n1,a\n").unwrap().len(), 1);
    assert_fails(read::<Strict>("a.csv", "id,extra\n1,a\n"), &["`extra`", "denies unknown fields"]);
    assert_eq!(read::<Strict>("a.csv?columns=id", "id,extra\n1,a\n").unwrap(), [Strict { id: 1 }]);
}

#[test]
fn a_float_that_overflows_is_an_error() {
    assert_fails(read::<f32>("a.txt", "inf\n1e50\n"), &["line 2", "f32"]);
}

#[test]
fn nothing_of_a_row_shows_in_the_next() {
    #[derive(Deserialize, Clone, PartialEq, Debug, Default)]
    #[serde(default)]
    struct Row {
        text: String,
        list: Vec<String>,
        last: Option<u8>,
    }
    let full = Row { text: "long".into(), list: vec!["a".into(), "b".into()], last: Some(1) };
    let short = |text: &str| Row { text: text.into(), ..Row::default() };
    let rows = read::<Row>("a.txt", "long\t[\"a\",\"b\"]\t1\nx\t[]\t\\N\nlong\t[\"a\",\"b\"]\t1\ny\n");
    assert_eq!(rows.unwrap(), [full.clone(), short("x"), full, short("y")]);
}
