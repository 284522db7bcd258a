use std::marker::PhantomData;
use std::sync::{Arc, OnceLock};

use quern_core::key::{AsKey, Key};
use quern_core::value::{self, Value};
use quern_core::{Error, Result};

use super::tally::Tally;
use crate::shuffle::{Batch, Collector, Shuffle};
use crate::task::Parked;
use crate::{ShuffleId, Task};

/// Takes the keys and values of a `map` function.
pub struct Emitter<K, V> {
    batch: Batch<V>,
    encoded_key: Vec<u8>,
    collector: Box<dyn Collector<V>>,
    shuffle: ShuffleId,
    tally: Tally,
    value_type_checked: bool,
    key_type: PhantomData<fn(K)>,
}

impl<K: Key, V: Value> Emitter<K, V> {
    /// Sends `value` to the group of `key`.
    ///
    /// The key may be borrowed, as a `&str` or a `(&str, u32)`. Emitting one allocates nothing.
    #[inline(always)]
    pub fn emit(&mut self, key: impl AsKey<Key = K>, value: V) -> Result {
        let is_full = key.with_encoded(
            &mut self.encoded_key,
            #[inline(always)]
            |key| self.batch.push(key, value),
        );
        if is_full { self.drain() } else { Ok(()) }
    }

    /// Adds `amount` to the counter `name`, which the job's summary shows.
    pub fn count(&mut self, name: &str, amount: u64) {
        self.tally.count(name, amount);
    }

    #[inline(never)]
    fn drain(&mut self) -> Result {
        let outcome = match self.tally.has_failed() {
            true => Err(Error::cancelled()),
            false => self.check_value_type().and_then(|()| self.collector.absorb(&mut self.batch)),
        };
        self.batch.clear();
        outcome.map_err(|error| self.tally.fail(error))
    }

    /// A type that cannot be read back should fail now, not after all the input is read.
    fn check_value_type(&mut self) -> Result {
        if !self.value_type_checked
            && let Some(first) = self.batch.first_value()
        {
            value::decode::<V>(&value::to_bytes(first)?)?;
            self.value_type_checked = true;
        }
        Ok(())
    }

    pub(super) fn open(inlet: &Inlet<V>, task: &Task<'_>) -> Result<Self> {
        let (shuffle, collect) = inlet.0.get().ok_or_else(|| Error::new("a `map` has no reducer"))?;
        let worker = task.worker;
        Ok(worker.unpark::<Self>(*shuffle).map_or_else(
            || Self {
                batch: Batch::new(),
                encoded_key: Vec::with_capacity(1024),
                collector: collect(&worker.shuffles[*shuffle], worker.quota),
                shuffle: *shuffle,
                tally: Tally::default(),
                value_type_checked: false,
                key_type: PhantomData,
            },
            |parked| *parked,
        ))
    }

    pub(super) fn finish(mut self, task: &Task<'_>) -> Result {
        self.drain()?;
        self.tally.finish(task)?;
        task.worker.parked.borrow_mut().push((self.shuffle, Box::new(self)));
        Ok(())
    }
}

impl<K: Key, V: Value> Parked for Emitter<K, V> {
    fn close(self: Box<Self>) -> Result {
        self.collector.close()
    }
}

/// Makes a thread's collector for a shuffle, with this much memory.
pub(super) type Collect<V> = Arc<dyn Fn(&Arc<Shuffle>, usize) -> Box<dyn Collector<V>> + Send + Sync>;

/// The shuffle that a `map` emits into, which is known once the job says how the pairs are reduced.
pub struct Inlet<V>(Arc<OnceLock<(ShuffleId, Collect<V>)>>);

impl<V> Inlet<V> {
    /// Whether the pairs are reduced.
    pub fn is_connected(&self) -> bool {
        self.0.get().is_some()
    }

    pub(super) fn connect(&self, shuffle: ShuffleId, collect: &Collect<V>) {
        self.0.get_or_init(|| (shuffle, collect.clone()));
    }
}

impl<V> Default for Inlet<V> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<V> Clone for Inlet<V> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}
