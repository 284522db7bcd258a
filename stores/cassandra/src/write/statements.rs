//! The statements that write a table, each prepared when it is first needed.

use std::sync::Arc;

use quern_core::Result;
use scylla::statement::prepared::PreparedStatement;

use crate::catalog::CqlTable;
use crate::cluster::Cluster;
use crate::columns::{self, CqlColumn, Role};
use crate::cql_type::{CqlType, quote};

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    /// Takes every column, then the write time and the TTL.
    Row,
    /// The same for the partition key and the static columns alone.
    Statics,
    /// Adds to a column of many cells. Takes the write time, the TTL, the elements or each field, and the key.
    Add(usize),
    /// Gives the write times of a column. Takes the key.
    Probe(usize),
}

pub struct Statements {
    cluster: Arc<Cluster>,
    table: CqlTable,
    prepared: Vec<(Shape, PreparedStatement)>,
}

/// The condition that each of `columns` equals a marker.
pub fn matching(columns: &[CqlColumn]) -> String {
    Vec::from_iter(columns.iter().map(|column| format!("{} = ?", quote(&column.name)))).join(" AND ")
}

pub fn is_in_statics(column: &CqlColumn) -> bool {
    matches!(column.role, Role::Partition | Role::Static)
}

/// How many of the table's first columns tell where a cell of `column` is.
pub fn key_len(table: &CqlTable, column: usize) -> usize {
    let is_static = table.columns[column].role == Role::Static;
    if is_static { table.partition_key().len() } else { table.columns.partition_point(|it| it.role.is_key()) }
}

impl Statements {
    pub fn new(cluster: Arc<Cluster>, table: CqlTable) -> Self {
        Self { cluster, table, prepared: Vec::new() }
    }

    #[inline]
    pub fn get(&mut self, shape: Shape) -> Result<&PreparedStatement> {
        let at = self.prepared.iter().position(|(known, _)| *known == shape).unwrap_or(self.prepared.len());
        if at == self.prepared.len() {
            self.prepared.push((shape, self.cluster.prepare(&self.cql(shape))?));
        }
        Ok(&self.prepared[at].1)
    }

    fn cql(&self, shape: Shape) -> String {
        const USING: &str = "USING TIMESTAMP ? AND TTL ?";
        let CqlTable { cql: table, columns, .. } = &self.table;
        let (Shape::Add(at) | Shape::Probe(at)) = shape else {
            let written =
                Vec::from_iter(columns.iter().filter(|it| shape == Shape::Row || is_in_statics(it)));
            let markers = vec!["?"; written.len()].join(", ");
            return format!("INSERT INTO {table} ({}) VALUES ({markers}) {USING}", columns::list(written));
        };
        let (name, key) = (quote(&columns[at].name), matching(&columns[..key_len(&self.table, at)]));
        let assignments = match (shape, &columns[at].kind) {
            (Shape::Probe(_), _) => {
                return format!("SELECT WRITETIME({name}) FROM {table} WHERE {key} LIMIT 1");
            }
            (_, CqlType::User(_, fields)) => {
                Vec::from_iter(fields.iter().map(|(field, _)| format!("{name}.{} = ?", quote(field))))
                    .join(", ")
            }
            _ => format!("{name} = {name} + ?"),
        };
        format!("UPDATE {table} {USING} SET {assignments} WHERE {key}")
    }
}
