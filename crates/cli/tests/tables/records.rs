//! Jobs that read and write their own types.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use quern::prelude::*;
use quern::testing::Harness;
use quern::{Record, Runner};
use serde::{Deserialize, Serialize};

use crate::db::{Db, Kind, Scratch};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Status {
    Open,
    Paid,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Order {
    id: u64,
    status: Status,
    share: f32,
    is_rush: bool,
    note: Option<String>,
    tags: Vec<String>,
    sizes: BTreeMap<String, i8>,
}

fn orders() -> Vec<Order> {
    let first = Order {
        id: 1,
        status: Status::Open,
        share: 0.1,
        is_rush: true,
        note: None,
        tags: Vec::new(),
        sizes: BTreeMap::new(),
    };
    let (note, tags, sizes) = (Some(String::new()), vec!["a\"".to_owned()], [("s".to_owned(), -1)].into());
    vec![first.clone(), Order { id: 2, status: Status::Paid, is_rush: false, note, tags, sizes, ..first }]
}

pub fn write<T: Serialize + Clone + Send + Sync + 'static>(
    scratch: &Scratch,
    records: Vec<T>,
    url: &str,
) -> Result {
    scratch.write("numbers.txt", String::from_iter((0..records.len()).map(|at| format!("{at}\n"))));
    let records = Arc::new(records);
    let plan = |job: &Job| {
        let records = records.clone();
        job.read::<usize>("input").transform(move |at, out| out.emit_ref(&records[*at])).write("output")
    };
    Runner::new(plan)
        .bind("input", scratch.path("numbers.txt"))
        .bind("output", url)
        .split_size(300_000)
        .run()
        .map(drop)
}

pub fn read<T: Record + Clone + Send>(url: &str) -> Result<Vec<T>> {
    let records = Arc::new(Mutex::new(Vec::new()));
    let plan = |job: &Job| {
        let records = records.clone();
        let keep = move |record: &T, _: &mut Output<()>| {
            records.lock().unwrap().push(record.clone());
            Ok(())
        };
        job.read::<T>("input").transform(keep).discard()
    };
    Runner::new(plan).bind("input", url).threads(1).run().map(|_| records.lock().unwrap().clone())
}

pub fn typed_records_go_in_and_come_out(db: &Db) {
    write(db, orders(), &db.url("orders?key=id")).unwrap();
    assert_eq!(db.sql("SELECT id + 1, status, note FROM orders ORDER BY id"), "2\tOpen\tNULL\n3\tPaid\t\n");
    assert_eq!(read::<Order>(&db.url("orders")).unwrap(), orders());

    // Reading the third column would fail.
    let failing = db.pick(["exp(1000 * id)", "1 / (id - id)", "abs(-9223372036854775807 - 1)"]);
    db.sql(&format!(
        "CREATE TABLE counts (word varchar(9), total text, digest {}); CREATE VIEW v AS SELECT id, status AS \"Status\", {failing} AS bad FROM orders",
        db.pick(["blob", "bytea", "text"])
    ));
    #[derive(Clone, Debug, PartialEq, Deserialize)]
    struct Brief {
        status: Status,
        id: u8,
        missing: Option<i32>,
    }
    assert_eq!(read::<Brief>(&db.url("v")).unwrap()[1], Brief { status: Status::Paid, id: 2, missing: None });
    assert!(read::<(u8, String, i64)>(&db.url("v")).is_err());

    write(db, vec![("a".to_owned(), 3u64, vec![0u8, 255])], &db.url("counts")).unwrap();
    assert_eq!(db.sql("SELECT word, total FROM counts"), "a\t3\n");
    assert_eq!(
        read::<(String, u8, Vec<u8>)>(&db.url("counts")).unwrap(),
        [("a".to_owned(), 3, vec![0, 255])]
    );
    let error = read::<(u64, String)>(&db.url("orders?columns=id,note")).unwrap_err().to_string();
    assert!(["orders", "id=1", "column `note`", "Option"].iter().all(|word| error.contains(word)), "{error}");
    assert!(
        write(db, Vec::<Order>::new(), &db.url("nothing")).unwrap_err().to_string().contains("no record")
    );
}

pub fn a_new_table_gets_the_types_of_late_values(db: &Db) {
    let records = Vec::from_iter((0..100_000).map(|n| (n, (n == 40_000).then_some(7i32), None::<f64>)));
    write(db, records.clone(), &db.url("t?columns=n,late,never")).unwrap();
    let kind = db.pick(["SELECT data_type FROM information_schema.columns WHERE table_schema = database() AND column_name = 'late'", "SELECT pg_typeof(max(late)) FROM t", "SELECT typeof(max(late)) FROM t"]);
    assert!(db.sql(kind).starts_with("int"));
    assert_eq!(db.sql("SELECT count(*), sum(late), count(never) FROM t"), "100000\t7\t0\n");
    if db.kind == Kind::Sqlite {
        write(db, records.clone(), &db.path("t.parquet")).unwrap();
        assert!(read::<(i32, Option<i32>, Option<f64>)>(&db.path("t.parquet")).unwrap() == records);
    }
}

pub fn two_outputs_commit_together_or_not_at_all(db: &Db) {
    db.sql("CREATE TABLE a (n int); CREATE TABLE b (n int CHECK (n < 5))");
    let plan = |job: &Job| {
        let numbers = job.read::<i32>("input");
        numbers.clone().write("a").and(numbers.write("b"))
    };
    for (numbers, counts) in [("1\n9\n", "0\n0\n"), ("1\n2\n", "2\n2\n")] {
        db.write("in.txt", numbers);
        let ran = Runner::new(plan)
            .bind("input", db.path("in.txt"))
            .bind("a", db.url("a"))
            .bind("b", db.url("b"))
            .run();
        assert_eq!(db.sql("SELECT count(*) FROM a; SELECT count(*) FROM b"), counts, "{:?}", ran.err());
    }
    assert_eq!(db.tables(), "a b");
}

#[test]
fn typed_records_survive_parquet() {
    let scratch = Scratch::new();
    for (name, input) in [("one.parquet", "one.parquet"), ("parts?format=parquet&compression=zstd", "parts")]
    {
        write(&scratch, orders(), &scratch.path(name)).unwrap();
        assert_eq!(read::<Order>(&scratch.path(input)).unwrap(), orders());
    }
}

#[test]
fn the_harness_takes_parquet_as_an_output() {
    let plan = |job: &Job| job.read::<str>("input").map(|line, out| out.emit(line, 1)).sum().write("output");
    let outcome =
        Harness::new(plan).input("input", "b\na\nb\n").output_file("output", "counts.parquet").run().unwrap();
    assert_eq!(outcome.rows::<(String, u64)>("output").unwrap(), [("a".to_owned(), 1), ("b".to_owned(), 2)]);
}
