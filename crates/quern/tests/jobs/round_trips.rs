//! What is written reads back the same, or is refused.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde::{Deserialize, Serialize};

use crate::support::*;

#[derive(Serialize, Deserialize, Clone, PartialEq, Debug)]
enum Status {
    Open,
    Moved { to: String },
}

#[derive(Serialize, Deserialize, Clone, PartialEq, Debug)]
struct Row {
    id: i128,
    text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
    price: f64,
    flag: Option<bool>,
    letter: char,
    tags: Vec<String>,
    status: Status,
    pair: (u8, Option<u8>),
}

fn random_text(rng: &mut Rng) -> String {
    (0..rng.usize(..4))
        .map(|_| ["\"", ",", "\t", "\n", "\r", " ", "a", "日", "\\N", "NULL", ";", "\0"][rng.usize(..12)])
        .collect()
}

fn random_row(rng: &mut Rng) -> Row {
    Row {
        id: rng.i128(..) >> rng.u32(..128),
        text: random_text(rng),
        note: rng.bool().then(|| random_text(rng)),
        price: Some(f64::from_bits(rng.u64(..))).filter(|price| price.is_finite()).unwrap_or(0.1),
        flag: rng.bool().then(|| rng.bool()),
        letter: rng.choice([',', '"', 'é', ' ']).unwrap(),
        tags: (0..rng.usize(..3)).map(|_| random_text(rng)).collect(),
        status: if rng.bool() { Status::Open } else { Status::Moved { to: random_text(rng) } },
        pair: (rng.u8(..), rng.bool().then_some(0)),
    }
}

#[test]
fn structs_and_tuples_survive_every_format() {
    let (dir, mut rng) = (Dir::new(), Rng::with_seed(7));
    let rows: Vec<_> = (0..2000).map(|_| random_row(&mut rng)).collect();
    let pairs: Vec<_> = rows.iter().map(|row| ((row.text.clone(), row.note.clone()), row.clone())).collect();
    for name in
        ["a.csv", "a.tsv", "a.jsonl", "b.csv?delimiter=space&header=false", "a.csv.zst?encoding=utf-16be"]
    {
        write(&rows, &dir.path(name)).unwrap();
        assert!(read_split::<Row>(&dir.path(name), 10_000).unwrap() == rows, "{name}");
        let name = format!("pairs/{name}");
        write(&pairs, &dir.path(&name)).unwrap();
        assert!(
            read_split::<((String, Option<String>), Row)>(&dir.path(&name), 10_000).unwrap() == pairs,
            "{name}"
        );
    }
    let texts = csv::Reader::from_path(dir.path("a.csv"))
        .unwrap()
        .into_records()
        .map(|row| row.unwrap()[1].to_owned());
    assert!(texts.eq(rows.iter().map(|row| row.text.clone())));
}

#[test]
fn leading_zeros_and_long_ids_are_unchanged() {
    let (dir, text) = (Dir::new(), "code,ref\n00420,90071992547409930001\n");
    runner(copy::<serde_json::Value>, &dir.file("in.csv", text), &dir.path("a.jsonl")).run().unwrap();
    assert_eq!(dir.text("a.jsonl"), "{\"code\":\"00420\",\"ref\":\"90071992547409930001\"}\n");
    runner(copy::<BTreeMap<String, String>>, &dir.path("a.jsonl"), &dir.path("out.csv")).run().unwrap();
    assert_eq!(dir.text("out.csv"), text);
}

#[test]
fn null_empty_and_their_look_alikes_stay_distinct() {
    type Cells = (Option<u8>, Option<Vec<u8>>, Option<String>);
    let some = |id, blob: &[u8], text: &str| (Some(id), Some(blob.to_vec()), Some(text.to_owned()));
    let rows: [Cells; 5] = [
        some(1, b"", ""),
        (Some(2), None, None),
        some(3, b"\0", "NULL"),
        (None, None, None),
        some(4, b"\\N", "\\N"),
    ];
    let dir = Dir::new();
    for name in ["a.csv", "a.tsv", "a.jsonl"] {
        write(&rows, &dir.path(name)).unwrap();
        assert_eq!(read_split::<Cells>(&dir.path(name), 7).unwrap(), rows);
        let single = [None, Some(String::new()), None];
        write(&single, &dir.path(&format!("single-{name}"))).unwrap();
        assert_eq!(read_split::<Option<String>>(&dir.path(&format!("single-{name}")), 3).unwrap(), single);
    }
    write(&rows[..4], &dir.path("a.txt")).unwrap();
    assert_eq!(read_split::<Cells>(&dir.path("a.txt"), 7).unwrap(), rows[..4]);
    assert_fails(write(&rows, &dir.path("b.txt")), &["plain text cannot hold"]);
}

#[test]
fn a_tab_or_newline_in_a_key_never_becomes_a_column_or_record() {
    let dir = Dir::new();
    for key in ["a\tb", "a\nb", "a\rb"] {
        assert_fails(write(&[(key, 1)], &dir.path("parts")), &[&format!("{key:?}"), "format=tsv"]);
    }
    assert_fails(write(&["a\nb"], &dir.path("parts")), &["plain text cannot hold"]);
    write(&["a\tb"], &dir.path("line.txt")).unwrap();
    assert_eq!(dir.text("line.txt"), "a\tb\n");
    write(&[("a\tb", 1), ("\"c\\", 2)], &dir.path("parts?format=tsv")).unwrap();
    assert_eq!(dir.text("parts/part-m-00000.tsv"), "\"a\tb\"\t1\n\"\"\"c\\\"\t2\n");
}

#[test]
fn headers_are_named_from_the_type_or_the_url() {
    #[derive(Serialize, Clone)]
    struct Total {
        sum: u8,
        count: u8,
    }
    let dir = Dir::new();
    write(&[("a", 1)], &dir.path("pair.csv")).unwrap();
    write(&[("a", Total { sum: 1, count: 2 })], &dir.path("struct.csv")).unwrap();
    write(&[("a", 1)], &dir.path("named.csv?columns=word,n")).unwrap();
    write::<(&str, u8)>(&[], &dir.path("empty.csv?columns=word,n")).unwrap();
    let texts = ["pair.csv", "struct.csv", "named.csv", "empty.csv"].map(|name| dir.text(name));
    assert_eq!(texts, ["key,value\na,1\n", "key,sum,count\na,1,2\n", "word,n\na,1\n", "word,n\n"]);
    assert_fails(write(&[("a", 1)], &dir.path("a.csv?columns=word")), &["2 fields", "1 columns"]);
    assert_fails(
        write(&[BTreeMap::from([("a", 1)]), BTreeMap::from([("b", 1)])], &dir.path("a.csv")),
        &["`b`"],
    );
}

#[test]
fn json_refuses_what_it_would_turn_into_null() {
    let dir = Dir::new();
    assert_fails(write(&[("a", f64::NAN)], &dir.path("a.jsonl")), &["JSON has no NaN"]);
    write(&[f64::NEG_INFINITY], &dir.path("a.csv")).unwrap();
    assert_eq!(read_split::<f64>(&dir.path("a.csv"), 9).unwrap(), [f64::NEG_INFINITY]);
}

#[test]
fn fields_never_land_under_another_name_at_any_split_size() {
    #[derive(Serialize, Deserialize)]
    #[serde(tag = "kind")]
    enum Event {
        A { x: u8 },
        B { y: u8 },
    }
    let dir = Dir::new();
    let input = dir.file("in.jsonl", "{\"kind\":\"A\",\"x\":1}\n{\"kind\":\"B\",\"y\":2}\n");
    for size in [8, 1000] {
        assert_fails(
            runner(copy::<Event>, &input, &dir.path("out?format=csv")).split_size(size).run(),
            &["y", ".jsonl"],
        );
        assert_fails(
            runner(copy::<serde_json::Value>, &input, &dir.path("a.tsv")).split_size(size).run(),
            &["y", ".jsonl"],
        );
    }
}
