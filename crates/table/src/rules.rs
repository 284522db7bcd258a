use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::time::{self, Day};
use crate::{Cell, Digits, Misfit, NAN_DECIMAL};

/// The values of its type that a column cannot hold. Servers round, cut or pad many of these
/// without a word, and name no row for the others.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rules {
    /// The most characters of text.
    pub max_chars: Option<u32>,
    /// The only length of bytes that is not padded.
    pub exact_bytes: Option<u32>,
    /// The most digits after the point, of a time's seconds or of a number that is no decimal.
    pub max_scale: Option<i16>,
    /// Which integers other than 0 it holds.
    pub integers: Option<RangeInclusive<i64>>,
    /// Which days it holds, other than invalid and infinite ones.
    pub days: Option<RangeInclusive<i32>>,
    /// Whether its text cannot hold the character NUL.
    pub refuses_nul: bool,
    /// Whether it would drop spaces at the end of text.
    pub refuses_end_space: bool,
    /// Whether it has no NaN and no infinite numbers.
    pub refuses_non_finite: bool,
    /// Whether it has no infinite days.
    pub refuses_infinite_days: bool,
    /// Whether it has no days such as `0000-00-00`.
    pub refuses_invalid_days: bool,
    /// Whether it does hold [`Cell::EMPTY`], though it is for neither text nor bytes.
    pub holds_empty: bool,
}

impl Rules {
    /// Fails if the column cannot hold `cell`, which is of its type.
    #[inline]
    pub fn check(&self, cell: Cell<'_>) -> Result<(), Misfit> {
        match self.objection(cell) {
            None => Ok(()),
            Some(objection) => Err(format!("{} {objection}", cell.excerpt())),
        }
    }

    #[inline]
    fn objection(&self, cell: Cell<'_>) -> Option<&'static str> {
        const NOT_FINITE: &str = "is no finite number, and the column holds only those";
        const OUT_OF_RANGE: &str = "is outside the column's range";
        match cell {
            Cell::Text(text) | Cell::Field(text) | Cell::Json(text) => self.objection_to_text(text),
            Cell::Bytes(bytes) if self.exact_bytes.is_some_and(|len| bytes.len() != len as usize) => {
                Some("has not the column's fixed length")
            }
            Cell::Int(number) if number != 0 => {
                self.integers.as_ref().filter(|it| !it.contains(&number)).map(|_| OUT_OF_RANGE)
            }
            Cell::Decimal(NAN_DECIMAL, _) if self.refuses_non_finite => Some(NOT_FINITE),
            Cell::Float(number) if self.refuses_non_finite && !number.is_finite() => Some(NOT_FINITE),
            Cell::Double(number) if self.refuses_non_finite && !number.is_finite() => Some(NOT_FINITE),
            Cell::Number(text) if self.refuses_non_finite && Digits::parse(text).is_none() => {
                Some(NOT_FINITE)
            }
            Cell::Float(_) | Cell::Double(_) | Cell::Number(_) => {
                let max_scale = self.max_scale?;
                (Digits::parse(&cell.to_string())?.scale() > max_scale.into()).then_some("would be rounded")
            }
            Cell::Date(days) => self.objection_to_day(days),
            Cell::Time(nanos) => self.objection_to_time(nanos),
            Cell::Timestamp(moment) => {
                let (days, nanos) = moment.split();
                self.objection_to_day(days).or_else(|| self.objection_to_time(nanos))
            }
            _ => None,
        }
    }

    #[inline]
    fn objection_to_text(&self, text: &str) -> Option<&'static str> {
        if self.max_chars.is_some_and(|max| text.len() > max as usize && text.chars().count() > max as usize)
        {
            Some("is too long for the column")
        } else if self.refuses_nul && quern_core::scan::contains(text.as_bytes(), [0]) {
            Some("holds the character NUL, which the column cannot")
        } else {
            (self.refuses_end_space && text.ends_with(' '))
                .then_some("ends in a space, which the column would drop")
        }
    }

    #[inline]
    fn objection_to_day(&self, days: i32) -> Option<&'static str> {
        if time::is_real_day(days) {
            return self
                .days
                .as_ref()
                .filter(|it| !it.contains(&days))
                .map(|_| "is outside the column's range");
        }
        let is_refused = if matches!(Day::of(days), Day::Infinite(_)) {
            self.refuses_infinite_days
        } else {
            self.refuses_invalid_days
        };
        is_refused.then_some("is no day of the calendar, and the column holds only those")
    }

    #[inline]
    fn objection_to_time(&self, nanos: i64) -> Option<&'static str> {
        let unit = 10i64.pow(9 - self.max_scale.filter(|digits| (0..6).contains(digits))? as u32);
        (nanos % unit != 0).then_some("would be rounded")
    }
}
