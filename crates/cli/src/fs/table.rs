//! The lines of `ls` and `du`, in Hadoop's columns, which scripts cut up.

use chrono::{DateTime, Local};
use quern::fs::{Entry, Kind, Place, Status, Usage};

pub fn len(status: &Status) -> u64 {
    if let Kind::File(len) = status.kind { len } else { 0 }
}

pub fn listing(entries: &[Entry], readable: bool) -> String {
    let dash = || "-".to_owned();
    let cells = |Entry { status, .. }: &Entry| {
        let replication = status.replication.or((status.kind != Kind::Directory).then_some(1));
        [
            replication.map_or_else(dash, |copies| copies.to_string()),
            status.owner.clone().unwrap_or_else(dash),
            status.group.clone().unwrap_or_else(dash),
            size(len(status), readable),
        ]
    };
    let rows: Vec<_> = entries.iter().map(cells).collect();
    let [copies_width, owner_width, group_width, size_width] = widths(&rows, [3, 0, 0, 10]);
    let line = |(Entry { place, status }, [copies, owner, group, size]): (&Entry, [String; 4])| {
        let time = DateTime::<Local>::from(status.modified.unwrap_or(std::time::UNIX_EPOCH))
            .format("%Y-%m-%d %H:%M");
        let mode = mode(status);
        format!(
            "{mode} {copies:>copies_width$} {owner:owner_width$} {group:group_width$} {size:>size_width$} {time} {place}\n"
        )
    };
    entries.iter().zip(rows).map(line).collect()
}

pub fn usages(usages: &[(Place, Usage)], readable: bool) -> String {
    let rows: Vec<_> =
        usages.iter().map(|(_, it)| [it.bytes, it.stored_bytes].map(|bytes| size(bytes, readable))).collect();
    let [bytes_width, stored_width] = widths(&rows, [0, 0]);
    let line = |((place, _), [bytes, stored]): (&(Place, Usage), [String; 2])| {
        format!("{bytes:bytes_width$}  {stored:stored_width$}  {place}\n")
    };
    usages.iter().zip(rows).map(line).collect()
}

fn widths<const N: usize>(rows: &[[String; N]], least: [usize; N]) -> [usize; N] {
    std::array::from_fn(|column| {
        rows.iter().map(|row| row[column].chars().count()).fold(least[column], usize::max)
    })
}

fn mode(status: &Status) -> String {
    let is_directory = status.kind == Kind::Directory;
    // Where there are no permissions, Hadoop shows them all.
    let bits = status.permissions.unwrap_or(if is_directory { 0o777 } else { 0o666 });
    let letter =
        |(at, letter): (usize, char)| match (bits & (0o400 >> at) != 0, at == 8 && bits & 0o1000 != 0) {
            (true, true) => 't',
            (false, true) => 'T',
            (true, false) => letter,
            (false, false) => '-',
        };
    let kind = if status.is_link {
        'l'
    } else if is_directory {
        'd'
    } else {
        '-'
    };
    [kind].into_iter().chain("rwxrwxrwx".chars().enumerate().map(letter)).collect()
}

fn size(bytes: u64, readable: bool) -> String {
    let power = bytes.checked_ilog(1024).filter(|&power| readable && power > 0);
    let Some(power) = power else { return bytes.to_string() };
    let (unit, letter) = (1024u64.pow(power), char::from(b"KMGTPE"[power as usize - 1]));
    match bytes % unit {
        0 => format!("{} {letter}", bytes / unit),
        _ => format!("{:.1} {letter}", bytes as f64 / unit as f64),
    }
}
