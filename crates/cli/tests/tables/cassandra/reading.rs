use super::{Keyspace, lines, on_both};
use crate::db::sorted;

#[test]
#[ignore = "needs servers: run dev/test"]
fn k1_the_whole_ring_is_read_in_any_number_of_splits() {
    on_both(|keyspace| {
        keyspace.cql("CREATE TABLE t (id int PRIMARY KEY, v int)");
        keyspace.load("t", lines("id,v", (0..10_000).map(|id| format!("{id},1"))));
        for (split_size, splits) in [("64MiB", 1), ("32MiB", 2), ("10MiB", 7), ("67109", 1000)] {
            for table in ["t?columns=id", "t?columns=id&where=v = 1"] {
                let (ids, found) = keyspace.in_splits(&keyspace.url(table), split_size);
                let ids = Vec::from_iter(ids.lines().map(|id| id.parse::<u32>().unwrap()));
                assert_eq!((ids.len(), ids.iter().sum()), (10_000, 49_995_000), "{table} in {splits}");
                assert!((splits - splits / 100..=splits).contains(&found), "{found} splits");
            }
        }
    });
}

#[test]
#[ignore = "needs a server: run dev/test"]
fn k2_only_the_lack_of_a_paging_state_ends_a_scan() {
    let keyspace = Keyspace::new("cassandra");
    keyspace.cql("CREATE TABLE t (id int PRIMARY KEY, v int)");
    keyspace
        .load("t", lines("id,v", (0..300).map(|id| format!("{id},{}", if id % 200 == 7 { 9 } else { 0 }))));
    let url = keyspace.url("t?where=v = 9&page_size=1");
    assert_eq!(sorted(&keyspace.csv(&url)), ["207,9", "7,9"]);

    let port = keyspace.server.get("CASSANDRA_PORT");
    let (relayed, emptied) = super::empty_pages::relay(port);
    assert_eq!(
        sorted(&keyspace.csv(&url.replace(&format!(":{port}/"), &format!(":{relayed}/")))),
        ["207,9", "7,9"]
    );
    assert!(emptied.load(std::sync::atomic::Ordering::SeqCst) >= 2);
}

#[test]
#[ignore = "needs a server: run dev/test"]
fn k4_a_table_is_counted_where_count_times_out() {
    let keyspace = Keyspace::new("cassandra-strict");
    keyspace.cql("CREATE TABLE t (p int, c int, PRIMARY KEY (p, c))");
    keyspace.load("t", lines("p,c", (0..2_001_000).map(|c| format!("{},{c}", (c - 1_999_999).max(0)))));
    let count = format!("echo 'SELECT count(*) FROM {}.t;' | $CQL", keyspace.name);
    let refusal = keyspace.server.command("sh").args(["-c", &count]).output().unwrap();
    let refusal = String::from_utf8(refusal.stderr).unwrap();
    assert!(refusal.contains("timed out"), "{refusal}");
    assert_eq!([keyspace.count("t"), keyspace.count("t?where=p = 0")], [2_001_000, 2_000_000]);
    // No page of this size comes in time, so it must ask for less.
    assert_eq!(keyspace.count("t?where=p = 0&page_size=2000000"), 2_000_000);
}

#[test]
#[ignore = "needs servers: run dev/test"]
fn conditions_queries_and_views() {
    on_both(|keyspace| {
        keyspace.cql(
            "CREATE TABLE people (a int, b text, c int, first_name text, PRIMARY KEY ((a, b), c));
             INSERT INTO people (a, b, c, first_name) VALUES (1, 'x', 1, 'ann');
             INSERT INTO people (a, b, c, first_name) VALUES (1, 'x', 2, 'bo');
             INSERT INTO people (a, b, c) VALUES (1, 'y', 1);
             INSERT INTO people (a, b, c, first_name) VALUES (2, 'x', 3, 'cy')",
        );
        for (table, rows) in [
            ("People?columns=First Name,c", ",1 ann,1 bo,2 cy,3"),
            ("people?columns=c&where=a = 1 AND b = 'x'", "1 2"),
            ("people?columns=c&where=a IN (1, 2) AND b = 'x' AND c > 1 -- why not", "2 3"),
            ("people?columns=c&where=a = 1 AND b = 'x' AND first_name = 'bo'", "2"),
            ("people?columns=b&where=a = 1", "x x y"),
            ("people?columns=b&where=a > 1 allow filtering;", "x"),
            ("people?columns=a&where=b = 'x' AND c < 3 LIMIT 1", "1"),
            ("people?columns=c&where=token(a, b) >= token(2, 'x') AND token(a, b) <= token(2, 'x')", "3"),
            ("?query=SELECT count(*) FROM people;", "4"),
            (
                "?query=select c, first_name AS who from people&columns=who,c&page_size=1",
                ",1 ann,1 bo,2 cy,3",
            ),
            (
                "?query=SELECT c FROM people WHERE token(a, b) > ? AND token(a, b) <= ? AND c > 1 ALLOW FILTERING",
                "2 3",
            ),
        ] {
            assert_eq!(sorted(&keyspace.csv(&keyspace.url(table))).join(" "), rows, "{table}");
            assert_eq!(keyspace.count(table), rows.split(' ').count() as u64, "{table}");
        }
        assert_eq!(
            keyspace.quern(&["copy", &keyspace.url("people?where=c = 9"), "-?format=csv"]),
            "a,b,c,first_name\n"
        );
        assert_eq!(keyspace.quern(&["show", "-n", "2", &keyspace.url("people")]).lines().count(), 4);
        assert!(
            keyspace.quern(&["show", "--schema", &keyspace.url("people")]).contains("text partition key")
        );
        for (table, cause) in [
            ("peple", "did you mean `people`"),
            ("people?columns=first_nam", "did you mean `first_name`"),
            ("people?where=size > 1", "size"),
            ("people?where=a = 1; TRUNCATE people", "cannot read"),
            ("people?consistency=quorm", "did you mean `QUORUM`"),
            ("people?datacenter=datacenter2", "did you mean `datacenter1`"),
            ("?query=TRUNCATE people", "SELECT"),
            ("?query=SELECT c FROM people WHERE token(a, b) >= ? AND token(a, b) <= ?", "markers"),
            ("", "keyspace/table"),
        ] {
            keyspace.assert_fails(&["count", &keyspace.url(table)], &[cause]);
        }
        keyspace.assert_fails(
            &["count", &keyspace.url("people").replace("test_", "tst_")],
            &["no keyspace", "did you mean"],
        );
        assert_eq!(keyspace.cql("SELECT count(*) FROM people"), "4\n");
    });
    let keyspace = Keyspace::new("cassandra-strict");
    keyspace.cql(
        "CREATE TABLE t (k int PRIMARY KEY, v int);
         CREATE MATERIALIZED VIEW by_v AS SELECT * FROM t WHERE v IS NOT NULL AND k IS NOT NULL PRIMARY KEY (v, k)",
    );
    keyspace.load("t", "k,v\n1,2\n");
    assert_eq!(keyspace.csv(&keyspace.url("by_v")), "2,1\n");
}
