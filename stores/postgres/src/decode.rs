//! The rows of a binary `COPY`, as cells.

use quern_table::time::{DAY, Moment};
use quern_table::{BatchBuilder, Builder, Cell, Misfit, NAN_DECIMAL, Type};

use crate::types::EPOCH_DAYS;

/// A signature, flags, and the length of an extension.
pub const HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
pub const NEGATIVE: u16 = 0x4000;
pub const NAN: u16 = 0xC000;

const DAMAGED: &str = "the server sent a damaged row";

#[inline(always)]
fn take<const N: usize>(bytes: &mut &[u8]) -> Result<[u8; N], &'static str> {
    let (first, rest) = bytes.split_first_chunk().ok_or(DAMAGED)?;
    *bytes = rest;
    Ok(*first)
}

/// Adds the rows of a message, and says whether they were the last. An error comes with its column.
#[inline]
pub fn rows(mut message: &[u8], batch: &mut BatchBuilder) -> Result<bool, (Option<usize>, Misfit)> {
    while !message.is_empty() {
        match take(&mut message).map(i16::from_be_bytes) {
            Ok(-1) => return Ok(true),
            Ok(fields) if fields as usize == batch.columns.len() => {}
            _ => return Err((None, DAMAGED.to_owned())),
        }
        for (at, column) in batch.columns.iter_mut().enumerate() {
            field(&mut message, column).map_err(|problem| (Some(at), problem))?;
        }
        batch.end_row();
    }
    Ok(false)
}

#[inline(always)]
fn field(message: &mut &[u8], column: &mut Builder) -> Result<(), Misfit> {
    let Ok(len) = usize::try_from(i32::from_be_bytes(take(message)?)) else {
        column.push_null();
        return Ok(());
    };
    let mut value = message.split_off(..len).ok_or(DAMAGED)?;
    let value = &mut value;
    match *column.kind() {
        Type::Bool => column.push_as_is(Cell::Bool(take(value)? != [0])),
        Type::Int(16) => column.push_as_is(Cell::Int(i16::from_be_bytes(take(value)?).into())),
        Type::Int(32) => column.push_as_is(Cell::Int(i32::from_be_bytes(take(value)?).into())),
        Type::Int(_) => column.push_as_is(Cell::Int(i64::from_be_bytes(take(value)?))),
        Type::Float => column.push_as_is(Cell::Float(f32::from_be_bytes(take(value)?))),
        Type::Double => column.push_as_is(Cell::Double(f64::from_be_bytes(take(value)?))),
        Type::Decimal(_, scale) => {
            column.push_as_is(Cell::Decimal(decimal(value, scale).ok_or(DAMAGED)?, scale))
        }
        Type::Bytes => column.push_as_is(Cell::Bytes(value)),
        Type::Uuid => column.push(Cell::Bytes(value)),
        Type::Time { .. } => {
            column.push_as_is(Cell::Time(i64::from_be_bytes(take(value)?).saturating_mul(1000)))
        }
        Type::Date => column.push_as_is(Cell::Date(match i32::from_be_bytes(take(value)?) {
            i32::MIN => i32::MIN,
            days => days.saturating_add(EPOCH_DAYS),
        })),
        Type::Timestamp { is_utc, .. } => {
            let micros = match i64::from_be_bytes(take(value)?) {
                infinity @ (i64::MIN | i64::MAX) => infinity,
                micros => {
                    micros.checked_add(i64::from(EPOCH_DAYS) * DAY).ok_or("it is after the year 294,246")?
                }
            };
            column.push_as_is(Cell::Timestamp(Moment { micros, nanos: 0, is_utc }))
        }
        _ => {
            column.push_utf8(value);
            Ok(())
        }
    }
}

/// A `numeric` is groups of four digits, and the power of 10,000 that the first stands for.
#[inline]
fn decimal(value: &[u8], scale: u8) -> Option<i128> {
    let ([_, weight, sign, _], groups) =
        value.as_chunks().0.split_first_chunk().map(|(head, rest)| (head.map(u16::from_be_bytes), rest))?;
    if sign == NAN {
        return Some(NAN_DECIMAL);
    }
    let Some((last, others)) = groups.split_last() else { return Some(0) };
    let exponent = 4 * (i32::from(weight as i16) + 1 - groups.len() as i32) + i32::from(scale);
    // The last group may end in zeros that lie beyond the scale.
    let kept = 10u16.checked_pow(u32::try_from(4 + exponent.min(0)).ok()?)?;
    let last = u16::from_be_bytes(*last) / (10_000 / kept);
    let others = others
        .iter()
        .fold(0u128, |sum, group| sum.wrapping_mul(10_000).wrapping_add(u16::from_be_bytes(*group).into()));
    let magnitude = others
        .wrapping_mul(kept.into())
        .wrapping_add(last.into())
        .wrapping_mul(10u128.wrapping_pow(exponent.max(0) as u32));
    Some(if sign == NEGATIVE { (magnitude as i128).wrapping_neg() } else { magnitude as i128 })
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use quern_table::{Column, Schema};

    use super::*;

    #[test]
    fn a_decimal_is_decoded_as_it_was_encoded() {
        let mut rng = fastrand::Rng::with_seed(9);
        for _ in 0..5000 {
            let digits = rng.i128(1 - 10i128.pow(38)..10i128.pow(38)) / 10i128.pow(rng.u32(..=38));
            let (scale, mut bytes) = (rng.u8(..=38), Vec::new());
            crate::encode::decimal(digits, scale, &mut bytes);
            assert_eq!(decimal(&bytes, scale), Some(digits), "scale {scale}");
        }
    }

    #[test]
    fn damaged_rows_are_errors_or_rows() {
        let mut rng = fastrand::Rng::with_seed(10);
        let kinds =
            [Type::Decimal(9, 2), Type::Text, Type::Date, Type::Timestamp { has_nanos: false, is_utc: true }];
        for kind in kinds.iter().cycle().take(4000) {
            let mut batch = BatchBuilder::new(Arc::new(Schema::new([Column::new("c", kind.clone())])));
            let len = rng.u8(..24);
            let message = Vec::from_iter(
                [0, 1, 0, 0, 0, len].into_iter().chain((0..len - rng.u8(..=len.min(1))).map(|_| rng.u8(..))),
            );
            let is_whole = message.len() == 6 + usize::from(len);
            assert!(rows(&message, &mut batch).is_err() || is_whole && batch.rows() == 1);
        }
    }
}
