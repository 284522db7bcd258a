//! Stages that read a shuffle.

use std::sync::Arc;

use quern_core::key::{self, Key};
use quern_core::panic::catch;
use quern_core::value::Value;
use quern_core::{Error, Result};

use super::emitter::Collect;
use super::{Grouping, Outlet, Output, Values};
use crate::shuffle::Table;
use crate::{Partitioner, ShuffleId, StageInput};

/// Folds each key's values into one with `function`, before and after the shuffle.
pub fn combine<K: Key, V: Value>(
    (shuffle, grouping): (ShuffleId, &Grouping<V>),
    function: impl Fn(&mut V, V) -> Result + Send + Sync + 'static,
    outlet: Outlet<(K, V)>,
) -> StageInput {
    let function = Arc::new(function);
    let shared = function.clone();
    let collect: Collect<V> =
        Arc::new(move |shuffle, quota| Box::new(Table::<K, V, _>::new(shuffle, quota, shared.clone())));
    grouping.connect(shuffle, &collect);
    StageInput::Shuffles(
        vec![shuffle],
        Box::new(move |mut sides, task| {
            let mut values = Values::<V>::new(sides.pop(), false)?;
            let mut consumer = outlet.open(task)?;
            let mut last_pair: Option<(K, V)> = None;
            while values.next_key()? {
                let outcome = catch(|| {
                    let Some(mut total) = values.next() else { return Ok(()) };
                    values.try_for_each(|value| function(&mut total, value))?;
                    let pair = match &mut last_pair {
                        Some(pair) => {
                            pair.1 = total;
                            key::decode_into(&mut pair.0, values.key()).map(|()| pair)?
                        }
                        None => last_pair.insert((key::decode(values.key())?, total)),
                    };
                    consumer.push(pair)
                });
                values.check(outcome).map_err(|error| error.at(|| key::describe::<K>(values.key())))?;
            }
            consumer.finish(task)
        }),
    )
}

/// Calls `function` on each key and its values, with state from `setup`.
pub fn reduce<K: Key, V: Value, S, U: ?Sized + 'static>(
    (shuffle, grouping): (ShuffleId, &Grouping<V>),
    setup: impl Fn() -> Result<S> + Send + Sync + 'static,
    function: impl Fn(&mut S, &K, &mut Values<'_, V>, &mut Output<U>) -> Result + Send + Sync + 'static,
    outlet: Outlet<U>,
) -> StageInput {
    let is_ordered = grouping.connect_buffers(shuffle);
    StageInput::Shuffles(
        vec![shuffle],
        Box::new(move |mut sides, task| {
            let mut values = Values::new(sides.pop(), is_ordered)?;
            let (mut state, mut out, mut last_key) = (setup()?, Output::open(&outlet, task)?, None);
            while values.next_key()? {
                let key = key::decode_reusing(&mut last_key, values.key())?;
                let outcome = catch(|| function(&mut state, key, &mut values, &mut out));
                values.check(outcome).map_err(|error| error.at(|| key::describe::<K>(values.key())))?;
            }
            out.finish(task)
        }),
    )
}

/// Calls `function` on each key of either shuffle, with its values from both.
pub fn cogroup<K: Key, V: Value, W: Value, U: ?Sized + 'static>(
    (left_shuffle, left): (ShuffleId, &Grouping<V>),
    (right_shuffle, right): (ShuffleId, &Grouping<W>),
    function: impl Fn(&K, &mut Values<'_, V>, &mut Values<'_, W>, &mut Output<U>) -> Result
    + Send
    + Sync
    + 'static,
    outlet: Outlet<U>,
) -> StageInput {
    let (left_is_ordered, right_is_ordered) =
        (left.connect_buffers(left_shuffle), right.connect_buffers(right_shuffle));
    StageInput::Shuffles(
        vec![left_shuffle, right_shuffle],
        Box::new(move |mut sides, task| {
            let mut right = Values::new(sides.pop(), right_is_ordered)?;
            let mut left = Values::new(sides.pop(), left_is_ordered)?;
            let (mut out, mut last_key) = (Output::open(&outlet, task)?, None);
            let (mut has_left, mut has_right) = (left.next_key()?, right.next_key()?);
            while has_left || has_right {
                let order = has_right.cmp(&has_left).then_with(|| left.key().cmp(right.key()));
                left.set_current(order.is_le());
                right.set_current(order.is_ge());
                let key =
                    key::decode_reusing(&mut last_key, if order.is_le() { left.key() } else { right.key() })?;
                let outcome = catch(|| function(key, &mut left, &mut right, &mut out));
                left.check(right.check(outcome)).map_err(|error| error.at(|| key::name(key)))?;
                if order.is_le() {
                    has_left = left.next_key()?;
                }
                if order.is_ge() {
                    has_right = right.next_key()?;
                }
            }
            out.finish(task)
        }),
    )
}

/// Sends each key to the one of `partitions` that `choose` names.
pub fn partition_by<K: Key>(
    partitions: usize,
    choose: impl Fn(&K) -> usize + Send + Sync + 'static,
) -> Partitioner {
    let choose = move |bytes: &[u8]| {
        let key = key::decode(bytes)?;
        let chosen = catch(|| match choose(&key) {
            partition if partition < partitions => Ok(partition),
            partition => Err(Error::record(format!(
                "`partition_by` chose partition {partition}, but there are only {partitions}, numbered from 0"
            ))),
        });
        chosen.map_err(|error| error.at(|| key::name(&key)))
    };
    Partitioner { partitions, choose: Arc::new(choose) }
}
