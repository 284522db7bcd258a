//! Cassandra's empty values, such as a `bigint` of no bytes. Parquet has no such thing, so they are
//! stored as NULL, and the file's metadata lists their rows. Change its form only under a new name.

use std::collections::BTreeMap;

use parquet::file::metadata::{FileMetaData, KeyValue};
use quern_table::{Batch, Schema};
use serde::{Deserialize, Serialize};

const NAME: &str = "quern.empty.v1";
const MAX_VALUES: usize = 1_000_000;

#[derive(Default, Serialize, Deserialize)]
pub struct Empties {
    /// Of the whole file.
    rows: u64,
    /// For each column that has any, their rows in order.
    columns: BTreeMap<String, Vec<u64>>,
}

impl Empties {
    /// Notes those of the next rows.
    pub fn add(&mut self, batch: &Batch) -> Result<(), String> {
        let of_batch = batch.schema().names().into_iter().zip(batch.columns());
        let columns =
            of_batch.map(|(name, values)| (name, values.empty_rows().map(|row| row as u64).collect()));
        self.append(Self { rows: batch.rows() as u64, columns: columns.collect() })
    }

    pub fn append(&mut self, next: Self) -> Result<(), String> {
        for (name, rows) in next.columns.into_iter().filter(|(_, rows)| !rows.is_empty()) {
            self.columns.entry(name).or_default().extend(rows.into_iter().map(|row| self.rows + row));
        }
        self.rows += next.rows;
        if self.columns.values().map(Vec::len).sum::<usize>() > MAX_VALUES {
            return Err(format!("a Parquet file holds at most {MAX_VALUES} empty values; write .jsonl"));
        }
        Ok(())
    }

    pub fn note(&self) -> Option<KeyValue> {
        (!self.columns.is_empty()).then(|| KeyValue::new(NAME.to_owned(), serde_json::to_string(self).ok()))
    }

    /// `pairs` with this note in place of any other.
    pub fn replace_in(&self, pairs: Option<&Vec<KeyValue>>) -> Vec<KeyValue> {
        pairs.into_iter().flatten().filter(|pair| pair.key != NAME).cloned().chain(self.note()).collect()
    }

    /// Another program may have changed the rows and kept the note, so their number must fit.
    pub fn of(file: &FileMetaData) -> Self {
        let (rows, mut pairs) = (file.num_rows() as u64, file.key_value_metadata().into_iter().flatten());
        let noted = pairs
            .find(|pair| pair.key == NAME)
            .and_then(|pair| serde_json::from_str(pair.value.as_ref()?).ok());
        noted.filter(|noted: &Self| noted.rows == rows).unwrap_or(Self { rows, ..Self::default() })
    }

    /// So that another Parquet file takes them too.
    pub fn allow_in(&self, schema: &mut Schema) {
        schema.columns.iter_mut().for_each(|it| it.rules.holds_empty = self.columns.contains_key(&it.name));
    }

    /// Marks them in a batch that starts at the file's row `first`.
    pub fn restore(&self, batch: &mut Batch, first: u64) {
        let end = first + batch.rows() as u64;
        for (name, rows) in &self.columns {
            if let Some(column) = batch.schema().position(name) {
                let rows = rows[rows.partition_point(|&row| row < first)..].iter();
                let inside = rows.take_while(|&row| (first..end).contains(row));
                batch.mark_empty(column, inside.map(|row| (row - first) as usize));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_version_is_read_and_written_as_it_was_released() {
        let part = || serde_json::from_str(r#"{"rows":3,"columns":{"n":[1]}}"#).unwrap();
        let mut joined: Empties = part();
        joined.append(part()).unwrap();
        let stored = r#"{"rows":6,"columns":{"n":[1,4]}}"#.to_owned();
        assert_eq!(joined.note(), Some(KeyValue::new("quern.empty.v1".to_owned(), stored)));
    }
}
