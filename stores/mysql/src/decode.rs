//! The values of the binary protocol, as cells.

use mysql_async::Value;
use quern_table::time::{Civil, Day, Moment, SECOND};
use quern_table::{Builder, Cell, Digits, Misfit, Type};

const UNEXPECTED: &str = "the server sent a value of another type than it announced";

#[inline]
fn nanos(hours: i64, minutes: u8, seconds: u8, micros: u32) -> i64 {
    ((hours * 60 + i64::from(minutes)) * 60 + i64::from(seconds)) * SECOND + i64::from(micros) * 1000
}

#[inline(always)]
pub fn push(value: &Value, column: &mut Builder) -> Result<(), Misfit> {
    let cell = match (value, column.kind()) {
        (Value::NULL, _) => Cell::Null,
        (Value::Bytes(text), Type::Text | Type::Json | Type::Number | Type::Uuid) => {
            column.push_utf8(text);
            return Ok(());
        }
        (Value::Bytes(bytes), Type::Bytes) => Cell::Bytes(bytes),
        (Value::Bytes(bits), Type::UInt(_)) => {
            Cell::UInt(bits.iter().fold(0, |number, &byte| number << 8 | u64::from(byte)))
        }
        (Value::Bytes(text), &Type::Decimal(_, scale)) => {
            return column.push_as_is(Cell::Decimal(scaled(text, scale)?, scale));
        }
        // These are selected as seconds since 1970, which no time zone changes.
        (Value::Bytes(seconds), Type::Timestamp { is_utc: true, .. }) => instant(scaled(seconds, 6)? as i64),
        (&Value::Int(seconds), Type::Timestamp { is_utc: true, .. }) => {
            instant(seconds.saturating_mul(1_000_000))
        }
        (&Value::Int(number), Type::UInt(_)) if number >= 0 => Cell::UInt(number as u64),
        (&Value::Int(number), _) => Cell::Int(number),
        (&Value::UInt(number), _) => Cell::UInt(number),
        (&Value::Float(number), _) => Cell::Float(number),
        (&Value::Double(number), _) => Cell::Double(number),
        (&Value::Date(year, month, day, hours, minutes, seconds, micros), kind) => {
            let days = Day::Real(Civil(year.into(), month, day)).days();
            let moment =
                || Moment::new(days, nanos(hours.into(), minutes, seconds, micros), false).ok_or(UNEXPECTED);
            if *kind == Type::Date { Cell::Date(days) } else { Cell::Timestamp(moment()?) }
        }
        (&Value::Time(is_negative, days, hours, minutes, seconds, micros), _) => {
            let nanos = nanos(i64::from(days.min(99)) * 24 + i64::from(hours), minutes, seconds, micros);
            Cell::Time(if is_negative { -nanos } else { nanos })
        }
        (Value::Bytes(_), _) => return Err(UNEXPECTED.to_owned()),
    };
    column.push(cell)
}

/// The server writes a decimal with exactly its scale, and most are short.
#[inline]
fn scaled(text: &[u8], scale: u8) -> Result<i128, &'static str> {
    let digits = text.strip_prefix(b"-").unwrap_or(text);
    if digits.len() <= 18
        && digits.iter().rev().position(|&byte| byte == b'.').unwrap_or(0) == usize::from(scale)
    {
        let number = digits
            .iter()
            .filter(|byte| byte.is_ascii_digit())
            .fold(0, |number, digit| number * 10 + i64::from(digit - b'0'));
        return Ok(i128::from(if digits.len() < text.len() { -number } else { number }));
    }
    str::from_utf8(text)
        .ok()
        .and_then(Digits::parse)
        .and_then(|digits| digits.scaled(scale))
        .ok_or(UNEXPECTED)
}

/// The server has no instant 0: that stands for `0000-00-00 00:00:00`.
fn instant(micros: i64) -> Cell<'static> {
    let zero = Moment::new(Day::Invalid(Civil(0, 0, 0)).days(), 0, true).filter(|_| micros == 0);
    Cell::Timestamp(zero.unwrap_or(Moment { micros, nanos: 0, is_utc: true }))
}
