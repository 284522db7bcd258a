//! Combines the values of equal keys as they are emitted.

use std::hash::{BuildHasher, Hasher};
use std::marker::PhantomData;
use std::sync::Arc;

use foldhash::quality::RandomState;
use quern_core::Result;
use quern_core::key::{self, Key};
use quern_core::panic::catch;
use quern_core::value::{self, Value};

use super::batch::{Batch, MAX_PAIRS, ShortKey};
use super::compact::RunStack;
use super::index::{Hash, Index};
use super::repeats::Repeats;
use super::run::RunWriter;
use super::sort::{self, Records};
use super::{Collector, Shuffle};
use crate::pages::{BigVec, append, big_vec, prefetch};

/// An entry's share of the index while that doubles, which is more than sorting takes.
const INDEX_BYTES_PER_ENTRY: usize = 33;

pub struct Table<K, V, F> {
    index: Index,
    contents: Contents<V>,
    hasher: RandomState,
    combine: Arc<F>,
    /// What the values owned when last measured, plus all that has been combined into them since.
    heap_bytes: usize,
    quota: usize,
    repeats: Repeats,
    runs: RunStack,
    key_type: PhantomData<K>,
}

/// Entries lie in the order of their arrival, which keeps the frequent and the recent ones together.
struct Contents<V> {
    entries: BigVec<Entry<V>>,
    long_keys: BigVec<u8>,
}

struct Entry<V> {
    /// A short key, or the place of a long one.
    key: ShortKey,
    value: V,
}

/// In the length byte, where no short key has it.
const LONG: u128 = 0xFF << 120;

impl<V> Contents<V> {
    fn new() -> Self {
        Self { entries: big_vec(0), long_keys: big_vec(0) }
    }

    #[inline(always)]
    fn key_of<'a>(&'a self, entry: &'a Entry<V>) -> &'a [u8] {
        let place = u128::from_le_bytes(entry.key.0);
        if place < LONG {
            return entry.key.bytes();
        }
        &self.long_keys[place as u64 as usize..][..((place ^ LONG) >> 64) as usize]
    }

    #[inline]
    fn push_long(&mut self, key: &[u8], value: V) {
        let place = LONG | (key.len() as u128) << 64 | self.long_keys.len() as u128;
        append(&mut self.long_keys, key);
        self.entries.push(Entry { key: ShortKey(place.to_le_bytes()), value });
    }

    #[inline(always)]
    fn prefetch_entry(&self, entry: u32) {
        let start = self.entries.as_ptr().wrapping_add(entry as usize).cast::<u8>();
        prefetch(start);
        prefetch(start.wrapping_add(size_of::<Entry<V>>() - 1));
    }
}

impl<V: Value> Records for Contents<V> {
    #[inline]
    fn key(&self, entry: u32) -> &[u8] {
        self.key_of(&self.entries[entry as usize])
    }

    fn value(&self, _: u32) -> &[u8] {
        // No two entries have the same key.
        &[]
    }

    #[inline]
    fn prefetch(&self, entry: u32) {
        self.prefetch_entry(entry);
    }

    #[inline]
    fn prefetch_rest(&self, entry: u32) {
        if let Some(entry) = self.entries.get(entry as usize) {
            // For a short key this prefetches the first long one, which costs less than a branch.
            let is_long = entry.key.0[15] == 0xFF;
            let offset = u128::from_le_bytes(entry.key.0) as usize;
            let start =
                self.long_keys.as_ptr().wrapping_add(std::hint::select_unpredictable(is_long, offset, 0));
            prefetch(start);
            prefetch(start.wrapping_add(48));
        }
    }

    #[inline]
    fn write(&self, entry: u32, run: &mut RunWriter) -> Result {
        let entry = &self.entries[entry as usize];
        run.push_with(self.key_of(entry), |out| value::encode(&entry.value, out))
    }
}

impl<K: Key, V: Value, F: Fn(&mut V, V) -> Result> Table<K, V, F> {
    pub fn new(shuffle: &Arc<Shuffle>, quota: usize, combine: Arc<F>) -> Self {
        Self {
            index: Index::new(),
            contents: Contents::new(),
            hasher: RandomState::default(),
            combine,
            heap_bytes: 0,
            quota,
            repeats: Repeats::new(),
            runs: RunStack::new(shuffle),
            key_type: PhantomData,
        }
    }

    /// The likely entry of each hash. A pass over the whole batch lets its cache misses overlap.
    #[inline]
    fn look_up(&self, hashes: impl Iterator<Item = u64>, found: &mut [(Hash, u32)]) {
        for (hash, (slot, _)) in hashes.zip(found.iter_mut()) {
            *slot = Hash::new(hash);
            self.index.prefetch(*slot);
        }
        for (hash, guess) in found {
            *guess = self.index.guess(*hash);
            self.contents.prefetch_entry(*guess);
        }
    }

    fn absorb_short(&mut self, batch: &mut Batch<V>) -> Result {
        let found = &mut [Default::default(); MAX_PAIRS][..batch.short.len()];
        self.look_up(
            batch.short.iter().map(|(key, _)| self.hasher.hash_one(u128::from_le_bytes(key.0))),
            found,
        );
        let (entries, combine) = (&mut self.contents.entries, &*self.combine);
        let mut at = 0;
        let combined = catch(|| {
            for ((key, value), &(hash, guess)) in batch.short.drain(..).zip(&*found) {
                at = guess as usize;
                if entries.get(at).is_none_or(|entry| entry.key != key) {
                    let Some(found) = find_short(&mut self.index, hash, entries, key) else {
                        entries.push(Entry { key, value });
                        continue;
                    };
                    at = found;
                }
                combine(&mut entries[at].value, value)?;
            }
            Ok(())
        });
        combined.map_err(|error| error.at(|| key::describe::<K>(entries[at].key.bytes())))
    }

    fn absorb_long(&mut self, batch: &mut Batch<V>) -> Result {
        let found = &mut [Default::default(); MAX_PAIRS][..batch.long.len()];
        let hashes = batch.long.iter().map(|(place, _)| {
            let mut hasher = self.hasher.build_hasher();
            hasher.write(&batch.long_keys[place.clone()]);
            hasher.finish()
        });
        self.look_up(hashes, found);
        found.iter().for_each(|&(_, guess)| self.contents.prefetch_rest(guess));
        let (contents, combine) = (&mut self.contents, &*self.combine);
        for ((place, value), &(hash, _)) in batch.long.drain(..).zip(&*found) {
            let key = &batch.long_keys[place];
            match self.index.find_or_add(hash, |at| contents.key_of(&contents.entries[at]) == key) {
                Some(at) => catch(|| combine(&mut contents.entries[at].value, value))
                    .map_err(|error| error.at(|| key::describe::<K>(key)))?,
                None => contents.push_long(key, value),
            }
        }
        Ok(())
    }

    fn is_full(&mut self, quota: usize) -> bool {
        let Contents { entries, long_keys } = &self.contents;
        let own_bytes = entries.len() * (size_of::<Entry<V>>() + INDEX_BYTES_PER_ENTRY) + long_keys.len();
        if own_bytes + self.heap_bytes < quota {
            return self.repeats.should_flush(&self.index);
        }
        // Combining may have dropped most of what came in. Demanding a free quarter keeps the cost
        // of measuring in proportion to the input.
        self.heap_bytes = entries.iter().map(|entry| value::heap_bytes(&entry.value)).sum();
        own_bytes + self.heap_bytes >= quota / 4 * 3 || self.repeats.should_flush(&self.index)
    }

    fn flush(&mut self) -> Result {
        (self.index, self.heap_bytes) = (Index::new(), 0);
        let contents = std::mem::replace(&mut self.contents, Contents::new());
        let count = contents.entries.len();
        let run = sort::into_run(&contents, count, 0..count as u32, &self.runs)?;
        drop(contents);
        self.runs.push(run)
    }
}

impl<K: Key, V: Value, F: Fn(&mut V, V) -> Result> Collector<V> for Table<K, V, F> {
    fn absorb(&mut self, batch: &mut Batch<V>) -> Result {
        self.heap_bytes += batch.heap_bytes;
        self.absorb_short(batch)?;
        self.absorb_long(batch)?;
        if self.is_full(batch.share_of(self.quota)) { self.flush() } else { Ok(()) }
    }

    fn close(mut self: Box<Self>) -> Result {
        self.flush().map(|()| self.runs.close())
    }
}

/// Out of line, which leaves the registers to the loop over keys that are known.
#[inline(never)]
fn find_short<V>(index: &mut Index, hash: Hash, entries: &[Entry<V>], key: ShortKey) -> Option<usize> {
    index.find_or_add(hash, |at| entries[at].key == key)
}
