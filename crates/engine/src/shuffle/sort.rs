//! Sorts records by key and then by value, eleven bytes at a time.
//!
//! Only small integers are moved and compared. Records that tie are sorted again on their next
//! eleven bytes, so a long shared prefix is read once, not once for every comparison.

use std::ops::Range;

use quern_core::Result;
use quern_core::scan::load_padded;

use super::compact::RunStack;
use super::run::{Run, RunWriter};
use crate::pages::big_vec;

/// Records that are known by number.
pub trait Records {
    fn key(&self, record: u32) -> &[u8];

    fn value(&self, record: u32) -> &[u8];

    fn prefetch(&self, record: u32);

    /// Prefetches what only the memory that [`Records::prefetch`] brought can point to.
    fn prefetch_rest(&self, record: u32);

    fn write(&self, record: u32, run: &mut RunWriter) -> Result;
}

/// From the high end: a digit, how many bytes are left (at most one more than a digit), and the
/// record's number.
pub type Item = u128;

const DIGIT_BYTES: usize = 11;
/// The number of records that are brought into the cache, finished and written together.
const WINDOW: usize = 256;

/// Where a digit comes from.
#[derive(Clone, Copy)]
enum Level {
    Key(usize),
    Value(usize),
}

impl Level {
    /// The level that tells apart records which tie with `item` on this one, if they can differ.
    #[inline]
    fn next(self, item: Item) -> Option<Self> {
        let has_more = usize::from((item >> 32) as u8) > DIGIT_BYTES;
        match self {
            Self::Key(at) if has_more => Some(Self::Key(at + DIGIT_BYTES)),
            Self::Key(_) => Some(Self::Value(0)),
            Self::Value(at) => has_more.then_some(Self::Value(at + DIGIT_BYTES)),
        }
    }

    #[inline(always)]
    fn item(self, records: &impl Records, record: u32) -> Item {
        let rest = match self {
            Self::Key(at) => &records.key(record)[at..],
            Self::Value(at) => &records.value(record)[at..],
        };
        let digit = load_padded(rest).swap_bytes() & u128::MAX << 40;
        digit | (rest.len().min(DIGIT_BYTES + 1) as u128) << 32 | u128::from(record)
    }
}

/// Sorts the `count` records that `numbers` names into a new run.
pub fn into_run(
    records: &impl Records,
    count: usize,
    numbers: impl Iterator<Item = u32>,
    runs: &RunStack,
) -> Result<Run> {
    let mut run = runs.writer();
    let mut items = big_vec(count);
    let Some(partitioner) = &runs.shuffle.partitioner else {
        items.extend(numbers.map(|record| Level::Key(0).item(records, record)));
        sort_items(&mut items);
        write_in_order(records, &mut items, &mut run)?;
        return run.finish();
    };
    for record in numbers {
        items.push(((partitioner.choose)(records.key(record))? as Item) << 32 | Item::from(record));
    }
    sort_items(&mut items);
    for partition in items.chunk_by_mut(ties) {
        run.start_partition((partition[0] >> 32) as u32);
        sort_on(Level::Key(0), records, partition);
        write_in_order(records, partition, &mut run)?;
    }
    run.finish()
}

/// Writes `items`, which are sorted on their first digit, and breaks their ties on the way.
fn write_in_order(records: &impl Records, items: &mut [Item], run: &mut RunWriter) -> Result {
    // Ranges that are sorted on a level. The last one comes first in the run.
    let mut pending = vec![(0..items.len(), Level::Key(0))];
    let mut small_ties = Vec::new();
    while let Some((range, level)) = pending.pop() {
        let len = next_window(&items[range.clone()]);
        let window = range.start..range.start + len;
        if window.end < range.end {
            pending.push((window.end..range.end, level));
        }
        if len > 2 * WINDOW
            && let Some(next) = level.next(items[window.start])
        {
            sort_on(next, records, &mut items[window.clone()]);
            pending.push((window, next));
            continue;
        }
        let window = &mut items[window];
        if len <= 2 * WINDOW {
            warm(records, window);
            break_ties(records, window, level, &mut small_ties);
        }
        window.iter().try_for_each(|&item| records.write(item as u32, run))?;
    }
    Ok(())
}

/// The length of either one large tie, or about [`WINDOW`] items that end where a tie ends.
fn next_window(items: &[Item]) -> usize {
    let Some(last) = items.get(WINDOW) else { return items.len() };
    let tie_end = WINDOW + items[WINDOW..].iter().take_while(|item| ties(item, last)).count();
    let tie_start = items[..WINDOW].iter().rposition(|item| !ties(item, last)).map_or(0, |at| at + 1);
    if tie_start == 0 { tie_end } else { tie_start }
}

fn break_ties(
    records: &impl Records,
    items: &mut [Item],
    level: Level,
    pending: &mut Vec<(Range<usize>, Level)>,
) {
    pending.push((0..items.len(), level));
    while let Some((range, level)) = pending.pop() {
        let mut start = range.start;
        for tie in items[range].chunk_by_mut(ties) {
            match (&*tie, level.next(tie[0])) {
                ([_], _) | (_, None) => {}
                (&[a, b], _) => {
                    let whole = |item: Item| (records.key(item as u32), records.value(item as u32));
                    if whole(a) > whole(b) {
                        tie.swap(0, 1);
                    }
                }
                (_, Some(next)) => {
                    tie.iter_mut().for_each(|item| *item = next.item(records, *item as u32));
                    sort_items(tie);
                    pending.push((start..start + tie.len(), next));
                }
            }
            start += tie.len();
        }
    }
}

fn sort_on(level: Level, records: &impl Records, items: &mut [Item]) {
    for window in items.chunks_mut(WINDOW) {
        warm(records, window);
        window.iter_mut().for_each(|item| *item = level.item(records, *item as u32));
    }
    sort_items(items);
}

#[inline]
fn warm(records: &impl Records, items: &[Item]) {
    items.iter().for_each(|&item| records.prefetch(item as u32));
    items.iter().for_each(|&item| records.prefetch_rest(item as u32));
}

#[inline]
fn ties(a: &Item, b: &Item) -> bool {
    a >> 32 == b >> 32
}

/// Not generic, so that it is compiled once and not in every job.
fn sort_items(items: &mut [Item]) {
    items.sort_unstable_by_key(|item| item >> 32);
}
