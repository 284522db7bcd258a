//! JSON Lines, and JSON inside a cell.

use quern_core::value::inspect;
use quern_core::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Shape;

/// Refuses a `.json` file that is one array of records, which would pass for a single record.
pub fn check_start(head: &str, shape: Shape) -> Result {
    let reads_arrays = matches!(shape, Shape::Tuple(_) | Shape::List);
    if !reads_arrays && head.trim_ascii_start().starts_with('[') {
        return Err(Error::record(
            "this is a JSON array, and quern reads one record from each line; convert it with `jq -c '.[]'`, \
             or add `?format=jsonl` if each line is a record",
        ));
    }
    Ok(())
}

/// The record on `line`, unless the line is blank.
#[inline]
pub fn decode<T: DeserializeOwned>(line: &str) -> Result<Option<T>> {
    if line.trim_ascii_start().is_empty() {
        return Ok(None);
    }
    serde_json::from_str(line).map(Some).map_err(|error| explain(&error))
}

/// The error for a line that is not the JSON it should be.
#[cold]
pub fn explain(error: &serde_json::Error) -> Error {
    let message = error.to_string();
    let message = message.split(" at line ").next().unwrap_or_default();
    let advice = match error.is_data() {
        true if message.ends_with("expected a string") && error.column() <= 1 => {
            "; to read whole lines as text, add `?format=text`"
        }
        true => "",
        false => "; JSON Lines has one whole value on each line",
    };
    Error::record(format!("{message}, at column {}{advice}", error.column()))
}

/// Appends `value` as JSON.
#[inline]
pub fn encode<T: Serialize + ?Sized>(value: &T, out: &mut Vec<u8>) -> Result {
    // serde_json would write `null`.
    if let Some(number) = inspect(value).non_finite {
        return Err(Error::record(format!(
            "JSON has no {number}; emit `None`, or write it as a column of CSV"
        )));
    }
    serde_json::to_writer(out, value).map_err(|error| Error::record(format!("cannot write JSON: {error}")))
}
