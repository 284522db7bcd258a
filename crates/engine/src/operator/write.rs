use std::sync::Arc;

use quern_core::Result;
use quern_core::store::{PartWriter, Push, Sink};

use super::{Consumer, FanOut, Step};
use crate::Task;

/// Writes each record to `sink`, which is at `output` in the plan's outputs.
pub fn write<T: ?Sized + 'static>(sink: Arc<dyn Sink<T>>, output: usize) -> Step<T> {
    Arc::new(move |task| Ok(Box::new(Write { writer: sink.writer(task.next_part())?, output })))
}

/// Drops each record.
pub fn discard<T: ?Sized + 'static>() -> Step<T> {
    Arc::new(|_| Ok(Box::new(FanOut(Vec::new()))))
}

struct Write<T: ?Sized> {
    writer: Box<dyn PartWriter<T>>,
    output: usize,
}

impl<T: ?Sized> Push<T> for Write<T> {
    fn push(&mut self, record: &T) -> Result {
        self.writer.push(record)
    }
}

impl<T: ?Sized> Consumer<T> for Write<T> {
    fn finish(self: Box<Self>, task: &Task<'_>) -> Result {
        let receipt = self.writer.finish()?;
        task.worker.report.borrow_mut().receipts.push((self.output, receipt));
        Ok(())
    }
}
