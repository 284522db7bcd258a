//! Values as the protocol has them, and as cells. Collections, tuples and user types are JSON.

mod duration;
mod nested;
mod number;
mod scalar;

use quern_table::{Builder, Cell, Misfit};

use crate::cql_type::{CqlType, Native};

const DAMAGED: &str = "the server sent a value that is not of the column's type";

/// Adds a value to the column that [`CqlColumn::column`](crate::columns::CqlColumn::column) describes.
#[inline(always)]
pub fn decode(
    kind: &CqlType,
    bytes: Option<&[u8]>,
    text: &mut String,
    column: &mut Builder,
) -> Result<(), Misfit> {
    match (kind, bytes) {
        (_, None) => column.push_null(),
        (CqlType::Native(Native::Text | Native::Ascii), Some(bytes)) => column.push_utf8(bytes),
        (_, Some([])) if !matches!(kind, CqlType::Native(Native::Blob)) => column.push_empty(),
        (CqlType::Native(native), Some(bytes)) => column.push_as_is(scalar::decode(*native, bytes, text)?)?,
        (_, Some(bytes)) => {
            text.clear();
            nested::decode(kind, Some(bytes), text)?;
            column.push_utf8(text.as_bytes());
        }
    }
    Ok(())
}

/// Appends a cell of that column. Gives `false` for NULL.
#[inline(always)]
pub fn encode(kind: &CqlType, cell: Cell<'_>, out: &mut Vec<u8>) -> Result<bool, Misfit> {
    match (kind, cell) {
        (CqlType::Native(native), _) => scalar::encode(*native, cell, out),
        (_, Cell::Json(json)) => nested::encode(kind, json, out),
        _ => Ok(cell != Cell::Null),
    }
}

/// The rest of a value that holds others.
pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    fn bytes(&mut self, len: usize) -> Result<&'a [u8], Misfit> {
        Ok(self.0.split_off(..len).ok_or(DAMAGED)?)
    }

    pub fn count(&mut self) -> Result<i32, Misfit> {
        let (count, rest) = self.0.split_first_chunk().ok_or(DAMAGED)?;
        self.0 = rest;
        Ok(i32::from_be_bytes(*count))
    }

    pub fn value(&mut self) -> Result<Option<&'a [u8]>, Misfit> {
        usize::try_from(self.count()?).ok().map(|len| self.bytes(len)).transpose()
    }

    /// The ones at the start of the first byte count the bytes that follow.
    fn vint(&mut self) -> Result<u64, Misfit> {
        let first = self.bytes(1)?[0];
        let more = first.leading_ones();
        let rest = self.bytes(more as usize)?.iter();
        Ok(rest.fold(u64::from(first) & (0xff >> more), |number, &byte| number << 8 | u64::from(byte)))
    }
}

fn push_vint(number: u64, out: &mut Vec<u8>) {
    let more = ((number | 1).ilog2() / 7).min(8) as usize;
    let bytes = u128::from(number).to_be_bytes();
    out.push(bytes[15 - more] | !(0xff_u32 >> more) as u8);
    out.extend(&bytes[16 - more..]);
}

#[cfg(test)]
mod tests {
    use quern_table::Converter;

    use super::*;
    use crate::columns::{CqlColumn, Role};
    use crate::cql_type::tests::any_type;

    fn any_scalar(native: Native, rng: &mut fastrand::Rng) -> Vec<u8> {
        let (number, len) = (rng.i64(..) >> rng.u32(..64), rng.usize(1..40));
        let varint = num_bigint::BigInt::from(number).pow(rng.u32(1..5)).to_signed_bytes_be();
        let mut bytes = Vec::from_iter((0..len.max(16)).map(|_| rng.u8(..)));
        match native {
            Native::Ascii | Native::Text => return ["", "\\x", "a\"\n", "null"][len % 4].into(),
            _ if len == 1 && native.fixed_len().is_none() => return Vec::new(),
            Native::Boolean => return vec![bytes[0] % 2],
            Native::Float => return (number as f32 / 7.0).to_be_bytes().into(),
            Native::Double => return [number as f64 / 7.0, f64::INFINITY][len % 2].to_be_bytes().into(),
            Native::VarInt => return varint,
            Native::Decimal => return [&rng.i32(-400..400).to_be_bytes()[..], &varint].concat(),
            Native::Date => return rng.u32(1 << 30..3 << 30).to_be_bytes().into(),
            Native::Time => return rng.i64(0..86_400_000_000_000).to_be_bytes().into(),
            Native::Timestamp => return (number >> 14).to_be_bytes().into(),
            Native::Duration => {
                let (mut bytes, sign) = (Vec::new(), u64::from(rng.bool()));
                let parts = [rng.u64(1..1 << 31), rng.u64(1..40), number.unsigned_abs() / 2 + 1];
                parts.into_iter().for_each(|part| push_vint(2 * part - sign, &mut bytes));
                return bytes;
            }
            Native::TimeUuid => bytes[6] = 0x1f,
            _ => {}
        }
        bytes.truncate(match native {
            Native::TinyInt => 1,
            Native::SmallInt => 2,
            Native::Counter => 8,
            Native::Inet => [4, 16][len % 2],
            _ => native.fixed_len().unwrap_or(len),
        });
        bytes
    }

    fn any_value(kind: &CqlType, rng: &mut fastrand::Rng) -> Vec<u8> {
        let (count, mut out) = (rng.usize(..3), Vec::new());
        let members = match kind {
            CqlType::Native(native) => return any_scalar(*native, rng),
            CqlType::Frozen(inner) => return any_value(inner, rng),
            CqlType::Vector(item, len) => vec![&**item; usize::from(*len)],
            CqlType::Tuple(_) | CqlType::User(..) => kind.members().into_iter().take(count + 1).collect(),
            _ => {
                out.extend((count as i32).to_be_bytes());
                kind.members().repeat(count)
            }
        };
        for member in members {
            let may_be_empty = matches!(kind, CqlType::Tuple(_) | CqlType::User(..));
            let mut values = std::iter::repeat_with(|| any_value(member, rng));
            let value = values.find(|value| may_be_empty || !value.is_empty()).unwrap();
            match kind {
                CqlType::Vector(..) if nested::fixed_len(member).is_some() => {}
                CqlType::Vector(..) => push_vint(value.len() as u64, &mut out),
                _ => out.extend((value.len() as i32).to_be_bytes()),
            }
            out.extend(value);
        }
        out
    }

    #[test]
    fn any_value_comes_back_from_its_text_and_damage_is_an_error() {
        let mut rng = fastrand::Rng::with_seed(2);
        for _ in 0..20_000 {
            let kind = any_type(&mut rng, 2);
            let (mut bytes, mut back) = (any_value(&kind, &mut rng), Vec::new());
            let column = CqlColumn { name: String::new(), kind: kind.clone(), role: Role::Regular }.column();
            let decoded = |bytes: &[u8]| {
                let mut builder = Builder::new(column.kind.clone());
                decode(&kind, Some(bytes), &mut String::new(), &mut builder).and_then(|()| builder.finish())
            };
            let text = decoded(&bytes).unwrap().get(0).to_string();
            let (field, mut converter) = (Cell::Field(&text), Converter::default());
            let is_empty = column.rules.holds_empty && field.spells_empty();
            let cell = if is_empty { Cell::EMPTY } else { converter.convert(field, &column.kind).unwrap() };
            assert_eq!((encode(&kind, cell, &mut back), &back), (Ok(true), &bytes), "{}: {text}", kind.cql());

            let at = rng.usize(..=bytes.len());
            bytes.splice(at..(at + rng.usize(..3)).min(bytes.len()), (0..rng.usize(..3)).map(|_| rng.u8(..)));
            let _ = decoded(&bytes);
        }
    }
}
