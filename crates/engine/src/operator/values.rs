use std::marker::PhantomData;
use std::sync::Arc;

use quern_core::key::{self, Key, Position};
use quern_core::panic::catch;
use quern_core::value::{self, Value};
use quern_core::{Error, Result};

use super::Inlet;
use super::emitter::Collect;
use crate::ShuffleId;
use crate::shuffle::{Buffer, Groups, ValueOrder};

/// The values of one key. They stream, so there may be more than fit in memory.
///
/// Their order is set by `sort_values_by`. Without it, and among ties, they come in the order of
/// their encoded bytes: not a meaningful order, but the same on every run and every runner.
pub struct Values<'a, V> {
    groups: Groups<'a>,
    is_ordered: bool,
    /// False while the other side of a cogroup is at a key that this side lacks.
    is_current: bool,
    /// Ends the iteration, and fails the job when the user's function returns.
    failure: Option<Error>,
    value_type: PhantomData<V>,
}

impl<V: Value> Iterator for Values<'_, V> {
    type Item = V;

    #[inline]
    fn next(&mut self) -> Option<V> {
        if !self.is_current {
            return None;
        }
        let is_ordered = self.is_ordered;
        let decode =
            |bytes: &[u8]| if is_ordered { Buffer::decode_ordered(bytes) } else { value::decode(bytes) };
        self.groups.next_value(decode).unwrap_or_else(|error| {
            (self.failure, self.is_current) = (Some(error), false);
            None
        })
    }
}

impl<'a, V> Values<'a, V> {
    pub(super) fn new(groups: Option<Groups<'a>>, is_ordered: bool) -> Result<Self> {
        let groups = groups.ok_or_else(|| Error::new("a reducer has no shuffle"))?;
        Ok(Self { groups, is_ordered, is_current: true, failure: None, value_type: PhantomData })
    }

    #[inline]
    pub(super) fn next_key(&mut self) -> Result<bool> {
        self.groups.next_key()
    }

    #[inline]
    pub(super) fn key(&self) -> &[u8] {
        self.groups.key()
    }

    pub(super) fn set_current(&mut self, is_current: bool) {
        self.is_current = is_current;
    }

    /// The failure that cut the values short, which outranks whatever the user made of that.
    #[inline]
    pub(super) fn check(&mut self, outcome: Result) -> Result {
        self.failure.take().map_or(outcome, Err)
    }
}

/// The `map` steps that emit into one shuffle, and the order of its values.
pub struct Grouping<V> {
    /// One for each `map`.
    pub inlets: Vec<Inlet<V>>,
    order: Option<ValueOrder<V>>,
}

impl<V: Value> Grouping<V> {
    /// For the `map` that has `inlet`.
    pub fn new(inlet: Inlet<V>) -> Self {
        Self { inlets: vec![inlet], order: None }
    }

    /// Adds the steps of `other`, and takes its order if this has none.
    pub fn union(&mut self, other: Self) {
        self.inlets.extend(other.inlets);
        self.order = self.order.take().or(other.order);
    }

    /// Orders each key's values by `sort_key`.
    pub fn sort_values_by<K: Key, S: Key>(&mut self, sort_key: impl Fn(&V) -> S + Send + Sync + 'static) {
        self.order = Some(Arc::new(move |key, value, out| {
            let sort_key =
                catch(|| Ok(sort_key(value))).map_err(|error| error.at(|| key::describe::<K>(key)))?;
            sort_key.encode(out, Position::Inner);
            Ok(())
        }));
    }

    pub(super) fn connect(&self, shuffle: ShuffleId, collect: &Collect<V>) {
        self.inlets.iter().for_each(|inlet| inlet.connect(shuffle, collect));
    }

    /// Keeps every pair for a reducer, and says whether the values carry an order.
    pub(super) fn connect_buffers(&self, shuffle: ShuffleId) -> bool {
        let order = self.order.clone();
        let collect: Collect<V> =
            Arc::new(move |shuffle, quota| Box::new(Buffer::new(shuffle, quota, order.clone())));
        self.connect(shuffle, &collect);
        self.is_ordered()
    }

    /// Whether the values have an order.
    pub fn is_ordered(&self) -> bool {
        self.order.is_some()
    }
}
