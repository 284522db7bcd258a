//! `~/.pgpass`, whose lines are `host:port:database:user:password`.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::{env, fs};

use quern_net::login::permissions;

/// The password of the first line that matches. The error says why the file was passed over.
pub fn look_up(
    named: Option<&str>,
    hosts: &[&str],
    port: u16,
    database: &str,
    user: &str,
) -> Result<Option<Vec<u8>>, String> {
    let Some(file) = named.map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".pgpass"))) else {
        return Ok(None);
    };
    let unreadable = |error| format!("cannot read {}: {error}", file.display());
    let metadata = match fs::metadata(&file) {
        Err(error) if error.kind() == ErrorKind::NotFound && named.is_none() => return Ok(None),
        found => found.map_err(unreadable)?,
    };
    if !metadata.is_file() {
        return Err(format!("{} is ignored because it is no plain file", file.display()));
    }
    if permissions(&metadata) & 0o077 != 0 {
        return Err(format!(
            "{} is ignored because others have access: run `chmod 600` on it",
            file.display()
        ));
    }
    let contents = fs::read(&file).map_err(unreadable)?;
    Ok(find(&contents, [hosts, &[&port.to_string()], &[database], &[user]]))
}

fn find(contents: &[u8], wanted: [&[&str]; 4]) -> Option<Vec<u8>> {
    let lines = contents.split(|byte| *byte == b'\n').filter(|line| !line.starts_with(b"#"));
    let mut passwords = lines.filter_map(|line| {
        let mut rest = line.strip_suffix(b"\r").unwrap_or(line);
        for names in wanted {
            let (value, after) = field(rest);
            let matches = rest.starts_with(b"*:") || names.iter().any(|name| name.as_bytes() == value);
            rest = after.filter(|_| matches)?;
        }
        Some(field(rest).0)
    });
    passwords.next().filter(|password| !password.is_empty())
}

/// The first field without its escapes, and what follows its colon.
fn field(mut text: &[u8]) -> (Vec<u8>, Option<&[u8]>) {
    let mut value = Vec::new();
    loop {
        match text {
            [] => return (value, None),
            [b':', rest @ ..] => return (value, Some(rest)),
            [b'\\', byte, rest @ ..] | [byte, rest @ ..] => {
                value.push(*byte);
                text = rest;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn password(contents: &str) -> Option<String> {
        find(contents.as_bytes(), [&["h"], &["1"], &["d"], &["u"]])
            .map(|bytes| String::from_utf8(bytes).unwrap())
    }

    #[test]
    fn the_first_matching_line_wins() {
        assert_eq!(
            password("#h:1:d:u:no\nh:2:d:u:no\nh:1:d:u\n*:1:*:u:yes:more\r\n*:*:*:*:no").unwrap(),
            "yes"
        );
        assert_eq!(password("h:1:d:u:a\\\r\n").unwrap(), "a\\");
        assert_eq!(password("\\*:1:d:u:no\nh*:1:d:u:no\nh:1:d:u:\nh:1:d:u:no"), None);
    }

    #[test]
    fn any_escaped_line_gives_its_password_to_its_login_alone() {
        let mut rng = fastrand::Rng::with_seed(7);
        let pieces = ["a", ":", "\\", "*", "é", " ", "#"];
        for _ in 0..2000 {
            let fields: [String; 5] = std::array::from_fn(|_| {
                (0..rng.usize(1..5)).map(|_| pieces[rng.usize(..pieces.len())]).collect()
            });
            let escape = |field: &String| {
                ["\\", ":", "*", "#"]
                    .iter()
                    .fold(field.clone(), |text, sign| text.replace(sign, &format!("\\{sign}")))
            };
            let line = fields.each_ref().map(escape).join(":");
            let [host, port, database, user, secret] = fields.each_ref().map(String::as_str);
            let found = |user| find(line.as_bytes(), [&[host], &[port], &[database], &[user]]);
            assert_eq!(found(user).as_deref(), Some(secret.as_bytes()), "{line}");
            assert_eq!(found("other"), None, "{line}");
        }
    }
}
