use std::ffi::OsString;

use clap::{Arg, ArgAction, ArgMatches, Command};
use quern::fs::PermissionChange;

/// Hadoop writes these with one dash.
const LONG_FLAGS: [&str; 4] = ["-skipTrash", "-nl", "-skip-empty-file", "-help"];
const ABOUT_PATHS: &str = "\
A path is a URL (hdfs://user@host:port/path, s3://bucket/path, file:///path) or a plain path, and may
be a pattern such as 'out/*'. As in Hadoop, a plain path is on fs.defaultFS if this machine has a
Hadoop configuration, and otherwise local; the LOCAL side of put, get and getmerge is always local.
Commands may be written with a dash, as in `quern fs -mkdir -p`.";

/// The command's name and its arguments.
pub fn parse(mut arguments: Vec<OsString>) -> Result<(String, ArgMatches), clap::Error> {
    let command = command();
    if let Some(first) = arguments.first_mut()
        && let Some(name) = first.to_str().and_then(|first| first.strip_prefix('-'))
        && name.len() > 1
        && !name.starts_with('-')
    {
        *first = name.to_owned().into();
    }
    for argument in arguments.iter_mut().take_while(|argument| *argument != "--") {
        if let Some(flag) = LONG_FLAGS.into_iter().find(|flag| argument == flag) {
            *argument = format!("-{flag}").into();
        }
    }
    let mut matches = command.try_get_matches_from(arguments)?;
    matches.remove_subcommand().ok_or_else(|| clap::Error::new(clap::error::ErrorKind::MissingSubcommand))
}

fn command() -> Command {
    let switch = |id: &'static str, help: &'static str| Arg::new(id).action(ArgAction::SetTrue).help(help);
    let paths = || Arg::new("paths").value_name("PATH").num_args(1..).required(true);
    let recursive = || switch("recursive", "Also all that is below a directory").short('R').short_alias('r');
    let readable = || switch("readable", "Show sizes as 1.5 M").short('h');
    let command = |name: &'static str, about: &'static str| {
        let help = Arg::new("help").long("help").action(ArgAction::Help).help("Print help");
        Command::new(name).about(about).disable_help_flag(true).args_override_self(true).arg(help)
    };
    let transfer = |name, about, from: &'static str, to: &'static str| {
        command(name, about)
            .arg(paths().value_name(from))
            .arg(Arg::new("target").value_name(to).required(true))
    };
    let force = || switch("force", "Replace files that exist").short('f');
    // Both have a default target, which clap cannot tell from a last source.
    let fetch = |name: &'static str, about, from: &str, to: &str| {
        let usage = format!("quern fs {name} [-f] {from}... [{to}]");
        command(name, about).override_usage(usage).arg(force()).arg(paths().hide(true))
    };
    let change =
        |name, about, what: Arg| command(name, about).arg(recursive()).arg(what.required(true)).arg(paths());
    let mode = |text: &str| text.parse::<PermissionChange>().map_err(|error| error.to_string());
    Command::new("fs")
        .bin_name("quern fs")
        .no_binary_name(true)
        .about(super::ABOUT)
        .after_help(ABOUT_PATHS)
        .subcommand_required(true)
        .arg_required_else_help(true)
        .subcommands([
            command("ls", "List files and directories").args([
                switch("recursive", "Also all that is below a directory").short('R'),
                switch("itself", "Show a directory itself, not what is in it").short('d'),
                switch("names", "Show nothing but paths").short('C'),
                readable(),
                switch("by-time", "Newest first").short('t'),
                switch("by-size", "Largest first").short('S'),
                switch("reverse", "In the reverse order").short('r'),
                paths().required(false).default_value("."),
            ]),
            command("cat", "Write files to stdout").arg(paths()),
            fetch("put", "Copy local files, or - for stdin, to a file system", "LOCAL", "TARGET")
                .visible_alias("copyFromLocal"),
            fetch("get", "Copy files to a local path, or to - for stdout", "SOURCE", "LOCAL")
                .visible_alias("copyToLocal"),
            transfer("getmerge", "Join a directory's files into one local file", "SOURCE", "LOCAL").args([
                force(),
                switch("nl", "Add a line end after each file").long("nl"),
                switch("skip-empty-file", "Add none for an empty file").long("skip-empty-file"),
            ]),
            transfer("cp", "Copy files and directories", "SOURCE", "TARGET").arg(force()),
            transfer("mv", "Move files and directories", "SOURCE", "TARGET"),
            command("rm", "Remove files, into the trash where HDFS has that on").args([
                recursive(),
                switch("force", "Say nothing of a path that does not exist").short('f'),
                switch("skip-trash", "Delete for good").long("skipTrash"),
                paths(),
            ]),
            command("mkdir", "Make directories").args([
                switch("parents", "Also those above; it is no error if they exist").short('p'),
                paths(),
            ]),
            command("du", "Show sizes, without and with replicas").args([
                switch("itself", "One total for each path, not for each name in it").short('s'),
                readable(),
                paths().required(false).default_value("."),
            ]),
            command("test", "Exit with 0 if a path exists, and is as a flag says").args([
                switch("exists", "It exists").short('e'),
                switch("directory", "It is a directory").short('d'),
                switch("file", "It is a file").short('f'),
                switch("filled", "It is a file that is not empty").short('s'),
                switch("empty", "It has no bytes").short('z'),
                paths(),
            ]),
            change(
                "chmod",
                "Change permissions",
                Arg::new("MODE").value_parser(mode).allow_hyphen_values(true),
            ),
            change(
                "chown",
                "Change the owner, the group or both",
                Arg::new("OWNER").value_name("[OWNER][:GROUP]"),
            ),
            change("chgrp", "Change the group", Arg::new("GROUP")),
        ])
}
