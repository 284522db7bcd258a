use quern::Runner;
use quern::prelude::*;

use super::{Keyspace, lines, on_both};

#[test]
#[ignore = "needs a server: run dev/test"]
fn k7_a_copy_keeps_each_cells_write_time_and_ttl() {
    let keyspace = Keyspace::new("cassandra");
    keyspace.cql(
        "CREATE TYPE pair (x int, y int, z int);
         CREATE TABLE t (id int, c int, a text, b text, tags set<text>, steps list<int>, sizes map<int, int>, u pair,
                         shared list<int> STATIC, PRIMARY KEY (id, c));
         INSERT INTO t (id, c, a, tags, steps, u) VALUES (1, 1, 'a', {'p', 'r'}, [2, 3], {x: 1}) USING TTL 90000 AND TIMESTAMP 1000;
         UPDATE t USING TIMESTAMP 2000 SET b = 'b', tags = tags + {'q'}, sizes = {1: 2}, u.z = 3, shared = [7]
             WHERE id = 1 AND c = 1;
         UPDATE t USING TIMESTAMP 2000 AND TTL 70000 SET steps = [1] + steps WHERE id = 1 AND c = 1;
         UPDATE t USING TIMESTAMP 3000 AND TTL 50000 SET steps = steps + [4] WHERE id = 1 AND c = 1;
         INSERT INTO t (id, c, steps) VALUES (1, 2, [5, 5]) USING TIMESTAMP 4000 AND TTL 30000",
    );
    let of_each = |function: &str, table: &str| {
        // The driver cannot read a list with NULLs, so other collections are asked about cell by cell.
        let cells = ["a", "b", "tags['p']", "tags['q']", "tags['r']", "steps", "sizes[1]", "u.x", "u.z"];
        let selects = cells.map(|name| format!("SELECT {function}({name}) FROM {table}"));
        keyspace.cql(&selects.join("; ")).replace('\n', " ")
    };
    // To the nearest ten thousand seconds.
    let ttls = |table| {
        let ttls = of_each("TTL", table);
        let round =
            |word: &str| word.parse().map_or(word.to_owned(), |ttl: u32| ttl.div_ceil(10_000).to_string());
        Vec::from_iter(ttls.split([' ', ',', '[', ']']).map(round)).join(" ")
    };
    let values = |table: &str| keyspace.select(&format!("SELECT JSON * FROM {table}"));
    let expected = (values("t"), of_each("WRITETIME", "t"), ttls("t"));
    assert!(
        expected
            .1
            .starts_with("1000 NULL 2000 NULL 1000 NULL 2000 NULL 1000 NULL [2000, 1000, 1000, 3000] [4000,"),
        "{}",
        expected.1
    );
    for mode in ["create", "upsert"] {
        keyspace.quern(&["copy", &keyspace.url("t"), &keyspace.url("copy"), "--mode", mode]);
        assert_eq!((values("copy"), of_each("WRITETIME", "copy"), ttls("copy")), expected, "{mode}");
    }

    let plan = |job: &Job| job.read_batches("input").write_batches("output");
    let overwrite = |table| {
        let runner = Runner::new(plan).bind("input", keyspace.url("t")).bind("output", keyspace.url(table));
        runner.mode(quern::Mode::Overwrite).run().map(drop)
    };
    assert!(
        overwrite("copy").unwrap_err().to_string().ends_with("add `?timestamp=now`, or truncate it first")
    );
    overwrite("copy?timestamp=now").unwrap();
    assert_eq!((values("copy"), ttls("copy")), (expected.0, expected.2));
    assert!(keyspace.select("SELECT WRITETIME(a) FROM copy LIMIT 1").len() > 15);
}

#[test]
#[ignore = "needs a server: run dev/test"]
fn a_repeated_write_doubles_no_list() {
    let keyspace = Keyspace::new("cassandra");
    keyspace.cql("CREATE TABLE t (id int PRIMARY KEY, steps list<int>)");
    keyspace.load("t", lines("id,steps", (0..3000).map(|id| format!("{id},\"[{id},1]\""))));
    keyspace.cql("UPDATE t SET steps = steps + [2] WHERE id IN (1, 2, 3)");
    let (port, budget) = (
        keyspace.server.get("CASSANDRA_PORT"),
        std::sync::Arc::new(std::sync::atomic::AtomicI64::new(50_000)),
    );
    // The answers to writes that have arrived are lost with the connection.
    let relayed = format!(":{}/", crate::relay::relay(port, budget.clone()));
    keyspace.copy(&keyspace.url("t"), &keyspace.url("copy").replace(&format!(":{port}/"), &relayed));
    assert!(budget.load(std::sync::atomic::Ordering::SeqCst) < 0);
    assert!(keyspace.cql("SELECT JSON * FROM copy") == keyspace.cql("SELECT JSON * FROM t"));
    keyspace.assert_fails(
        &["copy", "in.csv", &keyspace.url("t?timestamp=5"), "--mode", "upsert"],
        &["double the list `steps`"],
    );
}

#[test]
#[ignore = "needs a server: run dev/test"]
fn options_set_the_write_time_the_ttl_and_what_null_does() {
    let keyspace = Keyspace::new("cassandra");
    keyspace.cql("CREATE TABLE t (id int PRIMARY KEY, a text, b text) WITH default_time_to_live = 90000");
    let ttl = || keyspace.select("SELECT TTL(a) FROM t").parse().map_or(0, |ttl: u32| ttl.div_ceil(10_000));
    keyspace.load("t?timestamp=1970-01-01T00:00:01Z", "id,a,b\n1,x,y\n");
    assert_eq!((keyspace.select("SELECT WRITETIME(a) FROM t"), ttl()), ("1000000".to_owned(), 9));
    keyspace.load("t?ttl=20000&timestamp=1000001", "id,a,b\n1,z,\n");
    assert_eq!((keyspace.select("SELECT a, b, WRITETIME(a) FROM t"), ttl()), ("z y 1000001".to_owned(), 2));
    keyspace.load("t?ttl=0&nulls=delete", "id,a,b\n1,z,\n");
    assert_eq!((keyspace.select("SELECT a, b FROM t"), ttl()), ("z NULL".to_owned(), 0));

    keyspace.write("in.tsv", "2\tx\ty\n");
    keyspace.assert_fails(&["copy", "in.tsv", &keyspace.url("t"), "--mode", "append"], &["`?columns=`"]);
    keyspace.write("in.csv", "a\nx\n");
    keyspace.assert_fails(&["copy", "in.csv", &keyspace.url("t"), "--mode", "append"], &["its key is id"]);
    keyspace.assert_fails(&["copy", "in.csv", &keyspace.url("other")], &["`?key=`"]);
}

#[test]
#[ignore = "needs a server: run dev/test"]
fn k8_counters_are_read_and_never_written() {
    let keyspace = Keyspace::new("cassandra");
    keyspace.cql("CREATE TABLE t (w text PRIMARY KEY, up counter, down counter); UPDATE t SET up = up + 6 WHERE w = 'a'");
    keyspace.assert_fails(
        &["copy", &keyspace.url("t"), &keyspace.url("t"), "--mode", "append"],
        &["is a counter", "bigint"],
    );
    keyspace.copy(&keyspace.url("t"), &keyspace.url("copy"));
    assert_eq!(
        keyspace.select("SELECT w, up, down FROM t; SELECT w, up, down FROM copy"),
        "a 6 NULL; a 6 NULL"
    );
}

#[test]
#[ignore = "needs a server: run dev/test"]
fn k9_absent_values_make_no_tombstones_and_batches_no_warnings() {
    let keyspace = Keyspace::new("cassandra");
    keyspace.cql("CREATE TABLE t (p int, c int, v text, s set<int>, PRIMARY KEY (p, c))");
    let wide = (0..150_000).map(|c| format!("0,{c},,{}", if c % 2 == 0 { "[]" } else { "" }));
    keyspace.load("t", lines("p,c,v,s", wide.chain((1..3000).map(|p| format!("{p},0,{},", "x".repeat(p))))));
    keyspace.copy(&keyspace.url("t"), &keyspace.url("copy"));
    keyspace.cql("CREATE TABLE sets (p int PRIMARY KEY, s set<int>)");
    keyspace
        .load("sets", lines("p,s", (1..3000).map(|p| format!("{p},\"{:?}\"", Vec::from_iter(0..p % 50)))));
    for (table, rows, has_tombstones) in
        [("t", 152_999, false), ("copy", 152_999, false), ("sets", 2999, true)]
    {
        let dump = keyspace.dump(table);
        assert_eq!(
            (dump.matches("\"row\"").count(), dump.contains("deletion_info")),
            (rows, has_tombstones),
            "{table}"
        );
    }
    let log = std::fs::read_to_string(keyspace.server.get("CASSANDRA_LOG")).unwrap();
    assert_eq!(
        log.lines().find(|line| line.contains(&keyspace.name) && line.to_lowercase().contains("batch")),
        None
    );
}

#[test]
#[ignore = "needs a server: run dev/test"]
fn a_narrower_key_is_noticed_only_if_rows_collapse() {
    let keyspace = Keyspace::new("cassandra");
    keyspace.cql("CREATE TABLE t (p int, c int, PRIMARY KEY (p, c))");
    keyspace.load("t", "p,c\n1,1\n1,2\n2,3\n");
    keyspace.assert_fails(
        &["copy", &keyspace.url("t"), &keyspace.url("by_p?key=p")],
        &["two different rows have the key p=1"],
    );
    keyspace.copy(&keyspace.url("t"), &keyspace.url("by_c?key=c"));
    assert_eq!(keyspace.select("SELECT c, p FROM by_c WHERE c IN (1, 2, 3)"), "1 1; 2 1; 3 2");
}

#[test]
#[ignore = "needs servers: run dev/test"]
fn typed_records_have_collections_as_fields() {
    use std::collections::{BTreeMap, BTreeSet};
    type Row = (u8, BTreeSet<String>, BTreeMap<i32, Vec<f32>>);
    on_both(|keyspace| {
        keyspace
            .cql("CREATE TABLE t (id int PRIMARY KEY, tags set<text>, runs map<int, frozen<list<float>>>)");
        let rows: Vec<Row> = vec![(1, ["a".to_owned()].into(), [(-1, vec![0.1])].into())];
        let url = keyspace.url("t?columns=id,tags,runs");
        crate::records::write(keyspace, rows.clone(), &url).unwrap();
        assert_eq!(
            keyspace.select("SELECT JSON * FROM t"),
            r#"{"id": 1, "runs": {"-1": [0.1]}, "tags": ["a"]}"#
        );
        assert_eq!(crate::records::read::<Row>(&url).unwrap(), rows);
    });
}
