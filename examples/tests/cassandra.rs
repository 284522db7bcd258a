//! The examples from and to Cassandra, checked with its Python driver and Hadoop's own shell.

use quern_testkit::{Server, stdout_of};

const COUNTS: &str =
    "baby\t1\nboy\t1\nhadoop\t3\nhandcome\t1\nhive\t1\ninside\t2\nlove\t1\nsalary\t1\nwalter\t1\n";

fn cql(server: &Server, statements: &str) -> String {
    stdout_of(server.command("sh").args(["-c", r#"printf '%s;' "$0" | $CQL"#, statements]))
}

/// Makes `tables` in a new keyspace, and gives its URL.
fn keyspace(server: &Server, name: &str, tables: &str) -> String {
    let replication = "{'class': 'SimpleStrategy', 'replication_factor': 1}";
    cql(
        server,
        &format!(
            "DROP KEYSPACE IF EXISTS {name}; CREATE KEYSPACE {name} WITH replication = {replication}; USE {name}; {tables}"
        ),
    );
    format!("{}/{name}", server.get("CASSANDRA_URL"))
}

#[test]
#[ignore = "needs servers: run dev/test"]
fn wordcount() {
    let (cassandra, hdfs) = (Server::start("cassandra"), Server::start("hdfs"));
    let insert = |line| format!("; INSERT INTO inputs (id, line) VALUES (uuid(), '{line}')");
    let tables = "CREATE TABLE inputs (id uuid PRIMARY KEY, line text); CREATE TABLE output_words (word text PRIMARY KEY, count_num text)";
    let rows = String::from_iter(include_str!("../data/words.txt").lines().map(insert));
    let url = keyspace(&cassandra, "cql3_wordcount", &format!("{tables}{rows}"));
    let run = |options: &str, output: &str| {
        stdout_of(
            hdfs.command(env!("CARGO_BIN_EXE_wordcount"))
                .args([&format!("{url}/inputs?columns=line{options}"), output]),
        )
    };

    let cases = [
        ("", COUNTS),
        ("&page_size=3", COUNTS),
        ("&where=line = 'baby love hadoop'", "baby\t1\nhadoop\t1\nlove\t1\n"),
    ];
    for (number, (options, counts)) in cases.into_iter().enumerate() {
        let output = format!("{}/from-cassandra-{}-{number}", hdfs.get("HDFS_URL"), std::process::id());
        run(options, &output);
        assert_eq!(stdout_of(hdfs.hadoop().args(["fs", "-cat", &format!("{output}/part-r-*")])), counts);
    }

    run("", &format!("{url}/output_words"));
    let rows = cql(&cassandra, "SELECT word, count_num FROM cql3_wordcount.output_words");
    let mut rows = Vec::from_iter(rows.split_inclusive('\n'));
    rows.sort_unstable();
    assert_eq!(rows.concat(), COUNTS);
}

#[test]
#[ignore = "needs servers: run dev/test"]
fn equal_lines_on_both_partitioners() {
    let hdfs = Server::start("hdfs");
    let input = format!("{}/lines-{}.txt", hdfs.get("HDFS_URL"), std::process::id());
    stdout_of(hdfs.hadoop().args([
        "fs",
        "-put",
        concat!(env!("CARGO_MANIFEST_DIR"), "/data/lines.txt"),
        &input,
    ]));
    for cassandra in ["cassandra", "cassandra-strict"].map(Server::start) {
        let url = keyspace(
            &cassandra,
            "wide",
            "CREATE TABLE outputs (key text, column1 text, value text, PRIMARY KEY (key, column1))",
        );
        stdout_of(hdfs.command(env!("CARGO_BIN_EXE_equal_lines")).args([&input, &format!("{url}/outputs")]));
        assert_eq!(
            cql(&cassandra, "SELECT * FROM wide.outputs"),
            "count\tfoobar\t1\ncount\tfuga\t1\ncount\thoge\t3\n"
        );
    }
}
