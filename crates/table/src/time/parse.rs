//! Days and times as people write them. A spelling that could mean two days is refused.

use super::{Civil, DAY, Day, SECOND};

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const NO_DAY: &str = "write it like 2027-01-31 or 2027-01-31 14:05:00";
const AMBIGUOUS: &str =
    "its day and month could be in either order; write the year first, or the month in letters";

struct Scanner<'a>(&'a str);

impl<'a> Scanner<'a> {
    fn run(&mut self, belongs: impl Fn(&u8) -> bool) -> &'a str {
        let (run, rest) = self.0.split_at(self.0.bytes().take_while(belongs).count());
        self.0 = rest;
        run
    }

    fn digits(&mut self) -> &'a str {
        self.run(u8::is_ascii_digit)
    }

    fn eat(&mut self, choices: &[char]) -> Option<char> {
        let first = self.0.chars().next().filter(|first| choices.contains(first))?;
        self.0 = &self.0[first.len_utf8()..];
        Some(first)
    }

    fn eat_word(&mut self, word: &str) -> bool {
        let rest = self.0.trim_start();
        let is_there = rest.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
        self.0 = if is_there { &rest[word.len()..] } else { self.0 };
        is_there
    }

    /// A number or a month's name, and the first sign after it.
    fn part(&mut self) -> (&'a str, Option<char>) {
        let part = if self.0.starts_with(|first: char| first.is_ascii_digit()) {
            self.digits()
        } else {
            self.run(u8::is_ascii_alphabetic)
        };
        let sign = self.eat(&['-', '/', '.', ' ', ',', '年', '月', '日']);
        self.run(|byte| *byte == b' ');
        (part, sign)
    }

    fn day(&mut self) -> Result<i32, &'static str> {
        let sign = if self.eat(&['-']).is_some() { -1 } else { 1 };
        let (first, separator) = self.part();
        let (year, month, day) = if first.len() == 8
            && month_by_name(first).is_none()
            && separator != Some('-')
        {
            (&first[..4], &first[4..6], &first[6..])
        } else {
            let ((second, _), (third, _)) = (self.part(), self.part());
            match (first.len(), third.len()) {
                (_, 4) if month_by_name(first).is_some() => (third, first, second),
                (4.., _) => (first, second, third),
                // Wherever dots are used, the day comes first.
                (_, 4) if month_by_name(second).is_some() || separator == Some('.') => (third, second, first),
                (1.., 1..) => return Err(AMBIGUOUS),
                _ => return Err(NO_DAY),
            }
        };
        let civil = || {
            Some(Civil(
                sign * year.parse::<i32>().ok()?,
                month.parse().ok().or(month_by_name(month))?,
                day.parse().ok()?,
            ))
        };
        match civil().ok_or(NO_DAY)? {
            zero @ (Civil(0..=9999, 0, ..=31) | Civil(0..=9999, ..=12, 0)) => Ok(Day::Invalid(zero).days()),
            civil => civil.days().ok_or("the calendar has no such day"),
        }
    }

    fn time(&mut self) -> Option<i64> {
        let mut hours: i64 = self.digits().parse::<u32>().ok()?.into();
        let mut sixtieths = || {
            let digits = self.eat(&[':']).map(|_| self.digits());
            digits.map(|digits| digits.parse().ok().filter(|number: &i64| digits.len() == 2 && *number < 60))
        };
        let (minutes, seconds) = (sixtieths()??, sixtieths());
        let fraction =
            seconds.and_then(|_| self.eat(&['.', ','])).map_or("", |_| self.digits().trim_end_matches('0'));
        let unit = 10i64.pow(9u32.checked_sub(fraction.len().try_into().ok()?)?);
        let nanos = fraction.parse().unwrap_or(0) * unit;
        if let Some(half) = [("am", 0), ("pm", 12)].into_iter().find(|(word, _)| self.eat_word(word)) {
            hours = Some(hours).filter(|hours| (1..=12).contains(hours))? % 12 + half.1;
        }
        ((hours * 60 + minutes) * 60 + seconds.unwrap_or(Some(0))?).checked_mul(SECOND)?.checked_add(nanos)
    }

    /// The seconds by which the zone is ahead of UTC, if there is a zone.
    fn zone(&mut self) -> Option<Option<i64>> {
        let is_utc = ["Z", "UTC", "GMT"].into_iter().any(|word| self.eat_word(word));
        self.run(|byte| *byte == b' ');
        let Some(sign) = self.eat(&['+', '-']) else { return Some(is_utc.then_some(0)) };
        let digits = self.run(|byte| byte.is_ascii_digit() || *byte == b':');
        let mut parts = match digits.len() {
            4 if !digits.contains(':') => vec![&digits[..2], &digits[2..]],
            _ => digits.split(':').collect(),
        };
        parts.resize(parts.len().max(3), "0");
        let [hours, minutes, seconds] =
            <[&str; 3]>::try_from(parts).ok()?.map(|part| part.parse::<u8>().ok().filter(|part| *part < 60));
        let offset = (i64::from(hours.filter(|hours| *hours < 24)?) * 60 + i64::from(minutes?)) * 60
            + i64::from(seconds?);
        Some(Some(if sign == '-' { -offset } else { offset }))
    }
}

fn month_by_name(name: &str) -> Option<u8> {
    let is_its_start = |month: &&str| {
        name.len() >= 3 && month.get(..name.len()).is_some_and(|it| it.eq_ignore_ascii_case(name))
    };
    MONTHS.iter().position(is_its_start).map(|index| index as u8 + 1)
}

/// The number of the day, the nanoseconds into it, and the seconds by which its zone is ahead of UTC.
pub fn parse_moment(text: &str) -> Result<(i32, i64, Option<i64>), &'static str> {
    let mut scanner = Scanner(text.trim());
    if let Some(infinity @ ("Infinity" | "-Infinity")) = crate::number::non_finite(scanner.0) {
        return Ok((Day::Infinite(infinity == "Infinity").days(), 0, None));
    }
    let days = scanner.day()?;
    if scanner.0.is_empty() {
        return Ok((days, 0, None));
    }
    scanner.eat(&['T', 't']);
    let nanos = scanner.time().filter(|nanos| *nanos < DAY * 1000).ok_or(NO_DAY)?;
    let zone = scanner.zone().filter(|_| scanner.0.is_empty()).ok_or("write its zone like Z or +08:00")?;
    Ok((days, nanos, zone))
}

/// The nanoseconds of a time of day, or of hours, minutes and seconds.
pub fn parse_time(text: &str) -> Option<i64> {
    let mut scanner = Scanner(text.trim());
    let sign = if scanner.eat(&['-']).is_some() { -1 } else { 1 };
    scanner.time().filter(|_| scanner.0.is_empty()).map(|nanos| sign * nanos)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn usual_spellings_give_one_day() {
        let day = Civil(2025, 3, 9).days().unwrap();
        for text in [
            "2025-03-09",
            "2025/3/9",
            "2025.03.09",
            "20250309",
            "2025年3月9日",
            "09.03.2025",
            "9 Mar 2025",
            "09-MAR-2025",
            " March 9, 2025",
        ] {
            assert_eq!(parse_moment(text), Ok((day, 0, None)), "{text}");
            for (time, zone) in [
                (" 14:05", None),
                ("T14:05:00.000Z", Some(0)),
                (" 2:05 PM", None),
                (" 14:05:00 -0330", Some(-12600)),
            ] {
                assert_eq!(
                    parse_moment(&[text, time].concat()),
                    Ok((day, 50_700 * SECOND, zone)),
                    "{text}{time}"
                );
            }
        }
    }

    #[test]
    fn doubtful_spellings_are_refused() {
        for text in ["03/09/2025", "13/09/2025", "3-9-25", "09.03.25"] {
            assert_eq!(parse_moment(text), Err(AMBIGUOUS), "{text}");
        }
        for text in [
            "2025-02-29",
            "2025-13-01",
            "2025-03-09 24:00",
            "2025-03-09 1:5",
            "2025-03-09 14:05 CST",
            "2025",
            "2025-03-09 1:05:00.1234567891",
            "",
        ] {
            assert!(parse_moment(text).is_err(), "{text}");
        }
    }

    #[test]
    fn no_text_makes_the_parsers_panic() {
        let mut rng = fastrand::Rng::with_seed(8);
        let pieces = [
            "2025",
            "-",
            "03",
            ":",
            "9",
            ".",
            " ",
            "T",
            "Z",
            "+",
            "年",
            "é",
            "99999999999",
            "4000000000",
            "pm",
            "mar",
            "2025-03-09 ",
        ];
        for _ in 0..20_000 {
            let text = String::from_iter((0..rng.usize(..12)).map(|_| pieces[rng.usize(..pieces.len())]));
            assert!(parse_moment(&text).is_err() || !text.contains('é'), "{text}");
            assert!(parse_time(&text).is_none() || text.contains(':'), "{text}");
        }
    }
}
