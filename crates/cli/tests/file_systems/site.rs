//! An empty directory on some file system, and an independent client to look at it with.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::{Command, Output};
use std::sync::Arc;

use quern::store::{FileSystem, Hdfs, LocalFiles, S3, Url};
use quern_testkit::{Server, stdout_of};
use tempfile::TempDir;

const IN_CHILD: &str = "QUERN_TEST_HAS_SERVER_VARIABLES";

pub type Tree = BTreeMap<String, String>;

pub struct Site {
    pub server: Option<Server>,
    /// The directory's URL. Scripts have it as `$ROOT`.
    pub root: String,
    /// A local directory, in which scripts run.
    pub scratch: TempDir,
}

pub fn tree<const N: usize>(files: [(&str, &str); N]) -> Tree {
    files.map(|(name, text)| (name.to_owned(), text.to_owned())).into()
}

impl Site {
    pub fn local() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        Self { server: None, root: format!("file://{}/site", scratch.path().display()), scratch }.made()
    }

    /// For a test that only runs commands.
    pub fn on(server: &str) -> Self {
        let (server, scratch) = (Server::start(server), tempfile::tempdir().unwrap());
        let (_, url) = server.variables().find(|(name, _)| ["HDFS_URL", "S3_URL"].contains(name)).unwrap();
        let root = format!("{url}/test{}", scratch.path().file_name().unwrap().display());
        Self { server: Some(server), root, scratch }
    }

    /// Runs the calling test again with the server's variables, which the library reads too.
    pub fn enter(server: &str, test: impl FnOnce(&Self)) {
        let site = Self::on(server);
        if std::env::var_os(IN_CHILD).is_some() {
            return test(&site.made());
        }
        let mut child = site.command(std::env::current_exe().unwrap());
        child.args([std::thread::current().name().unwrap(), "--exact", "--include-ignored", "--nocapture"]);
        assert!(stdout_of(child.env(IN_CHILD, "1")).contains(" 1 passed"));
    }

    pub fn made(self) -> Self {
        self.stdout("quern fs mkdir $ROOT");
        self
    }

    pub fn is_s3(&self) -> bool {
        self.root.starts_with("s3:")
    }

    pub fn url(&self, name: &str) -> String {
        format!("{}/{name}", self.root)
    }

    pub fn path(&self, name: &str) -> String {
        format!("{}/{name}", Url::parse(&self.root).unwrap().path())
    }

    pub fn fs(&self) -> Arc<dyn FileSystem> {
        let url = Url::parse(&self.root).unwrap();
        match url.scheme() {
            "hdfs" => Arc::new(Hdfs::connect(&url).unwrap()),
            "s3" => Arc::new(S3::connect(&url).unwrap()),
            _ => Arc::new(LocalFiles),
        }
    }

    /// Writes files, and the directories that they are in.
    pub fn write<N: AsRef<str>, B: AsRef<[u8]>>(&self, files: impl IntoIterator<Item = (N, B)>) {
        let fs = self.fs();
        for (name, bytes) in files {
            let name = name.as_ref();
            for (slash, _) in name.match_indices('/').filter(|_| !self.is_s3()) {
                fs.make_directory(&self.path(&name[..slash])).unwrap();
            }
            let mut file = fs.create(&self.path(name)).unwrap();
            file.write_all(bytes.as_ref()).unwrap();
            file.close().unwrap();
        }
    }

    fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = match &self.server {
            Some(server) => server.command(program),
            None => Command::new(program),
        };
        // So that no file of the user's is read, and no instance is asked for keys.
        command.env("AWS_CONFIG_FILE", "/dev/null").env("AWS_SHARED_CREDENTIALS_FILE", "/dev/null");
        command.env("AWS_EC2_METADATA_DISABLED", "true");
        if !self.root.starts_with("hdfs:") {
            command.env("HADOOP_CONF_DIR", self.scratch.path());
        }
        command
    }

    /// A script that has `quern`, and on HDFS `hadoop`, on its path.
    pub fn script(&self, script: &str) -> Command {
        let binaries = Path::new(env!("CARGO_BIN_EXE_quern")).parent().unwrap().display();
        let mut command = self.command("bash");
        command.args([
            "-e",
            "-o",
            "pipefail",
            "-c",
            &format!("PATH={binaries}:$HADOOP_HOME/bin:$PATH\n{script}"),
        ]);
        command.current_dir(&self.scratch).env("ROOT", &self.root);
        command
    }

    #[track_caller]
    pub fn stdout(&self, script: &str) -> String {
        stdout_of(&mut self.script(script))
    }

    /// The script must print nothing but one line on stderr, with every one of `words` in it.
    #[track_caller]
    pub fn assert_fails(&self, script: &str, words: &[&str]) {
        let Output { status, stdout, stderr } = self.script(script).output().unwrap();
        let stderr = String::from_utf8(stderr).unwrap();
        assert!(
            status.code() == Some(1) && stdout.is_empty() && stderr.lines().count() == 1,
            "{script}: {status}, {stderr}"
        );
        assert!(words.iter().all(|word| stderr.contains(word)), "{script}: {stderr}");
    }

    /// Copies the whole site to a new local directory `to`, without quern.
    pub fn download(&self, to: &str) {
        self.stdout(&match Url::parse(&self.root).unwrap().scheme() {
            "hdfs" => format!("hadoop fs -get $ROOT {to}"),
            "s3" => format!("mkdir {to}; $RCLONE copy s3:${{ROOT#s3://}} {to}"),
            _ => format!("cp -r ${{ROOT#file://}} {to}"),
        });
    }

    /// Every file of the site, hidden ones too, as the independent client sees it.
    pub fn tree(&self) -> Tree {
        self.download("seen");
        let names = self.stdout("find seen -type f -printf '%P\\n'");
        let read = |name: &str| std::fs::read_to_string(self.scratch.path().join("seen").join(name)).unwrap();
        let tree = names.lines().map(|name| (name.to_owned(), read(name))).collect();
        self.stdout("rm -r seen");
        tree
    }

    /// Uploads that were neither completed nor cancelled cost money, and no listing shows them.
    #[track_caller]
    pub fn assert_no_uploads(&self) {
        assert_eq!(self.uploads(), 0);
    }

    pub fn uploads(&self) -> usize {
        let list = || self.stdout("$RCLONE backend list-multipart-uploads s3:${S3_URL#s3://}");
        if self.is_s3() { list().matches(&self.path("")[1..]).count() } else { 0 }
    }
}
