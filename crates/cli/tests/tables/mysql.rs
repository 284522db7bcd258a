//! What goes wrong with MySQL and MariaDB in particular.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use quern::Runner;
use quern::prelude::*;

use crate::db::{Db, Kind, sorted};
use crate::relational::in_splits;

fn on_both(test: impl Fn(&Db)) {
    [Kind::Mysql, Kind::Mariadb].into_iter().for_each(|kind| test(&Db::new(kind)));
}

#[test]
#[ignore = "needs a server: run dev/test"]
fn m1_text_keys_are_split_in_the_order_of_their_collation() {
    on_both(|db| {
        db.sql("CREATE TABLE t (k varchar(8) COLLATE utf8mb4_general_ci PRIMARY KEY); INSERT INTO t VALUES ('0a'), ('9z'), ('ab'), ('Bc'), ('cd'), ('De'), ('fz')");
        assert_eq!(in_splits(db, "t", "1"), ("0a\n9z\nab\nBc\ncd\nDe\nfz\n".to_owned(), 7));
    });
}

#[test]
#[ignore = "needs a server: run dev/test"]
fn m2_a_table_without_a_key_is_read_once_while_rows_are_deleted() {
    on_both(|db| {
        db.make_numbers(1000);
        db.sql("CREATE TABLE people (name varchar(9), age int); INSERT INTO people SELECT n % 500, 1 FROM numbers");
        let (client, deleted) =
            (db.server.as_ref().unwrap().get("SQL").to_owned(), std::sync::Arc::new(AtomicBool::new(false)));
        let plan = |job: &Job| {
            let (client, deleted, delete) =
                (client.clone(), deleted.clone(), format!("DELETE FROM {}.people LIMIT 1", db.name));
            let count = move |name: &str, out: &mut Emitter<String, u64>| {
                if !deleted.swap(true, Ordering::SeqCst) {
                    quern_testkit::stdout_of(std::process::Command::new(&client).args(["-e", &delete]));
                }
                out.emit(name, 1)
            };
            job.read::<str>("input").map(count).sum().write("output")
        };
        Runner::new(plan)
            .bind("input", db.url("people?columns=name"))
            .bind("output", db.path("out.txt"))
            .split_size(4000)
            .run()
            .unwrap();
        let counts = std::fs::read_to_string(db.path("out.txt")).unwrap();
        assert!(counts.lines().count() == 500 && counts.lines().all(|line| line.ends_with("\t2")));
        assert_eq!(db.sql("SELECT count(*) FROM people"), "999\n");
    });
}

#[test]
#[ignore = "needs a server: run dev/test"]
fn m3_zero_dates_are_kept_or_named() {
    on_both(|db| {
        db.sql(
            "CREATE TABLE t (id int PRIMARY KEY, d date, ts timestamp NULL, dt datetime);
             INSERT INTO t VALUES (1, '0000-00-00', 0, '2011-00-01 10:00:00'), (2, '2011-07-00', NULL, NULL), (3, NULL, NULL, NULL)",
        );
        assert_eq!(db.quern(&["count", &db.url("t")]), "3\n");
        assert_eq!(
            db.csv(&db.url("t")),
            "1,0000-00-00,0000-00-00T00:00:00Z,2011-00-01 10:00:00\n2,2011-07-00,,\n3,,,\n"
        );
        db.copy(&db.url("t"), &db.url("copy"));
        db.copy(&db.url("t"), "t.csv");
        db.quern(&["copy", "t.csv", &db.url("t"), "--mode", "overwrite"]);
        assert_eq!(db.sql("SELECT * FROM copy"), db.sql("SELECT * FROM t"));
        assert!(
            db.sql("SELECT * FROM copy")
                .starts_with("1\t0000-00-00\t0000-00-00 00:00:00\t2011-00-01 10:00:00\n2\t2011-07-00")
        );
        for target in [db.path("t.parquet"), Db::new(Kind::Postgres).url("t")] {
            db.assert_fails(&["copy", &db.url("t"), &target], &["id=1", "column `d`", "0000-00-00"]);
        }
    });
}

#[test]
#[ignore = "needs a server: run dev/test"]
fn m5_unsigned_keys_reach_their_limit() {
    on_both(|db| {
        db.sql("CREATE TABLE t (id bigint unsigned PRIMARY KEY, v tinyint unsigned); INSERT INTO t VALUES (0, 0), (18446744073709551615, 250)");
        assert_eq!(in_splits(db, "t", "1"), ("0\t0\n18446744073709551615\t250\n".to_owned(), 2));
    });
}

#[test]
#[ignore = "needs a server: run dev/test"]
fn m6_midnight_is_not_null() {
    on_both(|db| {
        db.sql("CREATE TABLE t (x time); CREATE TABLE back (x time); INSERT INTO t VALUES ('00:00:00'), (NULL), ('-700:15:00')");
        for file in ["t.csv", "t.jsonl", "t.parquet"] {
            db.copy(&db.url("t"), file);
            db.quern(&["copy", file, &db.url("back"), "--mode", "overwrite"]);
            assert_eq!(db.sql("SELECT * FROM back"), "00:00:00\nNULL\n-700:15:00\n", "{file}");
        }
    });
}

#[test]
#[ignore = "needs a server: run dev/test"]
fn m7_no_zone_moves_a_time() {
    on_both(|db| {
        db.sql("CREATE TABLE t (ts timestamp(6) NULL, dt datetime); INSERT INTO t VALUES ('2025-01-10 08:00:00.000123', '2025-03-09 02:30:00')");
        assert_eq!(
            db.csv(&db.url("t?where=ts > '2025-01-10 07:59'")),
            "2025-01-10T00:00:00.000123Z,2025-03-09 02:30:00\n"
        );
        db.write("local.csv", "ts\n2025-01-10 09:00\n");
        db.quern(&["copy", "local.csv", &db.url("t?timezone=Asia/Tokyo"), "--mode", "overwrite"]);
        assert_eq!(db.sql("SELECT ts FROM t"), "2025-01-10 08:00:00.000000\n");
    });
}

/// These change the whole server, so they take turns.
#[test]
#[ignore = "needs a server: run dev/test"]
fn m8_a_slow_job_gets_every_row_and_a_server_may_forbid_files() {
    let db = Db::new(Kind::Mysql);
    db.make_numbers(200_000);
    db.sql("CREATE VIEW wide AS SELECT n, repeat('x', 1000) AS filler FROM numbers; SET GLOBAL net_write_timeout = 2");
    let pause = |(n, _): &(u32, String), _: &mut Output<()>| {
        std::thread::sleep(Duration::from_secs(if *n == 10 { 10 } else { 0 }));
        Ok(())
    };
    let summary = Runner::new(|job: &Job| job.read("input").transform(pause).discard())
        .bind("input", db.url("wide"))
        .threads(1)
        .run();
    db.sql("SET GLOBAL net_write_timeout = DEFAULT, GLOBAL local_infile = 0");
    let by_inserts = std::panic::catch_unwind(|| {
        crate::types::every_type_survives_a_copy_and_a_trip_through_each_format(&db);
        db.copy(&db.url("numbers"), &db.url("copy"));
        db.sql("CREATE TABLE small (n mediumint)");
        db.assert_fails(
            &["copy", &db.url("?query=SELECT n * 50 AS n FROM numbers"), &db.url("small")],
            &["(8388650)", "column `n`"],
        );
        crate::relational::hostile_names_and_values_stay_text(&db);
    });
    db.sql("SET GLOBAL local_infile = 1");
    assert_eq!(summary.unwrap().read.records, 200_000);
    assert!(by_inserts.is_ok());
    assert_eq!(db.sql("SELECT count(*), sum(n) FROM copy"), "200000\t20000100000\n");
}

#[test]
#[ignore = "needs a server: run dev/test"]
fn what_the_server_would_change_is_refused() {
    on_both(|db| {
        let mut cases = vec![
            ("mediumint", "8388608"),
            ("varchar(9) CHARACTER SET latin1", "中"),
            (
                "tinytext",
                "😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀",
            ),
            ("char(3)", "a "),
            ("binary(3)", "a"),
            ("enum('a', 'b')", "1"),
            ("year", "5"),
            ("bit(2)", "4"),
            ("double(5, 2)", "1.234"),
            ("time", "900:00:00"),
            ("timestamp NULL", "1900-01-01 00:00:00Z"),
        ];
        cases.extend((db.kind == Kind::Mysql).then_some(("json", "[123456789012345678901]")));
        for (number, (kind, value)) in cases.into_iter().enumerate() {
            db.sql(&format!("CREATE TABLE t{number} (id int PRIMARY KEY, v {kind})"));
            db.write("in.csv", format!("id,v\n1,\n2,{value}\n"));
            db.assert_fails(
                &["copy", "in.csv", &db.url(&format!("t{number}"))],
                &["line 3", "the row with id=", "column `v`"],
            );
        }
        db.sql("CREATE TABLE old (id int) ENGINE = MyISAM; CREATE TABLE g (id int AUTO_INCREMENT PRIMARY KEY, twice int AS (n * 2), n int)");
        db.assert_fails(&["copy", "in.csv", &db.url("old")], &["MyISAM"]);
        db.write("in.csv", "id,n,twice\n0,1,2\n");
        db.copy("in.csv", &db.url("g"));
        assert_eq!(sorted(&db.sql("SELECT * FROM g")), ["0\t2\t1"]);
    });
}
