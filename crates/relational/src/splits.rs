//! Cuts a table into ranges of its key.
//!
//! Only the server knows how its keys compare, so it picks each bound as one that is greater than
//! the last, and writes it as a literal. The first and last ranges are open.

use quern_core::{Error, Result};

use crate::{Description, Session};

const MAX_SPLITS: u64 = 10_000;
/// Integers with wider gaps than this, on average, may lie in clusters.
const MAX_MEAN_GAP: u128 = 4;

/// How a table can be read in parts.
pub enum Splitting {
    /// It cannot.
    None,
    /// By the columns of an index, none of which is ever NULL.
    Key(Vec<KeyPart>),
    /// By where its rows are stored: a column, the number of pages, and the first value of a page.
    Pages(&'static str, u64, fn(u64) -> String),
}

/// A column of a key.
pub struct KeyPart {
    /// Its name in SQL.
    pub name: String,
    /// An expression that gives its value as an exact literal.
    pub literal: String,
    /// Whether it holds only integers.
    pub is_integer: bool,
}

/// About `count` conditions, of which each row meets exactly one. `None` is no condition.
pub fn conditions<S: Session>(
    session: &mut S,
    source: &str,
    table: &Description,
    count: u64,
) -> Result<Vec<Option<String>>> {
    let count = count.min(MAX_SPLITS);
    let (names, bounds) = match &table.splitting {
        Splitting::Key(key) if count > 1 && !key.is_empty() => {
            let bounds = match even_integers(session, source, &key[0], table.rows, count)? {
                Some(bounds) => bounds,
                None => walk(session, source, key, table.rows / count, count)?,
            };
            (key.iter().map(|part| part.name.as_str()).collect(), bounds)
        }
        Splitting::Pages(name, pages, literal) => {
            let count = count.min(*pages);
            (vec![*name], (1..count).map(|index| vec![literal(pages * index / count)]).collect())
        }
        _ => (Vec::new(), Vec::new()),
    };
    let condition = |index: usize| {
        let from = index.checked_sub(1).map(|before| compare::<S>(&names, ">=", &bounds[before]));
        let below = bounds.get(index).map(|bound| compare::<S>(&names, "<", bound));
        from.into_iter().chain(below).reduce(|from, below| format!("{from} AND {below}"))
    };
    Ok((0..=bounds.len()).map(condition).collect())
}

/// Needs no scan, but is even only if the integers are dense.
fn even_integers(
    session: &mut impl Session,
    source: &str,
    first: &KeyPart,
    rows: u64,
    count: u64,
) -> Result<Option<Vec<Vec<String>>>> {
    if !first.is_integer {
        return Ok(None);
    }
    let mut end = |function: &str| {
        let value = session.value(&format!("SELECT {function}({}) FROM {source}", first.name))?;
        Ok::<_, Error>(value.and_then(|value| value.parse::<i128>().ok()))
    };
    let (Some(least), Some(most)) = (end("min")?, end("max")?) else { return Ok(None) };
    let (span, count) = (most.abs_diff(least) + 1, u128::from(count));
    let bound = |index| vec![(least + (span * index / count) as i128).to_string()];
    Ok((count..=MAX_MEAN_GAP * u128::from(rows)).contains(&span).then(|| (1..count).map(bound).collect()))
}

/// Steps along the index. The steps grow if the table has far more rows than its statistics say.
fn walk<S: Session>(
    session: &mut S,
    source: &str,
    key: &[KeyPart],
    step: u64,
    count: u64,
) -> Result<Vec<Vec<String>>> {
    let names = Vec::from_iter(key.iter().map(|part| part.name.as_str()));
    let (columns, literals) =
        (names.join(", "), Vec::from_iter(key.iter().map(|part| part.literal.as_str())).join(", "));
    let (mut bounds, mut step) = (Vec::<Vec<String>>::new(), step.max(1));
    loop {
        let after = bounds
            .last()
            .map(|last| format!("WHERE {}", compare::<S>(&names, ">", last)))
            .unwrap_or_default();
        let offset = step - u64::from(!bounds.is_empty());
        let row =
            format!("SELECT {columns} FROM {source} {after} ORDER BY {columns} LIMIT 1 OFFSET {offset}");
        let bound = session.query(&format!("SELECT {literals} FROM ({row}) bound"))?.pop();
        match bound.and_then(|bound| bound.into_iter().collect::<Option<Vec<_>>>()) {
            Some(bound) if bounds.last() != Some(&bound) => bounds.push(bound),
            _ => return Ok(bounds),
        }
        step = step.saturating_mul(if bounds.len() as u64 > count { 2 } else { 1 });
    }
}

/// Compares the first columns of a key with a bound.
fn compare<S: Session>(names: &[&str], operator: &str, bound: &[String]) -> String {
    match (names, bound) {
        ([name, ..], [value]) => format!("{name} {operator} {value}"),
        ([name, more_names @ ..], [value, more @ ..]) if !S::COMPARES_ROWS => {
            let (strictly, rest) = (&operator[..1], compare::<S>(more_names, operator, more));
            format!("({name} {strictly} {value} OR {name} = {value} AND {rest})")
        }
        _ => format!("({}) {operator} ({})", names.join(", "), bound.join(", ")),
    }
}
