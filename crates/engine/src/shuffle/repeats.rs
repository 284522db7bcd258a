//! Decides whether a table that has grown large should go on growing.
//!
//! Where keys come in bursts and then never again, as identifiers do in source code, a larger table
//! only takes more memory and misses the cache more. Where they come back, sorting a table out early
//! means sorting the same keys over and over. A sample of the hashes tells the two apart.

use foldhash::HashSet;

use super::index::Index;

/// As many as an index of 16 MiB holds.
const FIRST_LIMIT: usize = 3 << 19;
/// One hash in 2^12 is sampled: about 400 of the first table, and 250,000 for a billion keys.
const SAMPLE_BITS: u32 = 12;
const MAX_SAMPLES: usize = 1 << 18;

pub struct Repeats {
    limit: usize,
    /// From the tables that were sorted out.
    seen: HashSet<u32>,
}

impl Repeats {
    pub fn new() -> Self {
        Self { limit: FIRST_LIMIT, seen: HashSet::default() }
    }

    /// Whether the table with `index` should be sorted out now, although memory allows for more.
    #[inline]
    pub fn should_flush(&mut self, index: &Index) -> bool {
        index.len() + super::batch::MAX_PAIRS > self.limit && !self.raise_limit(index)
    }

    #[cold]
    fn raise_limit(&mut self, index: &Index) -> bool {
        let sample: Vec<_> = index.sample(SAMPLE_BITS).collect();
        let repeated = sample.iter().filter(|hash| self.seen.contains(hash)).count();
        if 3 * repeated > sample.len() && 2 * self.limit <= Index::MAX_ENTRIES {
            self.limit *= 2;
            return true;
        }
        if self.seen.len() < MAX_SAMPLES {
            self.seen.extend(sample);
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use super::super::index::Hash;
    use super::*;

    /// How often a table is sorted out while it meets these keys.
    fn flushes(keys: impl Iterator<Item = u64>) -> usize {
        let (mut repeats, mut index, mut flushes) =
            (Repeats { limit: FIRST_LIMIT / 4, ..Repeats::new() }, Index::new(), 0);
        for key in keys {
            index.find_or_add(Hash::new(key.wrapping_mul(0x9E37_79B9_7F4A_7C15)), |_| true);
            if repeats.should_flush(&index) {
                (index, flushes) = (Index::new(), flushes + 1);
            }
        }
        flushes
    }

    #[test]
    fn a_table_grows_only_for_keys_that_come_back() {
        assert_eq!(flushes(0..4_000_000), 10);
        assert_eq!(flushes((0..4_000_000).map(|n| n % 600_000)), 1);
    }
}
