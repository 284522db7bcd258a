//! CQL's types, and their text.

use scylla::frame::response::result::{CollectionType, ColumnType, NativeType};
use serde::{Deserialize, Serialize};

const MAX_DEPTH: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Native {
    Ascii,
    BigInt,
    Blob,
    Boolean,
    Counter,
    Date,
    Decimal,
    Double,
    Duration,
    Float,
    Inet,
    Int,
    SmallInt,
    Text,
    Time,
    Timestamp,
    TimeUuid,
    TinyInt,
    Uuid,
    VarInt,
}

const NATIVES: [(Native, &str, NativeType); 20] = [
    (Native::Ascii, "ascii", NativeType::Ascii),
    (Native::BigInt, "bigint", NativeType::BigInt),
    (Native::Blob, "blob", NativeType::Blob),
    (Native::Boolean, "boolean", NativeType::Boolean),
    (Native::Counter, "counter", NativeType::Counter),
    (Native::Date, "date", NativeType::Date),
    (Native::Decimal, "decimal", NativeType::Decimal),
    (Native::Double, "double", NativeType::Double),
    (Native::Duration, "duration", NativeType::Duration),
    (Native::Float, "float", NativeType::Float),
    (Native::Inet, "inet", NativeType::Inet),
    (Native::Int, "int", NativeType::Int),
    (Native::SmallInt, "smallint", NativeType::SmallInt),
    (Native::Text, "text", NativeType::Text),
    (Native::Time, "time", NativeType::Time),
    (Native::Timestamp, "timestamp", NativeType::Timestamp),
    (Native::TimeUuid, "timeuuid", NativeType::Timeuuid),
    (Native::TinyInt, "tinyint", NativeType::TinyInt),
    (Native::Uuid, "uuid", NativeType::Uuid),
    (Native::VarInt, "varint", NativeType::Varint),
];

pub type Fields = Vec<(String, CqlType)>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum CqlType {
    Native(Native),
    List(Box<CqlType>),
    Set(Box<CqlType>),
    Map(Box<CqlType>, Box<CqlType>),
    Tuple(Vec<CqlType>),
    Vector(Box<CqlType>, u16),
    User(String, Fields),
    Frozen(Box<CqlType>),
}

/// The fields of a keyspace's user type, each with its type as text.
pub type UserTypes<'a> = &'a dyn Fn(&str) -> Option<Vec<(String, String)>>;

/// A name in CQL, whatever it holds.
pub fn quote(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

impl Native {
    pub fn name(self) -> &'static str {
        NATIVES[self as usize].1
    }

    /// The length of its values, where a vector leaves their lengths out.
    pub fn fixed_len(self) -> Option<usize> {
        NATIVES[self as usize].2.type_size_for_vector()
    }
}

impl CqlType {
    /// That of a query's column, for which the server does not say what is frozen.
    pub fn of_result(kind: &ColumnType<'_>) -> Option<Self> {
        let inner = |kind| Self::of_result(kind).map(Self::frozen);
        Some(match kind {
            ColumnType::Native(native) => Self::Native(NATIVES.iter().find(|(.., it)| it == native)?.0),
            ColumnType::Collection { typ: CollectionType::List(item), .. } => Self::List(inner(item)?.into()),
            ColumnType::Collection { typ: CollectionType::Set(item), .. } => Self::Set(inner(item)?.into()),
            ColumnType::Collection { typ: CollectionType::Map(key, value), .. } => {
                Self::Map(inner(key)?.into(), inner(value)?.into())
            }
            ColumnType::Tuple(members) => Self::Tuple(members.iter().map(inner).collect::<Option<_>>()?),
            ColumnType::Vector { typ, dimensions } => Self::Vector(inner(typ)?.into(), *dimensions),
            ColumnType::UserDefinedType { definition, .. } => {
                let fields =
                    definition.field_types.iter().map(|(name, kind)| Some((name.to_string(), inner(kind)?)));
                Self::User(definition.name.to_string(), fields.collect::<Option<_>>()?)
            }
            _ => return None,
        })
    }

    /// Reads the type at the start of `text`, as the catalog or [`CqlType::described`] writes it.
    pub fn take(text: &mut &str, user_types: UserTypes<'_>) -> Option<Self> {
        Parser { rest: text, user_types }.kind(0)
    }

    /// Whether each of its elements or fields is a cell of its own.
    pub fn is_multi_cell(&self) -> bool {
        matches!(self, Self::List(_) | Self::Set(_) | Self::Map(..) | Self::User(..))
    }

    #[must_use]
    pub fn frozen(self) -> Self {
        if self.is_multi_cell() { Self::Frozen(self.into()) } else { self }
    }

    /// The types right inside it.
    pub fn members(&self) -> Vec<&Self> {
        match self {
            Self::Native(_) => Vec::new(),
            Self::List(item) | Self::Set(item) | Self::Vector(item, _) | Self::Frozen(item) => vec![item],
            Self::Map(key, value) => vec![key, value],
            Self::Tuple(members) => members.iter().collect(),
            Self::User(_, fields) => fields.iter().map(|(_, kind)| kind).collect(),
        }
    }

    /// As a statement names it.
    pub fn cql(&self) -> String {
        self.text(false)
    }

    /// With the fields of user types, so that it can be made in another keyspace.
    pub fn described(&self) -> String {
        self.text(true)
    }

    fn text(&self, with_fields: bool) -> String {
        let members = || Vec::from_iter(self.members().into_iter().map(|it| it.text(with_fields))).join(", ");
        match self {
            Self::Native(native) => native.name().to_owned(),
            Self::List(_) => format!("list<{}>", members()),
            Self::Set(_) => format!("set<{}>", members()),
            Self::Map(..) => format!("map<{}>", members()),
            Self::Tuple(_) => format!("tuple<{}>", members()),
            Self::Frozen(_) => format!("frozen<{}>", members()),
            Self::Vector(_, len) => format!("vector<{}, {len}>", members()),
            Self::User(name, fields) if with_fields => {
                format!("{}({})", quote(name), list_fields(fields, Self::described))
            }
            Self::User(name, _) => quote(name),
        }
    }
}

pub fn list_fields(fields: &Fields, text: fn(&CqlType) -> String) -> String {
    Vec::from_iter(fields.iter().map(|(name, kind)| format!("{} {}", quote(name), text(kind)))).join(", ")
}

struct Parser<'a, 'b> {
    rest: &'a mut &'b str,
    user_types: UserTypes<'a>,
}

impl Parser<'_, '_> {
    fn eat(&mut self, sign: char) -> Option<()> {
        *self.rest = self.rest.trim_start().strip_prefix(sign)?;
        Some(())
    }

    /// A name, and whether it was in quotes.
    fn name(&mut self) -> Option<(String, bool)> {
        let mut pieces = Vec::new();
        *self.rest = self.rest.trim_start();
        while let Some(quoted) = self.rest.strip_prefix('"') {
            let (piece, rest) = quoted.split_once('"')?;
            pieces.push(piece);
            *self.rest = rest;
        }
        if !pieces.is_empty() {
            return Some((pieces.join("\""), true));
        }
        let len = self.rest.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count();
        let (word, rest) = self.rest.split_at(len);
        *self.rest = rest;
        (len > 0).then(|| (word.to_owned(), false))
    }

    fn list<T>(&mut self, close: char, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(close).is_none() {
            items.push(self.eat(',').and_then(|()| item(self))?);
        }
        Some(items)
    }

    fn kind(&mut self, depth: usize) -> Option<CqlType> {
        let depth = Some(depth + 1).filter(|depth| *depth <= MAX_DEPTH)?;
        let (name, is_quoted) = self.name()?;
        if let Some((native, ..)) = NATIVES.iter().find(|(_, word, _)| !is_quoted && *word == name) {
            return Some(CqlType::Native(*native));
        } else if self.eat('(').is_some() {
            return Some(CqlType::User(name, self.list(')', |it| Some((it.name()?.0, it.kind(depth)?)))?));
        } else if self.eat('<').is_none() {
            let field = |(name, text): (String, String)| {
                Some((name, Parser { rest: &mut &*text, user_types: self.user_types }.kind(depth)?))
            };
            let fields = (self.user_types)(&name)?.into_iter().map(field).collect::<Option<_>>()?;
            return Some(CqlType::User(name, fields));
        } else if name == "vector" {
            let (item, (), (len, _), ()) = (self.kind(depth)?, self.eat(',')?, self.name()?, self.eat('>')?);
            return Some(CqlType::Vector(item.into(), len.parse().ok().filter(|len| *len > 0)?));
        }
        let members = self.list('>', |it| it.kind(depth))?;
        let member = |at: usize| Box::new(members[at].clone());
        Some(match (&*name, members.len()) {
            ("list", 1) => CqlType::List(member(0)),
            ("set", 1) => CqlType::Set(member(0)),
            ("frozen", 1) => CqlType::Frozen(member(0)),
            ("map", 2) => CqlType::Map(member(0), member(1)),
            ("tuple", _) => CqlType::Tuple(members),
            _ => return None,
        })
    }
}

#[cfg(test)]
pub mod tests {
    use super::*;

    pub fn any_type(rng: &mut fastrand::Rng, depth: usize) -> CqlType {
        let (choice, len) = (rng.usize(..if depth == 0 { 1 } else { 9 }), rng.u16(1..4));
        let native = NATIVES[rng.usize(..NATIVES.len())].0;
        let mut inner = || any_type(rng, depth - 1).frozen();
        match choice {
            1 => CqlType::List(inner().into()),
            2 => CqlType::Set(inner().into()),
            3 => CqlType::Map(inner().into(), inner().into()),
            4 => CqlType::Tuple((0..len).map(|_| inner()).collect()),
            5 => CqlType::Vector(inner().into(), len),
            6 => CqlType::User(
                "text".to_owned(),
                (0..len).map(|at| (format!("\"é, {at}>"), inner())).collect(),
            ),
            _ => CqlType::Native(native),
        }
    }

    #[test]
    fn a_described_type_is_read_back_and_a_cut_one_is_not() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let kind = any_type(&mut rng, 3);
            let text = kind.described();
            assert_eq!(CqlType::take(&mut &*text, &|_| None).as_ref(), Some(&kind));
            let cut = &text[..text.floor_char_boundary(rng.usize(..text.len()))];
            assert_ne!(CqlType::take(&mut &*cut, &|_| None), Some(kind));
        }
    }

    #[test]
    fn a_type_that_holds_itself_is_refused() {
        let fields = |_: &str| Some(vec![("next".to_owned(), "frozen<node>".to_owned())]);
        assert_eq!(CqlType::take(&mut "node", &fields), None);
    }
}
