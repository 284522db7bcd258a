//! `quern show`: the first rows of an input, or its columns.

use std::ffi::OsString;
use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use clap::{Arg, ArgAction, Command, value_parser};
use quern::table::{Batch, Cell, Column, Type, head};
use unicode_width::UnicodeWidthStr;

pub const ABOUT: &str = "Print the first rows of a table or file, or its columns";
const MAX_CELL_CHARS: usize = 60;

pub fn run(arguments: impl Iterator<Item = OsString>) -> ExitCode {
    let matches = Command::new("quern show")
        .no_binary_name(true)
        .about(ABOUT)
        .arg(
            Arg::new("URL")
                .required(true)
                .allow_hyphen_values(true)
                .help("A table, file, directory or pattern"),
        )
        .arg(
            Arg::new("rows")
                .long("rows")
                .short('n')
                .value_name("N")
                .value_parser(value_parser!(usize))
                .default_value("20")
                .help("How many rows"),
        )
        .arg(Arg::new("schema").long("schema").action(ArgAction::SetTrue).help("Print the columns instead"))
        .get_matches_from(arguments);
    let (url, rows) = (
        matches.get_one::<String>("URL").map_or("", String::as_str),
        matches.get_one("rows").copied().unwrap_or(0),
    );
    let text = head(url, rows).map(|batches| {
        if matches.get_flag("schema") { columns(&batches) } else { first_rows(&batches, rows) }
    });
    let failure = match text.map(|text| std::io::stdout().write_all(text.as_bytes())) {
        Err(error) => error.to_string(),
        Ok(Err(error)) if error.kind() != ErrorKind::BrokenPipe => format!("cannot write to stdout: {error}"),
        Ok(_) => return ExitCode::SUCCESS,
    };
    let _ = writeln!(std::io::stderr(), "quern show: {failure}");
    ExitCode::FAILURE
}

fn columns(batches: &[Batch]) -> String {
    let Some(schema) = batches.first().map(Batch::schema) else { return String::new() };
    let row = |column: &Column| {
        let place = schema.key.iter().position(|name| *name == column.name).map(|at| (at + 1).to_string());
        let nullable = if column.is_nullable { "yes" } else { "no" };
        vec![
            shown(&column.name, usize::MAX),
            shown(&column.type_name(), usize::MAX),
            nullable.to_owned(),
            place.unwrap_or_default(),
        ]
    };
    aligned(
        ["column", "type", "null", "key"].map(|name| (name.to_owned(), false)).into(),
        schema.columns.iter().map(row).collect(),
    )
}

/// Files with other columns get a table of their own.
fn first_rows(batches: &[Batch], mut rows: usize) -> String {
    let table = |alike: &[Batch]| {
        let is_number = |kind: &Type| {
            matches!(
                kind,
                Type::Int(_) | Type::UInt(_) | Type::Float | Type::Double | Type::Decimal(..) | Type::Number
            )
        };
        let header = alike[0]
            .schema()
            .columns
            .iter()
            .map(|column| (shown(&column.name, MAX_CELL_CHARS), is_number(&column.kind)));
        let cell = |cell: Cell<'_>| match cell.as_str() {
            Some(text @ ("" | "NULL")) => format!("\"{text}\""),
            _ => shown(&cell.to_string(), MAX_CELL_CHARS),
        };
        let all = alike
            .iter()
            .flat_map(|batch| (0..batch.rows()).map(move |row| batch.row(row).map(cell).collect()));
        let body = Vec::from_iter(all.take(rows));
        rows -= body.len();
        aligned(header.collect(), body)
    };
    Vec::from_iter(batches.chunk_by(|a, b| a.schema().names() == b.schema().names()).map(table)).join("\n")
}

/// On one line, and with nothing that a terminal would obey.
fn shown(text: &str, max_chars: usize) -> String {
    let mut shown = String::new();
    for letter in text.chars().take(max_chars) {
        if letter.is_control() { shown.extend(letter.escape_default()) } else { shown.push(letter) }
    }
    shown.extend(text.chars().nth(max_chars).map(|_| '…'));
    shown
}

/// `header` says of each column whether it is aligned to the right.
fn aligned(header: Vec<(String, bool)>, mut rows: Vec<Vec<String>>) -> String {
    let (names, to_the_right): (Vec<_>, Vec<_>) = header.into_iter().unzip();
    let widths = Vec::from_iter(
        (0..names.len()).map(|at| rows.iter().chain([&names]).map(|row| row[at].width()).fold(1, usize::max)),
    );
    rows.splice(..0, [names, widths.iter().map(|&width| "-".repeat(width)).collect()]);
    let padded = |(at, cell): (usize, &String)| {
        let padding = " ".repeat(widths[at] - cell.width());
        if to_the_right[at] { padding + cell } else { format!("{cell}{padding}") }
    };
    rows.iter()
        .map(|row| format!("{}\n", Vec::from_iter(row.iter().enumerate().map(padded)).join("  ").trim_end()))
        .collect()
}
