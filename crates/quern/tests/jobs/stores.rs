//! Stores from outside this repository, one of which dies at a chosen moment.

use std::any::Any;
use std::io::Read;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex};

use quern::prelude::*;
use quern::store::*;
use quern::{Error, Mode, Runner};

use crate::commit::{two_new_parts, with_eight_old_parts};
use crate::support::*;

/// Local files that accept only so many changes. No real `kill -9` can be aimed between two renames.
struct Dying(AtomicI64);

impl Dying {
    fn alive(&self) -> Result<LocalFiles> {
        if self.0.fetch_sub(1, Ordering::SeqCst) > 0 { Ok(LocalFiles) } else { Err(Error::new("dead")) }
    }
}

impl FileSystem for Dying {
    fn kind(&self, path: &str) -> Result<Option<Kind>> {
        LocalFiles.kind(path)
    }
    fn list(&self, directory: &str) -> Result<Vec<(String, Kind)>> {
        LocalFiles.list(directory)
    }
    fn open(&self, path: &str, offset: u64) -> Result<Box<dyn Read + Send>> {
        LocalFiles.open(path, offset)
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
        format!("dying://{path}")
    }
}

fn run_dying_after(changes: i64, dir: &Dir, output: &str, mode: Mode) -> bool {
    let plan = |job: &Job| {
        job.register_file_system("dying", move |_| Ok(Arc::new(Dying(AtomicI64::new(changes)))));
        word_count(job)
    };
    runner(plan, &dir.path("in.txt"), &format!("dying://{}", dir.path(output)))
        .mode(mode)
        .partitions(2)
        .threads(1)
        .run()
        .is_ok()
}

#[test]
fn death_at_any_step_of_an_overwrite_or_of_its_recovery_loses_nothing() {
    let mut refusals = 0;
    for changes in 0.. {
        let dir = with_eight_old_parts();
        let (old_tree, old_lines) = (dir.tree("out"), read_split::<String>(&dir.path("out"), 99).unwrap());
        if run_dying_after(changes, &dir, "out", Mode::Overwrite) {
            assert_eq!(read_split::<String>(&dir.path("out"), 99).unwrap(), ["a\t1", "b\t2", "c\t1", "d\t1"]);
            break;
        }
        match read_split::<String>(&dir.path("out"), 99) {
            Ok(lines) => assert_eq!(lines, old_lines),
            refusal => {
                assert_fails(refusal, &["run that job again"]);
                assert!(
                    !dir.tree("out").contains_key("_SUCCESS")
                        || old_tree.keys().all(|name| dir.tree("out").contains_key(name))
                );
                refusals += 1;
            }
        }
        // Even jobs that are refused put the old data back, however often they die on the way.
        for recovery_changes in [3, 4, 5, 6, i64::MAX] {
            assert!(!run_dying_after(recovery_changes, &dir, "out", Mode::Create));
        }
        assert_eq!(dir.tree("out"), old_tree, "after {changes} changes");
        assert!(run_dying_after(i64::MAX, &dir, "out", Mode::Overwrite));
        assert_eq!(dir.tree("out"), two_new_parts());
    }
    assert!(refusals >= 11, "only {refusals} deaths fell inside the commit");
}

#[test]
fn death_at_any_step_shows_nothing_of_a_new_output() {
    for output in ["new", "new.txt"] {
        for changes in 0.. {
            let dir = with_eight_old_parts();
            if run_dying_after(changes, &dir, output, Mode::Create) {
                assert!(changes > 5);
                break;
            }
            assert!(!std::fs::exists(dir.path(output)).unwrap());
            assert!(run_dying_after(i64::MAX, &dir, output, Mode::Create));
            assert!(!dir.names("").iter().any(|name| name.contains("quern")));
        }
    }
}

/// The numbers below 100, ten to a split.
pub struct Numbers;

struct Ten(Mutex<std::ops::Range<u8>>);

impl Source<u8> for Numbers {
    fn splits(&self, _: &dyn Fn(u64) -> u64) -> Result<Vec<Split>> {
        Ok((0..10).map(|n| Split { bytes: None, label: format!("{n}0s"), detail: vec![n * 10] }).collect())
    }

    fn open(&self, split: &Split) -> Result<Box<dyn SplitReader<u8> + '_>> {
        Ok(Box::new(Ten(Mutex::new(split.detail[0]..split.detail[0] + 10))))
    }
}

impl SplitReader<u8> for Ten {
    fn read(&self, out: &mut dyn Push<u8>, on_batch: &mut dyn FnMut(Volume) -> Result) -> Result {
        let batch = std::mem::take(&mut *self.0.lock().unwrap());
        on_batch(Volume { records: batch.len() as u64, bytes: 0 })?;
        batch.into_iter().try_for_each(|number| out.push(&number))
    }
}

/// Bytes that travel in their receipts.
#[derive(Clone, Default)]
struct Collected(Arc<Mutex<(Vec<u8>, bool)>>);

struct Collecting(Receipt);

impl Commit for Collected {
    fn begin(&self) -> Result {
        Ok(())
    }
    fn prepare(&self, receipts: Vec<Receipt>) -> Result {
        self.0.lock().unwrap().0.extend(receipts.into_iter().flat_map(|receipt| receipt.detail));
        Ok(())
    }
    fn commit(&self) -> Result {
        self.0.lock().unwrap().1 = true;
        Ok(())
    }
    fn abort(&self) -> Result {
        Ok(())
    }
}

impl Sink<u8> for Collected {
    fn writer(&self, part: Part) -> Result<Box<dyn PartWriter<u8>>> {
        Ok(Box::new(Collecting(Receipt { part, volume: Volume::default(), detail: Vec::new() })))
    }
}

impl Push<u8> for Collecting {
    fn push(&mut self, record: &u8) -> Result {
        self.0.detail.push(*record);
        Ok(())
    }
}

impl PartWriter<u8> for Collecting {
    fn finish(self: Box<Self>) -> Result<Receipt> {
        Ok(self.0)
    }
}

#[test]
fn a_job_can_bring_its_own_source_and_sink() {
    let sink = Collected::default();
    let summary = Runner::new(|job: &Job| job.read_source("numbers", Numbers).write_sink(sink.clone()))
        .threads(3)
        .run();
    assert_eq!(summary.unwrap().read.records, 100);
    assert_eq!(*sink.0.lock().unwrap(), (Vec::from_iter(0..100), true));
}
