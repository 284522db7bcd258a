//! What every SQL store promises, beyond the conformance suite.

use crate::db::{Db, Kind, sorted};

pub fn in_splits(db: &Db, table: &str, split_size: &str) -> (String, usize) {
    db.in_splits(&db.url(table), split_size)
}

pub fn each_row_is_read_once_at_any_number_of_splits(db: &Db) {
    db.make_numbers(2000);
    let text = db.pick([
        "varchar(20) COLLATE utf8mb4_general_ci",
        "text COLLATE \"en-x-icu\"",
        "text COLLATE nocase",
    ]);
    let word = db.pick([
        "concat(substr('aBcDé9Zz_', 1 + n % 9, 1), n)",
        "substr('aBcDé9Zz_', 1 + n::int % 9, 1) || n",
        "substr('aBcDé9Zz_', 1 + n % 9, 1) || n",
    ]);
    let uuid =
        db.pick([("char(36)", "uuid()"), ("uuid", "gen_random_uuid()"), ("text", "hex(randomblob(16))")]);
    for (table, columns, key, values) in [
        ("dense", "k bigint".to_owned(), "k", "n - 1000".to_owned()),
        (
            "skewed",
            "k bigint".to_owned(),
            "k",
            "CASE WHEN n > 3 THEN n ELSE (n - 2) * 9223372036854775807 END".to_owned(),
        ),
        ("words", format!("k {text}"), "k", word.to_owned()),
        ("uuids", format!("k {}", uuid.0), "k", uuid.1.to_owned()),
        ("pairs", format!("k int, j {text}"), "k, j", format!("n / 1990, {word}")),
    ] {
        // So that PostgreSQL and SQLite split by the key too, and not by where rows are stored.
        let ending = db.pick([String::new(), format!("PARTITION BY HASH (k); CREATE TABLE {table}_0 PARTITION OF {table} FOR VALUES WITH (MODULUS 1, REMAINDER 0)"), "WITHOUT ROWID".to_owned()]);
        db.sql(&format!("CREATE TABLE {table} ({columns}, PRIMARY KEY ({key})) {ending}; INSERT INTO {table} SELECT {values} FROM numbers"));
        assert_read_once(db, table, true);
    }
    assert_read_once(db, "numbers", true);
    db.sql("CREATE TABLE keyless (n int); INSERT INTO keyless SELECT n % 1000 FROM numbers");
    assert_read_once(db, "keyless", !db.is_mysql());
}

fn assert_read_once(db: &Db, table: &str, can_split: bool) {
    let expected = db.sql(&format!("SELECT * FROM {table}"));
    for split_size in ["1GiB", "30KiB", "2KiB"] {
        let (lines, splits) = in_splits(db, table, split_size);
        assert!(
            sorted(&lines) == sorted(&expected) && lines.lines().count() == 2000,
            "{table} at {split_size}"
        );
        assert!(split_size != "2KiB" || (splits >= 5) == can_split, "{table} has {splits} splits");
        assert_eq!(db.quern(&["count", &db.url(table), "--split-size", split_size]), "2000\n");
    }
}

pub fn views_queries_columns_and_conditions(db: &Db) {
    db.sql(
        "CREATE TABLE t (id int PRIMARY KEY, first_name varchar(9), age int); CREATE VIEW v AS SELECT first_name FROM t WHERE id > 1;
         INSERT INTO t VALUES (1, 'ann', 20), (2, 'x41', NULL), (3, 'bo', 7)",
    );
    for (table, rows) in [
        ("v", "x41\nbo\n"),
        ("t?columns=Age,id&where=age > 8 OR age IS NULL -- why not", "20,1\n,2\n"),
        ("t?where=first_name LIKE '%41'&columns=id", "2\n"),
        ("t?where=id%3D3&columns=id", "3\n"),
        ("?query=SELECT first_name AS who, id * 2 AS twice FROM t ORDER BY id DESC;", "bo,6\nx41,4\nann,2\n"),
        ("?query=SELECT * FROM t&where=id = 1&columns=first_name", "ann\n"),
    ] {
        assert_eq!(db.csv(&db.url(table)), rows, "{table}");
        assert_eq!(db.quern(&["count", &db.url(table)]), format!("{}\n", rows.lines().count()));
    }
    assert_eq!(db.quern(&["copy", &db.url("t?where=id < 0"), "-?format=csv"]), "id,first_name,age\n");
    assert_eq!(db.quern(&["wordcount", &db.url("v"), "-"]), "bo\t1\nx41\t1\n");
    assert_eq!(
        db.quern(&["show", "-n", "2", &db.url("t")]),
        "id  first_name   age\n--  ----------  ----\n 1  ann           20\n 2  x41         NULL\n"
    );
    let schema = db.quern(&["show", "--schema", &db.url("t")]);
    assert!(schema.lines().nth(2).unwrap().ends_with(" 1") && schema.contains("(9)"), "{schema}");

    db.assert_fails(&["count", &db.url("tt")], &["no such table"]);
    db.assert_fails(&["count", &db.url("t?columns=first_nam")], &["did you mean `first_name`"]);
    db.assert_fails(&["count", &db.url("t?wher=1")], &["did you mean `where`"]);
    db.assert_fails(&["count", &db.url("t?where=size > 1")], &["size"]);
    db.assert_fails(&["wordcount", &db.url("t"), "-"], &["?columns="]);
    db.assert_fails(&["copy", &db.url("t?columns=first_name"), &db.url("v")], &["view"]);
    for statement in ["?query=DELETE FROM t", "t?where=1 = 1); DELETE FROM t; --"] {
        db.assert_fails(&["copy", &db.url(statement), "-"], &["cannot read"]);
    }
    assert_eq!(db.sql("SELECT count(*) FROM t"), "3\n");
}

pub fn each_mode_does_what_it_says(db: &Db) {
    let write = |mode: &str, table: &str, csv: &str| {
        db.write("in.csv", csv);
        db.command(&["copy", "in.csv", &db.url(table), "--mode", mode]).output().unwrap().status.success()
    };
    let rows = || db.sql("SELECT * FROM t ORDER BY id").replace('\t', " ");
    db.sql("CREATE TABLE t (id int PRIMARY KEY, name varchar(9), note varchar(9) DEFAULT 'none')");
    assert!(write("create", "t", "Name,ID\na,1\nb,2\n"));
    assert!(!write("create", "t", "id\n3\n") && !write("append", "t", "id\n3\n2\n"));
    assert!(write("append", "t", "id,note\n0,zero\n"));
    assert_eq!(rows(), "0 NULL zero\n1 a none\n2 b none\n");
    assert!(!write("upsert", "t", "id,name\n1,x\n1,y\n") && !write("upsert", "t", "name\nx\n"));
    assert!(
        write("upsert", "t", "id,name\n0,z\n3,c\n")
            && write("upsert", "t?key=name&columns=name,note", "x,y\nb,bee\n")
    );
    assert_eq!(rows(), "0 z zero\n1 a none\n2 b bee\n3 c none\n");
    db.quern(&["copy", &db.url("t?where=id > 1"), &db.url("t"), "--mode", "overwrite", "--split-size", "1"]);
    assert_eq!(rows(), "2 b bee\n3 c none\n");
    db.copy(&db.url("t"), &db.url("keyed"));
    assert!(write("overwrite", "t", "id\n"));
    assert_eq!(rows(), "");

    assert!(write("upsert", "new?key=k", "k,v\na,1\nA,2\na ,3\n") && write("create", "headed", "a,b\n"));
    assert_eq!(db.sql("SELECT count(*) FROM new; SELECT count(b) FROM headed"), "3\n0\n");
    for duplicate in ["INSERT INTO new VALUES ('a', '4')", "INSERT INTO keyed (id) VALUES (2)"] {
        assert!(!db.try_sql(duplicate).status.success());
    }
    assert_eq!(db.tables(), "headed keyed new t");
}

pub fn an_overwrite_keeps_the_table_and_its_children(db: &Db) {
    let user = db.pick([format!("{}@localhost", db.name), db.name.clone(), String::new()]);
    db.sql(
        "CREATE TABLE t (id int PRIMARY KEY, age int, CONSTRAINT adult CHECK (age >= 18)); CREATE UNIQUE INDEX by_age ON t (age);
         CREATE TABLE child (parent int, FOREIGN KEY (parent) REFERENCES t (id));
         INSERT INTO t VALUES (1, 20), (2, 30); INSERT INTO child VALUES (1)",
    );
    if db.server.is_some() {
        db.sql(&format!("CREATE USER {user}; GRANT SELECT ON t TO {user}"));
    }
    let definition = || {
        db.sql(&db.pick([
            format!("SHOW CREATE TABLE t; SHOW GRANTS FOR {user}"),
            "\\t off\n\\d t\n\\dp t\n".to_owned(),
            "SELECT sql FROM sqlite_schema".to_owned(),
        ]))
    };
    let before = definition();
    assert!(
        before.contains("by_age")
            && before.contains("adult")
            && before.contains(user.split('@').next().unwrap())
    );
    let overwrite = ["copy", "in.csv", &db.url("t"), "--mode", "overwrite"];
    for (csv, cause) in [("id,age\n1,5\n", "adult"), ("id,age\n1,40\n3,40\n", "age"), ("id,age\n3,40\n", "")]
    {
        db.write("in.csv", csv);
        db.assert_fails(&overwrite, &[cause]);
    }
    assert_eq!(db.sql("SELECT * FROM t ORDER BY id"), "1\t20\n2\t30\n");
    db.write("in.csv", "id,age\n1,21\n3,30\n");
    db.quern(&overwrite);
    assert_eq!((db.sql("SELECT * FROM t ORDER BY id"), definition()), ("1\t21\n3\t30\n".to_owned(), before));

    db.sql("CREATE TABLE follower (parent int, FOREIGN KEY (parent) REFERENCES t (id) ON DELETE CASCADE); INSERT INTO follower VALUES (3)");
    db.write("in.csv", "id,age\n1,22\n");
    db.assert_fails(&overwrite, &["another table"]);
    assert_eq!(
        (db.sql("SELECT count(*) FROM follower"), db.tables()),
        ("1\n".to_owned(), "child follower t".to_owned())
    );
}

pub fn a_bad_row_is_named_and_changes_nothing(db: &Db) {
    let time = db.pick(["datetime(0)", "timestamp(0)", "text"]);
    db.sql(&format!("CREATE TABLE t (id int PRIMARY KEY, price numeric(5, 2), code varchar(3), seen {time}, size real NOT NULL)"));
    let mut bad =
        vec![("1,x,,", "size"), ("1,x,,9007199254740993", "size"), ("0.12345678901234567891,x,,1", "price")];
    if db.kind != Kind::Sqlite {
        bad.extend([
            ("1.234,x,,1", "price"),
            ("1234,x,,1", "price"),
            ("1,abc ,,1", "code"),
            ("1,x,2025-01-01 00:00:00.5,1", "seen"),
        ]);
        bad.extend([
            ("1,x,2025-01-01T00:00:00Z,1", "timezone=UTC"),
            ("1,x,01/02/2025,1", "either order"),
            ("1,x,,big", "size"),
        ]);
    }
    let good = String::from_iter((1..70_000).map(|id| format!("{id},1.5,x,,2\n")));
    for (values, column) in bad {
        db.write("in.csv", format!("id,price,code,seen,size\n{good}70000,{values}\n"));
        db.assert_fails(
            &["copy", "in.csv", &db.url("t"), "--split-size", "500KiB"],
            &["in.csv, line 70001", "id=\"70000\"", column],
        );
    }
    db.write("in.csv", "id,size,colour\n1,1,red\n");
    db.assert_fails(&["copy", "in.csv", &db.url("t")], &["no column `colour`"]);
    db.write("in.csv", "k\na\na\n");
    db.assert_fails(&["copy", "in.csv", &db.url("new?key=k")], &["a"]);
    assert_eq!((db.sql("SELECT count(*) FROM t"), db.tables()), ("0\n".to_owned(), "t".to_owned()));
}

pub fn hostile_names_and_values_stay_text(db: &Db) {
    let names = ["select", "a \"b\"", "it's `x`", "名前 :x ?", "x); DROP TABLE t; --", "back\\slash"];
    let values = ["'); DROP TABLE t; --", "\\N", "\\.", "a\tb\r\nc\\", "NULL", "😀 \u{1a}%_", "", " ?:x "];
    let object = |value: &str| {
        serde_json::Value::Object(names.map(|name| (name.to_owned(), value.into())).into_iter().collect())
    };
    let lines = String::from_iter(values.map(|value| format!("{}\n", object(value))));
    db.write("in.jsonl", &lines);
    db.sql("CREATE TABLE t (a int)");
    for (table, quoted) in [("order", "\"order\""), ("订单 \"1\"; `x` 'y'", "\"订单 \"\"1\"\"; `x` 'y'\"")]
    {
        for mode in ["create", "upsert", "overwrite"] {
            db.quern(&[
                "copy",
                "in.jsonl",
                &db.url(&format!("{table}?key=名前 :x ?,select")),
                "--mode",
                mode,
            ]);
        }
        let read = db.quern(&["copy", &db.url(table), "-?format=jsonl", "--split-size", "1"]);
        assert_eq!(sorted(&read), sorted(&lines));
        let hex = db.pick([
            "lower(hex(\"select\"))",
            "encode(convert_to(\"select\", 'UTF8'), 'hex')",
            "lower(hex(\"select\"))",
        ]);
        let expected = values
            .map(|value| String::from_iter(value.bytes().map(|byte| format!("{byte:02x}"))) + "\n")
            .concat();
        assert_eq!(
            sorted(&db.sql(&format!("SELECT {hex} FROM {quoted}; SELECT * FROM t"))),
            sorted(&expected)
        );
    }
}

pub fn c5_null_and_empty_stay_apart(db: &Db) {
    let (blob, bytes) = (db.pick(["blob", "bytea", "blob"]), |hex: &str| {
        db.pick([format!("X'{hex}'"), format!("'\\x{hex}'"), format!("X'{hex}'")])
    });
    let (empty, zero, null) = (bytes(""), bytes("00"), bytes("5c4e"));
    db.sql(&format!(
        "CREATE TABLE t (id int PRIMARY KEY, b {blob}, s text); CREATE TABLE back (id int PRIMARY KEY, b {blob}, s text);
         INSERT INTO t VALUES (1, {empty}, ''), (2, NULL, NULL), (3, {zero}, 'NULL'), (4, {null}, '\\N')"
    ));
    for file in ["t.csv", "t.tsv?header=true", "t.jsonl", "t.parquet"] {
        db.copy(&db.url("t"), file);
        db.quern(&["copy", file, &db.url("back"), "--mode", "overwrite"]);
        assert_eq!(
            db.sql("SELECT count(*) FROM (SELECT * FROM t INTERSECT SELECT * FROM back) same"),
            "4\n",
            "{file}"
        );
    }
}
