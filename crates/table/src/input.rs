//! Tables as a job's input.

use std::sync::mpsc::{Receiver, sync_channel};
use std::sync::{Arc, Mutex, OnceLock};

use quern_core::panic::guard;
use quern_core::parallel::lock;
use quern_core::store::{Push, Source, Split, SplitReader, Volume};
use quern_core::{Error, Result, Url, value};

use crate::{Batch, Reading};

/// What is wanted of a table.
#[derive(Clone)]
pub struct Request {
    /// Places in [`Table::columns`]. With none, the rows only need to be counted.
    pub columns: Vec<usize>,
    /// More rows than this are not needed.
    pub limit: Option<u64>,
}

/// What a store that holds tables does for an input.
pub trait Table: Send + Sync {
    /// How messages name it.
    fn name(&self) -> String;

    /// The names of its columns, or of those that its URL chooses.
    fn columns(&self) -> Result<Vec<String>>;

    /// Tells it an output of the job, before it is split. It may then add [`Batch::history`].
    fn may_feed(&self, _output: &Url) {}

    /// As [`Source::note`].
    fn note(&self) -> Option<String> {
        None
    }

    /// As [`Source::splits`]. There is at least one.
    fn splits(&self, request: &Request, split_bytes: &dyn Fn(u64) -> u64) -> Result<Vec<Split>>;

    /// Passes at least one batch to `out`, and with them every row of a split.
    fn read(&self, request: &Request, split: &Split, out: &mut dyn FnMut(Batch) -> Result) -> Result;
}

/// A table, read in the way `R`.
pub struct TableSource<R: Reading> {
    table: Arc<dyn Table>,
    limit: Option<u64>,
    plan: OnceLock<Result<(Vec<usize>, Arc<R>)>>,
}

impl<R: Reading> TableSource<R> {
    /// Nothing is asked of the table yet.
    pub fn new(table: Arc<dyn Table>, limit: Option<u64>) -> Self {
        Self { table, limit, plan: OnceLock::new() }
    }

    fn plan(&self) -> Result<(Request, Arc<R>)> {
        let plan = || R::of(&self.table.columns()?).map(|(columns, reading)| (columns, Arc::new(reading)));
        let (columns, reading) =
            self.plan.get_or_init(plan).clone().map_err(|error| error.at(|| self.table.name()))?;
        Ok((Request { columns, limit: self.limit }, reading))
    }
}

impl<R: Reading> Source<R::Record> for TableSource<R> {
    fn splits(&self, split_bytes: &dyn Fn(u64) -> u64) -> Result<Vec<Split>> {
        self.table.splits(&self.plan()?.0, split_bytes)
    }

    fn note(&self) -> Option<String> {
        self.table.note()
    }

    /// A thread of its own fetches the next batch while the last is used. It is not waited for
    /// when the job fails, since it may be waiting for a slow query.
    fn open(&self, split: &Split) -> Result<Box<dyn SplitReader<R::Record> + '_>> {
        let ((request, reading), (sender, receiver)) = (self.plan()?, sync_channel(0));
        let (table, owned_split) = (self.table.clone(), split.clone());
        let fetch = move || {
            let mut send = |batch| sender.send(Ok(Some(batch))).map_err(|_| Error::cancelled());
            let _ = sender.send(guard(|| table.read(&request, &owned_split, &mut send)).map(|()| None));
        };
        std::thread::Builder::new()
            .spawn(fetch)
            .map_err(|error| Error::io("read", self.table.name(), error))?;
        Ok(Box::new(Fetched { table: &*self.table, reading, batches: Mutex::new(Some(receiver)) }))
    }
}

struct Fetched<'a, R> {
    table: &'a dyn Table,
    reading: Arc<R>,
    batches: Mutex<Option<Receiver<Result<Option<Batch>>>>>,
}

impl<R> Fetched<'_, R> {
    fn next(&self) -> Result<Option<Batch>> {
        let mut batches = lock(&self.batches);
        let Some(receiver) = batches.take() else { return Ok(None) };
        let next =
            receiver.recv().map_err(|_| Error::io("read", self.table.name(), "its reader has stopped"))??;
        *batches = next.is_some().then_some(receiver);
        Ok(next)
    }
}

impl<R: Reading> SplitReader<R::Record> for Fetched<'_, R> {
    fn read(&self, out: &mut dyn Push<R::Record>, on_batch: &mut dyn FnMut(Volume) -> Result) -> Result {
        let mut read = || {
            while let Some(batch) = self.next()? {
                self.reading.deliver(&batch, out)?;
                on_batch(batch.volume())?;
            }
            Ok(())
        };
        read().map_err(|error: Error| error.at(|| self.table.name()))
    }
}

/// Several sources, one after another.
pub struct Chain<T: ?Sized>(pub Vec<Box<dyn Source<T>>>);

impl<T: ?Sized> Source<T> for Chain<T> {
    fn splits(&self, split_bytes: &dyn Fn(u64) -> u64) -> Result<Vec<Split>> {
        let mut splits = Vec::new();
        for (index, source) in self.0.iter().enumerate() {
            for split in source.splits(split_bytes)? {
                splits.push(Split { detail: value::to_bytes(&(index, &split.detail))?, ..split });
            }
        }
        Ok(splits)
    }

    fn note(&self) -> Option<String> {
        self.0.iter().filter_map(|source| source.note()).reduce(|notes, note| format!("{notes}; {note}"))
    }

    fn open(&self, split: &Split) -> Result<Box<dyn SplitReader<T> + '_>> {
        let (index, detail): (usize, _) = value::decode(&split.detail)?;
        let source = self.0.get(index).ok_or_else(|| Error::new("a split of another input"))?;
        source.open(&Split { detail, bytes: split.bytes, label: split.label.clone() })
    }
}
