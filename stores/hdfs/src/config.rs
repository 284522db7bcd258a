//! Hadoop's configuration files. `hdfs-native` reads them too, but without includes, `final`,
//! trimming or `${variables}`, all of which real clusters use.

use std::collections::{HashMap, HashSet};
use std::env;
use std::path::{Path, PathBuf};

use quern_core::{Error, Result};
use roxmltree::{Document, Node, ParsingOptions};

/// Hadoop's own limit on variables within variables. It serves for includes too.
const MAX_DEPTH: usize = 20;
const MAX_VALUE_BYTES: usize = 1 << 20;
const DEFAULT_PORT: u16 = 8020;

#[derive(Default)]
pub struct Config {
    values: HashMap<String, String>,
    finals: HashSet<String>,
}

impl Config {
    /// From where Hadoop's own commands would read it. Empty on a machine without Hadoop.
    pub fn from_environment() -> Result<Self> {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        match variable("HADOOP_CONF_DIR") {
            Some(directory) if !directory.is_dir() => Err(Error::io(
                "read",
                directory.display(),
                "HADOOP_CONF_DIR names it, but it is no directory",
            )),
            Some(directory) => Self::read(&directory),
            None => Self::read(
                &variable("HADOOP_HOME").map_or("/etc/hadoop/conf".into(), |home| home.join("etc/hadoop")),
            ),
        }
    }

    fn read(directory: &Path) -> Result<Self> {
        let mut config = Self::default();
        for file in ["core-site.xml", "hdfs-site.xml"].map(|name| directory.join(name)) {
            if file.exists() {
                config.read_file(&file, 0)?;
            }
        }
        let expanded = config.values.iter().map(|(name, value)| {
            // Hadoop too complains only of a value that it uses, and most are for other programs.
            let mut budget = MAX_VALUE_BYTES;
            (name.clone(), config.expand(value, 0, &mut budget).unwrap_or_else(|| value.clone()))
        });
        Ok(Self { values: expanded.collect(), ..config })
    }

    fn read_file(&mut self, file: &Path, depth: usize) -> Result {
        let unreadable = |cause: &dyn std::fmt::Display| Error::io("read", file.display(), cause);
        if depth > MAX_DEPTH {
            return Err(unreadable(&"it includes itself"));
        }
        let bytes = std::fs::read(file).map_err(|error| unreadable(&error))?;
        // Comments are often in another encoding, and settings never are.
        let text = String::from_utf8_lossy(&bytes);
        let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
        let document = Document::parse_with_options(&text, options).map_err(|error| unreadable(&error))?;
        self.read_element(document.root_element(), file, depth)
    }

    fn read_element(&mut self, element: Node<'_, '_>, file: &Path, depth: usize) -> Result {
        let child = |name: &str| element.children().find(|child| child.tag_name().name() == name);
        let field = |name: &str| {
            let texts = |child: Node<'_, '_>| {
                String::from_iter(child.children().filter(Node::is_text).filter_map(|text| text.text()))
            };
            Some(child(name).map(texts).or(element.attribute(name).map(str::to_owned))?.trim().to_owned())
        };
        match element.tag_name().name() {
            "property" => {
                let Some(name) = field("name").filter(|name| !self.finals.contains(name)) else {
                    return Ok(());
                };
                self.finals.extend((field("final").as_deref() == Some("true")).then(|| name.clone()));
                self.values
                    .extend(field("value").filter(|value| !value.is_empty()).map(|value| (name, value)));
                Ok(())
            }
            "include" => {
                let href = element.attribute("href").unwrap_or_default();
                let included = file.with_file_name("").join(href.strip_prefix("file://").unwrap_or(href));
                match child("fallback").filter(|_| !included.exists()) {
                    Some(fallback) => self.read_element(fallback, file, depth),
                    None => self.read_file(&included, depth + 1),
                }
            }
            "configuration" | "fallback" => {
                element.children().try_for_each(|child| self.read_element(child, file, depth))
            }
            _ => Ok(()),
        }
    }

    /// Replaces variables from the last to the first, so that one may be part of another's name.
    /// One that has no value stays as it is. `None` if they never end.
    fn expand(&self, text: &str, depth: usize, budget: &mut usize) -> Option<String> {
        *budget = budget.checked_sub(text.len() + 1).filter(|_| depth < MAX_DEPTH)?;
        let (mut text, mut unsearched) = (text.to_owned(), text.len());
        while let Some(start) = text[..unsearched].rfind("${") {
            if let Some(end) = text[start..].find('}').map(|len| start + len)
                && let Some(value) = self.variable(&text[start + 2..end])
            {
                text.replace_range(start..=end, &self.expand(&value, depth + 1, budget)?);
            }
            unsearched = start;
        }
        Some(text)
    }

    fn variable(&self, name: &str) -> Option<String> {
        let Some(name) = name.strip_prefix("env.") else {
            return match name {
                "user.name" => env::var("USER").ok(),
                "user.home" => env::var("HOME").ok(),
                _ => self.get(name).map(str::to_owned),
            };
        };
        match (name.split_once(":-"), name.split_once('-')) {
            (Some((name, default)), _) => {
                env::var(name).ok().filter(|value| !value.is_empty()).or(Some(default.into()))
            }
            (None, Some((name, default))) => env::var(name).ok().or(Some(default.into())),
            (None, None) => env::var(name).ok(),
        }
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(String::as_str)
    }

    /// The URL of the file system that paths without a scheme are on.
    pub fn default_file_system(&self) -> Option<&str> {
        self.get("fs.defaultFS").or(self.get("fs.default.name"))
    }

    /// The addresses of a name service's NameNodes. Empty if `host` is not a name service with several.
    pub fn name_nodes(&self, host: &str) -> Vec<String> {
        let names =
            self.get(&format!("dfs.ha.namenodes.{host}")).into_iter().flat_map(|names| names.split(','));
        let address = |name: &str| self.get(&format!("dfs.namenode.rpc-address.{host}.{}", name.trim()));
        names.filter_map(address).map(str::to_owned).collect()
    }

    /// The address of a lone NameNode.
    pub fn address(&self, host: &str) -> String {
        let host = self.get(&format!("dfs.namenode.rpc-address.{host}")).unwrap_or(host);
        let has_port = host.contains(':') && !host.ends_with(']');
        if has_port { host.to_owned() } else { format!("{host}:{DEFAULT_PORT}") }
    }

    /// As `hdfs-native` needs it.
    pub fn for_driver(&self) -> HashMap<String, String> {
        let tidy = |(name, value): (&String, &String)| match name.as_str() {
            "hadoop.security.authentication" => (name.clone(), value.to_lowercase()),
            _ if name.starts_with("dfs.ha.namenodes.") => (name.clone(), value.split_whitespace().collect()),
            _ => (name.clone(), value.clone()),
        };
        self.values.iter().map(tidy).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn property(name: &str, value: &str) -> String {
        format!("<property><name> {name} </name><value>\n {value}\n</value></property>")
    }

    fn read(files: &[(&str, String)]) -> Result<Config> {
        let directory = tempfile::tempdir().unwrap();
        for (name, body) in files {
            let xml = format!(
                "\u{feff}<?xml version='1.0'?><configuration xmlns:xi='http://www.w3.org/2001/XInclude'>{body}</configuration>"
            );
            std::fs::write(directory.path().join(name), xml).unwrap();
        }
        Config::read(directory.path())
    }

    #[test]
    fn variables_are_expanded_as_hadoop_does() {
        let values = [
            ("host.a", "nn", "nn"),
            ("which", "a", "a"),
            ("fs.defaultFS", "hdfs://${host.${which}}:${port}", "hdfs://nn:9000"),
            ("port", "${env.QUERN_UNSET:-9000}", "9000"),
            ("package", "${env.CARGO_PKG_NAME-none}", "quern-hdfs"),
            ("unknown", "${nothing}/${which}", "${nothing}/a"),
            ("endless", "${endless}${endless}", "${endless}${endless}"),
        ];
        let config =
            read(&[("core-site.xml", values.map(|(name, value, _)| property(name, value)).concat())])
                .unwrap();
        for (name, _, expanded) in values {
            assert_eq!(config.get(name), Some(expanded));
        }
    }

    #[test]
    fn includes_and_finals_count() {
        let core = "<xi:include href='more.xml'/><xi:include href='absent.xml'><xi:fallback/></xi:include>\
                    <property name='kept' value='1' final='true'/>";
        let later = [property("kept", "2"), property("dfs.ha.namenodes.ns", "a, b")].concat();
        let more = ["a", "b"]
            .map(|node| property(&format!("dfs.namenode.rpc-address.ns.{node}"), &format!("{node}:1")));
        let config =
            read(&[("core-site.xml", core.into()), ("hdfs-site.xml", later), ("more.xml", more.concat())])
                .unwrap();
        assert_eq!(config.get("kept"), Some("1"));
        assert_eq!(config.name_nodes("ns"), ["a:1", "b:1"]);
        assert_eq!([config.address("nn"), config.address("nn:1")], ["nn:8020", "nn:1"]);
    }

    #[test]
    fn a_broken_file_is_named() {
        for body in ["<property>", "<xi:include href='core-site.xml'/>"] {
            let error = read(&[("core-site.xml", body.into())]).err().unwrap();
            assert!(error.to_string().contains("core-site.xml: "), "{error}");
        }
    }

    #[test]
    fn any_variables_expand_in_bounded_space() {
        let mut rng = fastrand::Rng::with_seed(7);
        let mut text = || {
            String::from_iter(
                (0..rng.usize(..9)).map(|_| ["${", "}", "a", "b", "${a}", "${b}", "é", "$"][rng.usize(..8)]),
            )
        };
        for _ in 0..200 {
            let config =
                Config { values: [("a".into(), text()), ("b".into(), text())].into(), ..Config::default() };
            assert!(config.expand(&text(), 0, &mut 1000).is_none_or(|expanded| expanded.len() <= 1000));
        }
    }
}
