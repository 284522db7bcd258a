//! A value of one type as a value of another, if nothing is lost. Most go by way of their text.

use jiff::tz::{AmbiguousOffset, Offset, TimeZone};
use quern_formats::row::TextCell;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::number::{self, Digits, NAN_DECIMAL};
use crate::time::{self, DAY, Moment, SECOND};
use crate::{Cell, Misfit, Type};

/// Buffers for what a conversion makes, and the zone of timestamps that have none.
#[derive(Default)]
pub struct Converter {
    pub(crate) zone: Option<TimeZone>,
    text: String,
    bytes: Vec<u8>,
}

/// Empty if the value and the type say it all.
type Advice = &'static str;

impl Converter {
    /// `cell` as the variant that `kind` has, and within its range.
    pub fn convert<'a>(&'a mut self, cell: Cell<'a>, kind: &Type) -> Result<Cell<'a>, Misfit> {
        self.try_convert(cell, kind).map_err(|advice| {
            let advice =
                if cell.spells_empty() { "it is a value of no bytes, which is not NULL" } else { advice };
            let separator = if advice.is_empty() { "" } else { "; " };
            format!("{} does not fit the type {kind}{separator}{advice}", cell.excerpt())
        })
    }

    fn try_convert<'a>(&'a mut self, cell: Cell<'a>, kind: &Type) -> Result<Cell<'a>, Advice> {
        let Self { zone, text: buffer, bytes } = self;
        match (cell, kind) {
            (Cell::Null, _) => return Ok(cell),
            (_, Type::Bytes) => return to_bytes(cell, bytes).map(Cell::Bytes).ok_or(""),
            (Cell::Bytes(bytes), Type::Text) => {
                return str::from_utf8(bytes).map(Cell::Text).map_err(|_| "it is not UTF-8");
            }
            (_, Type::Text | Type::Field) => return Ok(Cell::Text(cell.text(buffer))),
            (Cell::Int(_) | Cell::Double(_) | Cell::Bytes(_), Type::Any) => return Ok(cell),
            (_, Type::Any) => return Ok(Cell::Text(cell.text(buffer))),
            (_, Type::Uuid) => return to_uuid(cell, buffer).map(Cell::Text).ok_or(""),
            // Some programs quote every field, and no other type has an empty value.
            (Cell::Field(text), _) if text.trim().is_empty() => return Ok(Cell::Null),
            (Cell::Float(number), Type::Double) => return Ok(Cell::Double(number.into())),
            (Cell::Double(number), Type::Float) if f64::from(number as f32) == number => {
                return Ok(Cell::Float(number as f32));
            }
            (Cell::Bool(flag), Type::Int(_)) => return Ok(Cell::Int(flag.into())),
            (Cell::Bool(flag), Type::UInt(_)) => return Ok(Cell::UInt(flag.into())),
            (_, Type::Date | Type::Timestamp { .. }) => return to_moment(cell, kind, zone.as_ref()),
            _ => {}
        }
        let text = cell.text(buffer);
        let trimmed = text.trim();
        let integer = || match cell {
            // By the rules for people's files. MySQL's booleans are integers.
            Cell::Field(_) => i128::deserialize(TextCell::of(text)).ok().or_else(|| {
                bool::deserialize(TextCell::of(text)).ok().filter(|_| *kind == Type::Int(8)).map(i128::from)
            }),
            _ => Digits::parse(trimmed)?.scaled(0),
        };
        let converted = match *kind {
            Type::Bool => bool::deserialize(TextCell::of(text)).ok().map(Cell::Bool),
            Type::Int(bits) => {
                integer().filter(|it| (-1..=0).contains(&(it >> (bits - 1)))).map(|it| Cell::Int(it as i64))
            }
            Type::UInt(bits) => integer().filter(|it| it >> bits == 0).map(|it| Cell::UInt(it as u64)),
            Type::Float => number::float(trimmed).map(Cell::Float),
            Type::Double => number::float(trimmed).map(Cell::Double),
            Type::Decimal(_, scale) if number::non_finite(trimmed) == Some("NaN") => {
                Some(Cell::Decimal(NAN_DECIMAL, scale))
            }
            Type::Decimal(digits, scale) => (Digits::parse(trimmed).and_then(|it| it.scaled(scale)))
                .filter(|it| it.unsigned_abs() < 10u128.pow(digits.into()))
                .map(|it| Cell::Decimal(it, scale)),
            Type::Number => {
                Digits::parse(trimmed).map(|_| trimmed).or(number::non_finite(trimmed)).map(Cell::Number)
            }
            Type::Json => serde_json::from_str::<IgnoredAny>(text).ok().map(|_| Cell::Json(text)),
            Type::Time { has_nanos } => (time::parse_time(text)
                .filter(|nanos| (0..=DAY * 1000).contains(nanos)))
            .filter(|nanos| has_nanos || nanos % 1000 == 0)
            .map(Cell::Time),
            Type::Duration => time::parse_time(text).filter(|nanos| nanos % 1000 == 0).map(Cell::Time),
            _ => None,
        };
        converted.ok_or(match kind {
            Type::Float | Type::Double if Digits::parse(trimmed).is_some() => "it would lose digits",
            Type::Float | Type::Double | Type::Decimal(..) | Type::Number if text.contains(',') => {
                "write a number with a point, and no commas"
            }
            _ => "",
        })
    }
}

fn to_bytes<'a>(cell: Cell<'a>, buffer: &'a mut Vec<u8>) -> Option<&'a [u8]> {
    match cell {
        Cell::Bytes(bytes) => return Some(bytes),
        Cell::Field(text) if text.starts_with("\\x") => parse_hex(&text[2..], buffer)?,
        // How serde writes a `Vec<u8>`.
        Cell::Json(json) => *buffer = serde_json::from_str(json).ok()?,
        _ => return cell.as_str().map(str::as_bytes),
    }
    Some(buffer)
}

fn to_uuid<'a>(cell: Cell<'_>, out: &'a mut String) -> Option<&'a str> {
    out.clear();
    match cell {
        Cell::Bytes(bytes) => write_hex(bytes, out),
        _ => out.extend(
            cell.as_str()?.trim().chars().filter(|it| !"-{}".contains(*it)).map(|it| it.to_ascii_lowercase()),
        ),
    }
    if out.len() != 32 || !out.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return None;
    }
    [20, 16, 12, 8].into_iter().for_each(|at| out.insert(at, '-'));
    Some(out)
}

fn to_moment(cell: Cell<'_>, kind: &Type, zone: Option<&TimeZone>) -> Result<Cell<'static>, Advice> {
    let moment = match cell {
        Cell::Date(days) if *kind == Type::Date => return Ok(Cell::Date(days)),
        Cell::Date(days) => Moment::new(days, 0, false),
        Cell::Timestamp(moment) => Some(moment),
        _ => match time::parse_moment(cell.as_str().ok_or("")?)? {
            // A date reaches further than a timestamp.
            (days, 0, None) if *kind == Type::Date => return Ok(Cell::Date(days)),
            (days, nanos, zone) => {
                Moment::new(days, nanos, zone.is_some()).and_then(|it| shifted(it, -zone.unwrap_or(0)))
            }
        },
    };
    let wants_utc = matches!(kind, Type::Timestamp { is_utc: true, .. });
    let mut moment = moment.ok_or("")?;
    if moment.is_utc != wants_utc && moment.is_real() {
        let zone = zone.ok_or(
            "one has a time zone and the other has none; name it on the output, as in `?timezone=UTC`",
        )?;
        moment = shifted(moment, zone_shift(moment, zone)?).ok_or("")?;
    }
    moment.is_utc = wants_utc;
    match (kind, moment.split()) {
        (Type::Date, (days, 0)) => Ok(Cell::Date(days)),
        (Type::Date, _) => Err("it has a time of day"),
        (Type::Timestamp { has_nanos: true, .. }, _)
            if moment.micros.unsigned_abs() >= i64::MAX as u64 / 1000 =>
        {
            Err("")
        }
        (Type::Timestamp { has_nanos: false, .. }, _) if moment.nanos != 0 => Err("it has nanoseconds"),
        _ => Ok(Cell::Timestamp(moment)),
    }
}

fn shifted(moment: Moment, seconds: i64) -> Option<Moment> {
    let micros = moment.micros.checked_add(if moment.is_real() { seconds * (SECOND / 1000) } else { 0 })?;
    Some(Moment { micros, ..moment })
}

/// The seconds to add to an instant to get the clock's time in `zone`, or the other way round.
fn zone_shift(moment: Moment, zone: &TimeZone) -> Result<i64, Advice> {
    if let Ok(offset) = zone.to_fixed_offset() {
        return Ok(i64::from(if moment.is_utc { offset.seconds() } else { -offset.seconds() }));
    }
    let instant = jiff::Timestamp::from_microsecond(moment.micros)
        .map_err(|_| "its zone's rules do not reach that far")?;
    let clock = if moment.is_utc { zone.to_offset(instant) } else { Offset::UTC }.to_datetime(instant);
    match zone.to_ambiguous_timestamp(clock).offset() {
        AmbiguousOffset::Unambiguous { offset } => {
            Ok(i64::from(if moment.is_utc { offset.seconds() } else { -offset.seconds() }))
        }
        _ => Err("the clocks in its zone skipped that time, or showed it twice"),
    }
}

/// Appends two hexadecimal digits for each byte.
pub fn write_hex(bytes: &[u8], out: &mut String) {
    let digit = |nibble: u8| char::from(b"0123456789abcdef"[usize::from(nibble)]);
    out.extend(bytes.iter().flat_map(|byte| [digit(byte >> 4), digit(byte & 15)]));
}

/// Replaces `out` with the bytes that `hex` spells, if it spells any.
pub fn parse_hex(hex: &str, out: &mut Vec<u8>) -> Option<()> {
    let (pairs, []) = hex.as_bytes().as_chunks::<2>() else { return None };
    let nibble = |digit: u8| char::from(digit).to_digit(16);
    out.clear();
    pairs.iter().try_for_each(|&[high, low]| {
        nibble(high).zip(nibble(low)).map(|(high, low)| out.push((high << 4 | low) as u8))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const NAIVE: Type = Type::Timestamp { has_nanos: false, is_utc: false };
    const UTC: Type = Type::Timestamp { has_nanos: false, is_utc: true };

    fn converted(cell: Cell<'_>, kind: &Type, zone: Option<&str>) -> Option<String> {
        let mut converter =
            Converter { zone: zone.map(|rules| TimeZone::posix(rules).unwrap()), ..Converter::default() };
        converter.convert(cell, kind).ok().map(|cell| cell.to_string())
    }

    #[test]
    fn a_value_converts_only_if_nothing_is_lost() {
        for (cell, kind, expected) in [
            (Cell::Int(127), Type::Int(8), Some("127")),
            (Cell::Int(128), Type::Int(8), None),
            (Cell::Int(-1), Type::UInt(64), None),
            (Cell::UInt(u64::MAX), Type::Int(64), None),
            (Cell::UInt(u64::MAX), Type::Decimal(20, 0), Some("18446744073709551615")),
            (Cell::Int((1 << 53) + 1), Type::Double, None),
            (Cell::Int(2), Type::Bool, None),
            (Cell::Double(0.1), Type::Float, Some("0.1")),
            (Cell::Double(1.0 / 3.0), Type::Float, None),
            (Cell::Double(2.5), Type::Int(64), None),
            (Cell::Double(1e15), Type::Int(64), Some("1000000000000000")),
            (Cell::Decimal(1250, 2), Type::Decimal(3, 1), Some("12.5")),
            (Cell::Decimal(1255, 2), Type::Decimal(9, 1), None),
            (Cell::Decimal(1250, 2), Type::Decimal(3, 2), None),
            (Cell::Field("1.2E+11"), Type::Int(64), None),
            (Cell::Field(" Yes"), Type::Int(8), Some("1")),
            (Cell::Field("\\x41"), Type::Bytes, Some("\\x41")),
            (Cell::Text("\\x41"), Type::Bytes, Some("\\x5c783431")),
            (Cell::Bytes(b"\xff"), Type::Text, None),
            (Cell::Text("{"), Type::Json, None),
            (Cell::Field("-700:15"), Type::Duration, Some("-700:15:00")),
            (Cell::Time(-1000), Type::Time { has_nanos: false }, None),
            (Cell::Field("2025-01-10 08:00"), Type::Date, None),
            (Cell::Field("2025-01-10 08:00+08"), UTC, Some("2025-01-10T00:00:00Z")),
            (Cell::Field("2025-01-10 08:00"), UTC, None),
            (Cell::Field("2025-01-10 08:00Z"), NAIVE, None),
            (Cell::Field("0000-00-00 00:00:00"), UTC, Some("0000-00-00T00:00:00Z")),
            (Cell::Int(20250110), Type::Date, None),
        ] {
            assert_eq!(converted(cell, &kind, None).as_deref(), expected, "{cell:?} to {kind}");
        }
    }

    #[test]
    fn a_named_zone_joins_instants_and_clock_times() {
        let in_new_york = |text, kind| converted(Cell::Field(text), kind, Some("EST5EDT,M3.2.0,M11.1.0"));
        assert_eq!(in_new_york("2025-07-01 08:00", &UTC).unwrap(), "2025-07-01T12:00:00Z");
        assert_eq!(in_new_york("2025-01-01 13:00Z", &NAIVE).unwrap(), "2025-01-01 08:00:00");
        assert_eq!(
            [in_new_york("2025-03-09 02:30", &UTC), in_new_york("2025-11-02 01:30", &UTC)],
            [None, None]
        );
    }
}
