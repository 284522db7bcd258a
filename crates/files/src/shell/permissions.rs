use std::str::FromStr;

use quern_core::{Error, Result};

const STICKY: u32 = 0o1000;
const EVERYONE: u32 = 0o777 | STICKY;

/// The first argument of `chmod`: octal as in `644`, or clauses as in `u+x,go-w`, with the letters
/// `rwxXt`. A clause that names nobody is for everyone, whatever the umask.
#[derive(Clone, Debug)]
pub struct PermissionChange(Vec<Clause>);

#[derive(Clone, Debug)]
struct Clause {
    cleared: u32,
    /// Set, or cleared if it `takes_away`.
    bits: u32,
    /// The same, but only on a directory or on what somebody may run.
    search_bits: u32,
    takes_away: bool,
}

impl PermissionChange {
    /// The permissions that `old` become.
    pub fn apply(&self, old: u32, is_directory: bool) -> u32 {
        self.0.iter().fold(old, |old, clause| {
            let bits = clause.bits | if is_directory || old & 0o111 != 0 { clause.search_bits } else { 0 };
            if clause.takes_away { old & !bits } else { old & !clause.cleared | bits }
        })
    }
}

impl FromStr for PermissionChange {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let is_octal = (3..=4).contains(&text.len()) && !text.starts_with('+');
        let clauses = match u32::from_str_radix(text, 8).ok().filter(|_| is_octal) {
            Some(bits) => Some(vec![Clause { cleared: !0, bits, search_bits: 0, takes_away: false }]),
            None => text.split(',').map(parse_clause).collect(),
        };
        clauses
            .map(Self)
            .ok_or_else(|| Error::new(format!("`{text}` is no mode; write one like 644 or u+x,go-w")))
    }
}

fn parse_clause(text: &str) -> Option<Clause> {
    let (who, rest) = text.split_at(text.find(['+', '-', '='])?);
    let (operator, what) = rest.split_at(1);
    let bits_of = |letters: &str, meanings: &[(char, u32)]| {
        letters
            .chars()
            .try_fold(0, |bits, letter| Some(bits | meanings.iter().find(|(known, _)| *known == letter)?.1))
    };
    let who = bits_of(who, &[('u', 0o700), ('g', 0o070), ('o', 0o007 | STICKY), ('a', EVERYONE)])?;
    let who = if who == 0 { EVERYONE } else { who };
    Some(Clause {
        cleared: if operator == "=" { who } else { 0 },
        bits: who & bits_of(what, &[('r', 0o444), ('w', 0o222), ('x', 0o111), ('t', STICKY), ('X', 0)])?,
        search_bits: if what.contains('X') { who & 0o111 } else { 0 },
        takes_away: operator == "-",
    })
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn modes_mean_what_they_mean_to_chmod() {
        let (mut rng, directory) = (fastrand::Rng::with_seed(5), tempfile::tempdir().unwrap());
        let file = tempfile::NamedTempFile::new().unwrap();
        for round in 0..200 {
            let mut pick = |choices: &[&'static str]| choices[rng.usize(..choices.len())];
            let mut clause = || {
                [
                    pick(&["u", "g", "o", "a", "go"]),
                    pick(&["+", "-", "="]),
                    pick(&["", "r", "wx", "X", "rX", "t"]),
                ]
                .concat()
            };
            let text = if round % 9 == 0 {
                format!("{:03o}", round * 5)
            } else {
                format!("{},{}", clause(), clause())
            };
            let (path, old) =
                (if round % 2 == 0 { file.path() } else { directory.path() }, rng.u32(..0o2000));
            std::fs::set_permissions(path, std::fs::Permissions::from_mode(old)).unwrap();
            assert!(std::process::Command::new("chmod").arg(&text).arg(path).status().unwrap().success());
            let new = text.parse::<PermissionChange>().unwrap().apply(old, path.is_dir());
            assert_eq!(new, path.metadata().unwrap().permissions().mode() & 0o7777, "{text} on {old:o}");
        }
    }

    #[test]
    fn other_text_is_refused() {
        for text in ["", "7", "888", "+777", "u", "u+q", "z+r", "u+r,", "é+é"] {
            assert!(text.parse::<PermissionChange>().is_err(), "{text}");
        }
    }
}
