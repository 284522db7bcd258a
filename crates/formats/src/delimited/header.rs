//! Reads the top of a file: its delimiter, its header, and which column goes to which field.
//! `docs/files.md` states the rules.

use quern_core::{Error, Result, nearest};

use super::{Dialect, Rows};
use crate::options::Format;
use crate::{FileFormat, Shape, lines};

const COMMON_DELIMITERS: [u8; 4] = [b',', b'\t', b';', b'|'];
/// How far down a header is looked for.
const MAX_TITLE_ROWS: usize = 20;

/// The layout of a delimited file, for one record type.
pub struct Table {
    pub dialect: Dialect,
    pub(super) shape: Shape,
    pub(super) has_header: bool,
    /// From the header or the URL, without unnamed columns at the end.
    pub(super) names: Vec<String>,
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

/// A row near the top, as one dialect reads it.
struct Candidate {
    dialect: Dialect,
    start: usize,
    end: usize,
    cells: Vec<String>,
    is_first: bool,
}

impl Table {
    /// The layout of the file that starts with `head`, and the offset of its first record. An error
    /// comes with the offset of its row.
    pub fn detect(head: &str, format: &FileFormat, shape: Shape) -> Result<(Self, usize), (usize, Error)> {
        let options = &format.options;
        let (given, top) = match excel_hint(head) {
            Some((delimiter, top)) => (options.delimiter.or(Some(delimiter)), top),
            None => (options.delimiter, 0),
        };
        let dialects = dialects(format, given, shape);
        let candidates: Vec<_> = dialects.iter().flat_map(|&dialect| top_rows(head, top, dialect)).collect();
        let wanted: Vec<&str> = match (&options.columns, shape) {
            (Some(columns), _) => columns.iter().map(String::as_str).collect(),
            (None, Shape::Struct(fields)) => fields.to_vec(),
            (None, _) => Vec::new(),
        };
        let named = most_names(&candidates, &wanted).filter(|(row, matches)| {
            // Where no header is expected, only a row that spells out the struct's fields is one.
            let is_all_names = *matches > 1 && [wanted.len(), row.cells.len()].contains(matches);
            format.has_header() || options.header.is_none() && options.columns.is_none() && is_all_names
        });
        let row = named.map(|(row, _)| row).or_else(|| first_row(&candidates, format));
        let has_header = named.is_some() || format.has_header();

        let dialect = row.map_or(dialects[0], |row| row.dialect);
        let mut table =
            Self { dialect, shape, has_header, names: Vec::new(), width: None, binding: Binding::Positions };
        let Some(row) = row else { return Ok((table, top)) };
        if has_header {
            table.dialect.is_padded = is_padded(&head[row.start..row.end], dialect);
            let padded = top_rows(&head[..row.end], row.start, table.dialect).pop();
            table.name_columns(
                &padded.as_ref().unwrap_or(row).cells,
                named.is_some() || options.skip.is_some(),
            )
        } else {
            options.columns.as_ref().map_or(Ok(()), |names| table.name_columns(names, true))
        }
        .and_then(|()| table.bind(options.columns.as_deref()))
        .map_err(|error| (row.start, error))?;
        Ok((table, if has_header { row.end } else { top }))
    }

    fn name_columns(&mut self, cells: &[String], is_surely_header: bool) -> Result {
        let named = cells.iter().rposition(|name| !name.trim().is_empty()).map_or(0, |last| last + 1);
        self.names = cells[..named].iter().map(|name| name.trim().to_owned()).collect();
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

    fn bind(&mut self, columns: Option<&[String]>) -> Result {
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
            Shape::Struct(fields) => self.bind_fields(fields, &selected)?,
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
                     `?columns=NAME`, or read whole lines with `?format=text`",
                    self.names.join(", ")
                )));
            }
            _ => Binding::Selection(selected),
        };
        Ok(())
    }

    fn bind_fields(&self, fields: &[&str], selected: &[usize]) -> Result<Binding> {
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
                "the header ({}) names none of the fields {}; if the file has no header, add `?header=false`",
                quern_core::excerpt(&self.names),
                fields.join(", ")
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
        let is_exact = self.names.iter().any(|column| column == name);
        let is_match =
            |at: &usize| if is_exact { self.names[*at] == name } else { same_name(&self.names[*at], name) };
        let mut matches = (0..self.names.len()).filter(is_match);
        let first = matches.next();
        if matches.next().is_some() { Err(ambiguous(name)) } else { Ok(first) }
    }
}

fn ambiguous(name: &str) -> Error {
    Error::record(format!(
        "the header has two columns called `{name}`; rename one, or read the rows as tuples"
    ))
}

pub fn same_name(a: &str, b: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars()
            .filter(|letter| !letter.is_whitespace() && !"_-".contains(*letter))
            .flat_map(char::to_lowercase)
    }
    letters(a).eq(letters(b))
}

/// Excel's `sep=;` line: the delimiter, and the offset after the line.
fn excel_hint(head: &str) -> Option<(u8, usize)> {
    match head.as_bytes() {
        [b's', b'e', b'p', b'=', delimiter, b'\r' | b'\n', ..] if COMMON_DELIMITERS.contains(delimiter) => {
            Some((*delimiter, lines::past_line_end(head.as_bytes(), 5)))
        }
        _ => None,
    }
}

/// The dialects that the file may have, the format's own first.
fn dialects(format: &FileFormat, given: Option<u8>, shape: Shape) -> Vec<Dialect> {
    let (own, is_text) = (given.unwrap_or(format.usual_delimiter()), format.format == Format::Text);
    let mut dialects = vec![Dialect { delimiter: own, has_quotes: !is_text, is_padded: false }];
    // Another delimiter is tried only where a wrong choice would show: in names, or in a row's width.
    let would_show = format.has_header() || matches!(shape, Shape::Tuple(2..) | Shape::Struct([_, _, ..]));
    if given.is_none() && would_show {
        let others = COMMON_DELIMITERS.into_iter().filter(|&delimiter| delimiter != own);
        dialects.extend(others.map(|delimiter| Dialect { delimiter, has_quotes: true, is_padded: false }));
        dialects.push(Dialect { delimiter: b' ', ..dialects[0] });
    }
    dialects
}

/// The first rows from `top` on that are not empty.
fn top_rows(head: &str, top: usize, dialect: Dialect) -> Vec<Candidate> {
    let (mut positions, mut found) = (Vec::new(), Vec::new());
    let mut rows = Rows::new(&head[top..], dialect, &mut positions);
    while found.len() < MAX_TITLE_ROWS {
        let start = top + rows.offset();
        let cells: Vec<_> = match rows.next_row() {
            Ok(Some(cells)) => cells.iter().map(|cell| cell.text().into_owned()).collect(),
            // Bad quotes are reported when the row is read in earnest.
            _ => break,
        };
        if cells.iter().any(|cell| !cell.trim().is_empty()) {
            found.push(Candidate {
                dialect,
                start,
                end: top + rows.offset(),
                cells,
                is_first: found.is_empty(),
            });
        }
    }
    found
}

/// The earliest row that holds the most of the names `wanted`, and how many it holds.
fn most_names<'a>(candidates: &'a [Candidate], wanted: &[&str]) -> Option<(&'a Candidate, usize)> {
    let mut best: Option<(&Candidate, usize)> = None;
    for row in candidates {
        let matches = wanted.iter().filter(|name| row.cells.iter().any(|cell| same_name(cell, name))).count();
        // Words of a sentence, or a lone word further down, may be a field's name by chance.
        let is_chance = match row.dialect.delimiter {
            b' ' => !row.is_first || matches < row.cells.len(),
            _ => !row.is_first && matches < wanted.len().min(2),
        };
        if !is_chance && matches > best.map_or(0, |(_, most)| most) {
            best = Some((row, matches));
        }
        if matches == wanted.len() {
            break;
        }
    }
    best
}

/// The first row, under the delimiter that fits it best.
fn first_row<'a>(candidates: &'a [Candidate], format: &FileFormat) -> Option<&'a Candidate> {
    let mut firsts = candidates.iter().filter(|row| row.is_first);
    let own = firsts.next()?;
    // Data may hold any sign, and a name in a header may hold a comma.
    if own.cells.len() > 1 && !(format.has_header() && own.dialect.delimiter == b',') {
        return Some(own);
    }
    let is_better = |row: &Candidate, best: &Candidate| match row.dialect.delimiter {
        b' ' => best.cells.len() == 1 && !format.has_header(),
        _ => row.cells.len() > best.cells.len(),
    };
    Some(firsts.fold(own, |best, row| if row.cells.len() > 1 && is_better(row, best) { row } else { best }))
}

fn is_padded(header: &str, dialect: Dialect) -> bool {
    let mut after_delimiters = header.as_bytes().split(|&byte| byte == dialect.delimiter).skip(1).peekable();
    dialect.delimiter != b' '
        && after_delimiters.peek().is_some()
        && after_delimiters.all(|name| name.starts_with(b" "))
}
