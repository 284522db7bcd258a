use std::marker::PhantomData;

use quern_core::key::Key;
use quern_core::value::Value;
use quern_core::{Error, Result};
use quern_engine::operator::{self, Grouping, Inlet, Outlet, Output, Values};
use quern_engine::{Partitioner, Settings, ShuffleId, StageInput};

use crate::Dataset;
use crate::graph::SharedGraph;

/// The keys and values that a `map` emits, before they are grouped.
///
/// Every way of grouping them meets the keys in ascending order within a partition.
#[must_use = "group pairs with `sum`, `combine`, `reduce` or `cogroup`"]
pub struct Pairs<K, V> {
    graph: SharedGraph,
    grouping: Grouping<V>,
    origins: Vec<usize>,
    partitioner: Option<Partitioner>,
    key_type: PhantomData<K>,
}

impl<K: Key> Pairs<K, u64> {
    /// Adds up each key's values. A sum beyond `u64::MAX` fails the job.
    #[track_caller]
    pub fn sum(self) -> Dataset<(K, u64)> {
        self.try_combine(|total, value| {
            *total =
                total.checked_add(value).ok_or_else(|| Error::record("its sum is too large for a u64"))?;
            Ok(())
        })
    }
}

impl<K: Key, V: Value> Pairs<K, V> {
    #[track_caller]
    pub(crate) fn new(graph: SharedGraph, inlet: Inlet<V>, origins: Vec<usize>) -> Self {
        let watched = inlet.clone();
        graph.borrow_mut().add_step(move || watched.is_connected());
        Self { graph, grouping: Grouping::new(inlet), origins, partitioner: None, key_type: PhantomData }
    }

    /// Folds each key's values into one. This is the fastest way to group, since most values are
    /// folded as soon as they are emitted.
    ///
    /// Values and partial totals meet in any order, so `function` must be associative and commutative.
    #[track_caller]
    pub fn combine(self, function: impl Fn(&mut V, V) + Send + Sync + 'static) -> Dataset<(K, V)> {
        self.try_combine(move |total, value| {
            function(total, value);
            Ok(())
        })
    }

    /// As [`Pairs::combine`], with a function that can fail.
    #[track_caller]
    pub fn try_combine(
        self,
        function: impl Fn(&mut V, V) -> Result + Send + Sync + 'static,
    ) -> Dataset<(K, V)> {
        if self.grouping.is_ordered() {
            self.graph
                .borrow_mut()
                .fail(Error::new("`combine` sees values in no order; use `reduce` after `sort_values_by`"));
        }
        self.add_stage("combine", |outlet| operator::combine(self.shuffle(), function, outlet))
    }

    /// Calls `function` once for each key, with all its values.
    #[track_caller]
    pub fn reduce<U: ?Sized + 'static>(
        self,
        function: impl Fn(&K, &mut Values<'_, V>, &mut Output<U>) -> Result + Send + Sync + 'static,
    ) -> Dataset<U> {
        self.reduce_with(|| Ok(()), move |(), key, values, out| function(key, values, out))
    }

    /// As [`Pairs::reduce`], with state as in [`Dataset::map_with`].
    #[track_caller]
    pub fn reduce_with<S, U: ?Sized + 'static>(
        self,
        setup: impl Fn() -> Result<S> + Send + Sync + 'static,
        function: impl Fn(&mut S, &K, &mut Values<'_, V>, &mut Output<U>) -> Result + Send + Sync + 'static,
    ) -> Dataset<U> {
        self.add_stage("reduce", |outlet| operator::reduce(self.shuffle(), setup, function, outlet))
    }

    /// Calls `function` once for each key that either side has, with its values from this side and
    /// from `other`. Both stream, and can be read in any order. Every kind of join follows from this.
    ///
    /// Both sides use this side's partitioner, or else that of `other`.
    #[track_caller]
    pub fn cogroup<W: Value, U: ?Sized + 'static>(
        mut self,
        mut other: Pairs<K, W>,
        function: impl Fn(&K, &mut Values<'_, V>, &mut Values<'_, W>, &mut Output<U>) -> Result
        + Send
        + Sync
        + 'static,
    ) -> Dataset<U> {
        self.partitioner = self.partitioner.or(other.partitioner.take());
        other.partitioner.clone_from(&self.partitioner);
        self.add_stage("cogroup", |outlet| {
            operator::cogroup(self.shuffle(), other.shuffle(), function, outlet)
        })
    }

    /// Gives the reducer each key's values in ascending order of `sort_key`: a secondary sort.
    /// Wrap the sort key in [`Reverse`](std::cmp::Reverse) to descend.
    pub fn sort_values_by<S: Key>(mut self, sort_key: impl Fn(&V) -> S + Send + Sync + 'static) -> Self {
        self.grouping.sort_values_by::<K, S>(sort_key);
        self
    }

    /// Makes exactly `partitions` partitions, and so that many part files, whatever `--partitions`
    /// says. `choose` gives each key's partition, counting from 0.
    #[track_caller]
    pub fn partition_by(
        mut self,
        partitions: usize,
        choose: impl Fn(&K) -> usize + Send + Sync + 'static,
    ) -> Self {
        if let Err(error) = Settings::check_partitions("the number of partitions", partitions) {
            self.graph.borrow_mut().fail(error);
        }
        self.partitioner = Some(operator::partition_by(partitions, choose));
        self
    }

    /// The pairs of both, to be grouped together. Where both have a partitioner or an order of
    /// values, this side's applies to all.
    pub fn union(mut self, other: Self) -> Self {
        self.grouping.union(other.grouping);
        self.origins.extend(other.origins);
        self.partitioner = self.partitioner.or(other.partitioner);
        self
    }

    fn shuffle(&self) -> (ShuffleId, &Grouping<V>) {
        (self.graph.borrow_mut().add_shuffle(&self.origins, self.partitioner.clone()), &self.grouping)
    }

    #[track_caller]
    fn add_stage<U: ?Sized + 'static>(
        &self,
        name: &str,
        input: impl FnOnce(Outlet<U>) -> StageInput,
    ) -> Dataset<U> {
        let outlet = Outlet::default();
        let input = input(outlet.clone());
        let stage = self.graph.borrow_mut().add_stage(name.to_owned(), Box::new(|_| Ok(input)));
        Dataset::new(self.graph.clone(), outlet, vec![stage])
    }
}
