//! `varint` and `decimal` as digits. A decimal keeps its scale, so `1.50` stays `1.50`.

use std::fmt::Write;

use num_bigint::BigInt;
use quern_table::{Cell, Digits};

/// More zeros than this are written as an exponent.
const MAX_SCALE: i32 = 100;
/// Of an integer that is written with an exponent.
const MAX_ZEROS: u32 = 10_000;

#[inline]
pub fn decode<'a>(bytes: &[u8], scale: i32, text: &'a mut String) -> &'a str {
    if bytes.len() < 16 && (0..=MAX_SCALE).contains(&scale) {
        let sign = if bytes.first().is_some_and(|first| *first >= 0x80) { -1 } else { 0 };
        let digits = bytes.iter().fold(sign, |number, &byte| number << 8 | i128::from(byte));
        Cell::Decimal(digits, scale as u8).write(text);
        return text;
    }
    let _ = write!(text, "{}", BigInt::from_signed_bytes_be(bytes));
    let digits = text.trim_start_matches('-').len();
    match usize::try_from(scale) {
        Ok(0) => {}
        Ok(scale) if scale < digits => text.insert(text.len() - scale, '.'),
        _ => text.extend(["E", &(-i64::from(scale)).to_string()]),
    }
    text
}

/// Appends the integer whose digits are those of both pieces.
#[inline]
fn push_varint(is_negative: bool, [whole, fraction]: [&str; 2], out: &mut Vec<u8>) -> Option<()> {
    let digits = whole.bytes().chain(fraction.bytes()).map(|digit| digit - b'0');
    if whole.len() + fraction.len() > 18 {
        let magnitude = BigInt::from_radix_be(num_bigint::Sign::Plus, &Vec::from_iter(digits), 10)?;
        out.extend(if is_negative { -magnitude } else { magnitude }.to_signed_bytes_be());
    } else {
        let number =
            digits.fold(0, |number, digit| number * 10 + i64::from(digit)) * if is_negative { -1 } else { 1 };
        let sign_bits = (number ^ (number >> 63)).leading_zeros();
        out.extend(&number.to_be_bytes()[(sign_bits as usize - 1) / 8..]);
    }
    Some(())
}

#[inline]
pub fn encode_decimal(text: &str, out: &mut Vec<u8>) -> Option<()> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (number, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit()).then_some(())?;
    out.extend(i32::try_from(fraction.len()).ok()?.checked_sub(exponent.parse().ok()?)?.to_be_bytes());
    push_varint(text.starts_with('-'), [whole, fraction], out)
}

pub fn encode_integer(text: &str, out: &mut Vec<u8>) -> Option<()> {
    let digits = Digits::parse(text)?;
    let zeros = u32::try_from(-digits.scale()).ok().filter(|zeros| *zeros <= MAX_ZEROS)?;
    let significant = String::from_iter(digits.digits().map(char::from));
    push_varint(text.starts_with('-'), [&significant, &"0".repeat(zeros as usize)], out)
}
