//! Each example, as a program, on the files in `data/`.

use std::process::Command;

macro_rules! run {
    ($program:literal $(, $argument:expr)*) => {{
        let mut command = Command::new(env!(concat!("CARGO_BIN_EXE_", $program)));
        let output = command$(.arg($argument))*.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/data")).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(output.status.success(), "{stderr}");
        (stdout, stderr)
    }};
}

#[test]
fn wordcount() {
    let counts =
        "baby\t1\nboy\t1\nhadoop\t3\nhandcome\t1\nhive\t1\ninside\t2\nlove\t1\nsalary\t1\nwalter\t1\n";
    assert_eq!(run!("wordcount", "words.txt", "-").0, counts);
}

#[test]
fn student_totals() {
    assert_eq!(run!("student_totals", "scores.txt", "-").0, "jack\t168\t15\ntome\t79\t16\njane\t133\t14\n");
    let as_csv = "scores.txt?format=csv&delimiter=space&header=false";
    assert_eq!(run!("student_totals", as_csv, "-?delimiter= ").0, "jack 168 15\ntome 79 16\njane 133 14\n");
}

#[test]
fn join() {
    let sales = "customer,name,item\n1,Acme,rope\n1,Acme,anvil\n2,\"Bolt, Nut & Co\",washer\n3,,glue\n";
    assert_eq!(run!("join", "customers.csv", "orders.csv", "-?format=csv").0, sales);
    assert_eq!(
        run!("join", "orders.csv", "--output", "-?format=csv", "--customers", "customers.csv").0,
        sales
    );
}

#[test]
fn secondary_sort() {
    assert_eq!(run!("secondary_sort", "visits.jsonl", "-").0, "v1\t/ > /docs\nv2\t/shop > /cart > /pay\n");
}

#[test]
fn frequent_words() {
    let (words, summary) = run!("frequent_words", "--min-count", "2", "words.txt", "-");
    assert_eq!(words, "hadoop\t3\ninside\t2\n");
    assert!(summary.ends_with("\n  rare words: 7\n"), "{summary}");
    assert_eq!(run!("frequent_words", "words.txt", "-", "--min-count=3").0, "hadoop\t3\n");
}

#[test]
fn help_comes_from_the_plan() {
    let help = run!("frequent_words", "--help").0;
    for line in [
        "List words, the most",
        "[OPTIONS] INPUT... OUTPUT",
        "--min-count <VALUE>",
        "less often [default: 1]",
        "--memory",
    ] {
        assert!(help.contains(line), "{line:?} not in {help}");
    }
    assert!(run!("join", "-h").0.contains("join [OPTIONS] CUSTOMERS ORDERS OUTPUT"));
}

#[test]
fn a_wrong_param_is_a_usage_error() {
    let output = Command::new(env!("CARGO_BIN_EXE_frequent_words"))
        .args(["--min-count", "many", "-", "-"])
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8(output.stderr).unwrap().contains("--min-count: invalid digit"));
}
