//! Tasks that run twice, jobs that are killed, and connections that break.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use quern::Mode;
use quern::store::{Attempt, Commit, Part, Sink, TaskId, Url};
use quern_core::store::Resources;
use quern_table::TypedSink;

use crate::db::{Db, Kind};

fn sink(db: &Db, table: &str, is_driver: bool) -> TypedSink {
    let (url, resources) = (
        Url::parse(&db.url(table)).unwrap(),
        Resources { threads: 1, max_record_bytes: 99, temp_dir: std::env::temp_dir(), is_driver },
    );
    let sink = match db.kind {
        Kind::Mysql | Kind::Mariadb => quern_mysql::output(&url, Mode::Append, &resources),
        Kind::Postgres => quern_postgres::output(&url, Mode::Append, &resources),
        Kind::Sqlite => quern_sqlite::output(&url, Mode::Append, &resources),
    };
    TypedSink::new(Arc::new(sink.unwrap()), &resources)
}

/// As on a cluster, each attempt has a sink of its own.
pub fn y1_repeated_and_killed_attempts_add_each_row_once(db: &Db) {
    db.sql(
        "CREATE TABLE keyed (w varchar(20) PRIMARY KEY, n int); CREATE TABLE keyless (w varchar(20), n int)",
    );
    for table in ["keyed", "keyless", "new?key=w&columns=w,n"] {
        let start = |index: u32, number| {
            let part = Part {
                attempt: Attempt { job: 7, task: TaskId { stage: 0, index }, number },
                branch: 0,
                shuffled: false,
            };
            let mut writer = Sink::<(String, u32)>::writer(&sink(db, table, false), part).unwrap();
            (index * 40_000..(index + 1) * 40_000).for_each(|n| writer.push(&(format!("w{n}"), n)).unwrap());
            writer
        };
        let driver = sink(db, table, true);
        driver.begin().unwrap();
        // One whose receipt was lost, one that was killed after a batch, and two that run at once.
        start(0, 0).finish().unwrap();
        drop(start(1, 0));
        let slow = start(2, 0);
        let receipts = std::thread::scope(|scope| {
            let rival = scope.spawn(|| start(2, 1).finish().unwrap());
            let [first, second] = [0, 1].map(|index| start(index, 1).finish().unwrap());
            slow.finish().unwrap();
            vec![first, second, rival.join().unwrap()]
        });
        driver.prepare(receipts).and_then(|()| driver.commit()).unwrap();
        let counts = db.sql(&format!(
            "SELECT count(*), count(DISTINCT w), sum(n) FROM {}",
            table.split('?').next().unwrap()
        ));
        assert_eq!(counts, "120000\t120000\t7199940000\n");
    }
    assert_eq!(db.tables(), "keyed keyless new");
}

/// A copy that has written some batches, and is waiting for more input.
fn start(db: &Db, table: &str) -> Child {
    let mut copy = db.command(&["copy", "-?format=csv", &db.url(table), "--mode", "overwrite"]);
    let mut child = copy.stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let rows = String::from_iter((0..60_000).map(|n| format!("{n:0100}\n")));
    child.stdin.as_mut().unwrap().write_all(format!("w\n{rows}").as_bytes()).unwrap();
    child
}

pub fn an_interrupted_or_killed_job_changes_nothing(db: &Db) {
    db.sql("CREATE TABLE t (w text); INSERT INTO t VALUES ('old')");
    db.write("in.csv", "w\nnew\n");
    for table in ["t", "new"] {
        let mut job = start(db, table);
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
    for table in ["new", "t"] {
        let mut job = start(db, table);
        job.kill().and_then(|()| job.wait()).unwrap();
        assert_eq!(db.sql("SELECT * FROM t"), "old\n");
    }
    db.quern(&["copy", "in.csv", &db.url("t"), "--mode", "overwrite"]);
    assert_eq!((db.sql("SELECT * FROM t"), db.tables()), ("new\n".to_owned(), "t".to_owned()));
}

/// A port that leads to the server, and cuts the connection that carries the byte which uses up `budget`.
fn relay(server_port: &str, budget: Arc<AtomicI64>) -> u16 {
    let (listener, server) = (TcpListener::bind("127.0.0.1:0").unwrap(), format!("127.0.0.1:{server_port}"));
    let port = listener.local_addr().unwrap().port();
    let pump = move |mut from: TcpStream, mut to: TcpStream, budget: Arc<AtomicI64>| {
        let mut buffer = [0; 4096];
        while let Ok(len @ 1..) = from.read(&mut buffer) {
            if (1..=len as i64).contains(&budget.fetch_sub(len as i64, Ordering::SeqCst))
                || to.write_all(&buffer[..len]).is_err()
            {
                break;
            }
        }
        let _ = (from.shutdown(Shutdown::Both), to.shutdown(Shutdown::Both));
    };
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let server = TcpStream::connect(&server).unwrap();
            for (from, to) in [(&client, &server), (&server, &client)] {
                let (from, to, budget) = (from.try_clone().unwrap(), to.try_clone().unwrap(), budget.clone());
                to.set_nodelay(true).unwrap();
                std::thread::spawn(move || pump(from, to, budget));
            }
        }
    });
    port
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
    for bytes in [100_000, 300_001, 500_002] {
        for (from, to) in [(relayed("numbers"), db.url("t")), (db.url("numbers"), relayed("t"))] {
            budget.store(bytes, Ordering::SeqCst);
            db.assert_fails(&["copy", &from, &to, "--mode", "overwrite"], &["cannot"]);
            assert_eq!((db.sql("SELECT * FROM t"), db.tables()), ("0\n".to_owned(), "numbers t".to_owned()));
        }
    }
}
