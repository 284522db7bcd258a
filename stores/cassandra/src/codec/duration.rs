//! Months, days and nanoseconds, as CQL writes them: `1y2mo3d4h5m6s7ms8us9ns`.

use quern_table::time::SECOND;
use quern_table::{Cell, Converter, Misfit, Type};

use super::{Reader, push_vint};

/// Each with the part that it counts in, and how many of that part it is.
const UNITS: [(&str, usize, i64); 10] = [
    ("y", 0, 12),
    ("mo", 0, 1),
    ("d", 1, 1),
    ("w", 1, 7),
    ("h", 2, 3600 * SECOND),
    ("m", 2, 60 * SECOND),
    ("s", 2, SECOND),
    ("ms", 2, 1_000_000),
    ("us", 2, 1000),
    ("ns", 2, 1),
];

pub fn decode<'a>(bytes: &[u8], text: &'a mut String) -> Result<&'a str, Misfit> {
    let mut reader = Reader(bytes);
    // The lowest bit is the sign, which all parts share.
    let zigzags = [reader.vint()?, reader.vint()?, reader.vint()?];
    text.extend(zigzags.iter().any(|part| part % 2 == 1).then_some('-'));
    let mut parts = zigzags.map(|part| part.div_ceil(2));
    for (unit, part, size) in UNITS {
        if parts[part] >= size as u64 {
            text.extend([&(parts[part] / size as u64).to_string(), unit]);
            parts[part] %= size as u64;
        }
    }
    text.extend(text.is_empty().then_some("0s"));
    Ok(text)
}

pub fn encode(text: &str, out: &mut Vec<u8>) -> Option<()> {
    let unsigned = text.strip_prefix('-').unwrap_or(text).to_lowercase();
    let parts = match unsigned.strip_prefix('p') {
        // ISO 8601, where `m` is months before the `t`.
        Some(iso) => {
            let (date, time) = iso.split_once('t').unwrap_or((iso, ""));
            parse(&(date.replace('m', "mo") + time))?
        }
        None if unsigned.contains(':') => {
            match Converter::default().convert(Cell::Field(&unsigned), &Type::Duration) {
                Ok(Cell::Time(nanos @ 0..)) => [0, 0, nanos],
                _ => return None,
            }
        }
        None => parse(&unsigned)?,
    };
    i32::try_from(parts[0].max(parts[1])).ok()?;
    let is_negative = text.starts_with('-');
    parts.into_iter().for_each(|part| push_vint(2 * part as u64 - u64::from(is_negative && part > 0), out));
    Some(())
}

fn parse(mut text: &str) -> Option<[i64; 3]> {
    let mut parts = [0i64; 3];
    loop {
        let (digits, rest) = text.split_at(text.find(|letter: char| !letter.is_ascii_digit())?);
        let (unit, rest) =
            rest.split_at(rest.find(|letter: char| letter.is_ascii_digit()).unwrap_or(rest.len()));
        let (_, part, size) = UNITS.into_iter().find(|(name, ..)| *name == unit.trim())?;
        parts[part] = digits.parse::<i64>().ok()?.checked_mul(size)?.checked_add(parts[part])?;
        if rest.is_empty() {
            return Some(parts);
        }
        text = rest;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_of_a_duration_is_read() {
        let read = |text| {
            let mut bytes = Vec::new();
            encode(text, &mut bytes).map(|()| decode(&bytes, &mut String::new()).unwrap().to_owned())
        };
        assert_eq!(["14MO 2w 90m", "P1Y2M14DT1H30M"].map(|it| read(it).unwrap()), ["1y2mo14d1h30m"; 2]);
        assert_eq!(read("-700:15:00").unwrap(), "-700h15m");
        assert_eq!(["5", "1x", "h", "1.5h", "3000000000d", "--1:00"].map(read), [const { None }; 6]);
    }
}
