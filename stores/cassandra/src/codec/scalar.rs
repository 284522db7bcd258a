//! Values that hold no others.

use std::fmt::Write;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use quern_table::time::{self, Moment, SECOND};
use quern_table::{Cell, Misfit, parse_hex, write_hex};

use super::{DAMAGED, duration, number};
use crate::cql_type::Native;

/// The server counts days from 2³¹ days before 1970.
const EPOCH_DAY: u32 = 1 << 31;
const DAY_NANOS: i64 = 86_400 * SECOND;

#[inline(always)]
fn fixed<const N: usize>(bytes: &[u8]) -> Result<[u8; N], &'static str> {
    bytes.try_into().map_err(|_| DAMAGED)
}

/// The cell has the type [`Native::kind`]. `text` is a buffer.
#[inline(always)]
pub fn decode<'a>(native: Native, bytes: &'a [u8], text: &'a mut String) -> Result<Cell<'a>, Misfit> {
    text.clear();
    Ok(match native {
        Native::Ascii | Native::Text => {
            Cell::Text(str::from_utf8(bytes).map_err(|_| "it holds text that is not UTF-8")?)
        }
        Native::Blob => Cell::Bytes(bytes),
        Native::Boolean => Cell::Bool(fixed(bytes)? != [0]),
        Native::TinyInt => Cell::Int(i8::from_be_bytes(fixed(bytes)?).into()),
        Native::SmallInt => Cell::Int(i16::from_be_bytes(fixed(bytes)?).into()),
        Native::Int => Cell::Int(i32::from_be_bytes(fixed(bytes)?).into()),
        Native::BigInt | Native::Counter => Cell::Int(i64::from_be_bytes(fixed(bytes)?)),
        Native::Float => Cell::Float(f32::from_be_bytes(fixed(bytes)?)),
        Native::Double => Cell::Double(f64::from_be_bytes(fixed(bytes)?)),
        Native::Time => Cell::Time(i64::from_be_bytes(fixed(bytes)?)),
        Native::Date => {
            let days = Some((u32::from_be_bytes(fixed(bytes)?) ^ EPOCH_DAY) as i32);
            Cell::Date(
                days.filter(|days| time::is_real_day(*days)).ok_or("a date is over 5 million years away")?,
            )
        }
        Native::Timestamp => {
            let micros = i64::from_be_bytes(fixed(bytes)?).checked_mul(1000);
            let moment =
                micros.map(|micros| Moment { micros, nanos: 0, is_utc: true }).filter(|it| it.is_real());
            Cell::Timestamp(moment.ok_or(
                "a timestamp is over 270,000 years away; select `toUnixTimestamp` of it in a `query`",
            )?)
        }
        Native::VarInt => Cell::Number(number::decode(bytes, 0, text)),
        Native::Decimal => {
            let (scale, digits) = bytes.split_first_chunk().ok_or(DAMAGED)?;
            Cell::Number(number::decode(digits, i32::from_be_bytes(*scale), text))
        }
        Native::Duration => Cell::Text(duration::decode(bytes, text)?),
        Native::Inet => {
            let short = fixed(bytes).map(|bytes: [u8; 4]| IpAddr::from(Ipv4Addr::from(bytes)));
            let address =
                short.or_else(|_| fixed(bytes).map(|bytes: [u8; 16]| Ipv6Addr::from(bytes).into()))?;
            let _ = write!(text, "{address}");
            Cell::Text(text)
        }
        Native::Uuid | Native::TimeUuid => {
            write_hex(&fixed::<16>(bytes)?, text);
            [20, 16, 12, 8].into_iter().for_each(|at| text.insert(at, '-'));
            Cell::Text(text)
        }
    })
}

/// Appends a cell of the type [`Native::kind`], and gives `false` for NULL.
#[inline(always)]
pub fn encode(native: Native, cell: Cell<'_>, out: &mut Vec<u8>) -> Result<bool, Misfit> {
    let misfit = |advice: &str| format!("{} does not fit the type {}{advice}", cell.excerpt(), native.name());
    match (cell, native) {
        (Cell::Null, _) => return Ok(false),
        (Cell::Bytes(bytes), _) => out.extend(bytes),
        (Cell::Bool(flag), _) => out.push(flag.into()),
        (Cell::Int(number), Native::TinyInt) => out.push(number as u8),
        (Cell::Int(number), Native::SmallInt) => out.extend((number as i16).to_be_bytes()),
        (Cell::Int(number), Native::Int) => out.extend((number as i32).to_be_bytes()),
        (Cell::Int(number), _) => out.extend(number.to_be_bytes()),
        (Cell::Float(number), _) => out.extend(number.to_be_bytes()),
        (Cell::Double(number), _) => out.extend(number.to_be_bytes()),
        (Cell::Time(nanos @ 0..DAY_NANOS), _) => out.extend(nanos.to_be_bytes()),
        (Cell::Date(days), _) if time::is_real_day(days) => {
            out.extend((days as u32 ^ EPOCH_DAY).to_be_bytes())
        }
        (Cell::Timestamp(moment), _) if moment.micros % 1000 != 0 && moment.is_real() => {
            return Err(misfit(", which counts milliseconds"));
        }
        (Cell::Timestamp(moment), _) if moment.is_real() => out.extend((moment.micros / 1000).to_be_bytes()),
        (Cell::Number(text), Native::Decimal) => {
            number::encode_decimal(text, out).ok_or_else(|| misfit(""))?
        }
        (Cell::Number(text), _) => number::encode_integer(text, out).ok_or_else(|| misfit(""))?,
        (Cell::Text(text), Native::Text) => out.extend(text.as_bytes()),
        (Cell::Text(text), Native::Ascii) if text.is_ascii() => out.extend(text.as_bytes()),
        (Cell::Text(text), Native::Duration | Native::Inet) => match text.trim() {
            "" => return Ok(false),
            "\\x" => {}
            text if native == Native::Duration => {
                duration::encode(text, out).ok_or_else(|| misfit("; write it like 1y2mo3d4h5m6s"))?
            }
            text => match text.parse().map_err(|_| misfit(""))? {
                IpAddr::V4(address) => out.extend(address.octets()),
                IpAddr::V6(address) => out.extend(address.octets()),
            },
        },
        (Cell::Text(text), Native::Uuid | Native::TimeUuid)
            if native == Native::Uuid || text.get(14..15) == Some("1") =>
        {
            let mut bytes = Vec::new();
            parse_hex(&text.replace('-', ""), &mut bytes).ok_or_else(|| misfit(""))?;
            out.extend(bytes);
        }
        _ => return Err(misfit("")),
    }
    Ok(true)
}
