//! MySQL's types as quern's, and back.

use quern_table::time::Civil;
use quern_table::{Column, Declared, Rules, Type};

pub const SYSTEM: &str = "mysql";
const GEOMETRIES: [&str; 9] = [
    "geometry",
    "point",
    "linestring",
    "polygon",
    "multipoint",
    "multilinestring",
    "multipolygon",
    "geometrycollection",
    "geomcollection",
];
const ONLY_IN_MARIADB: [&str; 3] = ["uuid", "inet4", "inet6"];
/// Of an InnoDB index.
const KEY_BYTES: usize = 3072;
/// A row's `varchar`s share 64 KiB, so longer text goes outside it.
const MAX_VARCHAR: u32 = 255;

/// A type as the catalog writes it: `decimal(9,2) unsigned`, or `enum('a','b') collate latin1_bin`.
#[derive(Debug, PartialEq)]
pub struct Definition<'a> {
    pub name: &'a str,
    /// Without their quotes and escapes.
    pub arguments: Vec<String>,
    pub is_unsigned: bool,
    pub collation: Option<&'a str>,
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

impl<'a> Definition<'a> {
    /// `None` unless `sql` is a type and no more, so that one from a file is safe to use.
    pub fn parse(sql: &'a str) -> Option<Self> {
        let (name, mut rest) = sql.split_at(sql.find(['(', ' ']).unwrap_or(sql.len()));
        let mut arguments = Vec::new();
        if rest.starts_with('(') {
            while !rest.starts_with(')') {
                let argument;
                (argument, rest) =
                    parse_argument(rest.strip_prefix(if arguments.is_empty() { '(' } else { ',' })?)?;
                arguments.push(argument);
            }
            rest = &rest[1..];
        }
        let (flags, collation) =
            rest.split_once(" collate ").map_or((rest, None), |(flags, name)| (flags, Some(name)));
        let is_plain = ["", " unsigned", " unsigned zerofill"].contains(&flags)
            && is_word(name)
            && collation.is_none_or(is_word);
        is_plain.then_some(Self { name, arguments, is_unsigned: !flags.is_empty(), collation })
    }

    pub fn of(column: &'a Column) -> Option<Self> {
        Self::parse(column.declared_in(SYSTEM)?)
    }

    fn number(&self, at: usize) -> Option<u32> {
        self.arguments.get(at)?.parse().ok()
    }

    /// Whether a server of this kind has the type.
    pub fn is_known(&self, is_mariadb: bool) -> bool {
        self.meaning().is_some() && (is_mariadb || !ONLY_IN_MARIADB.contains(&self.name))
    }

    /// Whether the server compares its values as it sorts them, and can write one as a literal.
    pub fn can_split(&self) -> bool {
        let is_orderly = |kind| {
            !matches!(kind, Type::Float | Type::Double | Type::Json | Type::Timestamp { is_utc: true, .. })
        };
        self.meaning().is_some_and(|(kind, _)| is_orderly(kind))
            && !["enum", "set", "bit", "year"].contains(&self.name)
            && !self.is_long()
    }

    /// Whether only the start of a value can be in a key.
    pub fn is_long(&self) -> bool {
        self.name.ends_with("text") || self.name.ends_with("blob")
    }

    fn meaning(&self) -> Option<(Type, Rules)> {
        let (size, none) = (self.number(0), Rules::default());
        let integer = |bits| if self.is_unsigned { Type::UInt(bits) } else { Type::Int(bits) };
        let number = Rules {
            refuses_non_finite: true,
            max_scale: self.number(1).map(|scale| scale as i16),
            ..Rules::default()
        };
        let days = Civil(0, 1, 1).days().zip(Civil(9999, 12, 31).days()).map(|(first, last)| first..=last);
        let time = Rules {
            max_scale: Some(size.unwrap_or(0) as i16),
            days,
            refuses_infinite_days: true,
            ..Rules::default()
        };
        Some(match self.name {
            "tinyint" => (integer(8), none),
            "smallint" => (integer(16), none),
            "mediumint" | "int" => (integer(32), none),
            "bigint" => (integer(64), none),
            "year" => (Type::Int(16), Rules { integers: Some(1901..=2155), ..none }),
            "bit" => (Type::UInt(64), none),
            "float" => (Type::Float, number),
            "double" => (Type::Double, number),
            "decimal" => match (size?, self.number(1)?) {
                (digits @ 1..=38, scale) if scale <= digits => {
                    (Type::Decimal(digits as u8, scale as u8), number)
                }
                _ => (Type::Number, number),
            },
            "date" => (Type::Date, time),
            "time" => (Type::Duration, time),
            "datetime" | "timestamp" => {
                (Type::Timestamp { has_nanos: false, is_utc: self.name == "timestamp" }, time)
            }
            "char" | "varchar" => {
                (Type::Text, Rules { max_chars: size, refuses_end_space: self.name == "char", ..none })
            }
            "tinytext" | "text" | "mediumtext" | "longtext" | "enum" | "set" | "inet4" | "inet6" => {
                (Type::Text, none)
            }
            "binary" => (Type::Bytes, Rules { exact_bytes: size, ..none }),
            "varbinary" | "tinyblob" | "blob" | "mediumblob" | "longblob" | "vector" => (Type::Bytes, none),
            "json" => (Type::Json, none),
            "uuid" => (Type::Uuid, none),
            name if GEOMETRIES.contains(&name) => (Type::Bytes, none),
            _ => return None,
        })
    }
}

/// A number or a quoted text, and what follows it.
fn parse_argument(text: &str) -> Option<(String, &str)> {
    let Some(quoted) = text.strip_prefix('\'') else {
        let (digits, rest) = text.split_at(text.find(|letter: char| !letter.is_ascii_digit())?);
        return (!digits.is_empty()).then(|| (digits.to_owned(), rest));
    };
    let (mut argument, mut letters) = (String::new(), quoted.chars());
    loop {
        argument.push(match letters.next()? {
            '\'' if letters.as_str().starts_with('\'') => letters.next()?,
            '\'' => return Some((argument, letters.as_str())),
            '\\' => match letters.next()? {
                'n' => '\n',
                'r' => '\r',
                '0' => '\0',
                escaped => escaped,
            },
            letter => letter,
        });
    }
}

/// A type that is not known is read as the bytes that the server sends.
pub fn column(name: String, declared: String) -> Column {
    let (kind, rules) =
        Definition::parse(&declared).and_then(|it| it.meaning()).unwrap_or((Type::Bytes, Rules::default()));
    Column {
        rules,
        declared: Some(Declared { system: SYSTEM.to_owned(), sql: declared }),
        ..Column::new(name, kind)
    }
}

/// The type for a column that comes from elsewhere. `key` is its table's.
pub fn fitting(column: &Column, key: &[String], is_mariadb: bool) -> String {
    let key_bytes = key.contains(&column.name).then(|| KEY_BYTES / key.len() / 4 * 4);
    let integer =
        |bits: u8| ["tinyint", "smallint", "int", "bigint"][(bits / 8).trailing_zeros() as usize % 4];
    match column.kind {
        Type::Bool => "boolean",
        Type::Int(bits) => integer(bits),
        Type::UInt(bits) => return format!("{} unsigned", integer(bits)),
        Type::Float => "float",
        Type::Double => "double",
        Type::Decimal(digits, scale) => return format!("decimal({digits},{})", scale.min(30)),
        Type::Number => "decimal(65,30)",
        Type::Json | Type::Nested(_) => "json",
        Type::Uuid => "char(36) character set ascii",
        Type::Bytes => return key_bytes.map_or("longblob".to_owned(), |bytes| format!("varbinary({bytes})")),
        Type::Date => "date",
        Type::Time { .. } | Type::Duration => "time(6)",
        Type::Timestamp { is_utc: false, .. } => "datetime(6)",
        Type::Timestamp { is_utc: true, .. } => "timestamp(6)",
        Type::Unknown | Type::Text | Type::Field | Type::Any => {
            // Under the usual collations `a`, `A` and `a ` would be one key.
            let exact = if is_mariadb { "utf8mb4_nopad_bin" } else { "utf8mb4_0900_bin" };
            return match (key_bytes.map(|bytes| bytes as u32 / 4), column.rules.max_chars) {
                (Some(most), chars) => {
                    format!("varchar({}) collate {exact}", chars.unwrap_or(most).min(most))
                }
                (None, Some(chars @ ..=MAX_VARCHAR)) => format!("varchar({chars}) character set utf8mb4"),
                (None, _) => "longtext character set utf8mb4".to_owned(),
            };
        }
    }
    .to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_is_taken_apart() {
        let arguments = ["a,b)", "it's", "\\\n"].map(str::to_owned).into();
        assert_eq!(
            Definition::parse(r"enum('a,b)','it''s','\\\n') collate latin1_bin"),
            Some(Definition { name: "enum", arguments, is_unsigned: false, collation: Some("latin1_bin") })
        );
        assert!(Definition::parse("decimal(9,2) unsigned zerofill").unwrap().is_unsigned);
    }

    #[test]
    fn nothing_but_a_type_gets_through() {
        for sql in [
            "",
            "int, x int",
            "int) select 1 -- ",
            "int default 1",
            r"enum('a\')",
            "enum('a'",
            "int()",
            "text collate a b",
            "int;",
        ] {
            assert_eq!(Definition::parse(sql), None, "{sql}");
        }
        let mut rng = fastrand::Rng::with_seed(11);
        let pieces = ["enum", "(", ")", "'", "\\", ",", "1", ";", " ", "é", " collate "];
        for _ in 0..20_000 {
            let sql = String::from_iter((0..rng.usize(..9)).map(|_| pieces[rng.usize(..pieces.len())]));
            let quoted = |it: Definition<'_>| it.arguments.concat().matches(';').count();
            assert!(
                Definition::parse(&sql).map(quoted).is_none_or(|count| count == sql.matches(';').count()),
                "{sql}"
            );
        }
    }
}
