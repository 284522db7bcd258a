//! What goes wrong with SQLite in particular.

use crate::db::{Db, Kind, Scratch};

#[test]
#[ignore = "needs SQLite's own client: run dev/test"]
fn p7_each_value_keeps_its_stored_type() {
    let db = Db::new(Kind::Sqlite);
    db.sql("CREATE TABLE t (v REAL, w); INSERT INTO t VALUES (2.5, 2), ('n/a', '2'), (x'01', 2.0), (NULL, x'32')");
    let stored = |table| db.sql(&format!("SELECT quote(v), quote(w) FROM {table}"));
    assert_eq!(
        db.quern(&["copy", &db.url("t?columns=v"), "-?format=jsonl"]),
        "{\"v\":2.5}\n{\"v\":\"n/a\"}\n{\"v\":\"\\\\x01\"}\n{\"v\":null}\n"
    );
    db.copy(&db.url("t"), "t.parquet");
    for (from, copy) in [(db.url("t"), "direct"), (db.path("t.parquet"), "by_parquet")] {
        db.copy(&from, &db.url(copy));
        assert_eq!(stored(copy), stored("t"));
    }
}

#[test]
#[ignore = "needs SQLite's own client: run dev/test"]
fn a_rule_for_conflicts_drops_no_row() {
    let db = Db::new(Kind::Sqlite);
    db.sql("PRAGMA journal_mode = wal; CREATE TABLE t (id INTEGER UNIQUE ON CONFLICT IGNORE) STRICT");
    db.write("in.csv", "id\n1\n1\n");
    db.assert_fails(&["copy", "in.csv", &db.url("t")], &["UNIQUE"]);
}

#[test]
fn a_file_is_made_only_by_a_job_that_succeeds() {
    let scratch = Scratch::new();
    scratch.write("in.csv", "id,name\n1,a\n1,b\n");
    scratch.assert_fails(&["count", "sqlite:my.db?table=t"], &["no such file"]);
    scratch.assert_fails(&["copy", "in.csv", "sqlite:my.db"], &["?table="]);
    scratch.assert_fails(&["copy", "in.csv", "sqlite:my.db?table=t&key=id"], &["id=\"1\"", "UNIQUE"]);
    scratch.assert_fails(&["count", "sqlite:in.csv?table=t"], &["not a database"]);
    assert_eq!(std::fs::read_dir(&scratch.0).unwrap().count(), 1);
    scratch.copy("in.csv", "sqlite:my.db?table=t");
    assert_eq!(scratch.csv(&format!("sqlite://{}?table=t", scratch.path("my.db"))), "1,a\n1,b\n");
}
