//! Moves staged rows into a table that exists. It is one transaction of plain statements, so the
//! table keeps its indexes, grants, constraints and triggers, and its readers see the old rows until the end.

use quern_core::store::Mode;
use quern_core::{Error, Result};

use crate::{Session, TableName};

/// What other tables' foreign keys do when rows of a table are deleted.
#[derive(Clone, Copy, PartialEq)]
pub enum References {
    /// There are none.
    None,
    /// They refuse it, if they refer to the rows.
    Restricting,
    /// Some delete or change their own rows.
    Cascading,
}

impl References {
    /// From whether any of the foreign keys cascades, which is `None` if there are none.
    pub fn of(cascades: Option<String>) -> Self {
        cascades
            .map_or(Self::None, |cascades| if cascades == "0" { Self::Restricting } else { Self::Cascading })
    }
}

/// What a session needs for a [`Merge`].
pub trait Merging: Session {
    /// What starts an `INSERT`.
    const INSERT: &str = "INSERT";
    /// What follows the columns of an `INSERT`.
    const INSERTING: &str = "";

    /// What refers to `table` from other tables.
    fn references(&mut self, table: &TableName) -> Result<References>;

    /// Sets the `columns` of the rows of `target` to those of the rows of `staged` that `matches`.
    /// That calls the two `target` and `staged`.
    fn update(target: &str, staged: &str, columns: &[String], matches: &str) -> String {
        let set = Vec::from_iter(columns.iter().map(|name| format!("{name} = staged.{name}"))).join(", ");
        format!("UPDATE {target} AS target SET {set} FROM {staged} AS staged WHERE {matches}")
    }
}

/// Rows that are to go into `target`.
pub struct Merge<'a> {
    /// The table.
    pub target: &'a TableName,
    /// What is to become of its rows.
    pub mode: Mode,
    /// The columns that are written.
    pub columns: &'a [String],
    /// Those by which rows are matched. No two staged rows have the same, if the merge matches rows.
    pub key: &'a [String],
}

impl Merge<'_> {
    /// Fails if the mode does not allow for the table's rows.
    pub fn check_empty<S: Session>(session: &mut S, target: &TableName, mode: Mode) -> Result {
        if mode == Mode::Create && has_rows(session, &target.sql::<S>())? {
            return Err(Error::new(
                "it already holds rows; choose another table, or add --mode append, upsert or overwrite",
            ));
        }
        Ok(())
    }

    /// Whether rows are updated in place. An overwrite does so where other tables refer to them.
    pub fn matches_rows(&self, session: &mut impl Merging) -> Result<bool> {
        Ok(match self.mode {
            Mode::Overwrite => !self.key.is_empty() && session.references(self.target)? != References::None,
            mode => mode == Mode::Upsert,
        })
    }

    /// Makes way for rows that are inserted without being matched.
    pub fn clear<S: Merging>(&self, session: &mut S) -> Result {
        Self::check_empty(session, self.target, self.mode)?;
        if self.mode == Mode::Overwrite { self.delete(session, "") } else { Ok(()) }
    }

    /// Runs it in the session's transaction. `staged` is a table in SQL.
    pub fn run<S: Merging>(&self, session: &mut S, staged: &str) -> Result {
        let (target, columns) = (self.target.sql::<S>(), S::list(self.columns));
        let insert = format!(
            "{} INTO {target} ({columns}) {} SELECT {columns} FROM {staged} AS staged",
            S::INSERT,
            S::INSERTING
        );
        if !self.matches_rows(session)? {
            return self.clear(session).and_then(|()| session.query(&insert).map(drop));
        }
        let matches = |table: &str| {
            let equal = self.key.iter().map(|name| format!("{table}.{0} = staged.{0}", S::quote(name)));
            Vec::from_iter(equal).join(" AND ")
        };
        if self.mode == Mode::Overwrite {
            self.delete(
                session,
                &format!("WHERE NOT EXISTS (SELECT 1 FROM {staged} AS staged WHERE {})", matches(&target)),
            )?;
        }
        let others = Vec::from_iter(
            self.columns.iter().filter(|name| !self.key.contains(name)).map(|name| S::quote(name)),
        );
        if !others.is_empty() {
            session.query(&S::update(&target, staged, &others, &matches("target")))?;
        }
        let is_new =
            format!("WHERE NOT EXISTS (SELECT 1 FROM {target} AS target WHERE {})", matches("target"));
        // MariaDB misses a required column even if it inserts no row.
        if has_rows(session, &format!("{staged} AS staged {is_new}"))? {
            session.query(&format!("{insert} {is_new}"))?;
        }
        Ok(())
    }

    fn delete<S: Merging>(&self, session: &mut S, condition: &str) -> Result {
        let rows = format!("{} {condition}", self.target.sql::<S>());
        if session.references(self.target)? == References::Cascading && has_rows(session, &rows)? {
            return Err(Error::new(
                "an overwrite would delete rows, and a foreign key would pass that on to another table; \
                 use --mode upsert, or delete them yourself",
            ));
        }
        session.query(&format!("DELETE FROM {rows}")).map(drop)
    }
}

fn has_rows(session: &mut impl Session, rows: &str) -> Result<bool> {
    Ok(session.value(&format!("SELECT 1 FROM {rows} LIMIT 1"))?.is_some())
}
