//! Statements with their values, ready to be sent.

use std::ops::Range;

use scylla::errors::SerializationError;
use scylla::serialize::row::{RowSerializationContext, SerializeRow};
use scylla::serialize::writers::RowWriter;
use scylla::statement::prepared::PreparedStatement;

use crate::ring::{Partitioner, Position};

/// What the server counts for a row and for each cell, beside their values.
const ROW_BYTES: usize = 64;
const CELL_BYTES: usize = 32;

/// What a marker is bound to.
#[derive(Clone, Copy, PartialEq)]
pub enum Slot {
    /// Leaves the cell as it is, and makes no tombstone.
    Unset,
    Null,
    /// The start and end of a value in [`Mutations::bytes`].
    Value(usize, usize),
    Time,
    Ttl,
}

/// A write time.
#[derive(Clone, Copy, PartialEq)]
pub enum Time {
    /// That at which the statement is sent, or sent again.
    Now,
    At(i64),
    /// A list that is written twice at one time has each element twice. So where it may have been written
    /// before, it replaces itself, a few microseconds after the newest of its elements.
    OfList {
        at: i64,
        newest: i64,
    },
}

/// A query for the write times of a list, and its values.
pub type Probe = (usize, Range<usize>);

pub struct Mutation {
    pub statement: usize,
    pub slots: Range<usize>,
    pub time: Time,
    /// `None` leaves it to the table.
    pub ttl: Option<i32>,
    /// For a list that an earlier job may have written.
    pub probe: Option<Probe>,
}

/// The mutations of one row of the input, which go in one request.
pub struct Row {
    pub number: usize,
    pub position: Position,
    pub mutations: Range<usize>,
    /// No less than the server takes them for.
    pub bytes: usize,
}

#[derive(Default)]
pub struct Mutations {
    partitioner: Option<Partitioner>,
    pub bytes: Vec<u8>,
    pub statements: Vec<PreparedStatement>,
    slots: Vec<Slot>,
    pub all: Vec<Mutation>,
    pub rows: Vec<Row>,
    key: Vec<u8>,
}

impl Mutations {
    pub fn new(partitioner: Option<Partitioner>) -> Self {
        Self { partitioner, ..Self::default() }
    }

    pub fn keep(&mut self, value: &[u8]) -> Slot {
        self.bytes.extend(value);
        Slot::Value(self.bytes.len() - value.len(), self.bytes.len())
    }

    #[inline]
    pub fn value(&self, slot: Slot) -> &[u8] {
        if let Slot::Value(start, end) = slot { &self.bytes[start..end] } else { &[] }
    }

    #[inline]
    pub fn bind(
        &mut self,
        statement: &PreparedStatement,
        slots: impl Iterator<Item = Slot>,
    ) -> (usize, Range<usize>) {
        let start = self.slots.len();
        self.slots.extend(slots);
        let known = self.statements.iter().position(|known| known.get_id() == statement.get_id());
        self.statements.extend(known.is_none().then(|| statement.clone()));
        (known.unwrap_or(self.statements.len() - 1), start..self.slots.len())
    }

    #[inline]
    pub fn add(
        &mut self,
        statement: &PreparedStatement,
        slots: impl Iterator<Item = Slot>,
        time: Time,
        ttl: Option<i32>,
        probe: Option<Probe>,
    ) {
        let (statement, slots) = self.bind(statement, slots);
        self.all.push(Mutation { statement, slots, time, ttl, probe });
    }

    /// Ends the row whose mutations were just added. Its collections have so many `elements`.
    #[inline]
    pub fn end_row(&mut self, number: usize, partition_key: &[Slot], elements: usize) {
        let mutations = self.rows.last().map_or(0, |last| last.mutations.end)..self.all.len();
        let Some(first) = self.all.get(mutations.start) else { return };
        let cells = self.slots[first.slots.start..]
            .iter()
            .filter(|slot| matches!(slot, Slot::Value(..) | Slot::Null));
        let bytes = ROW_BYTES
            + 2 * CELL_BYTES * elements
            + cells.map(|&slot| CELL_BYTES + self.value(slot).len()).sum::<usize>();
        let mut key = std::mem::take(&mut self.key);
        key.clear();
        for value in partition_key.iter().map(|&slot| self.value(slot)) {
            match partition_key.len() {
                1 => key.extend(value),
                _ => key.extend((value.len() as u16).to_be_bytes().iter().chain(value).chain(&[0])),
            }
        }
        // Without a ring it only has to tell partitions apart.
        let position = self.partitioner.unwrap_or(Partitioner::Murmur3).position(&key);
        self.key = key;
        self.rows.push(Row { number, position, mutations, bytes });
    }

    /// `stamp` has the bytes of the write time and of the TTL.
    pub fn values<'a>(
        &'a self,
        slots: Range<usize>,
        (time, ttl): &'a ([u8; 8], Option<[u8; 4]>),
    ) -> impl SerializeRow + 'a {
        Values(self.slots[slots].iter().map(move |&slot| match slot {
            Slot::Unset => None,
            Slot::Null => Some(None),
            Slot::Value(..) => Some(Some(self.value(slot))),
            Slot::Time => Some(Some(&time[..])),
            Slot::Ttl => ttl.as_ref().map(|ttl| Some(&ttl[..])),
        }))
    }
}

/// A statement's values as they are sent: each is unset, NULL or bytes.
pub struct Values<I>(pub I);

impl<'a, I: ExactSizeIterator<Item = Option<Option<&'a [u8]>>> + Clone> SerializeRow for Values<I> {
    #[inline]
    fn serialize(
        &self,
        _: &RowSerializationContext<'_>,
        writer: &mut RowWriter,
    ) -> Result<(), SerializationError> {
        for value in self.0.clone() {
            let cell = writer.make_cell_writer();
            match value {
                None => cell.set_unset(),
                Some(None) => cell.set_null(),
                Some(Some(bytes)) => cell.set_value(bytes).map_err(SerializationError::new)?,
            };
        }
        Ok(())
    }

    fn is_empty(&self) -> bool {
        self.0.len() == 0
    }
}
