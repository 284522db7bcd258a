//! An empty database, and its own client to look at it with.

use std::io::Write;
use std::process::{Command, Output, Stdio};

use quern_testkit::{Server, stdout_of};
use tempfile::TempDir;

use crate::conformance::{OpenOutput, Store};

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Kind {
    Mysql,
    Mariadb,
    Postgres,
    Sqlite,
}

/// A directory in which `quern` runs.
pub struct Scratch(pub TempDir);

pub struct Db {
    pub kind: Kind,
    pub server: Option<Server>,
    pub name: String,
    scratch: Scratch,
}

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> String {
        self.0.path().join(name).to_str().unwrap().to_owned()
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), bytes).unwrap();
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_quern"));
        command
            .args(arguments)
            .current_dir(&self.0)
            .env_clear()
            .env("HOME", self.0.path())
            .env("TZ", "America/New_York");
        command
    }

    #[track_caller]
    pub fn quern(&self, arguments: &[&str]) -> String {
        stdout_of(&mut self.command(arguments))
    }

    #[track_caller]
    pub fn copy(&self, from: &str, to: &str) {
        self.quern(&["copy", from, to]);
    }

    /// An input as CSV, without its header.
    #[track_caller]
    pub fn csv(&self, url: &str) -> String {
        self.quern(&["copy", url, "-?format=csv&header=false"])
    }

    /// The rows of an input as lines, and the number of splits that held any.
    #[track_caller]
    pub fn in_splits(&self, url: &str, split_size: &str) -> (String, usize) {
        self.quern(&[
            "copy",
            url,
            "parts",
            "--split-size",
            split_size,
            "--threads",
            "3",
            "--mode",
            "overwrite",
        ]);
        let lines = self.quern(&["fs", "cat", &format!("file://{}/*", self.path("parts"))]);
        (lines, std::fs::read_dir(self.path("parts")).unwrap().count() - 1)
    }

    /// The command must print nothing but one line on stderr, with every one of `words` in it.
    #[track_caller]
    pub fn assert_fails(&self, arguments: &[&str], words: &[&str]) {
        let Output { status, stdout, stderr } = self.command(arguments).output().unwrap();
        let stderr = String::from_utf8(stderr).unwrap();
        assert!(
            status.code() == Some(1) && stdout.is_empty() && stderr.lines().count() == 1,
            "{arguments:?}: {status}, {stderr}"
        );
        assert!(words.iter().all(|word| stderr.contains(word)), "{arguments:?}: {stderr}");
    }
}

impl std::ops::Deref for Db {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.scratch
    }
}

impl Db {
    pub fn new(kind: Kind) -> Self {
        let server = (kind != Kind::Sqlite).then(|| Server::start(&format!("{kind:?}").to_lowercase()));
        let mut db = Self { kind, server, name: "quern".to_owned(), scratch: Scratch::new() };
        if db.server.is_some() {
            let name = format!("test_{:x}", fastrand::u64(..));
            db.sql(&format!("CREATE DATABASE {name}"));
            db.name = name;
        }
        db
    }

    pub fn is_mysql(&self) -> bool {
        matches!(self.kind, Kind::Mysql | Kind::Mariadb)
    }

    /// The one of MySQL's, PostgreSQL's and SQLite's spellings that this database takes.
    pub fn pick<T>(&self, [mysql, postgres, sqlite]: [T; 3]) -> T {
        match self.kind {
            Kind::Mysql | Kind::Mariadb => mysql,
            Kind::Postgres => postgres,
            Kind::Sqlite => sqlite,
        }
    }

    /// The URL of `table`, which may be empty and may be followed by `?options`.
    pub fn url(&self, table: &str) -> String {
        match &self.server {
            Some(server) => {
                format!("{}{}/{table}", server.get("DATABASE_URL").strip_suffix("quern").unwrap(), self.name)
            }
            None if table.starts_with('?') => format!("sqlite:{}{table}", self.path("db")),
            None => format!("sqlite:{}?table={}", self.path("db"), table.replacen('?', "&", 1)),
        }
    }

    /// Runs statements in the database's own client. Names may be in double quotes.
    pub fn try_sql(&self, statements: &str) -> Output {
        let mut client = match &self.server {
            Some(server) => server.command(server.get("SQL")),
            None => quern_testkit::sqlite(),
        };
        let start = self.pick([
            format!("USE {}; SET sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES';", self.name),
            format!("\\set QUIET on\n\\c {}\n", self.name),
            String::new(),
        ]);
        client.args(self.server.is_none().then(|| self.path("db")));
        let mut client =
            client.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        client.stdin.take().unwrap().write_all(format!("{start}\n{statements};\n").as_bytes()).unwrap();
        client.wait_with_output().unwrap()
    }

    #[track_caller]
    pub fn sql(&self, statements: &str) -> String {
        let output = self.try_sql(statements);
        assert!(output.status.success(), "{statements}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// A table `numbers` of `n` from 1 to `count`, which is at most a million.
    pub fn make_numbers(&self, count: u32) {
        let digits = "(SELECT 0 AS d UNION SELECT 1 UNION SELECT 2 UNION SELECT 3 UNION SELECT 4 UNION SELECT 5 UNION SELECT 6 \
                      UNION SELECT 7 UNION SELECT 8 UNION SELECT 9)";
        let places = 0..=(count - 1).ilog10();
        let sum = Vec::from_iter(places.clone().map(|place| format!("d{place}.d * {}", 10u32.pow(place))))
            .join(" + ");
        let tables = Vec::from_iter(places.map(|place| format!("{digits} d{place}"))).join(", ");
        self.sql(&format!("CREATE TABLE numbers (n bigint PRIMARY KEY); INSERT INTO numbers SELECT 1 + {sum} FROM {tables} WHERE {sum} < {count}"));
    }

    /// Staging tables would show here.
    pub fn tables(&self) -> String {
        let names = self.sql(self.pick([
            "SHOW TABLES",
            "SELECT tablename FROM pg_tables WHERE schemaname = 'public'",
            "SELECT name FROM sqlite_schema WHERE type = 'table'",
        ]));
        sorted(&names).join(" ")
    }
}

impl Store for Db {
    fn input(&self, table: &str) -> String {
        self.url(table)
    }

    fn output(&self, table: &str) -> String {
        self.url(&format!("{table}?columns=k,a,b&key=k"))
    }

    fn rows(&self, table: &str) -> String {
        self.sql(&format!("SELECT k, a, b FROM {table}"))
    }

    fn open_output(&self) -> OpenOutput {
        self.pick([quern_mysql::output as OpenOutput, quern_postgres::output, quern_sqlite::output])
    }

    fn is_transactional(&self) -> bool {
        true
    }

    fn only_port(&self) -> Option<&str> {
        self.server.as_ref().map(|server| server.get("DB_PORT"))
    }
}

pub fn sorted(lines: &str) -> Vec<&str> {
    let mut lines = Vec::from_iter(lines.lines());
    lines.sort_unstable();
    lines
}
