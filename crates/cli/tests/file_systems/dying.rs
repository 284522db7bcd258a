//! A job that dies between any two requests, where no real `kill -9` can be aimed.

use std::any::Any;
use std::io::Read;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use quern::prelude::*;
use quern::store::{FileSystem, FileWriter, Kind, Upload, Uploads};
use quern::{Error, Mode, Runner};

use crate::outputs::word_count;
use crate::site::Site;

/// A real file system that accepts only so many changes.
struct Dying(Arc<dyn FileSystem>, AtomicI64);

impl Dying {
    fn alive(&self) -> Result<&dyn FileSystem> {
        if self.1.fetch_sub(1, Ordering::SeqCst) > 0 { Ok(&*self.0) } else { Err(Error::new("dead")) }
    }
}

impl FileSystem for Dying {
    fn kind(&self, path: &str) -> Result<Option<Kind>> {
        self.0.kind(path)
    }
    fn list(&self, directory: &str) -> Result<Vec<(String, Kind)>> {
        self.0.list(directory)
    }
    fn open(&self, path: &str, offset: u64) -> Result<Box<dyn Read + Send>> {
        self.0.open(path, offset)
    }
    fn create(&self, path: &str) -> Result<Box<dyn FileWriter>> {
        self.alive()?.create(path)
    }
    fn concatenate(&self, target: &str, source: &str, offset: u64) -> Result {
        self.alive()?.concatenate(target, source, offset)
    }
    fn make_directory(&self, path: &str) -> Result {
        self.alive()?.make_directory(path)
    }
    fn remove_empty_directory(&self, path: &str) -> Result {
        self.alive()?.remove_empty_directory(path)
    }
    fn rename(&self, from: &str, to: &str) -> Result {
        self.alive()?.rename(from, to)
    }
    fn remove(&self, path: &str) -> Result {
        self.alive()?.remove(path)
    }
    fn lock(&self, path: &str) -> Result<Option<Box<dyn Any + Send>>> {
        self.alive()?.lock(path)
    }
    fn display(&self, path: &str) -> String {
        self.0.display(path)
    }
    fn uploads(&self) -> Option<&dyn Uploads> {
        self.0.uploads().map(|_| self as _)
    }
}

impl Uploads for Dying {
    fn start(&self, path: &str) -> Result<Box<dyn Upload>> {
        self.alive()?.uploads().unwrap().start(path)
    }
    fn complete(&self, path: &str, ticket: &[u8]) -> Result {
        self.alive()?.uploads().unwrap().complete(path, ticket)
    }
    fn cancel(&self, path: &str, id: &str) -> Result {
        self.alive()?.uploads().unwrap().cancel(path, id)
    }
}

fn run(site: &Site, changes: i64, output: &str, mode: Mode) -> Result {
    let plan = |job: &Job| {
        let fs = site.fs();
        job.register_file_system("dying", move |_| Ok(Arc::new(Dying(fs.clone(), AtomicI64::new(changes)))));
        word_count(job)
    };
    let runner = Runner::new(plan)
        .bind("input", site.url("in.txt"))
        .bind("output", format!("dying://{}", site.path(output)));
    runner.mode(mode).partitions(2).threads(1).run().map(drop)
}

/// What a job reads there, or nothing if it refuses.
fn read(site: &Site, name: &str) -> Option<String> {
    let read = site.script(&format!("quern sort -q $ROOT/{name} -")).output().unwrap();
    let refusal = String::from_utf8(read.stderr).unwrap();
    assert!(read.status.success() || refusal.contains("run that job again"), "{refusal}");
    read.status.success().then(|| String::from_utf8(read.stdout).unwrap())
}

pub fn death_at_any_step_loses_nothing(site: &Site) {
    site.write([("in.txt", "a b\n")]);
    let (old, new) = ("x\ny\nz\n", "a\t1\nb\t1\n");
    for (mode, done) in [(Mode::Overwrite, new.to_owned()), (Mode::Append, [new, old].concat())] {
        let mut refusals = 0;
        for changes in 0.. {
            let out = format!("{mode:?}{changes}");
            let parts =
                [("part-r-00000", "x\n"), ("part-r-00001", "y\n"), ("part-r-00002", "z\n"), ("_SUCCESS", "")];
            site.write(parts.map(|(name, text)| (format!("{out}/{name}"), text)));
            if run(site, changes, &out, mode).is_ok() {
                assert_eq!(read(site, &out).unwrap(), done);
                run(site, i64::MAX, &out, Mode::Overwrite).unwrap();
                break;
            }
            let seen = read(site, &out);
            assert!(seen.as_ref().is_none_or(|seen| seen == old), "{out}: {seen:?}");
            refusals += usize::from(seen.is_none());
            // Even a job that is refused, or dies while it mends, leaves a whole output.
            for recovery_changes in [3, 5, i64::MAX] {
                assert!(run(site, recovery_changes, &out, Mode::Create).is_err());
            }
            let mended = read(site, &out).unwrap();
            assert!(
                mended == old || site.is_s3() && mode == Mode::Overwrite && mended == done,
                "{out}: {mended}"
            );
        }
        assert!(refusals >= 4, "only {refusals} deaths fell inside the commit");
    }
    let names = Vec::from_iter(site.tree().into_keys());
    assert!(names.iter().all(|name| !name.contains("quern")), "{names:?}");
    let outputs = names.iter().filter(|name| name.ends_with("/part-r-00000")).count();
    assert_eq!(names.iter().filter(|name| name.ends_with("/_SUCCESS")).count(), outputs);
    site.assert_no_uploads();
}
