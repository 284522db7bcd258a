//! Which files an input names.

use crate::support::*;

fn lines(dir: &Dir, pattern: &str) -> String {
    read_split::<String>(&dir.path(pattern), u64::MAX).unwrap().join(" ")
}

#[test]
fn directories_and_patterns_skip_hidden_names() {
    let dir = Dir::new();
    for name in
        ["a1.txt", "a2.log", "b.txt", "_SUCCESS", ".a.crc", "day=1/c.txt", "day=1/deep/d.txt", "_tmp/e.txt"]
    {
        dir.file(&format!("in/{name}"), name);
    }
    assert_eq!(lines(&dir, "in"), "a1.txt a2.log b.txt day=1/c.txt day=1/deep/d.txt");
    assert_eq!(lines(&dir, "in/*"), lines(&dir, "in/"));
    assert_eq!(lines(&dir, "in/*.txt"), "a1.txt b.txt");
    assert_eq!(lines(&dir, "in/a?.*"), "a1.txt a2.log");
    assert_eq!(lines(&dir, "in/[^a].txt?format=text"), "b.txt");
    assert_eq!(lines(&dir, "in/{b,a[12],a1,z*}.txt"), "a1.txt b.txt");
    assert_eq!(lines(&dir, "in/**/[c-e].txt"), "day=1/c.txt day=1/deep/d.txt");
    assert_eq!(lines(&dir, "in/_tmp"), "_tmp/e.txt");
    assert_eq!(lines(&dir, "in/.a.crc"), ".a.crc");
}

#[test]
fn a_name_that_looks_like_a_url_or_pattern_still_opens() {
    let dir = Dir::new();
    for name in ["what?.txt", "a?format=csv", "100% #1.txt", "a%20b", "[x] {y}*", "日本語.txt"] {
        dir.file(name, name);
        assert_eq!(lines(&dir, name), name);
        assert_eq!(lines(&dir, &format!("{name}?encoding=utf-8")), name);
    }
    let url = format!("file://{}", dir.path("100%25%20%231.txt"));
    assert_eq!(read_split::<String>(&url, 9).unwrap(), ["100% #1.txt"]);
}

#[test]
fn what_is_not_there_is_an_error_but_an_empty_directory_is_not() {
    let dir = Dir::new();
    let read = |url: &str| read_split::<String>(url, 9);
    assert_eq!(lines(&dir, ""), "");
    assert_fails(read(&dir.path("a.txt")), &["a.txt", "no such file"]);
    assert_fails(read(&dir.path("{.,typo}")), &["typo", "no such file"]);
    assert_fails(read("{}"), &["no such file"]);
    assert_fails(read("?encoding=gbk"), &["no path"]);
    assert_fails(read(&dir.path("*.txt")), &["no file matches"]);
    assert_fails(read(&dir.file("a.orc", "PAR1")), &[".orc files are not supported"]);
    assert_fails(read(&dir.path("?fromat=csv")), &["did you mean `format`"]);
    assert_fails(read(&dir.path("?format=cvs")), &["csv"]);
    let error = read("nosuch://me:s3cret@host/t?password=s3cret").unwrap_err().to_string();
    assert!(error.contains("nosuch://") && !error.contains("s3cret"), "{error}");
}

#[test]
fn thousands_of_small_files_make_few_tasks_and_keep_their_order() {
    let dir = Dir::new();
    let lines: Vec<_> = (0..5000).map(|n| format!("{n:04}\n")).collect();
    lines.iter().for_each(|line| drop(dir.file(&format!("in/{}", line.trim()), line)));
    runner(copy::<str>, &dir.path("in"), &dir.path("out")).threads(2).run().unwrap();
    let parts = dir.tree("out");
    assert!(parts.len() < 12, "{} parts", parts.len());
    assert!(String::from_iter(parts.into_values()) == lines.concat());
}
