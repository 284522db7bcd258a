use std::ops::Range;

use quern_core::scan::load_padded;
use quern_core::value::{self, Value};

/// The most pairs in a batch: enough to overlap their cache misses, few enough to stay in L1.
pub const MAX_PAIRS: usize = 256;
const PAIR_COST: usize = 256;
const ROOM: usize = MAX_PAIRS * PAIR_COST;

/// A key of up to 15 bytes, padded with zeros, and its length.
#[derive(Clone, Copy, PartialEq)]
pub struct ShortKey(pub [u8; 16]);

impl ShortKey {
    pub const MAX_LEN: usize = 15;

    #[inline(always)]
    fn new(key: &[u8]) -> Self {
        Self((load_padded(key) | (key.len() as u128) << 120).to_le_bytes())
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.0[..usize::from(self.0[15] & 15)]
    }
}

/// Pairs on their way to a collector. Short and long keys are kept apart, so that the loops over
/// them do not branch on length.
pub struct Batch<V> {
    pub short: Vec<(ShortKey, V)>,
    pub long: Vec<(Range<usize>, V)>,
    pub long_keys: Vec<u8>,
    /// What the values own on the heap.
    pub heap_bytes: usize,
    /// Counts pairs and bytes at once, so that one comparison tells when the batch is full.
    cost: usize,
    highest_cost: usize,
}

impl<V: Value> Batch<V> {
    pub fn new() -> Self {
        Self {
            short: Vec::with_capacity(MAX_PAIRS),
            long: Vec::with_capacity(MAX_PAIRS),
            long_keys: Vec::with_capacity(ROOM),
            heap_bytes: 0,
            cost: 0,
            highest_cost: 0,
        }
    }

    /// Adds a pair, and says whether the batch is now full.
    #[inline(always)]
    pub fn push(&mut self, key: &[u8], value: V) -> bool {
        let heap_bytes = value::heap_bytes(&value);
        self.heap_bytes += heap_bytes;
        self.cost += PAIR_COST + heap_bytes;
        if key.len() <= ShortKey::MAX_LEN {
            self.short.push((ShortKey::new(key), value));
        } else {
            let start = self.long_keys.len();
            self.long_keys.extend_from_slice(key);
            self.long.push((start..start + key.len(), value));
            self.cost += key.len();
        }
        self.cost >= ROOM
    }

    pub fn first_value(&self) -> Option<&V> {
        self.short.first().map(|(_, value)| value).or(self.long.first().map(|(_, value)| value))
    }

    /// What is left of `quota` beside the buffers that a pair passes through. They keep the size of
    /// the largest pair so far.
    pub fn share_of(&self, quota: usize) -> usize {
        const BUFFERS: usize = 6;
        quota.saturating_sub(BUFFERS * self.highest_cost.max(self.cost)).max(quota / 4)
    }

    pub fn clear(&mut self) {
        self.highest_cost = self.highest_cost.max(self.cost);
        self.short.clear();
        self.long.clear();
        self.long_keys.clear();
        (self.heap_bytes, self.cost) = (0, 0);
    }
}
