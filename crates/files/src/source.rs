//! Cuts files into splits, and reads a split.

use std::sync::Mutex;

use quern_core::fs::Kind;
use quern_core::parallel::{self, lock};
use quern_core::store::{Push, Resources, Source, Split, SplitReader, Volume};
use quern_core::{Error, Result, value};
use quern_formats::{Block, Decoder, Input, Piece, Reader, Record, Shape};
use serde::{Deserialize, Serialize};

use crate::{Location, listing};

/// Opening a file takes about as long as reading this much, so a split of small files has fewer bytes.
const COST_OF_A_FILE: u64 = 8 << 10;
const MAX_PIECES_OF_A_FILE: u64 = 10_000_000;

/// The files under some locations, one location after another.
pub struct FileSource {
    pub(crate) locations: Vec<Location>,
    pub(crate) resources: Resources,
}

/// A file, or a piece of one. A split is a list of these.
#[derive(Clone, Serialize, Deserialize)]
pub struct Portion {
    pub location: usize,
    pub path: String,
    pub piece: Option<Piece>,
    pub bytes: Option<u64>,
}

impl Portion {
    fn cost(&self) -> u64 {
        self.bytes.unwrap_or(0) + COST_OF_A_FILE
    }
}

impl FileSource {
    /// Nothing is listed or read yet.
    pub fn new(locations: Vec<Location>, resources: Resources) -> Self {
        Self { locations, resources }
    }

    pub(crate) fn input(&self, portion: &Portion, shape: Shape) -> Result<Input> {
        let location =
            self.locations.get(portion.location).ok_or_else(|| Error::new("a split of another input"))?;
        location.input(&portion.path, shape, self.resources.max_record_bytes)
    }

    pub(crate) fn open_portion(&self, portion: &Portion, shape: Shape) -> Result<Reader> {
        let input = self.input(portion, shape)?;
        match &portion.piece {
            Some(piece) => Reader::piece(input, piece),
            None => Reader::whole(input),
        }
    }

    /// The files, and the size that a split of them should have.
    pub(crate) fn list(&self, split_bytes: &dyn Fn(u64) -> u64) -> Result<(Vec<Portion>, u64)> {
        let mut files = Vec::new();
        for (index, location) in self.locations.iter().enumerate() {
            for (path, kind) in listing::files(&*location.fs, &location.path)? {
                let bytes = if let Kind::File(bytes) = kind { Some(bytes) } else { None };
                files.push(Portion { location: index, path, piece: None, bytes });
            }
        }
        let split_bytes = split_bytes(files.iter().map(Portion::cost).sum());
        Ok((files, split_bytes))
    }

    pub(crate) fn plan(&self, files: Vec<Portion>, shape: Shape, split_bytes: u64) -> Result<Vec<Split>> {
        let portions =
            files.into_iter().map(|file| self.cut(file, shape, split_bytes)).collect::<Result<Vec<_>>>()?;
        self.pack(portions.into_iter().flatten(), split_bytes)
    }

    pub(crate) fn pack(
        &self,
        portions: impl Iterator<Item = Portion>,
        split_bytes: u64,
    ) -> Result<Vec<Split>> {
        let (mut splits, mut packed, mut packed_cost) = (Vec::new(), Vec::new(), 0);
        for portion in portions {
            if packed_cost + portion.cost() > split_bytes && !packed.is_empty() {
                splits.push(self.describe(&std::mem::take(&mut packed))?);
                packed_cost = 0;
            }
            packed_cost += portion.cost();
            packed.push(portion);
        }
        splits.extend((!packed.is_empty()).then(|| self.describe(&packed)).transpose()?);
        Ok(splits)
    }

    fn cut(&self, file: Portion, shape: Shape, split_bytes: u64) -> Result<Vec<Portion>> {
        let input = self.input(&file, shape)?;
        let Some(len) = file.bytes.filter(|&len| len > split_bytes && input.format.may_split()) else {
            return Ok(vec![file]);
        };
        let head = Reader::whole(input)?;
        if !head.can_split() {
            return Ok(vec![file]);
        }
        // Each span is cut evenly. Where a file lies in blocks, pieces start where blocks do.
        let status = self.locations[file.location].fs.status(&file.path)?;
        let span =
            status.and_then(|it| it.block_bytes).map_or(len, |block| (split_bytes / block).max(1) * block);
        let (span, pieces_of_a_span) = (u128::from(span), u128::from(span.div_ceil(split_bytes)));
        let count = (u128::from(len) * pieces_of_a_span).div_ceil(span) as u64;
        if count > MAX_PIECES_OF_A_FILE {
            return Err(Error::new(format!("{} would make {count} splits; raise --split-size", file.path)));
        }
        let edge = |index: u64| len.min((span * u128::from(index) / pieces_of_a_span) as u64);
        let portion = |index: u64, starts_in_quotes: bool| {
            let bytes = edge(index)..edge(index + 1);
            let path = file.path.clone();
            Portion {
                path,
                bytes: Some(bytes.end - bytes.start),
                piece: Some(Piece { bytes, starts_in_quotes }),
                ..file
            }
        };
        let surveyed = if head.has_quotes() { 0..count - 1 } else { 0..0 };
        let survey = |index| self.open_portion(&portion(index, false), shape)?.ends_in_quotes();
        let mut ends_in_quotes =
            parallel::map(self.resources.threads, surveyed.collect(), survey)?.into_iter();
        let starts = std::iter::successors(Some(false), |&in_quotes| {
            Some(ends_in_quotes.next().is_some_and(|ends| ends[usize::from(in_quotes)]))
        });
        Ok((0..count).zip(starts).map(|(index, in_quotes)| portion(index, in_quotes)).collect())
    }

    fn describe(&self, portions: &[Portion]) -> Result<Split> {
        let first = &portions[0];
        let name = self.locations[first.location].fs.display(&first.path);
        let label = match (&first.piece, portions.len() - 1) {
            (None, 0) => name,
            (Some(piece), 0) => format!("{name}, bytes {} to {}", piece.bytes.start, piece.bytes.end),
            (_, more) => format!("{name} and {more} more"),
        };
        let bytes = portions.iter().map(|portion| portion.bytes).sum();
        Ok(Split { bytes, label, detail: value::to_bytes(&portions)? })
    }
}

impl<T: Record + ?Sized> Source<T> for FileSource {
    fn splits(&self, split_bytes: &dyn Fn(u64) -> u64) -> Result<Vec<Split>> {
        let (files, split_bytes) = self.list(split_bytes)?;
        self.plan(files, Shape::of::<T>(), split_bytes)
    }

    fn open(&self, split: &Split) -> Result<Box<dyn SplitReader<T> + '_>> {
        let waiting = value::decode::<Vec<Portion>>(&split.detail)?.into_iter();
        Ok(Box::new(OpenSplit {
            source: self,
            shape: Shape::of::<T>(),
            position: Mutex::new((waiting, None)),
        }))
    }
}

/// Threads take turns to read a block, and decode their blocks side by side.
struct OpenSplit<'a> {
    source: &'a FileSource,
    shape: Shape,
    position: Mutex<(std::vec::IntoIter<Portion>, Option<Reader>)>,
}

impl OpenSplit<'_> {
    fn next_block(&self, buffer: &mut Vec<u8>) -> Result<Option<Block>> {
        let (waiting, current) = &mut *lock(&self.position);
        loop {
            // Taken out, so that no other thread reads on after an error.
            if let Some(mut reader) = current.take()
                && let Some(block) = reader.next_block(buffer)?
            {
                *current = Some(reader);
                return Ok(Some(block));
            }
            let Some(portion) = waiting.next() else { return Ok(None) };
            *current = Some(self.source.open_portion(&portion, self.shape)?);
        }
    }
}

impl<T: Record + ?Sized> SplitReader<T> for OpenSplit<'_> {
    fn read(&self, out: &mut dyn Push<T>, on_batch: &mut dyn FnMut(Volume) -> Result) -> Result {
        let mut decoder = Decoder::default();
        while let Some(block) = self.next_block(&mut decoder.buffer)? {
            on_batch(Volume { records: decoder.decode(&block, out)?, bytes: block.stored_bytes })?;
        }
        Ok(())
    }
}
