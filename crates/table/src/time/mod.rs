//! Days and times. They are counted here and not by a library, because databases hold years past
//! 9999, infinities, and days such as `2011-07-00`, all of which a copy must keep.

mod parse;

pub(crate) use parse::{parse_moment, parse_time};
use serde::{Deserialize, Serialize};

/// The microseconds of a day.
pub const DAY: i64 = 86_400_000_000;
/// The nanoseconds of a second.
pub const SECOND: i64 = 1_000_000_000;

/// Invalid days are numbered from here, far below any real one. PostgreSQL's `-infinity` is one
/// lower in DuckDB's files and two lower in its own.
const FIRST_INVALID_DAY: i32 = i32::MIN + 2;
const FIRST_INVALID_MICROS: i64 = i64::MIN + 2;
const INVALID_DAYS: i32 = 10_000 << 9;

/// A year, month and day, where 0 is the year before 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Civil(pub i32, pub u8, pub u8);

/// What a number of days since 1970 stands for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Day {
    /// A day of the Gregorian calendar.
    Real(Civil),
    /// One that only MySQL has, such as `0000-00-00`.
    Invalid(Civil),
    /// PostgreSQL's `infinity`, or if this is false `-infinity`.
    Infinite(bool),
}

/// A day with a time of day.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Moment {
    /// Since 1970. The largest and smallest are the infinities.
    pub micros: i64,
    /// The nanoseconds after that.
    pub nanos: u16,
    /// Whether it is an instant, and not what a clock in some unknown place shows.
    pub is_utc: bool,
}

impl Civil {
    /// The days since 1970, if there is such a day.
    #[inline]
    pub fn days(self) -> Option<i32> {
        let Self(year, month, day) = self;
        let is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
        let lengths = [31, 28 + u8::from(is_leap), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
        if day == 0 || day > *lengths.get(usize::from(month).checked_sub(1)?)? {
            return None;
        }
        // In years that start in March, a leap day comes last.
        let (year, month) = (i64::from(year) - i64::from(month <= 2), (i64::from(month) + 9) % 12);
        let leap_days = year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400);
        let days = 365 * year + leap_days + (153 * month + 2) / 5 + i64::from(day) - 719_469;
        i32::try_from(days).ok().filter(|days| (FIRST_INVALID_DAY + INVALID_DAYS..i32::MAX).contains(days))
    }

    #[inline]
    fn of(days: i32) -> Self {
        const FOUR_CENTURIES: i64 = 146_097;
        let quarter_days = 4 * (i64::from(days) + 719_468) + 3;
        let (century, in_century) =
            (quarter_days.div_euclid(FOUR_CENTURIES), quarter_days.rem_euclid(FOUR_CENTURIES) | 3);
        let (year, in_year) = (100 * century + in_century / 1461, in_century % 1461 / 4);
        let month = (5 * in_year + 2) / 153;
        Self(
            (year + month / 10) as i32,
            ((month + 2) % 12 + 1) as u8,
            (in_year - (153 * month + 2) / 5 + 1) as u8,
        )
    }

    fn packed(self) -> i32 {
        self.0.clamp(0, 9999) << 9 | i32::from(self.1 & 15) << 5 | i32::from(self.2 & 31)
    }

    fn unpacked(packed: i32) -> Self {
        Self(packed >> 9, (packed >> 5 & 15) as u8, (packed & 31) as u8)
    }

    /// Appends it as `2027-01-04`.
    #[inline]
    pub fn write(self, out: &mut String) {
        let Self(year, month, day) = self;
        out.extend((year < 0).then_some('-'));
        write_padded(u64::from(year.unsigned_abs() / 100), out);
        write_padded(u64::from(year.unsigned_abs() % 100), out);
        for number in [month, day] {
            out.push('-');
            write_padded(number.into(), out);
        }
    }
}

impl Day {
    /// What `days` stands for.
    #[inline]
    pub fn of(days: i32) -> Self {
        match days {
            ..FIRST_INVALID_DAY | i32::MAX => Self::Infinite(days > 0),
            _ if days < FIRST_INVALID_DAY + INVALID_DAYS => {
                Self::Invalid(Civil::unpacked(days - FIRST_INVALID_DAY))
            }
            _ => Self::Real(Civil::of(days)),
        }
    }

    /// The number that stands for it.
    #[inline]
    pub fn days(self) -> i32 {
        match self {
            Self::Real(civil) | Self::Invalid(civil) => {
                civil.days().unwrap_or_else(|| FIRST_INVALID_DAY + civil.packed())
            }
            Self::Infinite(true) => i32::MAX,
            Self::Infinite(false) => i32::MIN,
        }
    }

    /// Appends its text.
    #[inline]
    pub fn write(self, out: &mut String) {
        match self {
            Self::Real(civil) | Self::Invalid(civil) => civil.write(out),
            Self::Infinite(is_future) => out.push_str(if is_future { "infinity" } else { "-infinity" }),
        }
    }
}

/// Whether `days` stands for a day of the calendar.
#[inline]
pub fn is_real_day(days: i32) -> bool {
    (FIRST_INVALID_DAY + INVALID_DAYS..i32::MAX).contains(&days)
}

impl Moment {
    /// The moment so many nanoseconds into the day that `days` stands for, if it can be counted.
    #[inline]
    pub fn new(days: i32, nanos: i64, is_utc: bool) -> Option<Self> {
        let moment = |micros| Self { micros, nanos: (nanos % 1000) as u16, is_utc };
        Some(match days {
            ..FIRST_INVALID_DAY => moment(i64::MIN),
            i32::MAX => moment(i64::MAX),
            _ if is_real_day(days) => {
                Some(moment(i64::from(days).checked_mul(DAY)?.checked_add(nanos / 1000)?))
                    .filter(|it| it.is_real())?
            }
            _ => moment(FIRST_INVALID_MICROS + i64::from(days - FIRST_INVALID_DAY) * DAY + nanos / 1000),
        })
    }

    /// Whether it lies on a day of the calendar.
    #[inline]
    pub fn is_real(self) -> bool {
        (FIRST_INVALID_MICROS + i64::from(INVALID_DAYS) * DAY..i64::MAX).contains(&self.micros)
    }

    /// The number of its day, and the nanoseconds into that.
    #[inline]
    pub fn split(self) -> (i32, i64) {
        let (first_day, micros) = match self.micros {
            ..FIRST_INVALID_MICROS => return (i32::MIN, 0),
            i64::MAX => return (i32::MAX, 0),
            micros if self.is_real() => (0, micros),
            micros => (FIRST_INVALID_DAY, micros - FIRST_INVALID_MICROS),
        };
        (first_day + micros.div_euclid(DAY) as i32, micros.rem_euclid(DAY) * 1000 + i64::from(self.nanos))
    }

    /// Appends its text, with `separator` after the day.
    #[inline]
    pub fn write(self, separator: char, out: &mut String) {
        let (days, nanos) = self.split();
        let day = Day::of(days);
        day.write(out);
        if !matches!(day, Day::Infinite(_)) {
            out.push(separator);
            write_time(nanos, out);
            out.extend(self.is_utc.then_some('Z'));
        }
    }
}

/// Appends a time of day, or a length of time in hours, minutes and seconds.
#[inline]
pub fn write_time(nanos: i64, out: &mut String) {
    let (seconds, fraction) = (nanos.unsigned_abs() / SECOND as u64, nanos.unsigned_abs() % SECOND as u64);
    out.extend((nanos < 0).then_some('-'));
    write_padded(seconds / 3600, out);
    for number in [seconds / 60 % 60, seconds % 60] {
        out.push(':');
        write_padded(number, out);
    }
    if fraction > 0 {
        out.push('.');
        out.push_str(itoa::Buffer::new().format(SECOND as u64 + fraction)[1..].trim_end_matches('0'));
    }
}

#[inline]
fn write_padded(number: u64, out: &mut String) {
    match number {
        ..100 => out.extend([number / 10, number % 10].map(|digit| char::from(b'0' + digit as u8 % 16))),
        _ => out.push_str(itoa::Buffer::new().format(number)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn days_are_counted_as_a_calendar_library_counts_them() {
        let mut rng = fastrand::Rng::with_seed(6);
        for days in (-800..800).chain((0..5000).map(|_| rng.i32(-4_000_000..2_900_000))) {
            let date = jiff::civil::date(1970, 1, 1) + jiff::Span::new().days(days);
            let civil = Civil(date.year().into(), date.month() as u8, date.day() as u8);
            assert_eq!((Day::of(days), civil.days()), (Day::Real(civil), Some(days)));
        }
    }

    #[test]
    fn every_moment_is_read_as_it_was_written() {
        let mut rng = fastrand::Rng::with_seed(7);
        let odd = [
            Day::Infinite(true),
            Day::Infinite(false),
            Day::Invalid(Civil(0, 0, 0)),
            Day::Invalid(Civil(2011, 7, 0)),
        ];
        let days = (0..5000)
            .map(|n| if n % 2 == 0 { rng.i32(-800_000..50_000) } else { rng.i32(-9_000_000..99_000_000) });
        for days in days.collect::<Vec<_>>().into_iter().chain(odd.map(Day::days)) {
            let is_infinite = matches!(Day::of(days), Day::Infinite(_));
            let nanos = if is_infinite { 0 } else { rng.i64(0..DAY * 1000) };
            let (moment, mut text) =
                (Moment::new(days, nanos, rng.bool() && !is_infinite).unwrap(), String::new());
            moment.write(' ', &mut text);
            assert_eq!(
                parse_moment(&text).map(|(days, nanos, _)| (days, nanos)),
                Ok((days, nanos)),
                "{text}"
            );
            assert_eq!(moment.split(), (days, nanos));
        }
    }
}
