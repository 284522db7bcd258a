//! A column's Arrow array, made cell by cell.

use std::sync::Arc;

use arrow_array::types as arrow;
use arrow_array::{
    ArrayRef, ArrowPrimitiveType, BinaryArray, BooleanArray, NullArray, PrimitiveArray, StringArray,
    StructArray,
};
use arrow_buffer::{NullBuffer, NullBufferBuilder, OffsetBuffer};
use arrow_schema::DataType;
use jiff::tz::TimeZone;

use crate::convert::Converter;
use crate::values::ANY_FIELDS;
use crate::{Cell, Misfit, Type, Values};

/// Collects the values of a column. One of an [unknown](Type::Unknown) type takes that of its first.
pub struct Builder {
    kind: Type,
    store: Store,
    converter: Converter,
    empty_rows: Vec<usize>,
}

struct Store {
    nulls: NullBufferBuilder,
    /// For each row, its bits; or two such for a decimal; or where its bytes end.
    words: Vec<i64>,
    bytes: Vec<u8>,
    any_fields: Vec<Builder>,
}

impl Builder {
    /// For a column of this type.
    pub fn new(kind: Type) -> Self {
        let any_fields =
            if kind == Type::Any { ANY_FIELDS.map(|(_, kind)| Self::new(kind)).into() } else { Vec::new() };
        let store =
            Store { nulls: NullBufferBuilder::new(0), words: Vec::new(), bytes: Vec::new(), any_fields };
        Self { kind, store, converter: Converter::default(), empty_rows: Vec::new() }
    }

    pub(crate) fn in_zone(mut self, zone: Option<&TimeZone>) -> Self {
        self.converter.zone = zone.cloned();
        self
    }

    /// The column's type.
    pub fn kind(&self) -> &Type {
        &self.kind
    }

    /// Gives the column a type, unless it has one.
    #[inline]
    pub fn settle(&mut self, kind: impl FnOnce() -> Type) {
        if matches!(self.kind, Type::Unknown) {
            let nulls = self.store.nulls.len();
            *self = Self::new(kind()).in_zone(self.converter.zone.as_ref());
            (0..nulls).for_each(|_| self.push_null());
        }
    }

    /// About how much memory it holds.
    #[inline]
    pub fn bytes(&self) -> usize {
        8 * self.store.words.len()
            + self.store.bytes.len()
            + self.store.any_fields.iter().map(Self::bytes).sum::<usize>()
    }

    /// Adds NULL.
    #[inline]
    pub fn push_null(&mut self) {
        self.store.push_null(&self.kind);
    }

    /// Adds [`Cell::EMPTY`] to a column that is for neither text nor bytes.
    #[cold]
    pub fn push_empty(&mut self) {
        self.empty_rows.push(self.store.nulls.len());
        self.push_null();
    }

    /// Adds a value, converted to the column's type if that loses nothing.
    #[inline(always)]
    pub fn push(&mut self, cell: Cell<'_>) -> Result<(), Misfit> {
        let fits = match (cell, &self.kind) {
            (Cell::Int(number), &Type::Int(bits)) => (-1..=0).contains(&(number >> (bits - 1))),
            (Cell::UInt(number), &Type::UInt(bits)) => number >> (bits - 1) <= 1,
            (Cell::Text(_) | Cell::Field(_), Type::Text | Type::Field) => true,
            (Cell::Timestamp(moment), &Type::Timestamp { has_nanos: false, is_utc }) => {
                moment.is_utc == is_utc && moment.nanos == 0
            }
            (Cell::Null, _)
            | (Cell::Bool(_), Type::Bool)
            | (Cell::Float(_), Type::Float)
            | (Cell::Double(_), Type::Double)
            | (Cell::Json(_), Type::Json)
            | (Cell::Bytes(_), Type::Bytes)
            | (Cell::Date(_), Type::Date) => true,
            _ => false,
        };
        if fits { self.store.push(cell, &self.kind) } else { self.push_converted(cell) }
    }

    /// Adds a value that its store has declared to be of the column's very type.
    #[inline(always)]
    pub fn push_as_is(&mut self, cell: Cell<'_>) -> Result<(), Misfit> {
        self.store.push(cell, &self.kind)
    }

    /// Adds text whose bytes are checked later, all at once.
    #[inline(always)]
    pub fn push_utf8(&mut self, bytes: &[u8]) {
        self.store.nulls.append_non_null();
        self.store.push_bytes(bytes);
    }

    #[inline(never)]
    fn push_converted(&mut self, cell: Cell<'_>) -> Result<(), Misfit> {
        self.settle(|| cell.kind());
        let cell = self.converter.convert(cell, &self.kind)?;
        self.store.push(cell, &self.kind)
    }

    /// Takes the values, and keeps the type.
    pub fn finish(&mut self) -> Result<Values, Misfit> {
        let Store { nulls, words, bytes, any_fields } = &mut self.store;
        let (rows, nulls, data_type) = (nulls.len(), nulls.finish(), self.kind.to_arrow());
        let numbers = Numbers { words, nulls: nulls.clone(), data_type: data_type.clone() };
        let mut strings = || {
            let too_large = |_| "a value is over the limit of 2 GiB".to_owned();
            let ends = [0].iter().chain(&*words).map(|&end| i32::try_from(end).map_err(too_large));
            let room = Vec::with_capacity(bytes.len() + bytes.len() / 8);
            Ok::<_, Misfit>((
                OffsetBuffer::new(ends.collect::<Result<Vec<_>, _>>()?.into()),
                std::mem::replace(bytes, room).into(),
            ))
        };
        let array: ArrayRef = match &data_type {
            DataType::Boolean => {
                Arc::new(BooleanArray::new(words.iter().map(|&word| word != 0).collect(), nulls))
            }
            DataType::Int8 => numbers.array::<arrow::Int8Type>(|word| word as _),
            DataType::Int16 => numbers.array::<arrow::Int16Type>(|word| word as _),
            DataType::Int32 => numbers.array::<arrow::Int32Type>(|word| word as _),
            DataType::Int64 => numbers.array::<arrow::Int64Type>(|word| word),
            DataType::UInt8 => numbers.array::<arrow::UInt8Type>(|word| word as _),
            DataType::UInt16 => numbers.array::<arrow::UInt16Type>(|word| word as _),
            DataType::UInt32 => numbers.array::<arrow::UInt32Type>(|word| word as _),
            DataType::UInt64 => numbers.array::<arrow::UInt64Type>(|word| word as _),
            DataType::Float32 => numbers.array::<arrow::Float32Type>(|word| f32::from_bits(word as _)),
            DataType::Float64 => numbers.array::<arrow::Float64Type>(|word| f64::from_bits(word as _)),
            DataType::Date32 => numbers.array::<arrow::Date32Type>(|word| word as _),
            DataType::Duration(_) => numbers.array::<arrow::DurationMicrosecondType>(|word| word),
            DataType::Time64(_) if self.kind.has_nanos() => {
                numbers.array::<arrow::Time64NanosecondType>(|word| word)
            }
            DataType::Time64(_) => numbers.array::<arrow::Time64MicrosecondType>(|word| word),
            DataType::Timestamp(..) if self.kind.has_nanos() => {
                numbers.array::<arrow::TimestampNanosecondType>(|word| word)
            }
            DataType::Timestamp(..) => numbers.array::<arrow::TimestampMicrosecondType>(|word| word),
            DataType::Decimal128(..) => {
                let digits = words
                    .as_chunks()
                    .0
                    .iter()
                    .map(|&[high, low]| i128::from(high) << 64 | i128::from(low as u64));
                Arc::new(
                    PrimitiveArray::<arrow::Decimal128Type>::new(digits.collect(), nulls)
                        .with_data_type(data_type.clone()),
                )
            }
            DataType::Utf8 => {
                let (ends, bytes) = strings()?;
                Arc::new(
                    StringArray::try_new(ends, bytes, nulls)
                        .map_err(|_| "it holds text that is not UTF-8")?,
                )
            }
            DataType::Binary => {
                strings().map(|(ends, bytes)| Arc::new(BinaryArray::new(ends, bytes, nulls)))?
            }
            DataType::Struct(fields) if self.kind == Type::Any => {
                let arrays = any_fields
                    .iter_mut()
                    .map(|field| Ok(field.finish()?.array))
                    .collect::<Result<_, Misfit>>()?;
                Arc::new(StructArray::new(fields.clone(), arrays, nulls))
            }
            DataType::Null => Arc::new(NullArray::new(rows)),
            // Nothing converts to a nested type, so all are NULL.
            nested => arrow_array::new_null_array(nested, rows),
        };
        words.clear();
        let mut values = Values::new(array, &self.kind);
        values.empty_rows = (!self.empty_rows.is_empty()).then(|| self.empty_rows.drain(..).collect());
        Ok(values)
    }
}

impl Store {
    #[inline(always)]
    fn push(&mut self, cell: Cell<'_>, kind: &Type) -> Result<(), Misfit> {
        match cell {
            Cell::Null => {
                self.push_null(kind);
                return Ok(());
            }
            _ if !self.any_fields.is_empty() => self.push_any(cell)?,
            Cell::Bool(flag) => self.words.push(flag.into()),
            Cell::Int(number) => self.words.push(number),
            Cell::UInt(number) => self.words.push(number as i64),
            Cell::Float(number) => self.words.push(number.to_bits().into()),
            Cell::Double(number) => self.words.push(number.to_bits() as i64),
            Cell::Decimal(digits, _) => self.words.extend([(digits >> 64) as i64, digits as i64]),
            Cell::Number(text) | Cell::Text(text) | Cell::Field(text) | Cell::Json(text) => {
                self.push_bytes(text.as_bytes())
            }
            Cell::Bytes(bytes) => self.push_bytes(bytes),
            Cell::Date(days) => self.words.push(days.into()),
            Cell::Time(nanos) => self.words.push(if kind.has_nanos() { nanos } else { nanos / 1000 }),
            Cell::Timestamp(it) => self.words.push(if kind.has_nanos() {
                it.micros * 1000 + i64::from(it.nanos)
            } else {
                it.micros
            }),
        }
        self.nulls.append_non_null();
        Ok(())
    }

    #[inline]
    fn push_null(&mut self, kind: &Type) {
        self.nulls.append_null();
        self.words.push(self.bytes.len() as i64);
        self.words.extend(matches!(kind, Type::Decimal(..)).then_some(0));
        self.any_fields.iter_mut().for_each(Builder::push_null);
    }

    #[inline(always)]
    fn push_bytes(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
        self.words.push(self.bytes.len() as i64);
    }

    #[inline(never)]
    fn push_any(&mut self, cell: Cell<'_>) -> Result<(), Misfit> {
        let kind = cell.kind();
        self.any_fields
            .iter_mut()
            .try_for_each(|field| field.push(if field.kind == kind { cell } else { Cell::Null }))
    }
}

struct Numbers<'a> {
    words: &'a [i64],
    nulls: Option<NullBuffer>,
    data_type: DataType,
}

impl Numbers<'_> {
    fn array<T: ArrowPrimitiveType>(self, narrow: impl Fn(i64) -> T::Native) -> ArrayRef {
        let numbers = self.words.iter().map(|&word| narrow(word)).collect();
        Arc::new(PrimitiveArray::<T>::new(numbers, self.nulls).with_data_type(self.data_type))
    }
}
