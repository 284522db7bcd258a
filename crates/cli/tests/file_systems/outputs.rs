//! Jobs that read and write a file system.

use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Stdio};

use quern::prelude::*;
use quern::store::{Attempt, Part, Sink, TaskId, Url};
use quern::{Mode, Runner};
use quern_core::store::Resources;
use quern_files::{Feeds, Location, open_sink};

use crate::site::{Site, tree};

pub fn word_count(job: &Job) -> Result {
    job.read::<str>("input")
        .map(|line, out| quern::words(line).try_for_each(|word| out.emit(word, 1)))
        .sum()
        .write("output")
}

fn runner<'a>(site: &Site, plan: impl Fn(&Job) -> Result + 'a, input: &str, output: &str) -> Runner<'a> {
    Runner::new(plan).bind("input", site.url(input)).bind("output", site.url(output))
}

pub fn every_line_is_read_once_at_any_split_size(site: &Site) {
    site.stdout("seq 300000 > in.txt; gzip -k in.txt; (echo n,note; seq -f '%g,\"a\n1,b\"' 20000) > in.csv; quern fs put in.* $ROOT");
    for split in ["100KiB", "1MiB", "1GiB"] {
        site.stdout(&format!(
            "quern sort -q --split-size {split} $ROOT/in.txt - | cmp - <(LC_ALL=C sort in.txt)"
        ));
        assert_eq!(
            site.stdout(&format!("quern count -q --split-size {split} $ROOT/in.csv $ROOT/in.txt.gz")),
            "320000\n"
        );
    }
}

pub fn patterns_find_the_data(site: &Site) {
    site.write(
        ["a/1.txt", "a/2.log", "a/b/3.txt", "a/_SUCCESS", "a/.4.txt", "ab/5.txt"]
            .map(|name| (name, format!("{name}\n"))),
    );
    for (pattern, found) in [
        ("a", "a/1.txt a/2.log a/b/3.txt "),
        ("a*/*.txt", "a/1.txt ab/5.txt "),
        ("**/[35].txt", "a/b/3.txt ab/5.txt "),
        ("a/{2.log,_SUCCESS}", "a/2.log a/_SUCCESS "),
    ] {
        assert_eq!(site.stdout(&format!("quern sort -q \"$ROOT/{pattern}\" - | tr '\\n' ' '")), found);
    }
    site.assert_fails("quern count $ROOT/none", &[&site.path("none"), "no such file"]);
    site.assert_fails("quern count $ROOT/a/*.gz", &["no file matches"]);
}

pub fn each_mode_does_what_it_says(site: &Site) {
    site.write([("in.txt", "a b\nb\n"), ("empty.txt", ""), ("mine/notes", "n")]);
    let run =
        |output, mode| runner(site, word_count, "in.txt", output).partitions(2).mode(mode).run().map(drop);
    for output in ["new/deep/parts", "new/one.csv", "replaced.txt"] {
        run(output, Mode::Create).unwrap();
        assert!(run(output, Mode::Create).unwrap_err().to_string().contains("already holds data"));
        run(output, Mode::Append).unwrap();
    }
    run("replaced.txt", Mode::Overwrite).unwrap();
    assert!(run("mine", Mode::Overwrite).unwrap_err().to_string().contains("no job's part file"));
    runner(site, |job| job.read::<str>("input").write("output"), "empty.txt", "nothing").run().unwrap();
    let twice = |job: &Job| job.read::<str>("input").union(job.read::<str>("input")).write("output");
    runner(site, twice, "in.txt", "union").run().unwrap();

    let mut seen = site.tree();
    let union = String::from_iter(
        seen.extract_if(.., |name, _| name.starts_with("union/part-")).map(|(_, text)| text),
    );
    assert_eq!(union, "a b\nb\na b\nb\n");
    let expected = tree([
        ("empty.txt", ""),
        ("in.txt", "a b\nb\n"),
        ("mine/notes", "n"),
        ("new/deep/parts/_SUCCESS", ""),
        ("new/deep/parts/part-r-00000", "a\t1\n"),
        ("new/deep/parts/part-r-00001", "b\t2\n"),
        ("new/deep/parts/part-r-00002", "a\t1\n"),
        ("new/deep/parts/part-r-00003", "b\t2\n"),
        ("new/one.csv", "key,value\na,1\nb,2\na,1\nb,2\n"),
        ("nothing/_SUCCESS", ""),
        ("nothing/part-m-00000", ""),
        ("replaced.txt", "a\t1\nb\t2\n"),
        ("union/_SUCCESS", ""),
    ]);
    assert_eq!(seen, expected);
    site.assert_no_uploads();
}

pub fn y5_an_overwrite_is_whole_or_not_at_all(site: &Site) {
    site.write((0..8).map(|n| (format!("out/part-r-{n:05}"), ["a\n", "b\n"][n % 2])));
    site.write([("out/_SUCCESS", ""), ("old.txt", "old")]);
    let before = site.tree();
    let fail_at_the_last_key = |job: &Job| {
        let lines = job.read::<str>("input").map(|line, out| out.emit(line, 1)).sum();
        lines
            .transform(|pair, out| if pair.0 == "b" { Err("no".into()) } else { out.emit_ref(pair) })
            .write("output")
    };
    for output in ["out", "old.txt", "new/out", "new/out.txt"] {
        let failing = runner(site, fail_at_the_last_key, "out", output).threads(1).partitions(2);
        assert!(failing.mode(Mode::Overwrite).run().unwrap_err().to_string().contains("no (at"));
    }
    assert_eq!(site.tree(), before);
    site.assert_no_uploads();

    runner(site, word_count, "out", "out").partitions(2).mode(Mode::Overwrite).run().unwrap();
    let after = [
        ("old.txt", "old"),
        ("out/_SUCCESS", ""),
        ("out/part-r-00000", "a\t4\n"),
        ("out/part-r-00001", "b\t4\n"),
    ];
    assert_eq!(site.tree(), tree(after));
}

/// As on a cluster: the writers belong to other processes, and two of them run for each task.
pub fn one_attempt_of_each_task_is_committed(site: &Site) {
    for output in ["parts", "one.txt"] {
        let sink = |is_driver| -> std::sync::Arc<dyn Sink<str>> {
            let resources =
                Resources { threads: 1, max_record_bytes: 99, temp_dir: std::env::temp_dir(), is_driver };
            let location = Location::new(site.fs(), &Url::parse(&site.url(output)).unwrap()).unwrap();
            open_sink(location, Mode::Create, Feeds::One, &resources).unwrap()
        };
        let attempt = |index, number| {
            let attempt = Attempt { job: 7, task: TaskId { stage: 1, index }, number };
            let mut writer = sink(false).writer(Part { attempt, branch: 0, shuffled: true }).unwrap();
            writer.push(&format!("task {index}, attempt {number}")).unwrap();
            writer.finish().unwrap()
        };
        let driver = sink(true);
        driver.begin().unwrap();
        let [first, _, _, second] = [attempt(0, 0), attempt(0, 1), attempt(1, 0), attempt(1, 1)];
        driver.prepare(vec![first, second]).and_then(|()| driver.commit()).unwrap();
    }
    let (first, second) = ("task 0, attempt 0\n", "task 1, attempt 1\n");
    let both = [first, second].concat();
    assert_eq!(
        site.tree(),
        tree([
            ("one.txt", &both),
            ("parts/_SUCCESS", ""),
            ("parts/part-r-00000", first),
            ("parts/part-r-00001", second)
        ])
    );
    site.assert_no_uploads();
}

/// A command that has taken more input than a pipe holds, and is waiting for the rest.
pub fn start(site: &Site, command: &str) -> Child {
    let mut child =
        site.script(&format!("exec {command}")).stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.as_mut().unwrap().write_all("0123456789abcde\n".repeat(1 << 20).as_bytes()).unwrap();
    child
}

pub fn an_interrupted_or_killed_job_shows_nothing(site: &Site) {
    let mut job = start(site, "quern wordcount - $ROOT/out");
    site.assert_fails("echo a | quern wordcount - $ROOT/out", &["being written already"]);
    let _open_input = job.stdin.take();
    site.stdout(&format!("kill -INT {}", job.id()));
    assert_eq!(job.wait().unwrap().signal(), Some(2));
    assert_eq!(site.tree(), tree([]));
    site.assert_fails("quern count $ROOT/out", &["no such file"]);

    let mut job = start(site, "quern wordcount - $ROOT/out");
    job.kill().and_then(|()| job.wait()).unwrap();
    site.assert_fails("quern count $ROOT/out", &["out"]);
    site.stdout("echo a | quern wordcount - $ROOT/out");
    assert_eq!(site.tree(), tree([("out/_SUCCESS", ""), ("out/part-r-00000", "a\t1\n")]));
}

pub fn memory_covers_the_buffers(site: &Site) {
    let script = "seq -f %099g 2000000 | quern fs put - $ROOT/in
                  quern sort -q --threads 8 --memory 128MiB $ROOT/in $ROOT/out & job=$!
                  while peak=$(grep VmHWM /proc/$job/status 2> /dev/null); do last=$peak; sleep 0.01; done
                  wait $job; quern fs rm -r $ROOT >&2; echo $last | cut -d ' ' -f 2";
    let mebibytes = site.stdout(script).trim().parse::<u32>().unwrap() >> 10;
    assert!((32..=128).contains(&mebibytes), "{mebibytes} MiB");
}
