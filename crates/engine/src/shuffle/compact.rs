//! Merges runs into fewer, so that memory and open files stay bounded however many are made.

use std::sync::Arc;

use quern_core::Result;
use quern_core::parallel::{self, lock};

use super::merge::Merge;
use super::run::{Run, RunWriter};
use super::scratch::{Scratch, SpillFile};
use super::{KeyRange, Shuffle, record};

/// The runs of one thread. When a level has as many as one merge can read, they become one run of
/// the next level, and their file goes.
pub struct RunStack {
    pub shuffle: Arc<Shuffle>,
    levels: Vec<Level>,
}

struct Level {
    file: Arc<SpillFile>,
    runs: Vec<Run>,
}

impl Level {
    fn new(scratch: &Arc<Scratch>) -> Self {
        Self { file: SpillFile::new(scratch), runs: Vec::new() }
    }
}

impl RunStack {
    pub fn new(shuffle: &Arc<Shuffle>) -> Self {
        Self { shuffle: shuffle.clone(), levels: vec![Level::new(&shuffle.scratch)] }
    }

    /// Starts a run, which must be pushed before the next is started.
    pub fn writer(&self) -> RunWriter {
        RunWriter::new(&self.levels[0].file)
    }

    pub fn push(&mut self, mut run: Run) -> Result {
        let scratch = &self.shuffle.scratch;
        let mut level = 0;
        while run.bytes() > 0 {
            self.levels[level].runs.push(run);
            if fits_one_merge(&self.levels[level].runs, scratch) {
                break;
            }
            let full = std::mem::replace(&mut self.levels[level], Level::new(scratch));
            level += 1;
            if level == self.levels.len() {
                self.levels.push(Level::new(scratch));
            }
            run = merge(&full.runs, &self.levels[level].file)?;
        }
        Ok(())
    }

    /// Hands the runs to the shuffle.
    pub fn close(self) {
        lock(&self.shuffle.runs).extend(self.levels.into_iter().flat_map(|level| level.runs));
    }
}

/// Merges the smallest of `runs`, and no more of them than needed, until one merge can read the rest.
pub fn to_one_merge(mut runs: Vec<Run>, scratch: &Arc<Scratch>, threads: usize) -> Result<Vec<Run>> {
    while !fits_one_merge(&runs, scratch) {
        runs.sort_by_key(|run| std::cmp::Reverse(run.bytes()));
        let mut excess = buffer_bytes(&runs) - scratch.limits.merge_bytes;
        let group_bytes = excess.div_ceil(threads).min(scratch.limits.merge_bytes);
        let mut groups = Vec::new();
        while excess > 0 && runs.len() >= 2 {
            let mut group = runs.split_off(runs.len() - 2);
            while buffer_bytes(&group) < group_bytes
                && let Some(run) = runs.pop()
            {
                group.push(run);
            }
            excess = excess.saturating_sub(buffer_bytes(&group[1..]));
            groups.push(group);
        }
        runs.extend(parallel::map(threads, groups, |group| merge(&group, &SpillFile::new(scratch)))?);
    }
    Ok(runs)
}

fn buffer_bytes(runs: &[Run]) -> usize {
    runs.iter().map(Run::buffer_bytes).sum()
}

fn fits_one_merge(runs: &[Run], scratch: &Scratch) -> bool {
    runs.len() <= 2 || buffer_bytes(runs) <= scratch.limits.merge_bytes
}

fn merge(runs: &[Run], file: &Arc<SpillFile>) -> Result<Run> {
    let mut merge = Merge::new(runs, &KeyRange::ALL, &file.scratch, false)?;
    let mut merged = RunWriter::new(file);
    while let Some(next) = merge.peek() {
        merged.push_with(next.key(), record::copy(next.value()))?;
        merge.advance()?;
    }
    merged.finish()
}
