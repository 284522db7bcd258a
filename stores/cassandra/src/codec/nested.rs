//! Lists, sets, tuples and vectors as JSON arrays, and maps and user types as objects.

use std::fmt;

use quern_table::{Cell, Converter, Misfit, quote_json};
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::{Reader, push_vint, scalar};
use crate::cql_type::{CqlType, Native};

const EMPTY: &str = r#""\\x""#;

/// The length of its values, where a vector leaves their lengths out.
pub fn fixed_len(kind: &CqlType) -> Option<usize> {
    match kind {
        CqlType::Native(native) => native.fixed_len(),
        CqlType::Vector(item, len) => fixed_len(item)?.checked_mul(usize::from(*len)),
        _ => None,
    }
}

fn is_text(kind: &CqlType) -> bool {
    matches!(kind, CqlType::Native(Native::Ascii | Native::Text))
}

/// Appends a value as JSON.
pub fn decode(kind: &CqlType, bytes: Option<&[u8]>, out: &mut String) -> Result<(), Misfit> {
    let Some(bytes) = bytes.filter(|bytes| !bytes.is_empty() || is_text(kind)) else {
        out.push_str(if bytes.is_some() { EMPTY } else { "null" });
        return Ok(());
    };
    let (mut reader, start) = (Reader(bytes), out.len());
    let member = |kind: &CqlType, bytes: Option<&[u8]>, out: &mut String| {
        out.extend((out.len() > start && !out.ends_with(':')).then_some(','));
        decode(kind, bytes, out)
    };
    match kind {
        CqlType::Native(native) => {
            scalar::decode(*native, bytes, &mut String::new())?.write_json(out);
            return Ok(());
        }
        CqlType::Frozen(inner) => return decode(inner, Some(bytes), out),
        CqlType::List(item) | CqlType::Set(item) => {
            (0..reader.count()?).try_for_each(|_| member(item, reader.value()?, out))?
        }
        CqlType::Vector(item, len) => (0..*len).try_for_each(|_| {
            let len = fixed_len(item).map_or_else(|| reader.vint().map(|len| len as usize), Ok)?;
            member(item, Some(reader.bytes(len)?), out)
        })?,
        CqlType::Map(key, value) => {
            for _ in 0..reader.count()? {
                let key_start = out.len() + usize::from(out.len() > start);
                member(key, reader.value()?, out)?;
                if !out[key_start..].starts_with('"') {
                    quote_json(out, key_start);
                }
                out.push(':');
                member(value, reader.value()?, out)?;
            }
        }
        // A value that was written before its type gained a field is shorter than the type.
        CqlType::Tuple(_) | CqlType::User(..) => {
            for (at, field) in kind.members().into_iter().enumerate() {
                if reader.0.is_empty() {
                    break;
                } else if let CqlType::User(_, fields) = kind {
                    member(&CqlType::Native(Native::Text), Some(fields[at].0.as_bytes()), out)?;
                    out.push(':');
                }
                member(field, reader.value()?, out)?;
            }
        }
    }
    let is_object = matches!(kind, CqlType::Map(..) | CqlType::User(..));
    out.insert(start, if is_object { '{' } else { '[' });
    out.push(if is_object { '}' } else { ']' });
    Ok(())
}

/// Appends the value that `json` stands for. Gives `false` for `null`.
pub fn encode(kind: &CqlType, json: &str, out: &mut Vec<u8>) -> Result<bool, Misfit> {
    let json = json.trim();
    let misfit =
        |advice: &str| format!("{} does not fit the type {}{advice}", Cell::Json(json).excerpt(), kind.cql());
    if json == "null" || json == EMPTY && !is_text(kind) {
        return Ok(json != "null");
    }
    let items =
        || serde_json::from_str::<Vec<&RawValue>>(json).map_err(|_| misfit("; write it as a JSON array"));
    let members = || {
        serde_json::from_str(json).map(|Members(all)| all).map_err(|_| misfit("; write it as a JSON object"))
    };
    // The server would store an element of no bytes as NULL, and then fail to read it.
    let element = |kind: &CqlType, json: &str, out: &mut Vec<u8>| {
        let (start, is_string) = (out.len(), matches!(kind, CqlType::Native(native) if native.is_string()));
        let is_value = with_length(kind, json, out)? && (is_string || out.len() > start + 4);
        if is_value { Ok(()) } else { Err(misfit(", which takes no NULL and no value of no bytes")) }
    };
    match kind {
        CqlType::Native(native) => return encode_scalar(*native, json, out),
        CqlType::Frozen(inner) => return encode(inner, json, out),
        CqlType::List(item) | CqlType::Set(item) => {
            let items = items()?;
            out.extend((items.len() as i32).to_be_bytes());
            items.iter().try_for_each(|json| element(item, json.get(), out))?;
        }
        CqlType::Map(key, value) => {
            let members = members()?;
            out.extend((members.len() as i32).to_be_bytes());
            for (name, json) in members {
                let is_native = matches!(**key, CqlType::Native(_));
                let name = if is_native { serde_json::Value::from(name).to_string() } else { name };
                element(key, &name, out)?;
                element(value, json.get(), out)?;
            }
        }
        CqlType::Vector(item, len) => {
            for json in
                Some(items()?).filter(|items| items.len() == usize::from(*len)).ok_or_else(|| misfit(""))?
            {
                let mut bytes = Vec::new();
                element(item, json.get(), &mut bytes)?;
                if fixed_len(item).is_none() {
                    push_vint(bytes.len() as u64 - 4, out);
                }
                out.extend(&bytes[4..]);
            }
        }
        CqlType::Tuple(kinds) => {
            let items = Some(items()?)
                .filter(|items| (1..=kinds.len()).contains(&items.len()))
                .ok_or_else(|| misfit(""))?;
            kinds
                .iter()
                .zip(items)
                .try_for_each(|(kind, json)| with_length(kind, json.get(), out).map(drop))?;
        }
        CqlType::User(_, fields) => {
            let mut values = vec!["null"];
            for (name, json) in members()? {
                let at = fields.iter().position(|(field, _)| *field == name);
                let at = at.ok_or_else(|| misfit(&format!(", which has no field `{name}`")))?;
                values.resize(values.len().max(at + 1), "null");
                values[at] = json.get();
            }
            fields
                .iter()
                .zip(values)
                .try_for_each(|((_, kind), json)| with_length(kind, json, out).map(drop))?;
        }
    }
    Ok(true)
}

fn with_length(kind: &CqlType, json: &str, out: &mut Vec<u8>) -> Result<bool, Misfit> {
    let start = out.len() + 4;
    out.extend((-1i32).to_be_bytes());
    let is_value = encode(kind, json, out)?;
    if is_value {
        let len = (out.len() - start) as i32;
        out[start - 4..start].copy_from_slice(&len.to_be_bytes());
    }
    Ok(is_value)
}

fn encode_scalar(native: Native, json: &str, out: &mut Vec<u8>) -> Result<bool, Misfit> {
    let string = json.starts_with('"').then(|| serde_json::from_str::<String>(json));
    let string = string.transpose().map_err(|error| error.to_string())?;
    let cell = match &string {
        Some(text) => Cell::Field(text),
        None if json.starts_with(['[', '{']) => Cell::Json(json),
        None => Cell::Number(json),
    };
    scalar::encode(native, Converter::default().convert(cell, &native.kind())?, out)
}

/// An object's members in their order, which is that of a frozen map's entries.
struct Members<'a>(Vec<(String, &'a RawValue)>);

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        self.0 = std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>()?;
        Ok(self)
    }
}
