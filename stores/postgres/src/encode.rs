//! A batch as the data of a `COPY`.

use quern_relational::push_escaped;
use quern_table::time::{self, Civil, DAY, Day};
use quern_table::{Batch, Cell, Column, NAN_DECIMAL, Type};

use crate::decode::{HEADER, NAN, NEGATIVE};
use crate::types::{self, EPOCH_DAYS};

/// Whether every column can be sent in binary, which spares the server the parsing.
pub fn can_be_binary(columns: &[Column]) -> bool {
    columns.iter().all(types::is_binary)
}

pub fn binary(batch: &Batch, out: &mut Vec<u8>) {
    let (columns, mut uuid) = (&batch.schema().columns, Vec::new());
    out.extend_from_slice(HEADER);
    for row in 0..batch.rows() {
        out.extend((columns.len() as i16).to_be_bytes());
        for (cell, column) in batch.row(row).zip(columns) {
            match (cell, &column.kind) {
                (Cell::Null, _) => out.extend((-1i32).to_be_bytes()),
                (Cell::Bool(flag), _) => field(&[flag.into()], out),
                (Cell::Int(number), Type::Int(16)) => field(&(number as i16).to_be_bytes(), out),
                (Cell::Int(number), Type::Int(32)) => field(&(number as i32).to_be_bytes(), out),
                (Cell::Int(number), _) => field(&number.to_be_bytes(), out),
                (Cell::Float(number), _) => field(&number.to_be_bytes(), out),
                (Cell::Double(number), _) => field(&number.to_be_bytes(), out),
                (Cell::Decimal(digits, scale), _) => {
                    let start = out.len() + 4;
                    out.extend([0; 4]);
                    decimal(digits, scale, out);
                    out[start - 1] = (out.len() - start) as u8;
                }
                (Cell::Bytes(bytes), _) => field(bytes, out),
                (Cell::Text(text), Type::Uuid) => {
                    quern_table::parse_hex(&text.replace('-', ""), &mut uuid);
                    field(&uuid, out);
                }
                (Cell::Date(days), _) => field(
                    &if time::is_real_day(days) {
                        days - EPOCH_DAYS
                    } else {
                        i32::MAX.wrapping_add((days < 0).into())
                    }
                    .to_be_bytes(),
                    out,
                ),
                (Cell::Time(nanos), _) => field(&(nanos / 1000).to_be_bytes(), out),
                (Cell::Timestamp(moment), _) => {
                    let infinity = if moment.micros < 0 { i64::MIN } else { i64::MAX };
                    field(
                        &if moment.is_real() {
                            moment.micros - i64::from(EPOCH_DAYS) * DAY
                        } else {
                            infinity
                        }
                        .to_be_bytes(),
                        out,
                    );
                }
                (text, _) => field(text.as_str().unwrap_or_default().as_bytes(), out),
            }
        }
    }
    out.extend((-1i16).to_be_bytes());
}

#[inline(always)]
fn field(bytes: &[u8], out: &mut Vec<u8>) {
    out.extend((bytes.len() as i32).to_be_bytes());
    out.extend_from_slice(bytes);
}

/// Groups of four digits, aligned at the point.
#[inline]
pub fn decimal(digits: i128, scale: u8, out: &mut Vec<u8>) {
    let (mut groups, mut count) = ([0u16; 11], 0);
    let mut rest = if digits == NAN_DECIMAL { 0 } else { digits.unsigned_abs() };
    let mut size = [10_000, 10, 100, 1000][usize::from(scale % 4)];
    while rest > 0 {
        // Dividing 128 bits is slow, and seldom needed.
        let (quotient, group) = match u64::try_from(rest) {
            Ok(small) => (u128::from(small / size), small % size),
            Err(_) => (rest / u128::from(size), (rest % u128::from(size)) as u64),
        };
        groups[count] = (group * (10_000 / size)) as u16;
        (rest, count, size) = (quotient, count + 1, 10_000);
    }
    let weight = count as i16 - 1 - i16::from(scale.div_ceil(4));
    let sign = if digits == NAN_DECIMAL { NAN } else { u16::from(digits < 0) * NEGATIVE };
    for word in [count as u16, weight as u16, sign, scale.into()]
        .into_iter()
        .chain(groups[..count].iter().rev().copied())
    {
        out.extend(word.to_be_bytes());
    }
}

pub fn text(batch: &Batch) -> String {
    let (mut out, mut buffer) = (String::new(), String::new());
    for row in 0..batch.rows() {
        for cell in batch.row(row) {
            let days = match cell {
                Cell::Date(days) => Some(days),
                Cell::Timestamp(moment) => Some(moment.split().0),
                _ => None,
            };
            match (cell, days.map(Day::of)) {
                (Cell::Null, _) => out.push_str("\\N"),
                // The server has no year 0, and no sign for years.
                (_, Some(Day::Real(Civil(year @ ..=0, ..)))) => {
                    let rest =
                        cell.text(&mut buffer).trim_start_matches('-').trim_start_matches(char::is_numeric);
                    out.push_str(&format!("{:04}{rest} BC", 1 - year));
                }
                _ => push_escaped(cell.text(&mut buffer), &mut out),
            }
            out.push('\t');
        }
        out.pop();
        out.push('\n');
    }
    out
}
