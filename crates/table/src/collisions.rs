//! Finds two different rows with one key, where a store would keep one of them without a word.
//!
//! Each row leaves a fingerprint on disk: 96 bits of its key's hash, and 32 of its other values'.
//! The keys themselves are kept too, and read only to name the one that is found.

use quern_core::spool::{Held, Spool};
use quern_core::{Error, Result, value};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use crate::{Batch, Cell, Digits, Schema};

const BUCKETS: usize = 256;
const BLOCK_BYTES: usize = 8 << 10;
const KEY_BLOCK_BYTES: usize = 256 << 10;
/// A bucket with more blocks than this is checked in several passes.
const BLOCKS_IN_MEMORY: usize = 2 << 10;
const VALUE_BITS: u32 = 32;

/// The rows of one part so far.
pub struct Fingerprints {
    spool: Spool,
    key: Vec<usize>,
    buckets: Vec<Vec<u8>>,
    keys: Vec<u8>,
    trail: Trail,
}

/// What a part's receipt carries.
#[derive(Serialize, Deserialize)]
pub struct Trail {
    key: Vec<String>,
    buckets: Vec<Vec<Held>>,
    keys: Vec<Held>,
}

fn hashable<'a>(cells: impl Iterator<Item = Cell<'a>>, bytes: &mut Vec<u8>) -> Result<&[u8]> {
    bytes.clear();
    for cell in cells {
        match cell {
            // `1.0` and `1` are one number.
            Cell::Number(text) if let Some(digits) = Digits::parse(text) => {
                bytes.extend(digits.digits().chain([b'e', text.starts_with('-').into()]));
                bytes.extend(digits.scale().to_le_bytes());
            }
            _ => value::encode(&cell, bytes)?,
        }
    }
    Ok(bytes)
}

impl Fingerprints {
    /// For rows of `schema`.
    pub fn new(schema: &Schema, spool: Spool) -> Self {
        Self {
            spool,
            key: schema.key.iter().filter_map(|name| schema.position(name)).collect(),
            buckets: vec![Vec::new(); BUCKETS],
            keys: Vec::new(),
            trail: Trail { key: schema.key.clone(), buckets: vec![Vec::new(); BUCKETS], keys: Vec::new() },
        }
    }

    pub fn add(&mut self, batch: &Batch) -> Result {
        let others = Vec::from_iter((0..batch.columns().len()).filter(|column| !self.key.contains(column)));
        let mut bytes = Vec::new();
        for row in 0..batch.rows() {
            let cell = |&column: &usize| batch.columns()[column].get(row);
            let key = xxh3_128(hashable(self.key.iter().map(cell), &mut bytes)?) >> VALUE_BITS;
            let values = xxh3_64(hashable(others.iter().map(cell), &mut bytes)?) as u32;
            let bucket = key as usize % BUCKETS;
            self.buckets[bucket].extend((key << VALUE_BITS | u128::from(values)).to_le_bytes());
            spill(&self.spool, &mut self.buckets[bucket], BLOCK_BYTES, &mut self.trail.buckets[bucket])?;
            self.key.iter().try_for_each(|column| value::encode(&cell(column), &mut self.keys))?;
            spill(&self.spool, &mut self.keys, KEY_BLOCK_BYTES, &mut self.trail.keys)?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Trail> {
        for (bucket, held) in self.buckets.iter_mut().zip(&mut self.trail.buckets) {
            spill(&self.spool, bucket, 1, held)?;
        }
        spill(&self.spool, &mut self.keys, 1, &mut self.trail.keys).map(|()| self.trail)
    }
}

#[inline]
fn spill(spool: &Spool, bytes: &mut Vec<u8>, at_least: usize, held: &mut Vec<Held>) -> Result {
    if bytes.len() >= at_least {
        held.push(spool.hold(bytes)?);
        bytes.clear();
    }
    Ok(())
}

/// Fails if two rows of these parts have the same key and differ otherwise.
pub fn check(trails: &[Trail], spool: &Spool) -> Result {
    let mut prints = Vec::new();
    for bucket in 0..BUCKETS {
        let blocks = Vec::from_iter(trails.iter().flat_map(|trail| &trail.buckets[bucket]));
        let passes = blocks.len().div_ceil(BLOCKS_IN_MEMORY) as u64;
        for pass in 0..passes {
            prints.clear();
            for &block in &blocks {
                let bytes = spool.load(block.clone())?;
                let all = bytes.as_chunks().0.iter().map(|&print| u128::from_le_bytes(print));
                prints.extend(all.filter(|print| (print >> 64) as u64 % passes == pass));
                if prints.len() > 2 * BLOCKS_IN_MEMORY * BLOCK_BYTES / size_of::<u128>() {
                    // Only rows with one key crowd a pass like this.
                    compare(&mut prints, trails, spool)?;
                }
            }
            compare(&mut prints, trails, spool)?;
        }
    }
    Ok(())
}

fn compare(prints: &mut Vec<u128>, trails: &[Trail], spool: &Spool) -> Result {
    prints.sort_unstable();
    prints.dedup();
    match prints.array_windows().find(|[a, b]| a >> VALUE_BITS == b >> VALUE_BITS) {
        Some([print, _]) => Err(Error::new(format!(
            "two different rows have the key {}, and the table keeps one row for each key; \
             give it a key that tells them apart, or drop one",
            find_key(print >> VALUE_BITS, trails, spool)?
        ))),
        None => Ok(()),
    }
}

#[cold]
fn find_key(hash: u128, trails: &[Trail], spool: &Spool) -> Result<String> {
    let mut bytes = Vec::new();
    for (names, block) in trails.iter().flat_map(|trail| trail.keys.iter().map(|block| (&trail.key, block))) {
        let block = spool.load(block.clone())?;
        let mut rest = &block[..];
        while !rest.is_empty() {
            let key = names.iter().map(|_| value::take(&mut rest)).collect::<Result<Vec<Cell<'_>>>>()?;
            if xxh3_128(hashable(key.iter().copied(), &mut bytes)?) >> VALUE_BITS == hash {
                let parts = names.iter().zip(key).map(|(name, cell)| format!("{name}={}", cell.excerpt()));
                return Ok(Vec::from_iter(parts).join(", "));
            }
        }
    }
    Ok("of no columns".to_owned())
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use quern_core::store::Resources;

    use super::*;
    use crate::{BatchBuilder, Column, Type};

    fn checked(parts: &[Vec<(String, i64)>]) -> Result {
        let resources =
            Resources { threads: 1, max_record_bytes: 9, temp_dir: std::env::temp_dir(), is_driver: true };
        let columns = [Column::new("k", Type::Number), Column::new("v", Type::Int(64))];
        let schema = Arc::new(Schema { key: vec!["k".to_owned()], ..Schema::new(columns) });
        let spool = Spool::new(&resources);
        let trail = |rows: &Vec<(String, i64)>| {
            let (mut batch, mut prints) =
                (BatchBuilder::new(schema.clone()), Fingerprints::new(&schema, spool.clone()));
            rows.iter()
                .try_for_each(|(k, v)| batch.push_row([Cell::Number(k), Cell::Int(*v)].into_iter()))?;
            prints.add(&batch.finish()?).and_then(|()| prints.finish())
        };
        check(&parts.iter().map(trail).collect::<Result<Vec<_>>>()?, &spool)
    }

    #[test]
    fn only_rows_that_differ_collide() {
        let many = Vec::from_iter((-100_000..100_000).map(|n| (n.to_string(), n)));
        checked(&[many.clone(), vec![("7".to_owned(), 7)]]).unwrap();
        let mut rng = fastrand::Rng::with_seed(4);
        for n in [rng.i64(-100_000..0), rng.i64(1..100_000)] {
            let error = checked(&[many.clone(), vec![(format!("{n}.0"), 0)]]).unwrap_err().to_string();
            assert!(error.contains(&format!("the key k={n},")), "{error}");
        }
    }
}
