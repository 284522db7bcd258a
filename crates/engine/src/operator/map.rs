//! Steps that call a function on each record.

use std::sync::Arc;

use quern_core::Result;
use quern_core::key::Key;
use quern_core::store::Push;
use quern_core::value::Value;

use super::{Consumer, Emitter, Inlet, Outlet, Output, Step};
use crate::Task;

/// Calls `function` on each record, with state from `setup`, and shuffles what it emits.
pub fn map<T: ?Sized + 'static, S: 'static, K: Key, V: Value>(
    setup: impl Fn() -> Result<S> + Send + Sync + 'static,
    function: impl Fn(&mut S, &T, &mut Emitter<K, V>) -> Result + Send + Sync + 'static,
    inlet: Inlet<V>,
) -> Step<T> {
    step(setup, function, move |task| Emitter::open(&inlet, task), Emitter::finish)
}

/// Calls `function` on each record, with state from `setup`, and passes what it emits to `outlet`.
pub fn transform<T: ?Sized + 'static, S: 'static, U: ?Sized + 'static>(
    setup: impl Fn() -> Result<S> + Send + Sync + 'static,
    function: impl Fn(&mut S, &T, &mut Output<U>) -> Result + Send + Sync + 'static,
    outlet: Outlet<U>,
) -> Step<T> {
    step(setup, function, move |task| Output::open(&outlet, task), Output::finish)
}

fn step<T: ?Sized + 'static, S: 'static, O: 'static>(
    setup: impl Fn() -> Result<S> + Send + Sync + 'static,
    function: impl Fn(&mut S, &T, &mut O) -> Result + Send + Sync + 'static,
    open: impl Fn(&Task<'_>) -> Result<O> + Send + Sync + 'static,
    finish: fn(O, &Task<'_>) -> Result,
) -> Step<T> {
    let function = Arc::new(function);
    Arc::new(move |task| {
        Ok(Box::new(Apply { state: setup()?, function: function.clone(), out: open(task)?, finish }))
    })
}

struct Apply<S, F, O> {
    state: S,
    function: Arc<F>,
    out: O,
    finish: fn(O, &Task<'_>) -> Result,
}

impl<T: ?Sized, S, F: Fn(&mut S, &T, &mut O) -> Result, O> Push<T> for Apply<S, F, O> {
    fn push(&mut self, record: &T) -> Result {
        (self.function)(&mut self.state, record, &mut self.out)
    }
}

impl<T: ?Sized, S, F: Fn(&mut S, &T, &mut O) -> Result, O> Consumer<T> for Apply<S, F, O> {
    fn finish(self: Box<Self>, task: &Task<'_>) -> Result {
        (self.finish)(self.out, task)
    }
}
