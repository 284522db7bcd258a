//! A SQL store shows none of the rows of a job that is killed, or whose connection breaks.

use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use crate::conformance::write_in_repeated_attempts;
use crate::db::Db;
use crate::relay::relay;

pub fn y1_repeated_and_killed_attempts_add_each_row_once(db: &Db) {
    db.sql(
        "CREATE TABLE keyed (w varchar(20) PRIMARY KEY, n int); CREATE TABLE keyless (w varchar(20), n int)",
    );
    for table in ["keyed", "keyless", "new?key=w&columns=w,n"] {
        write_in_repeated_attempts(db, &db.url(table), |n| (format!("w{n}"), n));
        let counts = db.sql(&format!(
            "SELECT count(*), count(DISTINCT w), sum(n) FROM {}",
            table.split('?').next().unwrap()
        ));
        assert_eq!(counts, "120000\t120000\t7199940000\n");
    }
    assert_eq!(db.tables(), "keyed keyless new");
}

/// A copy that has written some batches, and is waiting for more input.
fn start(db: &Db, table: &str, mode: &str) -> Child {
    let mut copy = db.command(&["copy", "-?format=csv", &db.url(table), "--mode", mode]);
    let mut child = copy.stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let rows = String::from_iter((0..60_000).map(|n| format!("{n:0100}\n")));
    child.stdin.as_mut().unwrap().write_all(format!("w\n{rows}").as_bytes()).unwrap();
    child
}

pub fn an_interrupted_or_killed_job_changes_nothing(db: &Db) {
    db.sql("CREATE TABLE t (w text); INSERT INTO t VALUES ('old')");
    db.write("in.csv", "w\nnew\n");
    for (table, mode) in [("t", "overwrite"), ("t", "append"), ("new", "create")] {
        let mut job = start(db, table, mode);
        if db.server.is_some() {
            db.assert_fails(
                &["copy", "in.csv", &db.url(table), "--mode", "append"],
                &["being written already"],
            );
        }
        let _open_input = job.stdin.take();
        quern_testkit::stdout_of(
            std::process::Command::new("bash").args(["-c", &format!("kill -INT {}", job.id())]),
        );
        assert_eq!(job.wait().unwrap().signal(), Some(2));
        assert_eq!((db.sql("SELECT * FROM t"), db.tables()), ("old\n".to_owned(), "t".to_owned()));
    }
    for (table, mode) in [("new", "create"), ("t", "append"), ("t", "overwrite")] {
        let mut job = start(db, table, mode);
        job.kill().and_then(|()| job.wait()).unwrap();
        assert_eq!(db.sql("SELECT * FROM t"), "old\n");
    }
    db.quern(&["copy", "in.csv", &db.url("t"), "--mode", "overwrite"]);
    assert_eq!((db.sql("SELECT * FROM t"), db.tables()), ("new\n".to_owned(), "t".to_owned()));
}

pub fn a_dropped_connection_loses_no_row_silently(db: &Db) {
    db.make_numbers(100_000);
    let Some(server) = &db.server else {
        // A file's kind of break.
        let whole = std::fs::read(db.path("db")).unwrap();
        db.write("db", &whole[..whole.len() / 2]);
        return db.assert_fails(&["copy", &db.url("numbers"), "out.csv"], &["malformed"]);
    };
    db.sql("CREATE TABLE t (n bigint); INSERT INTO t VALUES (0)");
    let (port, budget) = (server.get("DB_PORT"), Arc::new(AtomicI64::new(0)));
    let relayed = format!(":{}/", relay(port, budget.clone()));
    let relayed = |table| db.url(table).replace(&format!(":{port}/"), &relayed);
    for (bytes, mode) in [(100_000, "overwrite"), (300_001, "append"), (500_002, "overwrite")] {
        for (from, to) in [(relayed("numbers"), db.url("t")), (db.url("numbers"), relayed("t"))] {
            budget.store(bytes, Ordering::SeqCst);
            db.assert_fails(&["copy", &from, &to, "--mode", mode], &["cannot"]);
            assert_eq!((db.sql("SELECT * FROM t"), db.tables()), ("0\n".to_owned(), "numbers t".to_owned()));
        }
    }
}
