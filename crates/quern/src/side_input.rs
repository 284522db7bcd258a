use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use quern_core::Result;
use quern_core::store::Source;

/// A collection from [`Job::side_input`](crate::Job::side_input). Move it into the functions that use it.
///
/// It is loaded when the job starts, so looking into it in `plan` itself fails the job.
pub struct SideInput<C>(Arc<OnceLock<C>>);

impl<C> SideInput<C> {
    pub(crate) fn new() -> Self {
        Self(Arc::default())
    }

    pub(crate) fn load<T: Clone>(&self, source: &dyn Source<T>) -> Result
    where
        C: Default + Extend<T>,
    {
        let collection = collect(source)?;
        self.0.get_or_init(|| collection);
        Ok(())
    }
}

/// All records of `source`, in order.
pub(crate) fn collect<C: Default + Extend<T>, T: Clone>(source: &dyn Source<T>) -> Result<C> {
    let mut collection = C::default();
    let mut add = |record: &T| {
        collection.extend([record.clone()]);
        Ok(())
    };
    for split in source.splits(&|_| u64::MAX)? {
        source.open(&split)?.read(&mut add, &mut |_| Ok(()))?;
    }
    Ok(collection)
}

impl<C> Deref for SideInput<C> {
    type Target = C;

    #[track_caller]
    fn deref(&self) -> &C {
        self.0.get().expect("a side input is not loaded while `plan` runs; use it inside `map` or `reduce`")
    }
}

impl<C> Clone for SideInput<C> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}
