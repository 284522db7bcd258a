//! A row as a serde value. Struct fields meet columns by name, and everything else by position.
//!
//! Tuples, and structs inside tuples, spread over several columns. Every other value is one cell.

use serde::de::{self, DeserializeOwned, DeserializeSeed, Deserializer, IntoDeserializer, Visitor};

use super::{Binding, Fault, Problem};

/// The cells of a row.
pub trait Cells {
    /// One of them.
    type Cell: for<'de> Deserializer<'de, Error = Problem>;

    /// How many there are.
    fn count(&self) -> usize;

    /// The cell of a column, if the row has it.
    fn cell(&self, column: usize) -> Option<Self::Cell>;
}

/// The record in `fields`, and how many cells it took. It is decoded over `last`, whose strings it reuses.
#[inline(always)]
pub fn read_row<'a, T: DeserializeOwned>(
    fields: &impl Cells,
    binding: &Binding,
    last: &'a mut Option<T>,
) -> Result<(&'a T, usize), Problem> {
    let mut row = Row { fields, selection: binding.selection(), taken: 0 };
    let whole = Whole { row: &mut row, binding };
    let record = match last {
        Some(record) => T::deserialize_in_place(whole, record).map(|()| &*record),
        None => T::deserialize(whole).map(|record| &*last.insert(record)),
    };
    record.map(|record| (record, row.taken))
}

/// Cells, taken from left to right or in the order of `selection`.
struct Row<'a, F> {
    fields: &'a F,
    selection: Option<&'a [usize]>,
    taken: usize,
}

impl<F: Cells> Row<'_, F> {
    #[inline]
    fn len(&self) -> usize {
        self.selection.map_or(self.fields.count(), <[_]>::len)
    }

    #[inline]
    fn column(&self) -> usize {
        self.selection.map_or(self.taken, |columns| columns.get(self.taken).copied().unwrap_or(usize::MAX))
    }

    #[inline(always)]
    fn take<T>(&mut self, read: impl FnOnce(F::Cell) -> Result<T, Problem>) -> Result<T, Problem> {
        let column = self.column();
        self.taken += 1;
        read_cell(self.fields, column, read)
    }
}

#[inline(always)]
fn read_cell<F: Cells, T>(
    fields: &F,
    column: usize,
    read: impl FnOnce(F::Cell) -> Result<T, Problem>,
) -> Result<T, Problem> {
    let cell = fields.cell(column).ok_or_else(|| Problem(Box::new(Fault::TooFewFields)))?;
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
impl<'de, F: Cells> Deserializer<'de> for &mut Row<'_, F> {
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
        visitor.visit_seq(OneEach(self))
    }
}

/// The record itself.
struct Whole<'a, 'b, F> {
    row: &'a mut Row<'b, F>,
    binding: &'a Binding,
}

impl<'a, 'b, F: Cells> Whole<'a, 'b, F> {
    #[inline]
    fn with_row<T>(self, read: impl FnOnce(&'a mut Row<'b, F>) -> T) -> T {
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

impl<'de, F: Cells> Deserializer<'de> for Whole<'_, '_, F> {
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
        match self.binding {
            Binding::Names(columns) => self.by_name(columns, visitor),
            _ => visitor.visit_seq(OneEach(self.row)),
        }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        self.deserialize_struct("", &[], visitor)
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        self.deserialize_map(visitor)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        visitor.visit_seq(OneEach(self.row))
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        self.row.taken = self.row.len();
        visitor.visit_unit()
    }
}

struct Members<'a, 'b, F>(&'a mut Row<'b, F>);

impl<'de, F: Cells> de::SeqAccess<'de> for Members<'_, '_, F> {
    type Error = Problem;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Problem> {
        seed.deserialize(&mut *self.0).map(Some)
    }
}

struct OneEach<'a, 'b, F>(&'a mut Row<'b, F>);

impl<'de, F: Cells> de::SeqAccess<'de> for OneEach<'_, '_, F> {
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

struct Named<'a, F> {
    fields: &'a F,
    columns: std::slice::Iter<'a, (String, usize)>,
    current: usize,
}

impl<'de, F: Cells> de::MapAccess<'de> for Named<'_, F> {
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
