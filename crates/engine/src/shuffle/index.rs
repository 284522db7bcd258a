//! The hash index of a table: from a 32-bit hash to the numbers of the entries that have it.

use wide::u32x8;

use crate::pages::{BigVec, big_vec, prefetch};

const SLOTS: usize = 8;
/// The average number of used slots at which the index doubles.
const MAX_LOAD: usize = 6;
const FREE: u32 = 0;

/// One cache line, searched without a branch.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Bucket {
    hashes: [u32; SLOTS],
    entries: [u32; SLOTS],
}

impl Bucket {
    #[inline(always)]
    fn slots_with(&self, hash: u32) -> u32 {
        u32x8::from_array(self.hashes).simd_eq(u32x8::splat(hash)).to_bitmask()
    }
}

/// A hash that is never [`FREE`].
#[derive(Clone, Copy, Default)]
pub struct Hash(u32);

impl Hash {
    #[inline(always)]
    pub fn new(hash: u64) -> Self {
        Self((hash >> 32) as u32 | 1)
    }
}

pub struct Index {
    buckets: BigVec<Bucket>,
    /// The high bits of a hash choose the bucket, so doubling walks both indexes front to back.
    shift: u32,
    len: usize,
}

impl Index {
    /// Beyond this, too few bits of a hash are left to tell the entries of a bucket apart.
    pub const MAX_ENTRIES: usize = 1 << 26;

    pub fn new() -> Self {
        Self::with_bits(6)
    }

    fn with_bits(bits: u32) -> Self {
        let mut buckets = big_vec(1 << bits);
        buckets.resize(1 << bits, Bucket::default());
        Self { buckets, shift: 32 - bits, len: 0 }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// The hashes whose `bits` highest bits are zero, which lie in the first buckets.
    pub fn sample(&self, bits: u32) -> impl Iterator<Item = u32> {
        let hashes =
            self.buckets.iter().take((self.buckets.len() >> bits) + 1).flat_map(|bucket| bucket.hashes);
        hashes.filter(move |&hash| hash != FREE && hash.leading_zeros() >= bits)
    }

    #[inline(always)]
    fn home(&self, hash: Hash) -> usize {
        (hash.0 >> self.shift) as usize
    }

    #[inline(always)]
    pub fn prefetch(&self, hash: Hash) {
        prefetch(self.buckets.as_ptr().wrapping_add(self.home(hash)));
    }

    /// An entry that very likely has `hash` if any does. The caller must compare the keys.
    #[inline(always)]
    pub fn guess(&self, hash: Hash) -> u32 {
        let bucket = &self.buckets[self.home(hash)];
        bucket.entries[bucket.slots_with(hash.0).trailing_zeros() as usize % SLOTS]
    }

    /// The entry with `hash` that `is_match` accepts. If there is none, the next entry number is
    /// recorded for `hash`, and the caller must add that entry.
    #[inline]
    pub fn find_or_add(&mut self, hash: Hash, is_match: impl Fn(usize) -> bool) -> Option<usize> {
        let found = self.find_or_put(hash, self.len as u32, is_match);
        if found.is_none() {
            self.len += 1;
            if self.len > self.buckets.len() * MAX_LOAD {
                self.double();
            }
        }
        found
    }

    #[inline(always)]
    fn find_or_put(&mut self, hash: Hash, new_entry: u32, is_match: impl Fn(usize) -> bool) -> Option<usize> {
        let mut at = self.home(hash);
        loop {
            let bucket = &mut self.buckets[at];
            let mut candidates = bucket.slots_with(hash.0);
            while candidates != 0 {
                let entry = bucket.entries[candidates.trailing_zeros() as usize % SLOTS] as usize;
                if is_match(entry) {
                    return Some(entry);
                }
                candidates &= candidates - 1;
            }
            let free = bucket.slots_with(FREE);
            if free != 0 {
                let slot = free.trailing_zeros() as usize % SLOTS;
                (bucket.hashes[slot], bucket.entries[slot]) = (hash.0, new_entry);
                return None;
            }
            at = (at + 1) & (self.buckets.len() - 1);
        }
    }

    #[cold]
    fn double(&mut self) {
        let mut doubled = Self { len: self.len, ..Self::with_bits(32 - self.shift + 1) };
        // Counted on the side: a vector load of a bucket that was just written would stall.
        let mut used = big_vec(doubled.buckets.len());
        used.resize(doubled.buckets.len(), 0u8);
        for bucket in &self.buckets {
            for (&hash, &entry) in
                bucket.hashes.iter().zip(&bucket.entries).take_while(|(hash, _)| **hash != FREE)
            {
                let mut at = doubled.home(Hash(hash));
                while usize::from(used[at]) == SLOTS {
                    at = (at + 1) & (used.len() - 1);
                }
                let (target, slot) = (&mut doubled.buckets[at], usize::from(used[at]) % SLOTS);
                (target.hashes[slot], target.entries[slot]) = (hash, entry);
                used[at] += 1;
            }
        }
        *self = doubled;
    }
}
