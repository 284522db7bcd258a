//! Which column goes to which field.

use quern_core::{Error, Result, nearest};

use crate::Shape;

/// The cells that a record is read from.
#[derive(Clone)]
pub enum Binding {
    /// All columns, in their order.
    Positions,
    /// These columns, in this order.
    Selection(Vec<usize>),
    /// These columns, under these names.
    Names(Vec<(String, usize)>),
}

impl Binding {
    #[inline]
    pub(crate) fn selection(&self) -> Option<&[usize]> {
        if let Self::Selection(columns) = self { Some(columns) } else { None }
    }
}

/// The names of an input's or output's columns.
pub struct Columns<'a> {
    names: &'a [String],
    simplified: Vec<String>,
    is_of_file: bool,
}

impl<'a> Columns<'a> {
    /// Those of a table.
    pub fn new(names: &'a [String]) -> Self {
        Self { names, simplified: names.iter().map(|name| simplified(name)).collect(), is_of_file: false }
    }

    pub(crate) fn of_file(names: &'a [String]) -> Self {
        Self { is_of_file: true, ..Self::new(names) }
    }

    /// How a record of `shape` is read from those that are `chosen`, or from all.
    pub fn bind(&self, chosen: Option<&[String]>, shape: Shape) -> Result<Binding> {
        let selected: Vec<usize> = match chosen {
            Some(columns) => columns.iter().map(|name| self.require(name)).collect::<Result<_>>()?,
            None => (0..self.names.len()).collect(),
        };
        Ok(match shape {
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
                     `?columns=NAME`{}",
                    self.names.join(", "),
                    self.in_file(", or handle whole lines with `?format=text` on the input and the output")
                )));
            }
            _ => Binding::Selection(selected),
        })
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
                "the {} {} names none of the fields {}{}",
                if self.is_of_file { "header" } else { "list of columns" },
                quern_core::excerpt(&self.names),
                fields.join(", "),
                self.in_file(
                    "; add `?header=false` if the file has none, or `?skip=N` if it is below N other lines"
                )
            )));
        }
        for &column in selected.iter().filter(|&&column| found.iter().all(|(_, used)| *used != column)) {
            // An optional field would take a misspelt column for a missing one, and be `None` throughout.
            let mut unbound = fields.iter().filter(|field| found.iter().all(|(bound, _)| bound != *field));
            let problem = match unbound.find(|field| is_typo(&simplified(field), &self.simplified[column])) {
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

    fn in_file(&self, advice: &'static str) -> &'static str {
        if self.is_of_file { advice } else { "" }
    }

    /// As [`Columns::find`], with an error if there is none.
    pub fn require(&self, name: &str) -> Result<usize> {
        let names: Vec<_> = self.names.iter().map(String::as_str).collect();
        self.find(name)?
            .ok_or_else(|| Error::record(format!("there is no column `{name}`; {}", nearest(name, &names))))
    }

    /// The column called `name`, or else the one that differs only in letter case and spacing.
    pub fn find(&self, name: &str) -> Result<Option<usize>> {
        let (names, wanted) = match self.names.iter().any(|column| column == name) {
            true => (self.names, name.to_owned()),
            false => (&self.simplified[..], simplified(name)),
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
    Error::record(format!("there are two columns called `{name}`; rename one, or read the rows as tuples"))
}

/// `name` without what people vary: letter case, spaces, `_` and `-`.
pub fn simplified(name: &str) -> String {
    let letters = name.chars().filter(|letter| !letter.is_whitespace() && !"_-".contains(*letter));
    letters.flat_map(char::to_lowercase).collect()
}
