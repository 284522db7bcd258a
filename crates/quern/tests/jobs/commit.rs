//! An output shows all of a job or none of it.

use std::collections::BTreeMap;

use quern::Mode;
use quern::prelude::*;

use crate::support::*;

pub fn with_eight_old_parts() -> Dir {
    let dir = Dir::new();
    (0..8).for_each(|n| drop(dir.file(&format!("out/part-r-{n:05}"), format!("old{n}\t1\n"))));
    dir.file("out/_SUCCESS", "");
    dir.file("in.txt", "a b\nb c d\n");
    dir
}

pub fn two_new_parts() -> BTreeMap<String, String> {
    let parts = [("_SUCCESS", ""), ("part-r-00000", "a\t1\nb\t2\n"), ("part-r-00001", "c\t1\nd\t1\n")];
    parts.map(|(name, text)| (name.to_owned(), text.to_owned())).into()
}

fn fail_at_the_last_key(job: &Job) -> Result {
    let counts = job
        .read::<str>("input")
        .map(|line, out| quern::words(line).try_for_each(|word| out.emit(word, 1)))
        .sum();
    counts
        .transform(|pair, out| if pair.0 == "d" { Err("no".into()) } else { out.emit_ref(pair) })
        .write("output")
}

#[test]
fn nothing_is_replaced_unasked() {
    let dir = with_eight_old_parts();
    dir.file("old.txt", "old");
    dir.file("plain", "old");
    let before = dir.tree("");
    for output in ["out", "old.txt", "in.txt"] {
        assert_fails(
            runner(word_count, &dir.path("in.txt"), &dir.path(output)).run(),
            &[output, "--mode overwrite"],
        );
    }
    assert_fails(
        runner(word_count, &dir.path("in.txt"), &dir.path("plain")).mode(Mode::Overwrite).run(),
        &["is a file"],
    );
    assert_fails(
        runner(word_count, &dir.path("in.txt"), &dir.path("")).mode(Mode::Overwrite).run(),
        &["no job's part file"],
    );
    assert_eq!(dir.tree(""), before);
}

#[test]
fn an_absent_or_empty_output_is_filled() {
    let dir = with_eight_old_parts();
    std::fs::create_dir(dir.path("empty")).unwrap();
    for output in ["empty", "new/deep/parts", "slash.csv/"] {
        runner(word_count, &dir.path("in.txt"), &dir.path(output)).partitions(2).run().unwrap();
        assert_eq!(dir.tree(output), two_new_parts());
    }
    runner(word_count, &dir.path("in.txt"), &dir.file("one.csv", "")).partitions(3).run().unwrap();
    assert_eq!(dir.text("one.csv"), "key,value\na,1\nb,2\nc,1\nd,1\n");
    runner(word_count, &dir.file("nothing.txt", ""), &dir.path("none")).run().unwrap();
    assert_eq!(dir.names("none"), ["_SUCCESS", "part-r-00000"]);
    assert!(!dir.names("").iter().any(|name| name.contains("quern")));
}

#[test]
fn an_overwrite_leaves_only_the_new_parts() {
    let dir = with_eight_old_parts();
    dir.file("out/.part-r-00000.crc", "stale");
    runner(word_count, &dir.path("in.txt"), &dir.path("out"))
        .mode(Mode::Overwrite)
        .partitions(2)
        .run()
        .unwrap();
    assert_eq!(dir.tree("out"), two_new_parts());
}

#[test]
fn a_failed_job_leaves_everything_as_it_was() {
    let dir = with_eight_old_parts();
    dir.file("old.txt", "old\n");
    let before = dir.tree("");
    for mode in [Mode::Overwrite, Mode::Append] {
        for output in ["out", "old.txt", "new/deep/parts", "new/one.txt"] {
            let job =
                runner(fail_at_the_last_key, &dir.path("in.txt"), &dir.path(output)).mode(mode).partitions(4);
            assert_fails(job.threads(1).run(), &["key \"d\": no"]);
            assert_eq!(dir.tree(""), before, "{output}");
        }
    }
}

#[test]
fn an_output_can_overwrite_its_own_input() {
    let dir = with_eight_old_parts();
    runner(word_count, &dir.path("out"), &dir.path("out")).mode(Mode::Overwrite).run().unwrap();
    assert_eq!(dir.names("out"), ["_SUCCESS", "part-r-00000"]);
    assert_eq!(
        dir.text("out/part-r-00000"),
        String::from_iter((0..8).map(|n| format!("old{n}\t1\n"))).replacen("", "1\t8\n", 1)
    );
    runner(word_count, &dir.path("in.txt"), &dir.path("in.txt")).mode(Mode::Overwrite).run().unwrap();
    assert_eq!(dir.text("in.txt"), "a\t1\nb\t2\nc\t1\nd\t1\n");
}

#[test]
fn an_append_continues_the_parts_or_the_file() {
    let dir = with_eight_old_parts();
    let append =
        |output: &str| runner(word_count, &dir.path("in.txt"), output).mode(Mode::Append).partitions(2).run();
    append(&dir.path("out")).unwrap();
    assert_eq!(dir.names("out").len(), 11);
    assert_eq!([dir.text("out/part-r-00007"), dir.text("out/part-r-00009")], ["old7\t1\n", "c\t1\nd\t1\n"]);

    append(&dir.file("one.csv", "Key,Value\nno line end,0")).unwrap();
    assert_eq!(dir.text("one.csv"), "Key,Value\nno line end,0\na,1\nb,2\nc,1\nd,1\n");
    (0..2).for_each(|_| drop(append(&dir.path("two.csv.gz")).unwrap()));
    assert_eq!(read_split::<(String, u8)>(&dir.path("two.csv.gz"), 9).unwrap().len(), 8);
    assert_fails(append(&dir.file("other.csv", "x,y\n1,2\n")), &["its columns are x, y"]);
    assert_fails(append(&dir.file("semicolons.csv", "key;value\n")), &["delimiter=;"]);
    append(&dir.file("header.csv", "key,value")).unwrap();
    assert!(dir.text("header.csv").starts_with("key,value\na,1\n"));
    assert_fails(append(&dir.file("swapped.tsv", "value\tkey\n")), &["its columns are value, key"]);
    assert_fails(append(&dir.file("open.csv", "key,value\nx,\"1")), &["line 2", "never closes"]);
    assert_fails(append(&dir.file("gbk.txt", b"\xD6\xD0\n")), &["line 1", "encoding="]);
    assert_fails(append(&dir.file("wide.txt", b"\xFF\xFEa\0")), &["UTF-16LE"]);
}

#[test]
fn several_outputs_are_committed_together() {
    let dir = with_eight_old_parts();
    let before = dir.tree("");
    let plan = |job: &Job| job.read::<str>("input").write("first").and_then(|()| fail_at_the_last_key(job));
    let run = |first: &str| {
        runner(plan, &dir.path("in.txt"), &dir.path("new/second")).bind("first", dir.path(first)).run()
    };
    assert_fails(run("new/first"), &["no"]);
    assert_fails(run("new"), &["lies inside"]);
    assert_fails(run("new/second"), &["another output of this one"]);
    assert_eq!(dir.tree(""), before);
}

#[cfg(unix)]
#[test]
fn an_overwrite_keeps_permissions_and_links() {
    use std::os::unix::fs::PermissionsExt;
    let dir = with_eight_old_parts();
    std::os::unix::fs::symlink(dir.file("private.txt", "old"), dir.path("link.txt")).unwrap();
    for (target, output, mode) in [("private.txt", "link.txt", 0o600), ("out", "out", 0o700)] {
        std::fs::set_permissions(dir.path(target), PermissionsExt::from_mode(mode)).unwrap();
        runner(word_count, &dir.path("in.txt"), &dir.path(output)).mode(Mode::Overwrite).run().unwrap();
        assert_eq!(std::fs::metadata(dir.path(target)).unwrap().permissions().mode() & 0o777, mode);
    }
    assert!(dir.text("private.txt").starts_with("a\t1\n"));
}
