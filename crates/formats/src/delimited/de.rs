//! A row as a serde value. Struct fields meet columns by name, and everything else by position.
//!
//! Tuples, and structs inside tuples, spread over several columns. Every other value is one cell.

use quern_core::{Error, Result, nearest};
use serde::de::{self, DeserializeOwned, DeserializeSeed, Deserializer, IntoDeserializer, Visitor};

use super::Table;
use super::cell::{Cell, Fault, Marking, Problem};
use super::rows::Fields;
use super::table::Binding;
use crate::Shape;

/// A whole line of text as one value, unless it is blank and the type has no use for that.
pub fn decode_line<T: DeserializeOwned>(line: &str) -> Result<Option<T>> {
    match T::deserialize(Cell { raw: line, marking: Marking::Text }) {
        Err(_) if line.trim().is_empty() => Ok(None),
        record => record.map(Some).map_err(Error::record),
    }
}

impl Table {
    /// Passes the record in `fields` to `push`, unless the row is an empty one. It is decoded over
    /// `last`, whose strings it reuses.
    #[inline(always)]
    pub fn decode<T: DeserializeOwned>(
        &self,
        mut fields: Fields<'_>,
        last: &mut Option<T>,
        push: impl FnOnce(&T) -> Result,
    ) -> Result {
        // Bare delimiters are how a record of nothing but NULLs is written, and how a spreadsheet
        // writes an empty row. The type tells which. Without quotes, they are empty strings.
        let is_blank = fields.is_bare() && (self.dialect.has_quotes || fields.len() == 1);
        let has_other_width = self.width.is_some_and(|width| fields.len() != width);
        if is_blank {
            if has_other_width || !self.dialect.has_quotes || self.shape == Shape::Ignored {
                return Ok(());
            }
            fields.marking = Marking::Blank;
        } else if has_other_width && !self.fits_header(&fields) {
            let but = format!("the header has {}", self.names.len());
            return unless_only_spaces(&fields, self.wrong_count(fields.len(), &but));
        }
        let selection = match &self.binding {
            Binding::Positions | Binding::Names(_) => None,
            Binding::Selection(columns) => Some(columns.as_slice()),
        };
        let mut row = Row { fields: &fields, selection, taken: 0 };
        let whole = Whole { row: &mut row, table: self };
        let decoded = match last {
            Some(record) => T::deserialize_in_place(whole, record).map(|()| &*record),
            None => T::deserialize(whole).map(|record| &*last.insert(record)),
        };
        match decoded {
            // A trailing delimiter makes an empty last field, which nobody meant.
            Ok(record)
                if row.taken >= row.len() || selection.is_none() && fields.is_empty_from(row.taken) =>
            {
                push(record)
            }
            _ if is_blank => Ok(()),
            Ok(_) => unless_only_spaces(
                &fields,
                self.wrong_count(row.len(), &format!("the job reads {}", row.taken)),
            ),
            Err(problem) => unless_only_spaces(&fields, self.explain(&problem, fields.len())),
        }
    }

    fn fits_header(&self, fields: &Fields<'_>) -> bool {
        fields.len() >= self.names.len() && fields.is_empty_from(self.width.unwrap_or(0))
    }

    #[cold]
    fn wrong_count(&self, fields: usize, but: &str) -> Error {
        let advice = match self.shape {
            _ if self.has_header => "If N lines of title are above the header, add `?skip=N`",
            Shape::Scalar => "To read whole lines, add `?format=text`",
            _ => "If the delimiter is another, add `?delimiter=`",
        };
        let (plural, delimiter) = (if fields == 1 { "" } else { "s" }, self.dialect.delimiter_name());
        Error::record(format!(
            "the row has {fields} field{plural} (delimiter={delimiter}), but {but}. {advice}"
        ))
    }

    #[cold]
    fn explain(&self, problem: &Problem, fields: usize) -> Error {
        match *problem.0 {
            Fault::TooFewFields => self.wrong_count(fields, "the job reads more"),
            Fault::MissingColumn(name) => {
                let names: Vec<_> = self.names.iter().map(String::as_str).collect();
                Error::record(format!("{problem} in the header; {}", nearest(name, &names)))
            }
            Fault::Value { column: None, .. } => Error::record(problem),
            Fault::Value { column: Some(at), .. } => match self.names.get(at) {
                Some(name) => Error::record(format!("column `{name}`: {problem}")),
                None => Error::record(format!(
                    "column {}: {problem}. If the file has a header, add `?header=true`",
                    at + 1
                )),
            },
        }
    }
}

/// A line of spaces is a value where it can be one, and otherwise an empty row.
#[cold]
fn unless_only_spaces(fields: &Fields<'_>, error: Error) -> Result {
    let is_space = |cell: Cell<'_>| cell.marking == fields.marking && cell.raw.trim().is_empty();
    if fields.iter().all(is_space) { Ok(()) } else { Err(error) }
}

/// Cells, taken from left to right or in the order of `selection`.
struct Row<'a> {
    fields: &'a Fields<'a>,
    selection: Option<&'a [usize]>,
    taken: usize,
}

impl<'a> Row<'a> {
    #[inline]
    fn len(&self) -> usize {
        self.selection.map_or(self.fields.len(), <[_]>::len)
    }

    #[inline]
    fn column(&self) -> usize {
        self.selection.map_or(self.taken, |columns| columns.get(self.taken).copied().unwrap_or(usize::MAX))
    }

    #[inline(always)]
    fn take<T>(&mut self, read: impl FnOnce(Cell<'a>) -> Result<T, Problem>) -> Result<T, Problem> {
        let column = self.column();
        self.taken += 1;
        read_cell(self.fields, column, read)
    }
}

#[inline(always)]
fn read_cell<'a, T>(
    fields: &Fields<'a>,
    column: usize,
    read: impl FnOnce(Cell<'a>) -> Result<T, Problem>,
) -> Result<T, Problem> {
    let cell = fields.get(column).ok_or_else(|| Problem(Box::new(Fault::TooFewFields)))?;
    read(cell).map_err(|problem| problem.in_column(column))
}

/// Implements the methods of `Deserializer` by passing them to what `$with` gives.
macro_rules! pass_on {
    ($with:ident: $($method:ident($($name:ident: $type:ty),*))*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, $($name: $type,)* visitor: V) -> Result<V::Value, Problem> {
            self.$with(|next| next.$method($($name,)* visitor))
        }
    )*};
    ($with:ident) => {
        pass_on! { $with:
            deserialize_bool() deserialize_char() deserialize_f32() deserialize_f64()
            deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64() deserialize_i128()
            deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64() deserialize_u128()
            deserialize_str() deserialize_string() deserialize_bytes() deserialize_byte_buf()
            deserialize_option() deserialize_identifier() deserialize_unit_struct(name: &'static str)
            deserialize_enum(name: &'static str, variants: &'static [&'static str])
        }

        #[inline]
        fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Problem> {
            visitor.visit_newtype_struct(self)
        }

        fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
            visitor.visit_unit()
        }

        #[inline]
        fn deserialize_tuple_struct<V: Visitor<'de>>(self, _: &str, len: usize, visitor: V) -> Result<V::Value, Problem> {
            self.deserialize_tuple(len, visitor)
        }
    };
}

/// A member of a tuple.
impl<'de> Deserializer<'de> for &mut Row<'_> {
    type Error = Problem;

    pass_on!(take);
    pass_on!(take: deserialize_any() deserialize_ignored_any() deserialize_seq() deserialize_map());

    #[inline]
    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Problem> {
        visitor.visit_seq(Members(self))
    }

    #[inline]
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Problem> {
        visitor.visit_seq(Cells(self))
    }
}

/// The record itself.
struct Whole<'a, 'b> {
    row: &'a mut Row<'b>,
    table: &'a Table,
}

impl<'a, 'b> Whole<'a, 'b> {
    #[inline]
    fn with_row<T>(self, read: impl FnOnce(&'a mut Row<'b>) -> T) -> T {
        read(self.row)
    }

    fn by_name<'de, V: Visitor<'de>>(
        self,
        columns: &[(String, usize)],
        visitor: V,
    ) -> Result<V::Value, Problem> {
        self.row.taken = self.row.len();
        visitor.visit_map(Named { fields: self.row.fields, columns: columns.iter(), current: 0 })
    }
}

impl<'de> Deserializer<'de> for Whole<'_, '_> {
    type Error = Problem;

    pass_on!(with_row);
    pass_on!(with_row: deserialize_tuple(len: usize));

    #[inline]
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Problem> {
        match &self.table.binding {
            Binding::Names(columns) => self.by_name(columns, visitor),
            _ => visitor.visit_seq(Cells(self.row)),
        }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        self.deserialize_struct("", &[], visitor)
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        self.deserialize_map(visitor)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        visitor.visit_seq(Cells(self.row))
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        self.row.taken = self.row.len();
        visitor.visit_unit()
    }
}

struct Members<'a, 'b>(&'a mut Row<'b>);

impl<'de> de::SeqAccess<'de> for Members<'_, '_> {
    type Error = Problem;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Problem> {
        seed.deserialize(&mut *self.0).map(Some)
    }
}

struct Cells<'a, 'b>(&'a mut Row<'b>);

impl<'de> de::SeqAccess<'de> for Cells<'_, '_> {
    type Error = Problem;

    #[inline(always)]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Problem> {
        if self.0.taken >= self.0.len() {
            Ok(None)
        } else {
            self.0.take(|cell| seed.deserialize(cell)).map(Some)
        }
    }
}

struct Named<'a> {
    fields: &'a Fields<'a>,
    columns: std::slice::Iter<'a, (String, usize)>,
    current: usize,
}

impl<'de> de::MapAccess<'de> for Named<'_> {
    type Error = Problem;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Problem> {
        let Some((name, column)) = self.columns.next() else { return Ok(None) };
        self.current = *column;
        seed.deserialize(name.as_str().into_deserializer()).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Problem> {
        read_cell(self.fields, self.current, |cell| seed.deserialize(cell))
    }
}
