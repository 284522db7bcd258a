//! What quern adds to a file's metadata, so that a table made from it is like the one it came from.
//! Other programs pass over it. Files outlive releases: change its form only under a new name.

use parquet::file::metadata::KeyValue;
use quern_table::{Column, Declared, Schema, Type};
use serde::{Deserialize, Serialize};

const NAME: &str = "quern.table.v1";

/// The types that Parquet's own do not tell apart from others.
const TYPES: [(&str, Type); 6] = [
    ("number", Type::Number),
    ("field", Type::Field),
    ("json", Type::Json),
    ("uuid", Type::Uuid),
    ("duration", Type::Duration),
    ("any", Type::Any),
];

#[derive(Serialize, Deserialize)]
struct Notes {
    key: Vec<String>,
    columns: Vec<ColumnNotes>,
}

#[derive(Serialize, Deserialize)]
struct ColumnNotes {
    name: String,
    #[serde(rename = "type")]
    kind: Option<String>,
    system: Option<String>,
    declared: Option<String>,
    max_chars: Option<u32>,
}

pub fn of(schema: &Schema) -> Vec<KeyValue> {
    let column = |column: &Column| {
        let (system, declared) = column.declared.clone().map(|it| (it.system, it.sql)).unzip();
        let kind = TYPES.iter().find(|(_, kind)| *kind == column.kind).map(|(name, _)| (*name).to_owned());
        ColumnNotes { name: column.name.clone(), kind, system, declared, max_chars: column.rules.max_chars }
    };
    let notes = Notes { key: schema.key.clone(), columns: schema.columns.iter().map(column).collect() };
    vec![KeyValue::new(NAME.to_owned(), serde_json::to_string(&notes).ok())]
}

/// Another program may have changed the columns and kept the notes, so only those that still fit count.
pub fn apply(metadata: &[KeyValue], schema: &mut Schema) {
    let text = metadata.iter().find(|pair| pair.key == NAME).and_then(|pair| pair.value.as_deref());
    let Some(Notes { key, columns }) = text.and_then(|text| serde_json::from_str(text).ok()) else { return };
    for notes in columns {
        let Some(column) = schema.columns.iter_mut().find(|column| column.name == notes.name) else {
            continue;
        };
        if let Some((_, kind)) = TYPES.iter().find(|(name, _)| Some(*name) == notes.kind.as_deref()) {
            if kind.to_arrow() != column.kind.to_arrow()
                && (kind, &column.kind) != (&Type::Duration, &Type::Int(64))
            {
                continue;
            }
            column.kind = kind.clone();
        }
        column.declared = notes.system.zip(notes.declared).map(|(system, sql)| Declared { system, sql });
        column.rules.max_chars = notes.max_chars;
    }
    if key.iter().all(|name| schema.position(name).is_some()) {
        schema.key = key;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_version_is_read_and_written_as_it_was_released() {
        let stored = r#"{"key":["id"],"columns":[{"name":"id","type":"uuid","system":"mysql","declared":"char(36)","max_chars":36}]}"#;
        let (stored, mut schema) = (
            vec![KeyValue::new("quern.table.v1".to_owned(), stored.to_owned())],
            Schema::new([Column::new("id", Type::Text)]),
        );
        apply(&stored, &mut schema);
        assert_eq!(
            (&schema.key[0][..], &schema.columns[0].kind, &*schema.columns[0].type_name()),
            ("id", &Type::Uuid, "char(36)")
        );
        assert_eq!(of(&schema), stored);
    }
}
