//! Reads the top of a file: its delimiter and its header. `docs/files.md` states the rules.

use std::collections::HashSet;

use quern_core::{Error, Result};

use super::{Dialect, Rows, Table};
use crate::options::Format;
use crate::row::simplified;
use crate::{FileFormat, Shape, lines};

const COMMON_DELIMITERS: [u8; 4] = [b',', b'\t', b';', b'|'];
/// How far down a header is looked for.
const MAX_TITLE_ROWS: usize = 20;

/// A row near the top, as one dialect reads it.
struct Candidate {
    dialect: Dialect,
    start: usize,
    end: usize,
    cells: Vec<String>,
    is_first: bool,
}

impl Candidate {
    /// A title is one cell or a comment. Anything else may be data, and is never passed over.
    fn may_be_title(&self) -> bool {
        self.cells[0].starts_with('#')
            || self.cells.iter().filter(|cell| !cell.trim().is_empty()).count() == 1
    }
}

impl Table {
    /// Whether `head` ends before the file's first row does.
    pub fn needs_more_than(head: &str, format: &FileFormat) -> bool {
        let (dialects, top) = dialects(head, format, Shape::List);
        let is_open =
            dialects[0].has_quotes && dialects[0].ends_in_quotes(&head.as_bytes()[top..], [false; 2])[0];
        (is_open || head.trim().is_empty()) && top_rows(head, top, dialects[0]).is_empty()
    }

    /// The layout of the file that starts with `head`, and the offset of its first record. An error
    /// comes with the offset of its row.
    pub fn detect(head: &str, format: &FileFormat, shape: Shape) -> Result<(Self, usize), (usize, Error)> {
        let options = &format.options;
        let (dialects, top) = dialects(head, format, shape);
        let candidates: Vec<_> = dialects.iter().flat_map(|&dialect| top_rows(head, top, dialect)).collect();
        let wanted: Vec<&str> = match (&options.columns, shape) {
            (Some(columns), _) => columns.iter().map(String::as_str).collect(),
            (None, Shape::Struct { fields, .. }) => fields.to_vec(),
            (None, _) => Vec::new(),
        };
        let named = most_names(&candidates, &wanted).filter(|(row, matches)| {
            // Where no header is expected, only a first row that spells out the struct's fields is one.
            let is_all_names =
                row.is_first && *matches > 1 && [wanted.len(), row.cells.len()].contains(matches);
            format.has_header() || options.header.is_none() && options.columns.is_none() && is_all_names
        });
        let row =
            named.map(|(row, _)| row).or_else(|| first_row(&candidates, dialects[0], format.has_header()));
        let has_header = named.is_some() || format.has_header();

        let dialect = row.map_or(dialects[0], |row| row.dialect);
        let mut table = Self::unnamed(dialect, shape, has_header);
        table.keeps_empty_rows = options.keeps_empty_rows;
        let Some(row) = row else { return Ok((table, top)) };
        table.first_row = row.cells.iter().map(|cell| simplified(cell)).collect();
        let named_columns = if has_header {
            table.dialect.is_padded = is_padded(&head[row.start..row.end], dialect);
            let read_again = || top_rows(&head[..row.end], row.start, table.dialect).pop();
            let padded = table.dialect.is_padded.then(read_again).flatten();
            let is_surely_header = named.is_some() || options.skip.is_some();
            table.name_columns(&padded.as_ref().unwrap_or(row).cells, is_surely_header)
        } else {
            options.columns.as_ref().map_or(Ok(()), |names| table.name_columns(names, true))
        };
        named_columns
            .and_then(|()| table.bind(options.columns.as_deref()))
            .map_err(|error| (row.start, error))?;
        Ok((table, if has_header { row.end } else { top }))
    }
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

/// The dialects that the file may have, the format's own first, and the offset of its first row.
fn dialects(head: &str, format: &FileFormat, shape: Shape) -> (Vec<Dialect>, usize) {
    let (hinted, top) = excel_hint(head).unzip();
    let given = format.options.delimiter.or(hinted);
    let (own, is_text) = (given.unwrap_or(format.usual_delimiter()), format.format == Format::Text);
    let mut dialects = vec![Dialect { delimiter: own, has_quotes: !is_text, is_padded: false }];
    // Another delimiter is tried only where a wrong choice would show: in names, or in a row's width.
    let would_show =
        format.has_header() || matches!(shape, Shape::Tuple(2..) | Shape::Struct { fields: [_, _, ..], .. });
    if given.is_none() && would_show {
        let others = COMMON_DELIMITERS.into_iter().filter(|&delimiter| delimiter != own);
        dialects.extend(others.map(|delimiter| Dialect { delimiter, has_quotes: true, is_padded: false }));
        dialects.push(Dialect { delimiter: b' ', ..dialects[0] });
    }
    (dialects, top.unwrap_or(0))
}

/// The rows from `top` on that are not empty, up to the first that cannot be a title.
fn top_rows(head: &str, top: usize, dialect: Dialect) -> Vec<Candidate> {
    let (mut positions, mut found) = (Vec::new(), Vec::<Candidate>::new());
    let mut rows = Rows::new(&head[top..], dialect, &mut positions);
    while found.len() < MAX_TITLE_ROWS && found.last().is_none_or(Candidate::may_be_title) {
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
    let wanted: Vec<_> = wanted.iter().map(|name| simplified(name)).collect();
    let mut best: Option<(&Candidate, usize)> = None;
    for row in candidates {
        let cells: HashSet<_> = row.cells.iter().map(|cell| simplified(cell)).collect();
        let matches = wanted.iter().filter(|name| cells.contains(*name)).count();
        // Words of a sentence, or a lone word further down, may be a field's name by chance.
        let is_chance = match row.dialect.delimiter {
            b' ' => !row.is_first || matches < row.cells.len(),
            _ => !row.is_first && (row.cells.len() < 2 || matches < wanted.len().min(2)),
        };
        if !is_chance && matches > best.map_or(0, |(_, most)| most) {
            best = Some((row, matches));
        }
        if !is_chance && (matches == wanted.len() || matches > 1 && row.is_first) {
            break;
        }
    }
    best
}

/// The first row, under the delimiter that fits it best.
fn first_row(candidates: &[Candidate], own: Dialect, is_header: bool) -> Option<&Candidate> {
    let firsts = || candidates.iter().filter(|row| row.is_first);
    let own_row = firsts().find(|row| row.dialect == own);
    let own_width = own_row.map_or(1, |row| row.cells.len());
    // Data may hold any sign, and a name in a header may hold a comma.
    if own_width > 1 && !(is_header && own.delimiter == b',') {
        return own_row;
    }
    let is_wider = |row: &&Candidate| row.cells.len() > own_width;
    let (spaced, others): (Vec<_>, Vec<_>) =
        firsts().filter(is_wider).partition(|row| row.dialect.delimiter == b' ');
    let widest = others.into_iter().min_by_key(|row| std::cmp::Reverse(row.cells.len()));
    widest.or(spaced.into_iter().find(|_| !is_header)).or(own_row)
}

fn is_padded(header: &str, dialect: Dialect) -> bool {
    let mut after_delimiters = header.as_bytes().split(|&byte| byte == dialect.delimiter).skip(1).peekable();
    dialect.delimiter != b' '
        && after_delimiters.peek().is_some()
        && after_delimiters.all(|name| name.starts_with(b" "))
}
