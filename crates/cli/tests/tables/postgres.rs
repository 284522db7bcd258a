//! What goes wrong with PostgreSQL in particular.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use quern::Runner;
use quern::prelude::*;

use crate::db::{Db, Kind, sorted};
use crate::relational::in_splits;

#[test]
#[ignore = "needs a server: run dev/test"]
fn p2_every_digit_and_nan_is_kept_or_named() {
    let db = Db::new(Kind::Postgres);
    db.sql("CREATE TABLE t (a numeric(8,3), b numeric); INSERT INTO t VALUES ('NaN', 1e45 + 0.001), (2.5, 1e-40); CREATE TABLE u (a numeric(8,3))");
    let expected = db.sql("SELECT * FROM t");
    assert_eq!(db.csv(&db.url("t")), expected.replace('\t', ","));
    db.copy(&db.url("t"), &db.url("copy"));
    db.copy(&db.url("t?columns=a"), &db.url("u"));
    assert_eq!(
        (db.sql("SELECT * FROM copy"), db.sql("SELECT * FROM u")),
        (expected, "NaN\n2.500\n".to_owned())
    );
    db.assert_fails(&["copy", &db.url("t"), "t.parquet"], &["column `a`", "NaN"]);
}

#[test]
#[ignore = "needs a server: run dev/test"]
fn p3_infinite_days_are_kept_or_named() {
    let db = Db::new(Kind::Postgres);
    db.sql("CREATE TABLE t (until timestamptz, d date); INSERT INTO t VALUES ('infinity', '-infinity'), ('-infinity', 'infinity')");
    db.copy(&db.url("t"), "t.csv");
    db.copy(&db.url("t"), &db.url("copy"));
    db.quern(&["copy", "t.csv", &db.url("copy"), "--mode", "append"]);
    assert_eq!(db.sql("SELECT * FROM copy"), "infinity\t-infinity\n-infinity\tinfinity\n".repeat(2));
    db.assert_fails(&["copy", &db.url("t"), "t.parquet"], &["column `until`", "infinity"]);
}

#[test]
#[ignore = "needs a server: run dev/test"]
fn p4_tables_without_pages_are_read_whole() {
    let db = Db::new(Kind::Postgres);
    db.sql(
        "CREATE TABLE t (id int) PARTITION BY RANGE (id); CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (100);
         CREATE TABLE high PARTITION OF t DEFAULT; INSERT INTO t VALUES (1), (150); ANALYZE t;
         CREATE VIEW v AS TABLE t; CREATE MATERIALIZED VIEW m AS TABLE t; CREATE SCHEMA \"My.Schema\"; CREATE TABLE \"My.Schema\".fresh AS TABLE t;
         CREATE TABLE parent (id int PRIMARY KEY); CREATE TABLE heir () INHERITS (parent); INSERT INTO parent VALUES (1); INSERT INTO heir VALUES (150)",
    );
    for table in ["t", "public.V", "m", "\"My.Schema\".fresh", "parent"] {
        assert_eq!(in_splits(&db, table, "1").0, "1\n150\n", "{table}");
    }
    db.quern(&["copy", &db.url("v"), &db.url("t"), "--mode", "append"]);
    assert_eq!(db.sql("SELECT count(*) FROM low"), "2\n");
}

#[test]
#[ignore = "needs a server: run dev/test"]
fn p5_a_condition_is_left_to_the_collation() {
    let db = Db::new(Kind::Postgres);
    db.sql("CREATE TABLE t (p text COLLATE \"en-x-icu\" PRIMARY KEY); INSERT INTO t VALUES ('/img/a'), ('/img/b'), ('img')");
    assert_eq!(sorted(&in_splits(&db, "t?where=p LIKE '/img/%'", "1").0), ["/img/a", "/img/b"]);
}

#[test]
#[ignore = "needs a server: run dev/test"]
fn p6_text_with_nul_is_named() {
    let (mysql, db) = (Db::new(Kind::Mysql), Db::new(Kind::Postgres));
    mysql.sql("CREATE TABLE t (id int, s varchar(9)); INSERT INTO t VALUES (1, 'ok'), (2, CONCAT('x', CHAR(0), 'y')), (3, 'ok')");
    db.sql("CREATE TABLE t (id int, s text)");
    for table in ["t", "new"] {
        db.assert_fails(&["copy", &mysql.url("t"), &db.url(table)], &["the row (2, ", "column `s`", "NUL"]);
    }
    assert_eq!((db.sql("SELECT count(*) FROM t"), db.tables()), ("0\n".to_owned(), "t".to_owned()));
}

#[test]
#[ignore = "needs a server: run dev/test"]
fn all_splits_see_one_snapshot() {
    let db = Db::new(Kind::Postgres);
    db.make_numbers(10_000);
    let (client, changed) =
        (db.server.as_ref().unwrap().get("SQL").to_owned(), Arc::new(AtomicBool::new(false)));
    let plan = |job: &Job| {
        let (client, changed, name) = (client.clone(), changed.clone(), db.name.clone());
        let add = move |n: &i64, out: &mut Emitter<(), i64>| {
            if !changed.swap(true, Ordering::SeqCst) {
                quern_testkit::stdout_of(std::process::Command::new(&client).args([
                    "-d",
                    &name,
                    "-c",
                    "UPDATE numbers SET n = -n",
                ]));
            }
            out.emit((), *n)
        };
        job.read::<i64>("input").map(add).combine(|sum, more| *sum += more).write("output")
    };
    Runner::new(plan)
        .bind("input", db.url("numbers"))
        .bind("output", db.path("sum.txt"))
        .split_size(50_000)
        .threads(1)
        .run()
        .unwrap();
    assert_eq!(
        (db.csv("sum.txt"), db.sql("SELECT sum(n) FROM numbers")),
        ("50005000\n".to_owned(), "-50005000\n".to_owned())
    );
}

#[test]
#[ignore = "needs a server: run dev/test"]
fn the_row_that_the_server_refuses_is_named() {
    let db = Db::new(Kind::Postgres);
    db.sql("CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, host inet, twice int GENERATED ALWAYS AS (id * 2) STORED)");
    db.write("in.csv", "id,host,twice\n5,::1,10\n6,nowhere,12\n");
    db.assert_fails(&["copy", "in.csv", &db.url("t")], &["line 3", "id=6", "column `host`", "inet"]);
    db.write("in.csv", "id,host,twice\n5,::1,10\n");
    db.copy("in.csv", &db.url("t"));
    assert_eq!(db.sql("SELECT * FROM t"), "5\t::1\t10\n");
}
