//! JSON Lines as a table. Any line may bring a new member or type, so planning reads them all once.

use std::borrow::Cow;
use std::collections::HashMap;

use quern_core::store::Split;
use quern_core::{Error, Result, parallel, value};
use quern_formats::{Decoder, Shape, Structure};
use quern_table::{BatchBuilder, Cell, Column, Schema, Type, exact_float};
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::FileSource;
use crate::source::Portion;

/// Objects whose keys are data would make a column for each.
const MAX_COLUMNS: usize = 10_000;

// What has been seen in a column.
const BOOL: u8 = 1;
const INTEGER: u8 = 2;
const FRACTION: u8 = 4;
const NO_DOUBLE: u8 = 8;
const STRING: u8 = 16;
const NESTED: u8 = 32;

type Members<'a> = Vec<(Text<'a>, &'a RawValue)>;

#[derive(serde::Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

struct Object<'a>(Members<'a>);

impl<'de> Deserialize<'de> for Object<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::with_capacity(16)))
    }
}

impl<'de> Visitor<'de> for Object<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}

/// An array's items are numbered, and any other value is one column.
fn members(line: &str) -> Result<Members<'_>> {
    let numbered = |(at, item)| (Text(format!("column{}", at + 1).into()), item);
    let parsed = match line.trim_ascii_start().as_bytes().first() {
        Some(b'{') => serde_json::from_str(line).map(|Object(members)| members),
        Some(b'[') => serde_json::from_str(line)
            .map(|items: Vec<_>| items.into_iter().enumerate().map(numbered).collect()),
        _ => serde_json::from_str(line).map(|value| vec![(Text("value".into()), value)]),
    };
    parsed.map_err(|error| quern_formats::explain_json(&error))
}

/// The names of columns, which mostly come in the same order on each line.
#[derive(Default)]
struct Names {
    list: Vec<String>,
    places: HashMap<String, usize>,
}

impl Names {
    fn find(&self, name: &str, likely: usize) -> Option<usize> {
        if self.list.get(likely).is_some_and(|it| it == name) {
            Some(likely)
        } else {
            self.places.get(name).copied()
        }
    }

    fn add(&mut self, name: &str) {
        self.places.insert(name.to_owned(), self.list.len());
        self.list.push(name.to_owned());
    }
}

#[derive(Default)]
pub struct Survey {
    names: Names,
    seen: Vec<u8>,
    has_objects: bool,
}

impl Survey {
    pub fn add_line(&mut self, line: &str) -> Result {
        if line.trim_ascii().is_empty() {
            return Ok(());
        }
        self.has_objects |= line.trim_ascii_start().starts_with('{');
        for (likely, (Text(name), raw)) in members(line)?.into_iter().enumerate() {
            let number = |kind| kind | if exact_float::<f64>(raw.get()).is_some() { 0 } else { NO_DOUBLE };
            let seen = match raw.get().as_bytes() {
                [b'n', ..] => 0,
                [b't' | b'f', ..] => BOOL,
                [b'"', ..] => STRING,
                [b'{' | b'[', ..] => NESTED,
                b"-0" => FRACTION,
                digits if digits.len() < 16 && raw.get().parse::<i64>().is_ok() => INTEGER,
                _ => number(if raw.get().parse::<i64>().is_ok() { INTEGER } else { FRACTION }),
            };
            self.note(&name, likely, seen)?;
        }
        Ok(())
    }

    fn note(&mut self, name: &str, likely: usize, seen: u8) -> Result {
        match self.names.find(name, likely) {
            Some(column) => self.seen[column] |= seen,
            None if self.seen.len() == MAX_COLUMNS => {
                return Err(Error::record(format!(
                    "the objects have over {MAX_COLUMNS} different members, which is too many for a table"
                )));
            }
            None => {
                self.names.add(name);
                self.seen.push(seen);
            }
        }
        Ok(())
    }

    /// Numbers that are not all integers keep their digits until an output says what they become.
    pub fn schema(&self) -> Schema {
        let column = |(name, &seen): (&String, &u8)| match seen & !NO_DOUBLE {
            BOOL => Column::new(name, Type::Bool),
            INTEGER => Column::new(name, Type::Int(64)),
            NESTED => Column::new(name, Type::Json),
            numbers if numbers | INTEGER == FRACTION | INTEGER => Column {
                fits: (seen & NO_DOUBLE == 0).then_some(Type::Double),
                ..Column::new(name, Type::Number)
            },
            _ => Column::new(name, Type::Field),
        };
        Schema {
            is_unnamed: !self.has_objects,
            ..Schema::new(self.names.list.iter().zip(&self.seen).map(column))
        }
    }
}

/// The columns of the JSON files in `splits`, or of their first `limit` lines. A stream cannot be read twice.
pub fn survey(files: &FileSource, splits: &[Split], limit: Option<u64>) -> Result<Schema> {
    let survey_split = |split: &Split| {
        let (mut survey, mut decoder, mut lines) = (Survey::default(), Decoder::default(), 0);
        for portion in value::decode::<Vec<Portion>>(&split.detail)? {
            if portion.bytes.is_some() && files.structure(&portion)? == Structure::Json {
                let mut reader = files.open_portion(&portion, Shape::Untyped)?;
                while let Some(block) = reader
                    .next_block(&mut decoder.buffer)?
                    .filter(|_| limit.is_none_or(|it| lines <= it + LOOK_AHEAD))
                {
                    lines += decoder.lines(&block, &mut |line: &str| survey.add_line(line))?;
                }
            }
        }
        Ok(survey)
    };
    let mut all = Survey::default();
    for survey in parallel::map(files.resources.threads, splits.iter().collect(), survey_split)? {
        all.has_objects |= survey.has_objects;
        survey.names.list.iter().zip(survey.seen).try_for_each(|(name, seen)| all.note(name, 0, seen))?;
    }
    Ok(all.schema())
}

/// A limit is checked between batches, so the survey must cover a batch more.
const LOOK_AHEAD: u64 = 1 << 20;

/// Puts lines into the columns that a survey has found.
pub struct Rows {
    names: Names,
    /// For each column, the number of the last line that had it.
    last_line: Vec<u64>,
    lines: u64,
}

impl Rows {
    pub fn new(schema: &Schema) -> Self {
        let mut names = Names::default();
        schema.columns.iter().for_each(|column| names.add(&column.name));
        Self { names, last_line: vec![0; schema.columns.len()], lines: 0 }
    }

    pub fn push(&mut self, line: &str, batch: &mut BatchBuilder) -> Result {
        const UNSEEN: &str = "save a stream to a file, whose lines are all looked at first";
        self.lines += 1;
        for (likely, (Text(name), raw)) in members(line)?.into_iter().enumerate() {
            let column = self.names.find(&name, likely);
            let column = column
                .ok_or_else(|| Error::record(format!("the first lines have no member `{name}`; {UNSEEN}")))?;
            if std::mem::replace(&mut self.last_line[column], self.lines) == self.lines {
                return Err(Error::record(format!("the object has two members called `{name}`")));
            }
            let (raw, builder) = (raw.get(), &mut batch.columns[column]);
            let pushed = match raw.as_bytes()[0] {
                b'n' => builder.push(Cell::Null),
                b't' | b'f' => builder.push(Cell::Bool(raw == "true")),
                b'{' | b'[' => builder.push(Cell::Json(raw)),
                b'"' => builder.push(Cell::Field(
                    &serde_json::from_str::<Text<'_>>(raw)
                        .map_err(|error| quern_formats::explain_json(&error))?
                        .0,
                )),
                _ if *builder.kind() == Type::Int(64) => {
                    builder.push(raw.parse().map_or(Cell::Number(raw), Cell::Int))
                }
                _ => builder.push(Cell::Number(raw)),
            };
            pushed.map_err(|problem| {
                batch.misfit(column, &format!("{problem}, which its first lines have; {UNSEEN}"))
            })?;
        }
        let absent = batch.columns.iter_mut().zip(&self.last_line).filter(|(_, last)| **last != self.lines);
        absent.for_each(|(column, _)| column.push_null());
        batch.end_row();
        Ok(())
    }
}
