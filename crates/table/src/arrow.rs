//! quern's types as Arrow's, and any of Arrow's as one of quern's.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal256Type, Float16Type};
use arrow_array::{Array, ArrayRef, RecordBatch, RecordBatchOptions, StringArray};
use arrow_schema::{DataType, Field, SchemaRef, TimeUnit};
use quern_core::{Error, Result};

use crate::cell::quote_json;
use crate::time::Moment;
use crate::values::{ANY_FIELDS, numbers};
use crate::{Batch, Builder, Cell, Column, Misfit, Schema, Type, Values};

impl Type {
    #[inline]
    pub(crate) fn has_nanos(&self) -> bool {
        matches!(self, Self::Time { has_nanos: true } | Self::Timestamp { has_nanos: true, .. })
    }

    /// The type of its arrays.
    pub fn to_arrow(&self) -> DataType {
        let unit = if self.has_nanos() { TimeUnit::Nanosecond } else { TimeUnit::Microsecond };
        match *self {
            Self::Unknown => DataType::Null,
            Self::Bool => DataType::Boolean,
            Self::Int(8) => DataType::Int8,
            Self::Int(16) => DataType::Int16,
            Self::Int(32) => DataType::Int32,
            Self::Int(_) => DataType::Int64,
            Self::UInt(8) => DataType::UInt8,
            Self::UInt(16) => DataType::UInt16,
            Self::UInt(32) => DataType::UInt32,
            Self::UInt(_) => DataType::UInt64,
            Self::Float => DataType::Float32,
            Self::Double => DataType::Float64,
            Self::Decimal(digits, scale) => DataType::Decimal128(digits, scale as i8),
            Self::Number | Self::Text | Self::Field | Self::Json | Self::Uuid => DataType::Utf8,
            Self::Bytes => DataType::Binary,
            Self::Date => DataType::Date32,
            Self::Time { .. } => DataType::Time64(unit),
            Self::Duration => DataType::Duration(unit),
            Self::Timestamp { is_utc, .. } => DataType::Timestamp(unit, is_utc.then(|| "UTC".into())),
            Self::Any => DataType::Struct(
                ANY_FIELDS.iter().map(|(name, kind)| Field::new(*name, kind.to_arrow(), true)).collect(),
            ),
            Self::Nested(ref nested) => nested.clone(),
        }
    }

    /// The type that holds every value of an Arrow type, if there is one.
    pub fn of_arrow(data_type: &DataType) -> Option<Self> {
        let bits = || data_type.primitive_width().map(|bytes| 8 * bytes as u8);
        let if_all_known = |mut members: std::slice::Iter<'_, Arc<Field>>| {
            members
                .all(|field| Self::of_arrow(field.data_type()).is_some())
                .then(|| Self::Nested(data_type.clone()))
        };
        Some(match data_type {
            DataType::Null => Self::Unknown,
            DataType::Boolean => Self::Bool,
            signed if signed.is_signed_integer() => Self::Int(bits()?),
            unsigned if unsigned.is_unsigned_integer() => Self::UInt(bits()?),
            DataType::Float16 | DataType::Float32 => Self::Float,
            DataType::Float64 => Self::Double,
            &DataType::Decimal128(digits @ 1..=38, scale @ 0..=38) => Self::Decimal(digits, scale as u8),
            DataType::Decimal256(..) => Self::Number,
            DataType::Utf8 => Self::Text,
            DataType::Binary | DataType::FixedSizeBinary(_) => Self::Bytes,
            DataType::Date32 => Self::Date,
            DataType::Time32(TimeUnit::Millisecond) | DataType::Time64(TimeUnit::Microsecond) => {
                Self::Time { has_nanos: false }
            }
            DataType::Time64(_) => Self::Time { has_nanos: true },
            DataType::Duration(TimeUnit::Microsecond) => Self::Duration,
            DataType::Timestamp(unit, zone) => {
                Self::Timestamp { has_nanos: *unit == TimeUnit::Nanosecond, is_utc: zone.is_some() }
            }
            DataType::List(member) | DataType::Map(member, _) => {
                if_all_known(std::slice::from_ref(member).iter())?
            }
            DataType::Struct(members) => if_all_known(members.iter())?,
            _ => return None,
        })
    }
}

impl Schema {
    /// As Arrow has it.
    pub fn to_arrow(&self) -> SchemaRef {
        let field = |column: &Column| Field::new(&column.name, column.kind.to_arrow(), column.is_nullable);
        Arc::new(arrow_schema::Schema::new(Vec::from_iter(self.columns.iter().map(field))))
    }
}

impl Batch {
    /// The same arrays as Arrow has them. Days that are invalid or infinite, and a decimal's NaN,
    /// are numbers far outside the usual range.
    pub fn to_arrow(&self) -> Result<RecordBatch> {
        let arrays = self.columns().iter().map(|values| values.array.clone()).collect();
        let options = RecordBatchOptions::new().with_row_count(Some(self.rows()));
        RecordBatch::try_new_with_options(self.schema().to_arrow(), arrays, &options).map_err(Error::new)
    }

    /// Arrow's arrays as columns of `schema`, whose types are those of [`Type::of_arrow`] or
    /// others with the same arrays.
    pub fn from_arrow(batch: &RecordBatch, schema: Arc<Schema>) -> Result<Self> {
        let adopt = |(array, column): (&ArrayRef, &Column)| {
            adopt(array, &column.kind)
                .map_err(|problem| Error::record(format!("column `{}`: {problem}", column.name)))
        };
        let columns = batch.columns().iter().zip(&schema.columns).map(adopt).collect::<Result<_>>()?;
        Ok(Self::new(schema, columns, batch.num_rows()))
    }
}

fn adopt(array: &ArrayRef, kind: &Type) -> Result<Values, Misfit> {
    if *array.data_type() == kind.to_arrow() {
        return Ok(Values::new(array.clone(), kind));
    }
    let mut builder = Builder::new(kind.clone());
    let mut each = |push: &dyn Fn(&mut Builder, usize) -> Result<(), Misfit>| {
        (0..array.len()).try_for_each(|row| {
            if array.is_null(row) { builder.push(Cell::Null) } else { push(&mut builder, row) }
        })
    };
    match array.data_type() {
        DataType::Float16 => {
            each(&|to, row| to.push(Cell::Float(array.as_primitive::<Float16Type>().value(row).to_f32())))
        }
        DataType::Decimal256(..) => each(&|to, row| {
            to.push(Cell::Number(&array.as_primitive::<Decimal256Type>().value_as_string(row)))
        }),
        DataType::FixedSizeBinary(_) => {
            each(&|to, row| to.push(Cell::Bytes(array.as_fixed_size_binary().value(row))))
        }
        DataType::Time32(_) => {
            let millis = numbers::<i32>(array);
            each(&|to, row| to.push(Cell::Time(i64::from(millis[row]) * 1_000_000)))
        }
        DataType::Int64 if *kind == Type::Duration => {
            let micros = numbers::<i64>(array);
            each(&|to, row| {
                to.push(Cell::Time(micros[row].checked_mul(1000).ok_or("a duration is too long")?))
            })
        }
        DataType::Timestamp(unit, zone) => {
            let (times, per_unit) =
                (numbers::<i64>(array), [1_000_000_000, 1_000_000, 1000, 1][*unit as usize]);
            each(&|to, row| {
                let nanos = i128::from(times[row]) * per_unit;
                let micros = nanos.div_euclid(1000).try_into().map_err(|_| "a timestamp is out of range")?;
                to.push(Cell::Timestamp(Moment {
                    micros,
                    nanos: nanos.rem_euclid(1000) as u16,
                    is_utc: zone.is_some(),
                }))
            })
        }
        other => Err(format!("{other} is no {kind}")),
    }?;
    builder.finish()
}

/// Each value of any array as JSON.
pub fn as_json(array: &ArrayRef) -> StringArray {
    let joined = |open: char, members: &mut dyn Iterator<Item = String>, close: char| {
        format!("{open}{}{close}", Vec::from_iter(members).join(","))
    };
    let name = |json: &str| {
        let mut name = json.to_owned();
        if !name.starts_with('"') {
            quote_json(&mut name, 0);
        }
        name
    };
    let each = |json: &dyn Fn(usize) -> String| {
        let nulls = array.logical_nulls();
        let is_null = |row| nulls.as_ref().is_some_and(|nulls| nulls.is_null(row));
        StringArray::from_iter_values(
            (0..array.len()).map(|row| if is_null(row) { "null".to_owned() } else { json(row) }),
        )
    };
    let members = |ends: &[i32], row: usize| ends[row] as usize..ends[row + 1] as usize;
    if let Some(list) = array.as_list_opt::<i32>() {
        let items = as_json(list.values());
        each(&|row| joined('[', &mut members(list.offsets(), row).map(|at| items.value(at).to_owned()), ']'))
    } else if let Some(map) = array.as_map_opt() {
        let (keys, values) = (as_json(map.keys()), as_json(map.values()));
        let member = |at| format!("{}:{}", name(keys.value(at)), values.value(at));
        each(&|row| joined('{', &mut members(map.offsets(), row).map(member), '}'))
    } else if let Some(fields) = array.as_struct_opt() {
        let names = fields.fields().iter().map(|field| serde_json::Value::from(field.name().as_str()));
        let fields: Vec<_> = names.zip(fields.columns().iter().map(as_json)).collect();
        each(&|row| {
            joined('{', &mut fields.iter().map(|(name, values)| format!("{name}:{}", values.value(row))), '}')
        })
    } else {
        // Only a timestamp that no calendar reaches is not adopted, and then its number says it all.
        let values = Type::of_arrow(array.data_type()).and_then(|kind| adopt(array, &kind).ok());
        each(&|row| {
            let mut json = String::new();
            values
                .as_ref()
                .map_or_else(|| Cell::Int(numbers(array)[row]), |values| values.get(row))
                .write_json(&mut json);
            json
        })
    }
}
