//! Which column goes to which field.

use quern_core::{Error, Result, nearest};

use super::Dialect;
use crate::Shape;

/// The layout of a delimited file, for one record type.
pub struct Table {
    pub dialect: Dialect,
    pub(super) shape: Shape,
    pub(super) has_header: bool,
    /// From the header or the URL, without unnamed columns at the end.
    pub(super) names: Vec<String>,
    pub(super) simplified_names: Vec<String>,
    /// Simplified too, whether or not it is a header.
    pub(super) first_row: Vec<String>,
    /// The number of fields that may hold a value.
    pub(super) width: Option<usize>,
    pub(super) binding: Binding,
}

pub enum Binding {
    /// All columns, in their order.
    Positions,
    /// These columns, in this order.
    Selection(Vec<usize>),
    /// These columns, under these names.
    Names(Vec<(String, usize)>),
}

impl Table {
    pub(super) fn unnamed(dialect: Dialect, shape: Shape, has_header: bool) -> Self {
        let (names, simplified_names, first_row) = Default::default();
        Self {
            dialect,
            shape,
            has_header,
            names,
            simplified_names,
            first_row,
            width: None,
            binding: Binding::Positions,
        }
    }

    pub(super) fn name_columns(&mut self, cells: &[String], is_surely_header: bool) -> Result {
        let named = cells.iter().rposition(|name| !name.trim().is_empty()).map_or(0, |last| last + 1);
        self.names = cells[..named].iter().map(|name| name.trim().to_owned()).collect();
        self.simplified_names = self.names.iter().map(|name| simplified(name)).collect();
        self.width = Some(if is_surely_header { cells.len() } else { named });
        // The first may be an index, as pandas writes it.
        match self.names.iter().skip(1).position(String::is_empty).filter(|_| !is_surely_header) {
            Some(gap) => Err(Error::record(format!(
                "column {} of the header has no name. Add `?skip=N` if N lines of title are above the real \
                 header, `?skip=0` if this is it, or `?header=false`",
                gap + 2
            ))),
            None => Ok(()),
        }
    }

    pub(super) fn bind(&mut self, columns: Option<&[String]>) -> Result {
        if self.names.is_empty() {
            let needs_names = self.shape == Shape::Map;
            return if needs_names {
                Err(Error::record("add `?header=true` or `?columns=` to name the columns"))
            } else {
                Ok(())
            };
        }
        let selected: Vec<usize> = match columns.filter(|_| self.has_header) {
            Some(columns) => columns.iter().map(|name| self.require(name)).collect::<Result<_>>()?,
            None => (0..self.names.len()).collect(),
        };
        self.binding = match self.shape {
            Shape::Struct { fields, denies_others } => self.bind_fields(fields, denies_others, &selected)?,
            Shape::Map => {
                let named = selected.iter().map(|&column| &self.names[column]);
                let mut seen = std::collections::HashSet::new();
                if let Some(twice) = named.clone().find(|name| !seen.insert(*name)) {
                    return Err(ambiguous(twice));
                }
                Binding::Names(named.cloned().zip(selected.iter().copied()).collect())
            }
            Shape::Scalar if selected.len() > 1 => {
                return Err(Error::record(format!(
                    "the job reads one value from each row, but the columns are {}; choose one with \
                     `?columns=NAME`, or handle whole lines with `?format=text` on the input and the output",
                    self.names.join(", ")
                )));
            }
            _ => Binding::Selection(selected),
        };
        Ok(())
    }

    fn bind_fields(&self, fields: &[&str], denies_others: bool, selected: &[usize]) -> Result<Binding> {
        let mut found: Vec<(String, usize)> = Vec::new();
        for field in fields {
            // An alias that differs from its field only in spelling finds the same column again.
            let is_taken = |column: &usize| found.iter().any(|(_, taken)| taken == column);
            let is_anothers =
                |column: &usize| self.names[*column] != *field && fields.contains(&&*self.names[*column]);
            let column =
                self.find(field)?.filter(|at| selected.contains(at) && !is_taken(at) && !is_anothers(at));
            found.extend(column.map(|column| ((*field).to_owned(), column)));
        }
        if found.is_empty() && !fields.is_empty() {
            return Err(Error::record(format!(
                "the header {} names none of the fields {}; add `?header=false` if the file has none, or \
                 `?skip=N` if it is below N other lines",
                quern_core::excerpt(&self.names),
                fields.join(", ")
            )));
        }
        for &column in selected.iter().filter(|&&column| found.iter().all(|(_, used)| *used != column)) {
            // An optional field would take a misspelt column for a missing one, and be `None` throughout.
            let mut unbound = fields.iter().filter(|field| found.iter().all(|(bound, _)| bound != *field));
            let problem = match unbound
                .find(|field| is_typo(&simplified(field), &self.simplified_names[column]))
            {
                Some(field) => format!("looks like a misspelling of `{field}`"),
                None if denies_others => "is no field of the record, which denies unknown fields".to_owned(),
                None => continue,
            };
            let name = &self.names[column];
            return Err(Error::record(format!(
                "the column `{name}` {problem}; rename it, or leave it out with `?columns=`"
            )));
        }
        // With a column for every field, rows need no names, which is faster.
        let is_complete = found.len() == fields.len();
        Ok(if is_complete {
            Binding::Selection(found.iter().map(|(_, at)| *at).collect())
        } else {
            Binding::Names(found)
        })
    }

    fn require(&self, name: &str) -> Result<usize> {
        let names: Vec<_> = self.names.iter().map(String::as_str).collect();
        self.find(name)?
            .ok_or_else(|| Error::record(format!("there is no column `{name}`; {}", nearest(name, &names))))
    }

    /// The column called `name`, or else the one that differs only in letter case and spacing.
    fn find(&self, name: &str) -> Result<Option<usize>> {
        let (names, wanted) = match self.names.iter().any(|column| column == name) {
            true => (&self.names, name.to_owned()),
            false => (&self.simplified_names, simplified(name)),
        };
        let mut matches = (0..names.len()).filter(|&at| names[at] == wanted);
        let first = matches.next();
        if matches.next().is_some() { Err(ambiguous(name)) } else { Ok(first) }
    }
}

/// One slip apart, where `line1` and `line2` are no slip.
fn is_typo(field: &str, column: &str) -> bool {
    let letters = |name: &str| name.replace(|letter: char| letter.is_numeric(), "");
    field.len() >= 4 && letters(field) != letters(column) && strsim::osa_distance(field, column) == 1
}

fn ambiguous(name: &str) -> Error {
    Error::record(format!(
        "the header has two columns called `{name}`; rename one, or read the rows as tuples"
    ))
}

/// `name` without what people vary: letter case, spaces, `_` and `-`.
pub fn simplified(name: &str) -> String {
    let letters = name.chars().filter(|letter| !letter.is_whitespace() && !"_-".contains(*letter));
    letters.flat_map(char::to_lowercase).collect()
}
