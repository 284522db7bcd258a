//! Merges runs with a tree of losers.

use std::cmp::Ordering;
use std::ops::Range;

use quern_core::Result;
use quern_core::scan::load_padded;

use super::KeyRange;
use super::record::Span;
use super::run::Run;
use super::scratch::Scratch;

/// A key's first 16 bytes as a number, which settles most comparisons.
#[inline(always)]
pub fn head_of(key: &[u8]) -> u128 {
    load_padded(key).swap_bytes()
}

struct Cursor<'a> {
    run: &'a Run,
    next_block: u64,
    /// The offsets that the readers of other ranges never touch.
    private: Range<u64>,
    block: Vec<u8>,
    span: Span,
    /// Of the current key; the greatest number once the run has ended.
    head: u128,
    ended: bool,
}

impl Cursor<'_> {
    #[inline(always)]
    fn key(&self) -> &[u8] {
        &self.block[self.span.key.clone()]
    }

    #[inline(always)]
    fn value(&self) -> &[u8] {
        &self.block[self.span.value()]
    }

    #[inline(always)]
    fn advance(&mut self, reading: &Reading<'_>) -> Result {
        match Span::at(&self.block, self.span.end) {
            Some(span) => {
                self.span = span;
                self.head = head_of(self.key());
                Ok(())
            }
            None => self.advance_to_next_block(reading),
        }
    }

    #[inline(never)]
    fn advance_to_next_block(&mut self, reading: &Reading<'_>) -> Result {
        self.span = Span::default();
        if self.next_block == self.run.bytes() {
            (self.head, self.ended, self.block) = (u128::MAX, true, Vec::new());
            return Ok(());
        }
        self.next_block = self.run.read_block(self.next_block, &self.private, &mut self.block)?;
        reading.scratch.monitor.advance(if reading.is_progress { self.block.len() as u64 } else { 0 })?;
        self.advance(reading)
    }

    #[inline(always)]
    fn precedes(&self, other: &Self) -> bool {
        if self.head != other.head {
            return self.head < other.head;
        }
        match self.ended.cmp(&other.ended).then_with(|| self.key().cmp(other.key())) {
            Ordering::Equal => self.value() < other.value(),
            order => order.is_lt(),
        }
    }
}

struct Reading<'a> {
    scratch: &'a Scratch,
    is_progress: bool,
}

/// The records of several runs, in order.
pub struct Merge<'a> {
    cursors: Vec<Cursor<'a>>,
    /// The winner first. Node `n` has the children `2n` and `2n + 1`, and cursors are the leaves.
    tree: Vec<usize>,
    reading: Reading<'a>,
}

impl<'a> Merge<'a> {
    /// Starts at the start of `range`. The caller must stop at its end, and nobody can read it again.
    /// With `is_progress`, what is read counts as the progress of the running stage.
    pub fn new(runs: &'a [Run], range: &KeyRange, scratch: &'a Scratch, is_progress: bool) -> Result<Self> {
        let seeking = Reading { scratch, is_progress: false };
        let seek = |run: &'a Run| {
            let (next_block, block) = (run.block_before(&range.start), Vec::new());
            let mut cursor = Cursor {
                run,
                next_block,
                private: 0..0,
                block,
                span: Span::default(),
                head: 0,
                ended: false,
            };
            cursor.advance(&seeking)?;
            while !cursor.ended && cursor.key() < range.start.as_slice() {
                cursor.advance(&seeking)?;
            }
            // Readers of earlier ranges stop in this block, and those of later ones seek to the other.
            cursor.private =
                cursor.next_block..range.end.as_ref().map_or(run.bytes(), |end| run.block_before(end));
            Ok(cursor)
        };
        let cursors: Vec<_> = runs.iter().map(seek).collect::<Result<_>>()?;

        let leaves = cursors.len();
        let mut tree = vec![0; leaves.max(1)];
        let mut winners: Vec<_> = (0..leaves).chain(0..leaves).collect();
        for node in (1..leaves).rev() {
            let (a, b) = (winners[2 * node], winners[2 * node + 1]);
            (winners[node], tree[node]) = if cursors[b].precedes(&cursors[a]) { (b, a) } else { (a, b) };
        }
        tree[0] = winners.get(1).copied().unwrap_or(0);
        Ok(Self { cursors, tree, reading: Reading { scratch, is_progress } })
    }

    /// The current record.
    #[inline(always)]
    pub fn peek(&self) -> Option<Record<'_>> {
        self.cursors.get(self.tree[0]).filter(|cursor| !cursor.ended).map(Record)
    }

    /// Moves past the current record, which must exist.
    #[inline]
    pub fn advance(&mut self) -> Result {
        let mut winner = self.tree[0];
        self.cursors[winner].advance(&self.reading)?;
        let mut node = (winner + self.cursors.len()) / 2;
        while node > 0 {
            let rival = self.tree[node];
            let rival_wins = self.cursors[rival].precedes(&self.cursors[winner]);
            self.tree[node] = std::hint::select_unpredictable(rival_wins, winner, rival);
            winner = std::hint::select_unpredictable(rival_wins, rival, winner);
            node /= 2;
        }
        self.tree[0] = winner;
        Ok(())
    }
}

#[derive(Clone, Copy)]
pub struct Record<'a>(&'a Cursor<'a>);

impl<'a> Record<'a> {
    #[inline(always)]
    pub fn head(self) -> u128 {
        self.0.head
    }

    #[inline(always)]
    pub fn key(self) -> &'a [u8] {
        self.0.key()
    }

    #[inline(always)]
    pub fn value(self) -> &'a [u8] {
        self.0.value()
    }
}
