use tempfile::tempdir;

use crate::*;

#[test]
fn wordcount_takes_several_inputs_and_ends_with_a_summary() {
    let dir = tempdir().unwrap();
    let (code, stdout, stderr) =
        run(&dir, "echo 'b a' > a; echo b | gzip > b.gz; echo c | quern wordcount a b.gz - out && cat out/*");
    assert_eq!((code, stdout.as_str()), (0, "a\t1\nb\t2\nc\t1\n"));
    assert!(
        stderr.starts_with("read 3 records (") && stderr.contains("wrote 3 records (12 B) in "),
        "{stderr}"
    );
    assert_eq!(
        run(&dir, "quern wordcount --quiet --output=- --input a --input <(echo a)"),
        (0, "a\t2\nb\t1\n".into(), String::new())
    );
}

#[test]
fn wordcount_and_sort_agree_with_coreutils_on_real_text() {
    let dir = tempdir().unwrap();
    let licence = concat!(env!("CARGO_MANIFEST_DIR"), "/../../LICENSE");
    stdout(&dir, &format!("for n in $(seq 300); do sed \"s/e/$n/\" '{licence}'; done > in"));
    let counted =
        "tr -s ' \\t\\f' '\\n' < in | grep . | LC_ALL=C sort | uniq -c | awk '{print $2 \"\\t\" $1}'";
    for flags in ["", "--memory 16MiB --split-size 100KB --partitions 7"] {
        stdout(&dir, &format!("cmp <(quern wordcount {flags} in -) <({counted})"));
        stdout(&dir, &format!("cmp <(quern sort {flags} - - < in) <(LC_ALL=C sort in)"));
    }
}

#[test]
fn count_prints_the_number_alone() {
    let dir = tempdir().unwrap();
    assert_eq!(stdout(&dir, "printf 'a\\n\\nb' | quern count -"), "3\n");
    assert_eq!(stdout(&dir, "quern count /dev/null"), "0\n");
    assert_eq!(stdout(&dir, "printf 'id,note\\n1,\"a\\nb\"\\n' | quern count '-?format=csv'"), "1\n");
    assert_eq!(
        stdout(&dir, "printf 'w\\nb\\na\\n' | quern sort -q '-?format=csv' '-?format=jsonl'"),
        "\"a\"\n\"b\"\n"
    );
}

#[test]
fn a_closed_pipe_is_no_error_but_a_full_device_is() {
    let dir = tempdir().unwrap();
    assert_eq!(run(&dir, "seq 300000 | quern sort -q - - | head -1"), (0, "1\n".into(), String::new()));
    if cfg!(target_os = "linux") {
        assert_exits(&dir, "seq 3 | quern sort - - > /dev/full", 1, "No space left");
        assert_exits(&dir, "seq 3 | quern count - > /dev/full", 1, "No space left");
    }
}

#[test]
fn mistakes_exit_with_2_and_failures_with_1() {
    let dir = tempdir().unwrap();
    assert_exits(&dir, "quern", 2, "wordcount");
    assert_exits(&dir, "quern wordcout a b", 2, "'wordcount'");
    assert_exits(&dir, "quern sort a", 2, "no URL for OUTPUT");
    assert_exits(&dir, "quern sort --memroy 1G a b", 2, "--memory");
    assert_exits(&dir, "quern sort --memory 12 a b", 2, "at least 16MiB");
    assert_exits(&dir, "quern sort missing out", 1, "quern sort: cannot read missing");
    assert_exits(&dir, "echo a | quern sort - - out", 1, "stdin can be read only once");
    assert_exits(&dir, "printf 'a\\n\\xff' | quern wordcount - -", 1, "stdin, line 2");
    assert_eq!(stdout(&dir, "ls -A"), "");
    assert!(stdout(&dir, "quern help sort").contains("Usage: quern sort [OPTIONS] INPUT... OUTPUT"));
}

#[test]
fn a_command_can_be_a_worker() {
    let dir = tempdir().unwrap();
    assert_eq!(stdout(&dir, "quern sort --quern-worker < /dev/null"), "\0quern worker\n");
    let garbage = "echo 'this is no message' | quern sort --quern-worker | grep -ac 'connection.*broke'";
    assert_eq!(run(&dir, garbage), (1, "1\n".into(), String::new()));
}
