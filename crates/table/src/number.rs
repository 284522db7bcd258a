//! Decimal numbers as text, which is the form in which two kinds of number can be compared exactly.

use std::str::FromStr;

/// Stands for PostgreSQL's `NaN` in a decimal column. It has more digits than any real value.
pub const NAN_DECIMAL: i128 = i128::MAX;

/// A finite number as it is written, such as `-12.50` or `1e-3`.
#[derive(Clone, Copy)]
pub struct Digits<'a> {
    is_negative: bool,
    /// The digits from the first to the last that is not zero, in two pieces.
    significant: [&'a str; 2],
    /// The power of ten that the last of them stands for.
    exponent: i64,
}

impl<'a> Digits<'a> {
    /// `None` if it is no number.
    pub fn parse(text: &'a str) -> Option<Self> {
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let (number, exponent) = match unsigned.split_once(['e', 'E']) {
            Some((number, exponent)) => (number, i64::from(exponent.parse::<i32>().ok()?)),
            None => (unsigned, 0),
        };
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        if whole.len() + fraction.len() == 0
            || !whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit())
        {
            return None;
        }
        let (whole, fraction) = (whole.trim_start_matches('0'), fraction.trim_end_matches('0'));
        let (significant, shift) = match (whole, fraction) {
            (_, "") => {
                ([whole.trim_end_matches('0'), ""], (whole.len() - whole.trim_end_matches('0').len()) as i64)
            }
            ("", _) => (["", fraction.trim_start_matches('0')], -(fraction.len() as i64)),
            _ => ([whole, fraction], -(fraction.len() as i64)),
        };
        let is_zero = significant == ["", ""];
        let exponent = if is_zero { 0 } else { exponent + shift };
        Some(Self { is_negative: text.starts_with('-') && !is_zero, significant, exponent })
    }

    /// From the first to the last that is not zero.
    pub fn digits(&self) -> impl Iterator<Item = u8> {
        self.significant[0].bytes().chain(self.significant[1].bytes())
    }

    fn count(&self) -> usize {
        self.significant[0].len() + self.significant[1].len()
    }

    /// How many digits it needs after the point.
    pub fn scale(&self) -> i64 {
        -self.exponent
    }

    /// The number times ten to the power of `scale`, if that is an integer that fits.
    pub fn scaled(&self, scale: u8) -> Option<i128> {
        let add = |number: i128, digit: u8| number.checked_mul(10)?.checked_add(i128::from(digit - b'0'));
        let factor = 10i128.checked_pow(u32::try_from(self.exponent + i64::from(scale)).ok()?)?;
        let magnitude = self.digits().try_fold(0, add)?.checked_mul(factor)?;
        Some(if self.is_negative { -magnitude } else { magnitude })
    }
}

impl PartialEq for Digits<'_> {
    fn eq(&self, other: &Self) -> bool {
        (self.is_negative, self.exponent) == (other.is_negative, other.exponent)
            && self.digits().eq(other.digits())
    }
}

/// The usual spelling of a number that has no digits, if `text` is any spelling of one.
pub fn non_finite(text: &str) -> Option<&'static str> {
    let is_any = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    let spellings: [&[&str]; 3] =
        [&["NaN"], &["Infinity", "inf", "+inf", "+Infinity"], &["-Infinity", "-inf"]];
    spellings.into_iter().find(|words| is_any(words)).map(|words| words[0])
}

/// The float for `text`, if it gives back the same digits. So `0.1` has one, and 2⁵³ + 1 has none.
pub fn float<F: FromStr + Copy + Into<f64> + std::fmt::LowerExp>(text: &str) -> Option<F> {
    let float: F = text.parse().ok()?;
    let Some(written) = Digits::parse(text) else { return non_finite(text).map(|_| float) };
    let always_kept = if size_of::<F>() == 4 { f32::DIGITS } else { f64::DIGITS } as usize;
    let is_usual = (1e-30..1e30).contains(&float.into().abs());
    let gives_back = |printed: String| Digits::parse(&printed) == Some(written);
    let is_exact = written.count() <= always_kept && is_usual
        || gives_back(format!("{float:e}"))
        || (1..800).contains(&written.count()) && gives_back(format!("{float:.*e}", written.count() - 1));
    is_exact.then_some(float)
}

pub fn write_decimal(digits: i128, scale: u8, out: &mut String) {
    if digits == NAN_DECIMAL {
        return out.push_str("NaN");
    }
    let (mut buffer, magnitude, scale) = (itoa::Buffer::new(), digits.unsigned_abs(), usize::from(scale));
    let text = match u64::try_from(magnitude) {
        Ok(small) => buffer.format(small),
        Err(_) => buffer.format(magnitude),
    };
    let (whole, fraction) = text.split_at(text.len().saturating_sub(scale));
    out.extend((digits < 0).then_some('-'));
    out.push_str(if whole.is_empty() { "0" } else { whole });
    if scale > 0 {
        out.push('.');
        out.extend(std::iter::repeat_n('0', scale - fraction.len()));
        out.push_str(fraction);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_decimal_is_read_as_it_was_written() {
        let mut rng = fastrand::Rng::with_seed(3);
        for _ in 0..5000 {
            let (digits, scale, mut text) = (rng.i128(..) >> rng.u32(5..128), rng.u8(..=38), String::new());
            write_decimal(digits, scale, &mut text);
            let read = Digits::parse(&text).unwrap();
            assert_eq!(read.scaled(scale), Some(digits), "{text}");
            assert!(read == Digits::parse(&format!("{digits}e-{scale}")).unwrap(), "{text}");
            if scale > 0 {
                assert_eq!(read.scaled(scale - 1), (digits % 10 == 0).then_some(digits / 10), "{text}");
            }
        }
        for text in ["", ".", "-", "1e", "e1", "1.2.3", "1,5", "0x1", " 1", "1e99999999999", "--1"] {
            assert!(Digits::parse(text).is_none(), "{text}");
        }
    }

    #[test]
    fn a_float_is_given_only_where_no_digit_is_lost() {
        let mut rng = fastrand::Rng::with_seed(4);
        for double in (0..5000).map(|_| f64::from_bits(rng.u64(..))).filter(|double| double.is_finite()) {
            for text in [
                format!("{double:e}"),
                format!("{double:.16e}"),
                zmij::Buffer::new().format(double).to_owned(),
            ] {
                assert_eq!(float(&text), Some(double), "{text}");
            }
        }
        for text in
            ["9007199254740993", "90071992547409930001", "1e400", "1e-400", "0.1000000000000000000001"]
        {
            assert_eq!(float::<f64>(text), None, "{text}");
        }
        assert_eq!(
            [float::<f32>("0.1"), float("16777217"), float("-inf")],
            [Some(0.1), None, Some(f32::NEG_INFINITY)]
        );
    }
}
