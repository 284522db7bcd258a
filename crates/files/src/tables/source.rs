//! Inputs in which Parquet may lie beside other files. No split holds both.

use std::marker::PhantomData;
use std::sync::{Arc, Mutex};

use quern_core::parallel::lock;
use quern_core::store::{Push, Source, Split, SplitReader, Volume};
use quern_core::{Result, value};
use quern_formats::{Record, Shape, Structure};
use quern_table::{Batch, Reading, Schema, Typed, Whole};

use super::{json, parquet, text_source};
use crate::FileSource;
use crate::source::Portion;

/// Files, read as `T`.
pub struct RecordFiles<T: ?Sized>(FileSource, PhantomData<fn(&T)>);

/// Files, read as batches.
pub struct BatchFiles {
    files: FileSource,
    limit: Option<u64>,
}

impl FileSource {
    pub(super) fn structure(&self, portion: &Portion) -> Result<Structure> {
        Ok(self.input(portion, Shape::Untyped)?.format.structure())
    }

    fn mixed_splits(&self, shape: Shape, split_bytes: &dyn Fn(u64) -> u64) -> Result<Vec<Split>> {
        let ((files, split_bytes), mut splits) = (self.list(split_bytes)?, Vec::new());
        let is_parquet = |file: &Portion| self.structure(file).is_ok_and(|it| it == Structure::Parquet);
        for alike in files.chunk_by(|a, b| is_parquet(a) == is_parquet(b)) {
            splits.extend(match is_parquet(&alike[0]) {
                true => {
                    self.pack(alike.iter().flat_map(|file| parquet::cut(file, split_bytes)), split_bytes)?
                }
                false => self.plan(alike.to_vec(), shape, split_bytes)?,
            });
        }
        Ok(splits)
    }
}

impl<T: ?Sized> RecordFiles<T> {
    /// On top of `files`.
    pub fn new(files: FileSource) -> Self {
        Self(files, PhantomData)
    }
}

impl<T: Record + ?Sized> Source<T> for RecordFiles<T> {
    fn splits(&self, split_bytes: &dyn Fn(u64) -> u64) -> Result<Vec<Split>> {
        self.0.mixed_splits(Shape::of::<T>(), split_bytes)
    }

    fn open(&self, split: &Split) -> Result<Box<dyn SplitReader<T> + '_>> {
        let portions: Vec<Portion> = value::decode(&split.detail)?;
        if portions.first().map(|first| self.0.structure(first)).transpose()? != Some(Structure::Parquet) {
            return Source::<T>::open(&self.0, split);
        }
        let waiting = Mutex::new(portions.into_iter());
        Ok(Box::new(Portions::<Typed<T>> { files: &self.0, waiting, limit: None, read_text: None }))
    }
}

impl BatchFiles {
    /// On top of `files`, of which no more than `limit` rows are needed.
    pub fn new(files: FileSource, limit: Option<u64>) -> Self {
        Self { files, limit }
    }
}

impl Source<Batch> for BatchFiles {
    fn splits(&self, split_bytes: &dyn Fn(u64) -> u64) -> Result<Vec<Split>> {
        let splits = self.files.mixed_splits(Shape::Untyped, split_bytes)?;
        let schema = json::survey(&self.files, &splits, self.limit)?;
        let with_schema =
            |split: Split| Ok(Split { detail: value::to_bytes(&(&schema, &split.detail))?, ..split });
        splits.into_iter().map(with_schema).collect()
    }

    fn open(&self, split: &Split) -> Result<Box<dyn SplitReader<Batch> + '_>> {
        let (schema, portions): (Schema, Vec<u8>) = value::decode(&split.detail)?;
        let (schema, waiting) =
            (Arc::new(schema), Mutex::new(value::decode::<Vec<Portion>>(&portions)?.into_iter()));
        let read_text: ReadText<'_, Batch> = Box::new(move |portion, out, on_batch| {
            text_source::read(&self.files, portion, &schema, out, on_batch)
        });
        Ok(Box::new(Portions::<Whole> {
            files: &self.files,
            waiting,
            limit: self.limit,
            read_text: Some(read_text),
        }))
    }
}

pub type OnBatch<'a> = &'a mut dyn FnMut(Volume) -> Result;
type ReadText<'a, T> = Box<dyn Fn(&Portion, &mut dyn Push<T>, OnBatch<'_>) -> Result + Send + Sync + 'a>;

/// Each thread takes a whole portion.
struct Portions<'a, R: Reading> {
    files: &'a FileSource,
    waiting: Mutex<std::vec::IntoIter<Portion>>,
    limit: Option<u64>,
    read_text: Option<ReadText<'a, R::Record>>,
}

impl<R: Reading> SplitReader<R::Record> for Portions<'_, R> {
    fn read(&self, out: &mut dyn Push<R::Record>, on_batch: OnBatch<'_>) -> Result {
        let next = || lock(&self.waiting).next();
        while let Some(portion) = next() {
            match &self.read_text {
                Some(read_text) if self.files.structure(&portion)? != Structure::Parquet => {
                    read_text(&portion, out, on_batch)?
                }
                _ => parquet::read::<R>(self.files, &portion, self.limit, out, on_batch)?,
            }
        }
        Ok(())
    }
}
