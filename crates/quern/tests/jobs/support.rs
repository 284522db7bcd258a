use std::collections::BTreeMap;
use std::fmt::Debug;
use std::path::Path;
use std::sync::{Arc, Mutex};

use quern::prelude::*;
use quern::{Record, Runner};
use serde::Serialize;

pub struct Dir(tempfile::TempDir);

impl Dir {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> String {
        format!("{}/{name}", self.0.path().display())
    }

    pub fn file(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let path = self.path(name);
        std::fs::create_dir_all(Path::new(&path).parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    pub fn text(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Everything below `name`, hidden or not. Directories end in `/`.
    pub fn tree(&self, name: &str) -> BTreeMap<String, String> {
        let mut tree = BTreeMap::new();
        for entry in std::fs::read_dir(self.path(name)).unwrap().map(Result::unwrap) {
            let child = entry.file_name().into_string().unwrap();
            if entry.path().is_dir() {
                let below = self.tree(&format!("{name}/{child}"));
                tree.extend(below.into_iter().map(|(path, text)| (format!("{child}/{path}"), text)));
                tree.insert(format!("{child}/"), String::new());
            } else {
                tree.insert(
                    child,
                    String::from_utf8_lossy(&std::fs::read(entry.path()).unwrap()).into_owned(),
                );
            }
        }
        tree
    }

    pub fn names(&self, name: &str) -> Vec<String> {
        self.tree(name).into_keys().collect()
    }
}

pub fn word_count(job: &Job) -> Result {
    job.read::<str>("input")
        .map(|line, out| quern::words(line).try_for_each(|word| out.emit(word, 1)))
        .sum()
        .write("output")
}

pub fn copy<T: Record + Serialize + ?Sized>(job: &Job) -> Result {
    job.read::<T>("input").write("output")
}

pub fn runner<'a>(plan: impl Fn(&Job) -> Result + 'a, input: &str, output: &str) -> Runner<'a> {
    Runner::new(plan).bind("input", input).bind("output", output)
}

/// The records at `url`, in order.
pub fn read_split<T: Record + Clone + Send>(url: &str, split_size: u64) -> Result<Vec<T>> {
    let records = Arc::new(Mutex::new(Vec::new()));
    let plan = |job: &Job| {
        let records = records.clone();
        let keep = move |record: &T, _: &mut Output<()>| {
            records.lock().unwrap().push(record.clone());
            Ok(())
        };
        job.read::<T>("input").transform(keep).discard()
    };
    Runner::new(plan).bind("input", url).threads(1).split_size(split_size).run()?;
    Ok(std::mem::take(&mut records.lock().unwrap()))
}

/// The records of a file called `name`, which may have options. Every split size must give the same.
pub fn read<T: Record + Clone + Send + PartialEq + Debug>(
    name: &str,
    content: impl AsRef<[u8]>,
) -> Result<Vec<T>, String> {
    let dir = Dir::new();
    dir.file(name.split('?').next().unwrap(), &content);
    let read = |size| {
        read_split(&dir.path(name), size).map_err(|error| error.to_string().replace(&dir.path(""), ""))
    };
    let whole = read(u64::MAX);
    for split_size in 1..content.as_ref().len().min(40) as u64 {
        assert_eq!(read(split_size), whole, "at split size {split_size}");
    }
    whole
}

/// Writes `rows` to `url`.
pub fn write<T: Serialize + Send + Sync + Clone + 'static>(rows: &[T], url: &str) -> Result {
    let plan = |job: &Job| {
        let rows = rows.to_vec();
        job.read::<str>("input")
            .transform(move |_, out| rows.iter().try_for_each(|row| out.emit_ref(row)))
            .write("output")
    };
    runner(plan, &Dir::new().file("one.txt", "line"), url).run().map(drop)
}

#[track_caller]
pub fn assert_fails<T: Debug>(outcome: Result<T, impl ToString>, fragments: &[&str]) {
    let message = outcome.map_err(|error| error.to_string()).unwrap_err();
    assert!(
        fragments.iter().all(|fragment| message.contains(fragment)),
        "{fragments:?} not all in: {message}"
    );
}
