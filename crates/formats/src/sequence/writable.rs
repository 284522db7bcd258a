//! The Java classes that quern knows, and their bytes.

use std::fmt::{self, Display};

use super::cursor::{Cursor, Flaw, put_vint};
use super::value::Value;

const PACKAGE: &str = "org.apache.hadoop.io.";

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Writable {
    Null,
    Boolean,
    Byte,
    Short,
    Int,
    Long,
    VInt,
    VLong,
    Float,
    Double,
    Text,
    Bytes,
}

const NAMES: [(&str, Writable); 12] = [
    ("NullWritable", Writable::Null),
    ("BooleanWritable", Writable::Boolean),
    ("ByteWritable", Writable::Byte),
    ("ShortWritable", Writable::Short),
    ("IntWritable", Writable::Int),
    ("LongWritable", Writable::Long),
    ("VIntWritable", Writable::VInt),
    ("VLongWritable", Writable::VLong),
    ("FloatWritable", Writable::Float),
    ("DoubleWritable", Writable::Double),
    ("Text", Writable::Text),
    ("BytesWritable", Writable::Bytes),
];

/// The class of a file's keys or values.
#[derive(Clone, PartialEq, Debug)]
pub enum Class {
    Known(Writable),
    Other(String),
}

impl Class {
    pub fn named(name: &str) -> Self {
        let known = NAMES.iter().find(|(known, _)| name.strip_prefix(PACKAGE) == Some(known));
        known.map_or_else(|| Self::Other(name.to_owned()), |&(_, writable)| Self::Known(writable))
    }

    pub fn full_name(&self) -> String {
        match self {
            Self::Known(writable) => format!("{PACKAGE}{writable}"),
            Self::Other(name) => name.clone(),
        }
    }

    /// The value that is exactly `bytes`.
    #[inline(always)]
    pub fn read<'a>(&self, bytes: &'a [u8]) -> Option<Value<'a>> {
        let Self::Known(writable) = self else { return Some(Value::Opaque) };
        let mut rest = Cursor(bytes);
        writable.read(&mut rest).ok().filter(|_| rest.0.is_empty())
    }
}

impl Writable {
    #[inline(always)]
    fn read<'a>(self, bytes: &mut Cursor<'a>) -> Result<Value<'a>, Flaw> {
        Ok(match self {
            Self::Null => Value::Null,
            Self::Boolean => Value::Bool(bytes.array()? != [0]),
            Self::Byte => Value::Integer(i8::from_be_bytes(bytes.array()?).into()),
            Self::Short => Value::Integer(i16::from_be_bytes(bytes.array()?).into()),
            Self::Int => Value::Integer(i32::from_be_bytes(bytes.array()?).into()),
            Self::Long => Value::Integer(i64::from_be_bytes(bytes.array()?)),
            Self::VInt | Self::VLong => Value::Integer(bytes.vint()?),
            Self::Float => Value::Float(f32::from_be_bytes(bytes.array()?)),
            Self::Double => Value::Double(f64::from_be_bytes(bytes.array()?)),
            Self::Text => Value::Text(bytes.sized()?),
            Self::Bytes => Value::Bytes(bytes.length().and_then(|len| bytes.bytes(len))?),
        })
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Self::Byte | Self::Short | Self::Int | Self::Long | Self::VInt | Self::VLong)
    }

    /// Appends `number`, if this class can hold it.
    #[inline]
    pub fn put_integer(self, number: i64, out: &mut Vec<u8>) -> Option<()> {
        match self {
            Self::Byte => out.extend(i8::try_from(number).ok()?.to_be_bytes()),
            Self::Short => out.extend(i16::try_from(number).ok()?.to_be_bytes()),
            Self::Int => out.extend(i32::try_from(number).ok()?.to_be_bytes()),
            Self::Long => out.extend(number.to_be_bytes()),
            Self::VInt => put_vint(i32::try_from(number).ok()?.into(), out),
            Self::VLong => put_vint(number, out),
            _ => return None,
        }
        Some(())
    }
}

impl Display for Writable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        NAMES.iter().filter(|(_, named)| named == self).try_for_each(|(name, _)| f.write_str(name))
    }
}

impl Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Known(writable) => writable.fmt(f),
            Self::Other(name) => name.escape_debug().fmt(f),
        }
    }
}
