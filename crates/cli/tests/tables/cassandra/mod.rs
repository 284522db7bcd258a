//! Cassandra, checked with Apache's Python driver.

mod empty_pages;
mod logins;
mod nodes;
mod reading;
mod types;
mod writing;

use std::io::Write;
use std::process::Stdio;

use quern_testkit::{Server, stdout_of};

use crate::conformance::{OpenOutput, Store};
use crate::db::{Scratch, sorted};

crate::conformance::suite!(Keyspace::new("cassandra"));

/// An empty keyspace.
pub struct Keyspace {
    server: Server,
    name: String,
    scratch: Scratch,
}

impl Keyspace {
    pub fn new(server: &str) -> Self {
        let (name, replicas) =
            (format!("test_{:x}", fastrand::u64(..)), if server.ends_with("cluster") { 3 } else { 1 });
        let keyspace = Self { server: Server::start(server), name, scratch: Scratch::new() };
        keyspace.run(&format!(
            "CREATE KEYSPACE {} WITH replication = {{'class': 'NetworkTopologyStrategy', 'datacenter1': {replicas}}}",
            keyspace.name
        ));
        keyspace
    }

    /// The URL of `table`, which may be empty and may be followed by `?options`.
    pub fn url(&self, table: &str) -> String {
        format!("{}/{}/{table}", self.server.get("CASSANDRA_URL"), self.name)
    }

    #[track_caller]
    pub fn cql(&self, statements: &str) -> String {
        self.run(&format!("USE {}; {statements}", self.name))
    }

    #[track_caller]
    fn run(&self, statements: &str) -> String {
        let mut client = self.server.command(self.server.get("CQL"));
        let mut client =
            client.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        client.stdin.take().unwrap().write_all(format!("{statements};\n").as_bytes()).unwrap();
        let output = client.wait_with_output().unwrap();
        assert!(output.status.success(), "{statements:.500}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// The rows of a query, sorted, with `; ` between them and spaces between their values.
    #[track_caller]
    pub fn select(&self, query: &str) -> String {
        sorted(&self.cql(query)).join("; ").replace('\t', " ")
    }

    /// Loads a table from CSV with a header.
    #[track_caller]
    pub fn load(&self, table: &str, csv: impl AsRef<[u8]>) {
        self.write("in.csv", csv);
        self.quern(&["copy", "in.csv", &self.url(table), "--mode", "upsert"]);
    }

    #[track_caller]
    pub fn count(&self, table: &str) -> u64 {
        self.quern(&["count", &self.url(table)]).trim().parse().unwrap()
    }

    /// What the server has stored of a table.
    pub fn dump(&self, table: &str) -> String {
        let dump = r#"$NODETOOL flush $0 $1 && for file in $CASSANDRA_DATA/$0/$1-*/*-Data.db; do $SSTABLEDUMP -l $file; done"#;
        stdout_of(self.server.command("sh").args(["-c", dump, &self.name, table]))
    }
}

impl std::ops::Deref for Keyspace {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.scratch
    }
}

impl Store for Keyspace {
    fn input(&self, table: &str) -> String {
        self.url(table)
    }

    fn output(&self, table: &str) -> String {
        self.url(&format!("{table}?columns=k,a,b&key=k"))
    }

    fn rows(&self, table: &str) -> String {
        self.cql(&format!("SELECT k, a, b FROM {table}"))
    }

    fn open_output(&self) -> OpenOutput {
        quern_cassandra::output
    }

    fn is_transactional(&self) -> bool {
        false
    }

    fn only_port(&self) -> Option<&str> {
        Some(self.server.get("CASSANDRA_PORT"))
    }
}

/// On Murmur3Partitioner and on RandomPartitioner.
fn on_both(test: impl Fn(&Keyspace)) {
    ["cassandra", "cassandra-strict"].into_iter().for_each(|server| test(&Keyspace::new(server)));
}

fn lines<T: std::fmt::Display>(header: &str, rows: impl Iterator<Item = T>) -> String {
    String::from_iter([format!("{header}\n")].into_iter().chain(rows.map(|row| format!("{row}\n"))))
}
