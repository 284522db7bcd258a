//! Every type of CQL, at its edges.

use super::Keyspace;
use crate::db::{Db, Kind};

/// A type and two of its values.
type Case = (&'static str, &'static str, &'static str);

const TYPES: &[Case] = &[
    ("ascii", "''", "'\\x'"),
    ("text", "'😀 \"a\",\nb'", "'NULL'"),
    ("blob", "0x", "0x00ff5c"),
    ("boolean", "true", "false"),
    ("tinyint", "-128", "127"),
    ("smallint", "-32768", "32767"),
    ("int", "-2147483648", "blobAsInt(0x)"),
    ("bigint", "9223372036854775807", "blobAsBigint(0x)"),
    ("varint", "-123456789012345678901234567890123456789012345", "128"),
    ("decimal", "1.50", "-1234567890123456789012345678901234567890.1E-400"),
    ("decimal", "1E+3", "blobAsDecimal(0x)"),
    ("float", "NaN", "1.2345678e-30"),
    ("double", "-Infinity", "5e-324"),
    ("date", "'0001-01-01'", "4000000000"),
    ("time", "'00:00:00'", "'23:59:59.999999999'"),
    ("timestamp", "-1", "253402300800001"),
    ("timestamp", "'2025-03-09 02:30:00+0800'", "blobAsTimestamp(0x)"),
    ("duration", "-1y2mo3d4h5m6s7ms8us9ns", "0s"),
    ("uuid", "123e4567-e89b-42d3-a456-426614174000", "blobAsUuid(0x)"),
    ("timeuuid", "50554d6e-29bb-11e5-b345-feff819cdc9f", "blobAsTimeuuid(0x)"),
    ("inet", "'2001:db8::ff'", "blobAsInet(0x)"),
    ("list<text>", "['b', '', 'a\"', '\\x', 'b']", "['null']"),
    ("set<blob>", "{0x, 0x01}", "{0xff}"),
    ("map<int, double>", "{10: 0.1, 2: NaN}", "{-1: 1e300}"),
    ("map<frozen<list<text>>, timestamp>", "{['a:', 'b']: 0}", "{[]: 1}"),
    ("frozen<map<uuid, set<decimal>>>", "{}", "{123e4567-e89b-42d3-a456-426614174000: {1.10, 2}}"),
    ("frozen<list<int>>", "[]", "[2, 1]"),
    ("tuple<int, text, tuple<date, boolean>>", "(null, '', null)", "(1, 'a', ('2025-01-10', true))"),
    ("\"Home Address\"", "{\"名 \"\"x\"\"\": 'a'}", "{zip: 7, spot: {x: 0.5}}"),
    ("list<frozen<\"Home Address\">>", "[{zip: null}]", "[{spot: {x: 1, y: 2}}, {zip: 1}]"),
    ("vector<float, 3>", "[0.1, -2, 3e10]", "[0, 0, 0]"),
    ("vector<text, 2>", "['a', 'é']", "['b', 'c']"),
];

const USER_TYPES: &str = r#"CREATE TYPE spot (x float, y float);
    CREATE TYPE "Home Address" ("名 ""x""" text, zip int, spot frozen<spot>)"#;

fn definition(keyspace: &Keyspace, table: &str) -> String {
    keyspace.cql(&format!(
        "SELECT column_name, type, kind, position, clustering_order FROM system_schema.columns
         WHERE keyspace_name = '{}' AND table_name = '{table}'",
        keyspace.name
    ))
}

#[test]
#[ignore = "needs a server: run dev/test"]
fn every_type_survives_a_copy_and_a_trip_through_each_format() {
    let (home, away) = (Keyspace::new("cassandra"), Keyspace::new("cassandra"));
    let list = |each: &dyn Fn(usize, &Case) -> String| {
        Vec::from_iter(TYPES.iter().enumerate().map(|(at, kind)| each(at, kind))).join(", ")
    };
    let (names, keys) = (list(&|at, _| format!("c{at}")), r#""select", "a ""b""", "名前""#);
    let columns = format!(
        r#"("select" int, "a ""b""" text, "名前" frozen<set<int>>, shared list<int> STATIC, {},
            PRIMARY KEY (("select", "a ""b"""), "名前")) WITH CLUSTERING ORDER BY ("名前" DESC)"#,
        list(&|at, (kind, ..)| format!("c{at} {kind}"))
    );
    home.cql(&format!(
        r#"{USER_TYPES}; CREATE TABLE t {columns}; CREATE TABLE back {columns};
           INSERT INTO t ({keys}, shared, {names}) VALUES (1, '', {{}}, [2, 1], {});
           INSERT INTO t ({keys}, {names}) VALUES (1, '', {{1}}, {});
           INSERT INTO t ({keys}) VALUES (blobAsInt(0x), 'all null', {{2, 3}});
           INSERT INTO t ("select", "a ""b""", shared) VALUES (3, 'no rows', [3])"#,
        list(&|_, (_, first, _)| (*first).to_owned()),
        list(&|_, (.., second)| (*second).to_owned()),
    ));
    // The bytes of what has a function for them, since JSON would hide a decimal's scale.
    let exact = list(&|at, (kind, ..)| match kind.contains(['<', '"']) || *kind == "blob" {
        true => format!("toJson(c{at})"),
        false => format!("{kind}AsBlob(c{at})"),
    });
    let rows = |keyspace: &Keyspace, table: &str| {
        keyspace.cql(&format!(
            r#"SELECT intAsBlob("select"), "a ""b""", toJson("名前"), toJson(shared), {exact} FROM {table}"#
        ))
    };
    let expected = rows(&home, "t");
    assert_eq!(home.count("t"), 4);
    for file in ["t.csv", "t.jsonl", "t.parquet"] {
        home.copy(&home.url("t"), file);
        home.quern(&["copy", file, &home.url("back"), "--mode", "overwrite"]);
        assert_eq!(rows(&home, "back"), expected, "{file}");
    }
    home.copy("t.parquet", "again.parquet");
    for (source, table) in [(home.url("t"), "copy"), (home.path("again.parquet"), "by_parquet")] {
        home.copy(&source, &away.url(table));
        assert_eq!(
            (rows(&away, table), definition(&away, table)),
            (expected.clone(), definition(&home, "t"))
        );
    }
    assert_eq!(
        home.csv(&home.url("t?columns=c8,c9,c17,c23,c28&where=\"select\" = 1 AND \"a \"\"b\"\"\" = '' AND \"名前\" = {}")),
        r#"-123456789012345678901234567890123456789012345,1.50,-1y2mo3d4h5m6s7ms8us9ns,"{""2"":""NaN"",""10"":0.1}","{""名 \""x\"""":""a"",""zip"":null,""spot"":null}""#.to_owned() + "\n"
    );
}

#[test]
#[ignore = "needs servers: run dev/test"]
fn k6_an_empty_value_is_neither_null_nor_zero() {
    let (keyspace, postgres) = (Keyspace::new("cassandra"), Db::new(Kind::Postgres));
    keyspace.cql(
        "CREATE TABLE t (id int PRIMARY KEY, n bigint); INSERT INTO t (id, n) VALUES (7, blobAsBigint(0x))",
    );
    assert_eq!((keyspace.count("t"), keyspace.csv(&keyspace.url("t"))), (1, "7,\\x\n".to_owned()));
    keyspace
        .assert_fails(&["copy", &keyspace.url("t"), &postgres.url("t")], &["id=7", "column `n`", "no bytes"]);
    let error = crate::records::read::<(i32, Option<i64>)>(&keyspace.url("t")).unwrap_err().to_string();
    assert!(error.contains("id=7") && error.contains("no bytes"), "{error}");
}

#[test]
#[ignore = "needs servers: run dev/test"]
fn usual_types_cross_to_postgres_and_come_back() {
    let (keyspace, postgres) = (Keyspace::new("cassandra"), Db::new(Kind::Postgres));
    let columns = "(k text, n int, m numeric(30,4), f real, b bytea, d date, t time, z timestamptz, u uuid, j jsonb, PRIMARY KEY (k, n))";
    postgres.sql(&format!(
        r#"CREATE TABLE t {columns}; CREATE TABLE back {columns};
           INSERT INTO t VALUES ('é', -3, 12345678901234567890.1230, 0.1, 'ab', '1066-10-14', '23:59:59.5',
                                 '2025-01-10 08:00:00.25', gen_random_uuid(), '{{"a": [1]}}'); INSERT INTO t VALUES ('é', 1)"#
    ));
    keyspace.copy(&postgres.url("t"), &keyspace.url("t"));
    assert_eq!(
        keyspace.select("SELECT n, toJson(m), toJson(d), toJson(z) FROM t WHERE k = 'é' AND n < 0"),
        r#"-3 12345678901234567890.1230 "1066-10-14" "2025-01-10 00:00:00.250Z""#
    );
    keyspace.copy(&keyspace.url("t"), &postgres.url("back"));
    assert_eq!(postgres.sql("SELECT * FROM back ORDER BY n"), postgres.sql("SELECT * FROM t ORDER BY n"));
}

#[test]
#[ignore = "needs a server: run dev/test"]
fn a_value_that_does_not_fit_is_named() {
    let keyspace = Keyspace::new("cassandra");
    let cases = [
        ("tinyint", "128"),
        ("ascii", "é"),
        ("varint", "1.5"),
        ("decimal", "NaN"),
        ("timestamp", "2025-01-10 08:00:00.0005Z"),
        ("timestamp", "2025-01-10 08:00:00"),
        ("time", "24:00:00"),
        ("timeuuid", "123e4567-e89b-42d3-a456-426614174000"),
        ("inet", "example.org"),
        ("duration", "soon"),
        ("list<int>", "\"[1,null]\""),
        ("list<int>", r#""[""\\x""]""#),
        ("set<int>", "\"{1,2}\""),
        ("vector<float, 2>", "[1]"),
        ("spot", "\"{\"\"z\"\":1}\""),
    ];
    let columns =
        String::from_iter(cases.iter().enumerate().map(|(at, (kind, _))| format!(", c{at} {kind}")));
    keyspace.cql(&format!("{USER_TYPES}; CREATE TABLE t (k text PRIMARY KEY{columns})"));
    for (at, (_, value)) in cases.iter().enumerate() {
        keyspace.write("in.csv", format!("k,c{at}\ngood,\nbad,{value}\n"));
        keyspace.assert_fails(
            &["copy", "in.csv", &keyspace.url("t")],
            &["line 3", "k=\"bad\"", &format!("column `c{at}`")],
        );
    }
    keyspace.write("in.csv", "k,c0\na,1\n\"\",2\nb,3\n");
    keyspace.assert_fails(
        &["copy", "in.csv", &keyspace.url("t")],
        &["line 3", "Key may not be empty", "partly written"],
    );
}
