use std::sync::Arc;

use quern_core::Result;
use quern_core::store::{Source, Split};

use super::Outlet;
use crate::plan::{OpenSplit, SourceStage};
use crate::{StageInput, Task};

/// Pushes the records of `source` to `outlet`.
pub fn read<T: ?Sized + 'static>(source: Box<dyn Source<T>>, outlet: Outlet<T>) -> StageInput {
    StageInput::Source(Box::new(Read { source, outlet }))
}

struct Read<T: ?Sized> {
    source: Box<dyn Source<T>>,
    outlet: Outlet<T>,
}

impl<T: ?Sized + 'static> SourceStage for Read<T> {
    fn splits(&self, split_bytes: &dyn Fn(u64) -> u64) -> Result<Vec<Split>> {
        self.source.splits(split_bytes)
    }

    fn note(&self) -> Option<String> {
        self.source.note()
    }

    fn open(&self, split: &Split) -> Result<OpenSplit<'_>> {
        let reader = self.source.open(split)?;
        Ok(Arc::new(move |task: &Task<'_>| {
            let mut consumer = self.outlet.open(task)?;
            reader.read(&mut *consumer, &mut |volume| {
                task.worker.report.borrow_mut().read += volume;
                task.worker.monitor.advance(volume.bytes)
            })?;
            consumer.finish(task)
        }))
    }
}
