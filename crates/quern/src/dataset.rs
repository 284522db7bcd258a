use std::sync::Arc;

use quern_core::Result;
use quern_core::key::Key;
use quern_core::store::Sink;
use quern_core::value::Value;
use quern_engine::operator::{self, Emitter, Inlet, Outlet, Output, Step};
use quern_files::Feeds;
use serde::Serialize;

use crate::Pairs;
use crate::graph::{Role, SharedGraph, Unbound};

/// Records of one type, somewhere in a job.
///
/// Clone it to use its records in several ways. They are still read or computed only once.
#[must_use = "end a dataset with `write` or `discard`"]
pub struct Dataset<T: ?Sized> {
    graph: SharedGraph,
    /// More than one after a union.
    outlets: Vec<Outlet<T>>,
    /// The stages whose tasks make its records.
    origins: Vec<usize>,
}

impl<T: ?Sized + 'static> Dataset<T> {
    #[track_caller]
    pub(crate) fn new(graph: SharedGraph, outlet: Outlet<T>, origins: Vec<usize>) -> Self {
        let watched = outlet.clone();
        graph.borrow_mut().add_step(move || watched.is_connected());
        Self { graph, outlets: vec![outlet], origins }
    }

    /// Emits any number of keys and values for each record, to be grouped by key.
    #[track_caller]
    pub fn map<K: Key, V: Value>(
        self,
        function: impl Fn(&T, &mut Emitter<K, V>) -> Result + Send + Sync + 'static,
    ) -> Pairs<K, V> {
        self.map_with(|| Ok(()), move |(), record, out| function(record, out))
    }

    /// As [`Dataset::map`], with state that `setup` makes for each task and that is dropped at its end.
    ///
    /// Which records share a task is not fixed, so the result must not depend on that.
    #[track_caller]
    pub fn map_with<S: 'static, K: Key, V: Value>(
        self,
        setup: impl Fn() -> Result<S> + Send + Sync + 'static,
        function: impl Fn(&mut S, &T, &mut Emitter<K, V>) -> Result + Send + Sync + 'static,
    ) -> Pairs<K, V> {
        let inlet = Inlet::default();
        self.connect(&operator::map(setup, function, inlet.clone()));
        Pairs::new(self.graph, inlet, self.origins)
    }

    /// Emits any number of records for each record, with no shuffle. They keep their order.
    #[track_caller]
    pub fn transform<U: ?Sized + 'static>(
        self,
        function: impl Fn(&T, &mut Output<U>) -> Result + Send + Sync + 'static,
    ) -> Dataset<U> {
        self.transform_with(|| Ok(()), move |(), record, out| function(record, out))
    }

    /// As [`Dataset::transform`], with state as in [`Dataset::map_with`].
    #[track_caller]
    pub fn transform_with<S: 'static, U: ?Sized + 'static>(
        self,
        setup: impl Fn() -> Result<S> + Send + Sync + 'static,
        function: impl Fn(&mut S, &T, &mut Output<U>) -> Result + Send + Sync + 'static,
    ) -> Dataset<U> {
        let outlet = Outlet::default();
        self.connect(&operator::transform(setup, function, outlet.clone()));
        Dataset::new(self.graph, outlet, self.origins)
    }

    /// The records of both datasets, duplicates included.
    pub fn union(mut self, other: Self) -> Self {
        self.outlets.extend(other.outlets);
        self.origins.extend(other.origins);
        self
    }

    /// Writes the records to the output port `port`.
    #[track_caller]
    pub fn write(self, port: &str) -> Result
    where
        T: Serialize,
    {
        self.graph.borrow_mut().declare(port, Role::Output);
        let (owned_port, feeds) = (port.to_owned(), self.feeds());
        self.write_unbound(port, Box::new(move |binder| binder.sink(&owned_port, feeds)))
    }

    /// Writes the records to a sink of the job's own making. It is no port.
    pub fn write_sink(self, sink: impl Sink<T> + 'static) -> Result {
        self.write_unbound("", Box::new(move |_| Ok(Arc::new(sink))))
    }

    /// Computes the records and drops them, for a job whose result is its counters.
    pub fn discard(self) -> Result {
        self.connect(&operator::discard());
        Ok(())
    }

    fn write_unbound(self, name: &str, sink: Unbound<Arc<dyn Sink<T>>>) -> Result {
        let (mut graph, outlets) = (self.graph.borrow_mut(), self.outlets);
        let output = graph.next_output(name, &self.origins);
        graph.outputs.push(Box::new(move |binder| {
            let sink = sink(binder)?;
            outlets.iter().for_each(|outlet| outlet.connect(operator::write(sink.clone(), output)));
            Ok(sink)
        }));
        Ok(())
    }

    fn feeds(&self) -> Feeds {
        if self.origins.len() == 1 { Feeds::One } else { Feeds::Several }
    }

    fn connect(&self, step: &Step<T>) {
        self.outlets.iter().for_each(|outlet| outlet.connect(step.clone()));
    }
}

#[cfg(feature = "tables")]
impl Dataset<crate::table::Batch> {
    /// Writes the rows of the batches to the output port `port`.
    #[track_caller]
    pub fn write_batches(self, port: &str) -> Result {
        self.graph.borrow_mut().declare(port, Role::Output);
        let (owned_port, feeds) = (port.to_owned(), self.feeds());
        self.write_unbound(port, Box::new(move |binder| binder.batch_sink(&owned_port, feeds)))
    }
}

impl<T: ?Sized> Clone for Dataset<T> {
    fn clone(&self) -> Self {
        Self { graph: self.graph.clone(), outlets: self.outlets.clone(), origins: self.origins.clone() }
    }
}
