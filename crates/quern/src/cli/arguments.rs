//! A job's command line, made from its ports and params.

use std::ffi::OsString;
use std::path::PathBuf;

use bytesize::ByteSize;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use quern_cluster::JobSpec;
use quern_core::store::Mode;

use crate::graph::{Interface, Role};
use crate::job::Lookup;
use crate::runner::default_spec;

const POSITIONAL: &str = " urls";
const ABOUT_URLS: &str = "\
An input is a file, a directory, a pattern such as 'logs/*.gz', or - for stdin. An output is one file
if its name ends in .txt, .csv, .tsv, .jsonl, .parquet or .seq (or .gz, .bz2, .zst, .snappy, .lz4,
.deflate), - for stdout, and otherwise a directory of parts. Both may be on hdfs://host:port/ or
s3://bucket/. Options follow a ?, as in 'data.txt?format=csv&header=false&encoding=gbk': format,
compression, compression_type, encoding, delimiter, header, columns, skip, empty_rows.

A table is mysql://user@host/database/table, postgres://user@host/database/table or
'sqlite:file.db?table=name', with the options columns, where, query, key and timezone.";

pub struct Parsed {
    pub spec: JobSpec,
    pub quiet: bool,
}

/// Finds a param in `arguments` while `plan` runs, before all the job's flags are known. [`parse`]
/// then checks the whole line.
pub fn lookup(arguments: Vec<OsString>) -> Lookup {
    Box::new(move |name, is_flag| {
        let mut words = arguments.iter().filter_map(|word| word.to_str()).take_while(|word| *word != "--");
        let mut after_name = |word: &str| word.strip_prefix("--")?.strip_prefix(name).map(str::to_owned);
        match words
            .by_ref()
            .filter_map(&mut after_name)
            .find(|rest| rest.is_empty() || rest.starts_with('='))?
        {
            _ if is_flag => Some(true.to_string()),
            rest if rest.is_empty() => words.next().map(str::to_owned),
            rest => Some(rest[1..].to_owned()),
        }
    })
}

pub fn parse(name: &str, interface: &Interface, arguments: Vec<OsString>) -> Result<Parsed, clap::Error> {
    let mut command = command(name, interface);
    let matches = command.try_get_matches_from_mut(arguments.into_iter().map(protect))?;
    let mut spec = default_spec();
    for (name, role) in &interface.options {
        let given = matches.value_source(name) == Some(clap::parser::ValueSource::CommandLine);
        match role {
            _ if !given => {}
            Role::Flag { .. } => drop(spec.params.insert(name.clone(), true.to_string())),
            Role::Param { .. } => drop(spec.params.insert(name.clone(), values(&matches, name).concat())),
            _ => drop(spec.ports.insert(name.clone(), values(&matches, name))),
        }
    }
    bind_by_position(interface, values(&matches, POSITIONAL), &mut spec)
        .map_err(|message| command.error(ErrorKind::WrongNumberOfValues, message))?;

    let size = |name: &str| matches.get_one::<ByteSize>(name).map(ByteSize::as_u64);
    crate::stores::reserve_memory(&mut spec);
    let settings = &mut spec.settings;
    settings.threads = matches.get_one("threads").copied().unwrap_or(settings.threads);
    settings.memory = size("memory").map_or(settings.memory, |bytes| bytes.try_into().unwrap_or(usize::MAX));
    settings.partitions = matches.get_one("partitions").copied();
    settings.split_size = size("split-size");
    if let Some(directory) = matches.get_one::<PathBuf>("temp-dir") {
        settings.temp_dir.clone_from(directory);
    }
    settings.check().map_err(|error| command.error(ErrorKind::InvalidValue, error))?;
    spec.mode = matches.get_one("mode").copied().unwrap_or_default();
    Ok(Parsed { spec, quiet: matches.get_flag("quiet") })
}

/// `-?format=csv` is stdin with an option, but clap would take it for a flag. No argument holds a NUL.
fn protect(argument: OsString) -> OsString {
    let stream = argument.to_str().filter(|text| text.starts_with("-?") && text.contains('='));
    stream.map(|text| format!("\0{text}").into()).unwrap_or(argument)
}

fn values(matches: &ArgMatches, name: &str) -> Vec<String> {
    let given = matches.get_many::<String>(name).into_iter().flatten();
    given.map(|value| value.trim_start_matches('\0').to_owned()).collect()
}

/// Gives `urls` to the inputs and then the outputs that no flag has bound. A lone input takes all that are over.
fn bind_by_position(interface: &Interface, mut urls: Vec<String>, spec: &mut JobSpec) -> Result<(), String> {
    let unbound = |role| Vec::from_iter(interface.ports(role).filter(|port| !spec.ports.contains_key(*port)));
    let (inputs, outputs) = (unbound(&Role::Input), unbound(&Role::Output));
    if let Some(port) = inputs.iter().chain(&outputs).nth(urls.len()) {
        let stream = if outputs.contains(port) { "stdout" } else { "stdin" };
        return Err(format!("no URL for {}; give a path, or - for {stream}", port.to_uppercase()));
    }
    let output_urls = urls.split_off(urls.len() - outputs.len());
    if let [input] = inputs[..] {
        spec.ports.insert(input.clone(), std::mem::take(&mut urls));
    } else if urls.len() > inputs.len() {
        return Err("too many URLs; to give one input several, repeat its flag or quote a pattern".to_owned());
    }
    let one_each = inputs.into_iter().zip(urls).chain(outputs.into_iter().zip(output_urls));
    spec.ports.extend(one_each.map(|(port, url)| (port.clone(), vec![url])));
    Ok(())
}

fn command(name: &str, interface: &Interface) -> Command {
    let many = if interface.ports(&Role::Input).count() == 1 { "..." } else { "" };
    let inputs = interface.ports(&Role::Input).map(|port| format!(" {}{many}", port.to_uppercase()));
    let outputs = interface.ports(&Role::Output).map(|port| format!(" {}", port.to_uppercase()));
    Command::new(name.to_owned())
        .no_binary_name(true)
        .about(interface.about.clone())
        .override_usage(format!("{name} [OPTIONS]{}", String::from_iter(inputs.chain(outputs))))
        .after_help(ABOUT_URLS)
        .arg(Arg::new(POSITIONAL).num_args(0..).action(ArgAction::Append).hide(true))
        .args(interface.options.iter().map(|(name, role)| job_argument(name, role)))
        .next_help_heading("Running")
        .args(shared_arguments())
}

fn job_argument(name: &str, role: &Role) -> Arg {
    let argument = Arg::new(name.to_owned()).long(name.to_owned());
    let port = |help: &'static str| argument.clone().value_name("URL").help(help);
    match role {
        Role::Input => {
            port("An input, by name instead of by position; may be repeated").action(ArgAction::Append)
        }
        Role::Output => port("An output, by name instead of by position"),
        Role::SideInput => {
            port("A side input, which is loaded whole").action(ArgAction::Append).required(true)
        }
        Role::Flag { help } => argument.action(ArgAction::SetTrue).help(help.clone()),
        Role::Param { help, default } => {
            let argument = argument.value_name("VALUE").help(help.clone()).allow_negative_numbers(true);
            argument.required(default.is_none()).default_values(default.clone())
        }
    }
}

fn shared_arguments() -> [Arg; 7] {
    let option = |name: &'static str, value: &'static str| Arg::new(name).long(name).value_name(value);
    let size = |name| option(name, "SIZE").value_parser(value_parser!(ByteSize));
    let count = |name| option(name, "N").value_parser(value_parser!(usize));
    let modes = [
        ("create", Mode::Create),
        ("overwrite", Mode::Overwrite),
        ("append", Mode::Append),
        ("upsert", Mode::Upsert),
    ];
    let mode = PossibleValuesParser::new(modes.map(|(name, _)| PossibleValue::new(name))).map(move |given| {
        modes.iter().find(|(name, _)| *name == given).map_or(Mode::Create, |(_, mode)| *mode)
    });
    [
        option("mode", "MODE")
            .value_parser(mode)
            .help("What to do with an output that holds data; create refuses it"),
        count("threads").help("The most threads to use [default: every core]"),
        size("memory")
            .help("The most memory to use, as in 512MiB [default: half of the machine's or cgroup's]"),
        count("partitions")
            .help("The number of reduce tasks, and so of part files [default: by the data's size]"),
        size("split-size").help("The bytes of input for one task [default: by the data's size]"),
        option("temp-dir", "DIR")
            .value_parser(value_parser!(PathBuf))
            .help("Where spills go [default: TMPDIR]"),
        Arg::new("quiet")
            .long("quiet")
            .short('q')
            .action(ArgAction::SetTrue)
            .help("Show no progress and no summary"),
    ]
}
