//! A column's Arrow array, read cell by cell.

use std::sync::{Arc, OnceLock};

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BinaryArray, StringArray};
use arrow_buffer::{ArrowNativeType, BooleanBuffer, NullBuffer, ScalarBuffer};

use crate::time::Moment;
use crate::{Cell, Type};

/// The types of the fields of [`Type::Any`]'s struct, of which each row has at most one.
pub const ANY_FIELDS: [(&str, Type); 4] =
    [("integer", Type::Int(64)), ("real", Type::Double), ("text", Type::Text), ("blob", Type::Bytes)];

/// The values of one column of a batch. Clones share them.
#[derive(Clone)]
pub struct Values {
    pub(crate) array: ArrayRef,
    nulls: Option<NullBuffer>,
    /// The rows that are [`Cell::EMPTY`], in order. The array has them as NULL.
    pub(crate) empty_rows: Option<Arc<[usize]>>,
    data: Data,
}

#[derive(Clone)]
enum Data {
    Null,
    Bool(BooleanBuffer),
    I8(ScalarBuffer<i8>),
    I16(ScalarBuffer<i16>),
    I32(ScalarBuffer<i32>),
    I64(ScalarBuffer<i64>),
    U8(ScalarBuffer<u8>),
    U16(ScalarBuffer<u16>),
    U32(ScalarBuffer<u32>),
    U64(ScalarBuffer<u64>),
    Float(ScalarBuffer<f32>),
    Double(ScalarBuffer<f64>),
    Decimal(ScalarBuffer<i128>, u8),
    Number(StringArray),
    Text(StringArray),
    Field(StringArray),
    Json(StringArray),
    Bytes(BinaryArray),
    Date(ScalarBuffer<i32>),
    /// With the nanoseconds of its unit.
    Time(ScalarBuffer<i64>, i64),
    Micros(ScalarBuffer<i64>, bool),
    Nanos(ScalarBuffer<i64>, bool),
    Any(Vec<Values>),
    /// Its JSON, which is made only if somebody looks.
    Nested(Arc<OnceLock<StringArray>>),
}

/// The numbers of a primitive array, whatever they stand for.
pub fn numbers<T: ArrowNativeType>(array: &dyn Array) -> ScalarBuffer<T> {
    let data = array.to_data();
    ScalarBuffer::new(data.buffers()[0].clone(), data.offset(), data.len())
}

impl Values {
    /// `array` has the Arrow type of `kind`.
    pub(crate) fn new(array: ArrayRef, kind: &Type) -> Self {
        let text = || array.as_string().clone();
        let data = match *kind {
            Type::Unknown => Data::Null,
            Type::Bool => Data::Bool(array.as_boolean().values().clone()),
            Type::Int(8) => Data::I8(numbers(&array)),
            Type::Int(16) => Data::I16(numbers(&array)),
            Type::Int(32) => Data::I32(numbers(&array)),
            Type::Int(_) => Data::I64(numbers(&array)),
            Type::UInt(8) => Data::U8(numbers(&array)),
            Type::UInt(16) => Data::U16(numbers(&array)),
            Type::UInt(32) => Data::U32(numbers(&array)),
            Type::UInt(_) => Data::U64(numbers(&array)),
            Type::Float => Data::Float(numbers(&array)),
            Type::Double => Data::Double(numbers(&array)),
            Type::Decimal(_, scale) => Data::Decimal(numbers(&array), scale),
            Type::Number => Data::Number(text()),
            Type::Text | Type::Uuid => Data::Text(text()),
            Type::Field => Data::Field(text()),
            Type::Json => Data::Json(text()),
            Type::Bytes => Data::Bytes(array.as_binary().clone()),
            Type::Date => Data::Date(numbers(&array)),
            Type::Time { has_nanos: true } => Data::Time(numbers(&array), 1),
            Type::Time { has_nanos: false } | Type::Duration => Data::Time(numbers(&array), 1000),
            Type::Timestamp { has_nanos: false, is_utc } => Data::Micros(numbers(&array), is_utc),
            Type::Timestamp { has_nanos: true, is_utc } => Data::Nanos(numbers(&array), is_utc),
            Type::Any => {
                let fields = array.as_struct().columns().iter().zip(&ANY_FIELDS);
                Data::Any(fields.map(|(field, (_, kind))| Self::new(field.clone(), kind)).collect())
            }
            Type::Nested(_) => Data::Nested(Arc::default()),
        };
        let nulls = array.logical_nulls().filter(|nulls| nulls.null_count() > 0);
        Self { nulls, empty_rows: None, array, data }
    }

    /// The first row that is NULL.
    pub fn first_null(&self) -> Option<usize> {
        let mut rows = self.nulls.as_ref()?.iter().enumerate();
        rows.position(|(row, is_valid)| !is_valid && self.get(row) == Cell::Null)
    }

    /// The rows that are [`Cell::EMPTY`] in a column that is not for bytes.
    pub fn empty_rows(&self) -> impl Iterator<Item = usize> {
        self.empty_rows.iter().flat_map(|rows| rows.iter().copied())
    }

    /// The value of a row, which the batch must have.
    #[inline(always)]
    pub fn get(&self, row: usize) -> Cell<'_> {
        if self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
            let is_empty = self.empty_rows.as_ref().is_some_and(|rows| rows.binary_search(&row).is_ok());
            return if is_empty { Cell::EMPTY } else { Cell::Null };
        }
        match &self.data {
            Data::Null => Cell::Null,
            Data::Bool(flags) => Cell::Bool(flags.value(row)),
            Data::I8(numbers) => Cell::Int(numbers[row].into()),
            Data::I16(numbers) => Cell::Int(numbers[row].into()),
            Data::I32(numbers) => Cell::Int(numbers[row].into()),
            Data::I64(numbers) => Cell::Int(numbers[row]),
            Data::U8(numbers) => Cell::UInt(numbers[row].into()),
            Data::U16(numbers) => Cell::UInt(numbers[row].into()),
            Data::U32(numbers) => Cell::UInt(numbers[row].into()),
            Data::U64(numbers) => Cell::UInt(numbers[row]),
            Data::Float(numbers) => Cell::Float(numbers[row]),
            Data::Double(numbers) => Cell::Double(numbers[row]),
            Data::Decimal(numbers, scale) => Cell::Decimal(numbers[row], *scale),
            Data::Number(texts) => Cell::Number(texts.value(row)),
            Data::Text(texts) => Cell::Text(texts.value(row)),
            Data::Field(texts) => Cell::Field(texts.value(row)),
            Data::Json(texts) => Cell::Json(texts.value(row)),
            Data::Bytes(bytes) => Cell::Bytes(bytes.value(row)),
            Data::Date(days) => Cell::Date(days[row]),
            Data::Time(times, unit) => Cell::Time(times[row].saturating_mul(*unit)),
            Data::Micros(times, is_utc) => {
                Cell::Timestamp(Moment { micros: times[row], nanos: 0, is_utc: *is_utc })
            }
            Data::Nanos(times, is_utc) => {
                let (micros, nanos) = (times[row].div_euclid(1000), times[row].rem_euclid(1000) as u16);
                Cell::Timestamp(Moment { micros, nanos, is_utc: *is_utc })
            }
            Data::Any(fields) => first_value(fields, row),
            Data::Nested(json) => {
                Cell::Json(json.get_or_init(|| crate::arrow::as_json(&self.array)).value(row))
            }
        }
    }
}

#[inline(never)]
fn first_value(fields: &[Values], row: usize) -> Cell<'_> {
    fields.iter().map(|field| field.get(row)).find(|cell| *cell != Cell::Null).unwrap_or(Cell::Null)
}
