//! Keeps every pair of a shuffle that has no combiner.

use std::sync::Arc;

use quern_core::value::{self, Value};
use quern_core::{Error, Result};

use super::compact::RunStack;
use super::record::{self, Span};
use super::run::RunWriter;
use super::sort::{self, Item, Records};
use super::{Batch, Collector, Shuffle};
use crate::pages::{BigVec, append, big_vec, prefetch};

/// Sorting more at once misses the cache more than merging the extra runs costs.
const MAX_BYTES: usize = 64 << 20;

/// Appends the bytes that a value sorts by. It gets the key to name it in an error.
pub type ValueOrder<V> = Arc<dyn Fn(&[u8], &V, &mut Vec<u8>) -> Result + Send + Sync>;

pub struct Buffer<V> {
    arena: Arena,
    count: usize,
    encoded: Vec<u8>,
    order: Option<ValueOrder<V>>,
    quota: usize,
    runs: RunStack,
}

/// Records, one after another. A record's number is its offset.
struct Arena(BigVec<u8>);

impl Arena {
    #[inline(always)]
    fn span(&self, at: u32) -> Span {
        Span::at(&self.0, at as usize).unwrap_or_default()
    }
}

impl Records for Arena {
    #[inline]
    fn key(&self, at: u32) -> &[u8] {
        &self.0[self.span(at).key]
    }

    #[inline]
    fn value(&self, at: u32) -> &[u8] {
        &self.0[self.span(at).value()]
    }

    #[inline]
    fn prefetch(&self, at: u32) {
        for line in [0, 64, 128] {
            prefetch(self.0.as_ptr().wrapping_add(at as usize + line));
        }
    }

    fn prefetch_rest(&self, _: u32) {}

    #[inline]
    fn write(&self, at: u32, run: &mut RunWriter) -> Result {
        let span = self.span(at);
        run.push_with(&self.0[span.key.clone()], record::copy(&self.0[span.value()]))
    }
}

impl<V: Value> Buffer<V> {
    pub fn new(shuffle: &Arc<Shuffle>, quota: usize, order: Option<ValueOrder<V>>) -> Self {
        let (arena, runs) = (Arena(big_vec(0)), RunStack::new(shuffle));
        Self { arena, count: 0, encoded: Vec::new(), order, quota, runs }
    }

    /// Values sort by their bytes. With an order, its bytes come first, and their length last.
    #[inline]
    fn encode(&mut self, key: &[u8], value: &V) -> Result {
        record::append(&mut self.encoded, &[], key, |out| {
            let Some(order) = &self.order else { return value::encode(value, out) };
            let start = out.len();
            order(key, value, out)?;
            let order_len = (out.len() - start) as u32;
            value::encode(value, out).map(|()| out.extend(order_len.to_le_bytes()))
        })
    }

    /// Decodes a value that a buffer with an order wrote.
    #[inline]
    pub fn decode_ordered(bytes: &[u8]) -> Result<V> {
        let value =
            bytes.split_last_chunk().and_then(|(rest, len)| rest.get(u32::from_le_bytes(*len) as usize..));
        value::decode(value.ok_or_else(|| Error::new("a value in the shuffle is damaged"))?)
    }

    fn flush(&mut self) -> Result {
        let run = self.arena.sorted(std::mem::take(&mut self.count), &self.runs)?;
        self.runs.push(run)
    }
}

impl Arena {
    fn sorted(&mut self, count: usize, runs: &RunStack) -> Result<super::Run> {
        // Pages from an earlier, longer filling would be resident beside this one's sort items.
        self.0.shrink_to_fit();
        let offsets = std::iter::successors(Some(0), |&at| Some(self.span(at).end as u32));
        let run = sort::into_run(self, count, offsets.take(count), runs);
        self.0.clear();
        run
    }
}

impl<V: Value> Collector<V> for Buffer<V> {
    fn absorb(&mut self, batch: &mut Batch<V>) -> Result {
        self.encoded.clear();
        batch.short.iter().try_for_each(|(key, value)| self.encode(key.bytes(), value))?;
        batch.long.iter().try_for_each(|(key, value)| self.encode(&batch.long_keys[key.clone()], value))?;
        append(&mut self.arena.0, &self.encoded);
        self.count += batch.short.len() + batch.long.len();
        let bytes = self.arena.0.len() + self.count * size_of::<Item>();
        if bytes >= batch.share_of(self.quota).min(MAX_BYTES) { self.flush() } else { Ok(()) }
    }

    fn close(mut self: Box<Self>) -> Result {
        self.flush().map(|()| self.runs.close())
    }
}
