//! Real servers for quern's tests, run by `dev/servers`. `dev/README.md` lists them and their settings.
//!
//! Everything here panics when it fails.
//!
//! ```no_run
//! use quern_testkit::{Server, stdout_of};
//!
//! let hdfs = Server::start("hdfs");
//! let listing = stdout_of(hdfs.hadoop().args(["fs", "-ls", hdfs.get("HDFS_URL")]));
//! ```

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

/// Variables that could lead a test to the user's own servers and credentials.
const FOREIGN_PREFIXES: [&str; 8] =
    ["AWS_", "CASSANDRA_", "HADOOP_", "HBASE_", "KRB5", "MYSQL_", "PG", "RCLONE_"];

/// A running server. All tests share it, and it runs on until `dev/servers stop`.
#[derive(Debug)]
pub struct Server {
    name: String,
    settings: BTreeMap<String, String>,
}

impl Server {
    /// Installs and starts the server, or those of its nodes that are not running, and waits until it works.
    pub fn start(name: &str) -> Server {
        Server { name: name.to_owned(), settings: run_script(&["start", name]) }
    }

    /// One of the server's settings, such as `HDFS_URL`.
    #[track_caller]
    pub fn get(&self, key: &str) -> &str {
        match self.settings.get(key) {
            Some(value) => value,
            None => panic!("{} has no setting {key}, only {:?}", self.name, self.settings.keys()),
        }
    }

    /// All its settings, as the names and values of environment variables.
    pub fn variables(&self) -> impl Iterator<Item = (&str, &str)> {
        self.settings.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// A command that has this server's variables, and none of the user's for any store.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = isolated(program);
        command.envs(self.variables());
        command
    }

    /// Hadoop's own client, configured for this server.
    #[track_caller]
    pub fn hadoop(&self) -> Command {
        self.command(Path::new(self.get("HADOOP_HOME")).join("bin/hadoop"))
    }

    /// Sends SIGKILL to a node and waits until it is gone. The next [`Server::start`] brings it back.
    pub fn kill(&self, node: &str) {
        run_script(&["kill", &self.name, node]);
    }
}

/// Hadoop's own client with no server, for local files. It also runs a `File.java` with Hadoop's classes.
pub fn hadoop() -> Command {
    static SETTINGS: LazyLock<BTreeMap<String, String>> =
        LazyLock::new(|| run_script(&["install", "hadoop"]));
    isolated(Path::new(&SETTINGS["HADOOP_HOME"]).join("bin/hadoop"))
}

/// SQLite's own shell. It takes the database file as its argument, and otherwise acts as a server's `SQL`.
pub fn sqlite() -> Command {
    static SETTINGS: LazyLock<BTreeMap<String, String>> =
        LazyLock::new(|| run_script(&["install", "sqlite"]));
    isolated(&SETTINGS["SQL"])
}

/// Runs a command and returns what it printed. Panics with its standard error unless it succeeds.
#[track_caller]
pub fn stdout_of(command: &mut Command) -> String {
    let output = match command.output() {
        Ok(output) => output,
        Err(error) => panic!("cannot run {command:?}: {error}"),
    };
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?} ended with {}:\n{stderr}", output.status);
    String::from_utf8(output.stdout).expect("the command should print UTF-8")
}

fn isolated(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    for (name, _) in env::vars_os() {
        if FOREIGN_PREFIXES.iter().any(|prefix| name.as_encoded_bytes().starts_with(prefix.as_bytes())) {
            command.env_remove(name);
        }
    }
    command
}

/// Runs `dev/servers` and returns the settings that it printed.
fn run_script(arguments: &[&str]) -> BTreeMap<String, String> {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("servers");
    stdout_of(Command::new(script).args(arguments))
        .lines()
        .map(|line| line.split_once('=').expect("dev/servers should print only KEY=value lines"))
        .map(|(key, value)| (key.to_owned(), value.to_owned()))
        .collect()
}
