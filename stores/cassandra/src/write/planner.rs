//! Rows as mutations. A row is one `INSERT`, unless it brings cells with different write times or TTLs.

use std::ops::Range;
use std::sync::Arc;

use quern_core::{Error, Result};
use quern_table::{Batch, Cell, Misfit};

use super::Settings;
use super::mutations::{Mutations, Slot, Time};
use super::statements::{Shape, Statements, is_in_statics, key_len};
use crate::catalog::CqlTable;
use crate::cluster::Cluster;
use crate::codec::{self, Reader};
use crate::columns::Role;
use crate::cql_type::CqlType;
use crate::history::{self, Stamp};
use crate::ring::Partitioner;

pub struct Planner {
    table: CqlTable,
    statements: Statements,
    partitioner: Option<Partitioner>,
    settings: Settings,
    may_hold_rows: bool,
    /// Every row of a partition brings its static cells, which are written for the first.
    last_partition: Vec<Vec<u8>>,
}

#[derive(Clone, Copy, PartialEq)]
struct Life {
    time: Time,
    ttl: Option<i32>,
}

/// Cells that one `INSERT` writes.
struct Group {
    shape: Shape,
    life: Life,
    /// A list has a group of its own.
    list: Option<usize>,
    cells: Vec<(usize, Slot)>,
}

impl Planner {
    /// `table` has only the columns that are written.
    pub fn new(cluster: Arc<Cluster>, table: CqlTable, settings: Settings, may_hold_rows: bool) -> Self {
        let (partitioner, statements) = (cluster.ring.partitioner, Statements::new(cluster, table.clone()));
        Self { table, statements, partitioner, settings, may_hold_rows, last_partition: Vec::new() }
    }

    pub fn plan(&mut self, batch: &Batch) -> Result<Mutations> {
        let (mut out, mut slots) = (Mutations::new(self.partitioner), Vec::new());
        let (has_history, partition_len) =
            (batch.history.iter().any(Option::is_some), self.table.partition_key().len());
        for row in 0..batch.rows() {
            let elements = self.encode(batch, row, &mut slots, &mut out)?;
            let shape = self.shape(batch, row, &slots)?;
            if has_history {
                self.add_with_history(batch, row, shape, &slots, &mut out)?;
            } else {
                self.insert(shape, |at| slots[at], self.life(None), None, &mut out)?;
            }
            out.end_row(row, &slots[..partition_len], elements);
        }
        Ok(out)
    }

    /// Fills `slots` with the row's values, and counts the elements of its collections.
    #[inline]
    fn encode(&self, batch: &Batch, row: usize, slots: &mut Vec<Slot>, out: &mut Mutations) -> Result<usize> {
        let mut elements = 0;
        slots.clear();
        for (column, cell) in self.table.columns.iter().zip(batch.row(row)) {
            let start = out.bytes.len();
            let is_value = codec::encode(&column.kind, cell, &mut out.bytes);
            let is_value = is_value.map_err(|problem| batch.blame(row, Some(&column.name), problem))?;
            let count = match &column.kind {
                CqlType::User(_, fields) => Some(fields.len()),
                kind => {
                    kind.is_multi_cell().then(|| Reader(&out.bytes[start..]).count().unwrap_or(0) as usize)
                }
            };
            elements += count.unwrap_or(0);
            // To the server, a collection with no elements is NULL.
            slots.push(match is_value && count != Some(0) {
                true => Slot::Value(start, out.bytes.len()),
                false if self.settings.deletes_nulls && !column.role.is_key() => Slot::Null,
                false => Slot::Unset,
            });
        }
        Ok(elements)
    }

    /// A partition may have static values and no row.
    #[inline]
    fn shape(&self, batch: &Batch, row: usize, slots: &[Slot]) -> Result<Shape> {
        let mut columns = self.table.columns.iter().zip(slots);
        let Some((absent, _)) =
            columns.clone().find(|(column, slot)| column.role.is_key() && **slot == Slot::Unset)
        else {
            return Ok(Shape::Row);
        };
        let has_statics = columns
            .clone()
            .any(|(column, slot)| column.role == Role::Static && matches!(slot, Slot::Value(..)));
        if has_statics
            && absent.role != Role::Partition
            && columns.all(|(it, slot)| is_in_statics(it) || !matches!(slot, Slot::Value(..)))
        {
            return Ok(Shape::Statics);
        }
        Err(batch.blame(row, Some(&absent.name), "it is NULL, which a key does not allow"))
    }

    /// The URL's options come before what the cell brings.
    fn life(&self, stamp: Option<Stamp>) -> Life {
        let time = self.settings.time.or(stamp.map(|stamp| Time::At(stamp.micros)));
        Life { time: time.unwrap_or(Time::Now), ttl: self.settings.ttl.or(stamp.map(|stamp| stamp.ttl)) }
    }

    #[inline]
    fn insert(
        &mut self,
        shape: Shape,
        slot: impl Fn(usize) -> Slot,
        Life { time, ttl }: Life,
        list: Option<usize>,
        out: &mut Mutations,
    ) -> Result {
        let probe = self.probe(list, &slot, out)?;
        let written =
            self.table.columns.iter().enumerate().filter(|(_, it)| shape == Shape::Row || is_in_statics(it));
        let slots = written.map(|(at, _)| slot(at)).chain([Slot::Time, Slot::Ttl]);
        out.add(self.statements.get(shape)?, slots, time, ttl, probe);
        Ok(())
    }

    #[inline]
    fn probe(
        &mut self,
        list: Option<usize>,
        slot: impl Fn(usize) -> Slot,
        out: &mut Mutations,
    ) -> Result<Option<(usize, Range<usize>)>> {
        let Some(list) = list.filter(|_| self.may_hold_rows) else { return Ok(None) };
        Ok(Some(
            out.bind(self.statements.get(Shape::Probe(list))?, (0..key_len(&self.table, list)).map(slot)),
        ))
    }

    fn add_with_history(
        &mut self,
        batch: &Batch,
        row: usize,
        shape: Shape,
        slots: &[Slot],
        out: &mut Mutations,
    ) -> Result {
        let partition = slots[..self.table.partition_key().len()].iter().map(|&slot| out.value(slot));
        let is_first = !partition.clone().eq(self.last_partition.iter().map(Vec::as_slice));
        if is_first {
            self.last_partition = partition.map(Vec::from).collect();
        }
        let (mut groups, mut additions) = (Vec::<Group>::new(), Vec::new());
        for (at, (column, &slot)) in self.table.columns.iter().zip(slots).enumerate() {
            let is_static = column.role == Role::Static;
            if column.role.is_key()
                || slot == Slot::Unset
                || if is_static { !is_first } else { shape == Shape::Statics }
            {
                continue;
            }
            let stamps = match batch.history[at].as_ref().map(|history| history.get(row)) {
                Some(Cell::Bytes(bytes)) => history::unpack(bytes).collect(),
                _ => Vec::new(),
            };
            let known = stamps.iter().flatten().copied();
            let (oldest, newest) =
                (known.clone().min_by_key(|it| it.micros), known.clone().max_by_key(|it| it.micros));
            let list = (matches!(column.kind, CqlType::List(_)) && self.life(newest).time != Time::Now)
                .then_some(at);
            let life = |stamp: Option<Stamp>| match (self.life(stamp), list.and(newest)) {
                (Life { time: Time::At(at), ttl }, Some(newest)) => {
                    Life { time: Time::OfList { at, newest: newest.micros }, ttl }
                }
                (life, _) => life,
            };
            let is_mixed =
                column.kind.is_multi_cell() && known.clone().any(|stamp| life(Some(stamp)) != life(newest));
            let runs = is_mixed
                .then(|| split(&column.kind, slot, &stamps, out))
                .transpose()
                .map_err(Error::new)?
                .flatten();
            // A value that is written in runs is first cleared of what is older than all of them.
            let (life_of_cell, cell) =
                if runs.is_some() { (life(oldest), Slot::Null) } else { (life(newest), slot) };
            additions.extend(
                runs.into_iter().flatten().map(|(stamp, values)| (at, life(Some(stamp)), list, values)),
            );
            let shape = if is_static { Shape::Statics } else { Shape::Row };
            match groups
                .iter_mut()
                .find(|group| (group.shape, group.life, group.list) == (shape, life_of_cell, list))
            {
                Some(group) => group.cells.push((at, cell)),
                None => groups.push(Group { shape, life: life_of_cell, list, cells: vec![(at, cell)] }),
            }
        }
        if shape == Shape::Row && groups.iter().all(|group| group.shape != shape) {
            groups.push(Group { shape, life: self.life(None), list: None, cells: Vec::new() });
        }
        let key_columns = self.table.columns.partition_point(|column| column.role.is_key());
        for Group { shape, life, list, cells } in groups {
            let in_group =
                |at| cells.iter().find(|(column, _)| *column == at).map_or(Slot::Unset, |(_, slot)| *slot);
            self.insert(
                shape,
                |at| if at < key_columns { slots[at] } else { in_group(at) },
                life,
                list,
                out,
            )?;
        }
        for (at, Life { time, ttl }, list, values) in additions {
            let (probe, key) = (self.probe(list, |at| slots[at], out)?, &slots[..key_len(&self.table, at)]);
            let slots = [Slot::Time, Slot::Ttl].into_iter().chain(values).chain(key.iter().copied());
            out.add(self.statements.get(Shape::Add(at))?, slots, time, ttl, probe);
        }
        Ok(())
    }
}

/// Elements or fields that follow each other with one stamp, as the values of [`Shape::Add`].
type Run = (Stamp, Vec<Slot>);

/// `None` if the stamps are not those of its elements, as when the source's column has another type.
fn split(
    kind: &CqlType,
    slot: Slot,
    stamps: &[Option<Stamp>],
    out: &mut Mutations,
) -> Result<Option<Vec<Run>>, Misfit> {
    let (value, mut runs) = (out.value(slot).to_vec(), Vec::new());
    let mut reader = Reader(&value);
    if let CqlType::User(_, fields) = kind {
        for at in 0..fields.len() {
            let field = if reader.0.is_empty() { None } else { reader.value()? };
            let Some(field) = field else { continue };
            let Some(&Some(stamp)) = stamps.get(at) else { return Ok(None) };
            let mut values = vec![Slot::Unset; fields.len()];
            values[at] = out.keep(field);
            runs.push((stamp, values));
        }
    } else if reader.count()? as usize == stamps.len() {
        for run in stamps.chunk_by(|a, b| a == b) {
            let (Some(stamp), elements) = (run[0], reader.0) else { return Ok(None) };
            (0..run.len() * kind.members().len()).try_for_each(|_| reader.value().map(drop))?;
            let bytes =
                [&(run.len() as i32).to_be_bytes(), &elements[..elements.len() - reader.0.len()]].concat();
            runs.push((stamp, vec![out.keep(&bytes)]));
        }
    }
    Ok(Some(runs).filter(|runs| !runs.is_empty()))
}
