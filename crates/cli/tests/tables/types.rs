//! Every type of each server, at its edges.

use crate::db::{Db, Kind};

type Types = &'static [(&'static str, &'static str, &'static str)];

const OF_MYSQL_AND_MARIADB: Types = &[
    ("tinyint", "-128", "127"),
    ("tinyint unsigned", "0", "255"),
    ("boolean", "0", "5"),
    ("smallint", "-32768", "32767"),
    ("mediumint unsigned", "0", "16777215"),
    ("int(5) zerofill", "42", "4294967295"),
    ("bigint", "-9223372036854775808", "9223372036854775807"),
    ("bigint unsigned", "0", "18446744073709551615"),
    ("decimal(12,2)", "-0.05", "9999999999.99"),
    ("decimal(38,30)", "-0.000000000000000000000000000001", "99999999.5"),
    ("decimal(65,10)", "-1234567890123456789012345678901234567890123456789012345.5", "0"),
    ("float", "1.2345678", "3.4028234e38"),
    ("float(7,2)", "1.1", "-12345.67"),
    ("double", "5e-324", "-1.7976931348623157e308"),
    ("bit(1)", "0", "1"),
    ("bit(64)", "1", "18446744073709551615"),
    ("year", "0", "2155"),
    ("date", "'1000-01-01'", "'9999-12-31'"),
    ("time(6)", "'-838:59:59'", "'00:00:00.000001'"),
    ("datetime", "'1000-01-01 00:00:00'", "'2025-03-09 02:30:00'"),
    ("datetime(6)", "'1969-12-31 23:59:59.999999'", "'9999-12-31 23:59:59.999999'"),
    ("timestamp(3) NULL", "'1970-01-01 08:00:01.001'", "'2038-01-19 11:14:07.999'"),
    ("timestamp NULL", "'2025-01-10 08:00:00'", "'2025-11-02 01:30:00'"),
    ("char(4)", "''", "' é'"),
    ("varchar(9) CHARACTER SET latin1", "'é '", "'\\'"),
    ("varchar(9) CHARACTER SET gbk", "'中文'", "concat('a', char(0), 'b')"),
    ("tinytext", "'\"a\",\nb'", "'NULL'"),
    ("longtext COLLATE utf8mb4_bin", "repeat('😀', 20000)", "'\\x41'"),
    ("binary(3)", "X'000000'", "X'ff5c00'"),
    ("varbinary(9)", "X''", "X'090a0d'"),
    ("mediumblob", "repeat(X'80', 70000)", "X'5c4e'"),
    ("enum('b', 'a,''', '1')", "'a,'''", "'1'"),
    ("set('x', 'y')", "''", "'x,y'"),
    ("json", "'{\"a\": [1, 2.5, null]}'", "'null'"),
    ("geometry", "ST_GeomFromText('LINESTRING(0 0, 1 1.5)')", "ST_GeomFromText('POINT(1 2)')"),
    ("point", "ST_GeomFromText('POINT(0.1 2)')", "ST_GeomFromText('POINT(1 2)', 4326)"),
];
const OF_MYSQL: Types = &[("vector(2)", "STRING_TO_VECTOR('[1.5, 2]')", "STRING_TO_VECTOR('[0.1]')")];
const OF_MARIADB: Types = &[
    ("uuid", "'123e4567-e89b-12d3-a456-426614174000'", "uuid()"),
    ("inet6", "'::1'", "'2001:db8::ff'"),
    ("inet4", "'1.2.3.4'", "'0.0.0.0'"),
];

/// Those that are sent in binary. One of the others turns the whole table to text.
const OF_POSTGRES_IN_BINARY: Types = &[
    ("boolean", "true", "false"),
    ("smallint", "-32768", "32767"),
    ("integer", "-2147483648", "2147483647"),
    ("bigint", "-9223372036854775808", "9223372036854775807"),
    ("real", "'NaN'", "1.2345678e-30"),
    ("double precision", "'-Infinity'", "'-0'"),
    ("numeric(12,2)", "-0.05", "9999990000"),
    ("numeric(38,37)", "1e-37", "-9.9999999999999999999999999999999999999"),
    ("numeric(5)", "0", "10000"),
    ("text", "''", "E'\\\\N\\t\"a\",\\r\\n😀'"),
    ("varchar(3)", "'é  '", "'\\x'"),
    ("bytea", "''", "'\\x00ff5c'"),
    ("date", "'4713-01-01 BC'", "'5874897-12-31'"),
    ("time", "'24:00:00'", "'00:00:00.000001'"),
    ("timestamp(3)", "'0001-12-31 23:59:59.999 BC'", "'200000-03-09 02:30:00'"),
    ("timestamptz", "'1883-11-18 12:00:00.000001-04:56:02'", "'2025-01-10 08:00:00'"),
    ("uuid", "'123e4567-e89b-12d3-a456-426614174000'", "gen_random_uuid()"),
    ("positive", "1", "2"),
];
const OF_POSTGRES: Types = &[
    ("numeric", "'1e-40'", "1.50"),
    ("numeric", "'NaN'", "'-Infinity'"),
    ("numeric(60,20)", "1e39", "0"),
    ("numeric(3,-2)", "12300", "-100"),
    ("char(4)", "'a'", "''"),
    ("\"char\"", "'a'", "'\\'"),
    ("name", "'n'", "'名'"),
    ("json", "E'{\"a\":  1.00,\\n \"a\": 2}'", "'null'"),
    ("jsonb", "'[12345678901234567890123, \"é\"]'", "'\"text\"'"),
    ("xml", "'<a b=\"1\"/>'", "'text'"),
    ("money", "-1.5", "92233720368547758.07"),
    ("interval", "'-1 year 2 mons -3 days 04:05:06.789'", "'0'"),
    ("timetz", "'23:59:59.5-11:30'", "'00:00+00'"),
    ("bit(3)", "B'010'", "B'111'"),
    ("varbit", "B''", "B'00101'"),
    ("inet", "'10.0.0.1'", "'::1/64'"),
    ("cidr", "'10.0.0.0/8'", "'::/0'"),
    ("macaddr", "'08:00:2b:01:02:03'", "'ff:ff:ff:ff:ff:ff'"),
    ("macaddr8", "'08:00:2b:01:02:03:04:05'", "'ff:ff:ff:ff:ff:ff'"),
    ("point", "'(0.1,1e300)'", "'(0,0)'"),
    ("line", "'{1,2,3}'", "'{0,1,0}'"),
    ("lseg", "'[(0,0),(1,1)]'", "'[(2,0),(1,1)]'"),
    ("box", "'(1,1),(0,0)'", "'(3,3),(2,2)'"),
    ("path", "'[(0,0),(1,1)]'", "'((0,0),(1,1),(2,0))'"),
    ("polygon", "'((0,0),(1,1),(2,0))'", "'((0,0))'"),
    ("circle", "'<(0,0),1.5>'", "'<(1,1),0>'"),
    ("tsvector", "'a:1A ''b c'''", "''"),
    ("tsquery", "'a & !b'", "'c:*'"),
    ("pg_lsn", "'16/B374D848'", "'0/0'"),
    ("oid", "0", "4294967295"),
    ("jsonpath", "'$.a[*]'", "'$'"),
    ("int4range", "'empty'", "'[1,)'"),
    ("tstzmultirange", "'{}'", "'{[2025-01-01,2025-02-01)}'"),
    ("integer[]", "'[0:1][1:2]={{1,NULL},{3,4}}'", "'{}'"),
    ("varchar(9)[]", "ARRAY['a,\"b', 'NULL', NULL]", "'{\"\"}'"),
    ("mood", "'ok'", "'it''s bad'"),
    ("pair", "ROW(1, 'a b')", "ROW(NULL, NULL)"),
];
const OF_SQLITE: Types = &[
    ("INTEGER", "-9223372036854775808", "9223372036854775807"),
    ("REAL", "0.1", "9e999"),
    ("TEXT", "'00420'", "'a' || char(0, 10) || '\\x41'"),
    ("BLOB", "X''", "X'00ff'"),
    ("DECIMAL(9,2)", "12", "12.5"),
    ("DATETIME", "'2025-03-09 02:30:00'", "'never'"),
    ("BOOLEAN", "0", "1"),
    ("VARCHAR(3)", "''", "'longer than three'"),
];

pub fn every_type_survives_a_copy_and_a_trip_through_each_format(db: &Db) {
    let tables = match db.kind {
        Kind::Mysql => vec![[OF_MYSQL_AND_MARIADB, OF_MYSQL].concat()],
        Kind::Mariadb => vec![[OF_MYSQL_AND_MARIADB, OF_MARIADB].concat()],
        Kind::Postgres => vec![OF_POSTGRES_IN_BINARY.to_vec(), [OF_POSTGRES_IN_BINARY, OF_POSTGRES].concat()],
        Kind::Sqlite => vec![OF_SQLITE.to_vec()],
    };
    if db.kind == Kind::Postgres {
        db.sql("CREATE DOMAIN positive AS int CHECK (VALUE > 0); CREATE TYPE mood AS ENUM ('ok', 'it''s bad'); CREATE TYPE pair AS (a int, b text)");
    }
    for (number, types) in tables.iter().enumerate() {
        assert_survives(db, &format!("t{number}"), types);
    }
}

/// Each column's values, and then its type, as the database's own client shows them.
fn dump(db: &Db, table: &str, columns: usize) -> Vec<String> {
    let value = |at| {
        db.pick([
            format!("hex(c{at}), CAST(c{at} AS binary) IS NULL"),
            format!("quote_nullable(c{at}::text)"),
            format!("typeof(c{at}), hex(c{at})"),
        ])
    };
    let selects = String::from_iter(
        (0..columns).map(|at| format!("SELECT 'column {at}', {} FROM {table} ORDER BY id;", value(at))),
    );
    let types = db.pick([
        format!("SELECT column_type, collation_name FROM information_schema.columns WHERE table_schema = database() AND table_name = '{table}' ORDER BY ordinal_position"),
        format!("SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = '{table}'::regclass ORDER BY attnum"),
        format!("SELECT type, pk FROM pragma_table_info('{table}')"),
    ]);
    db.sql(&format!("{selects} {types}"))
        .lines()
        .map(|line| line.chars().take(300).chain(line.len().to_string().chars()).collect())
        .collect()
}

pub fn assert_survives(db: &Db, table: &str, types: &[(&str, &str, &str)]) {
    let columns =
        String::from_iter(types.iter().enumerate().map(|(at, (kind, ..))| format!(", c{at} {kind}")));
    let row = |pick: for<'a> fn(&(&'a str, &'a str, &'a str)) -> &'a str| {
        Vec::from_iter(types.iter().map(pick)).join(", ")
    };
    db.sql(&format!(
        "CREATE TABLE {table} (id int PRIMARY KEY {columns}); CREATE TABLE {table}_back (id int PRIMARY KEY {columns});
         INSERT INTO {table} VALUES (1, {}), (2, {}), (3, {})",
        row(|it| it.1),
        row(|it| it.2),
        row(|_| "NULL")
    ));
    let (original, back) = (dump(db, table, types.len()), format!("{table}_back"));
    let assert_same = |copy: &str, way: &str| {
        // MySQL's `hex` rounds a fraction, so the server compares the numbers itself.
        let unequal = Vec::from_iter(
            (0..types.len())
                .map(|at| format!("NOT a.c{at} <=> b.c{at}"))
                .zip(types)
                .filter(|(_, it)| !it.0.starts_with("vector"))
                .map(|(test, _)| test),
        );
        if db.is_mysql() {
            assert_eq!(
                db.sql(&format!(
                    "SELECT id FROM {table} a JOIN {copy} b USING (id) WHERE {}",
                    unequal.join(" OR ")
                )),
                "",
                "{way}"
            );
        }
        let copied = dump(db, copy, types.len());
        let difference = original.iter().zip(&copied).find(|(a, b)| a != b);
        assert!(difference.is_none() && copied.len() == original.len(), "{way}: {difference:?}");
    };
    let files = ["parquet", "csv", "jsonl"].map(|format| format!("{table}.{format}"));
    files.iter().for_each(|file| db.copy(&db.url(table), file));
    for (from, copy) in
        [(&db.url(table), format!("{table}_direct")), (&files[0], format!("{table}_by_parquet"))]
    {
        db.copy(from, &db.url(&copy));
        assert_same(&copy, &copy);
    }
    for from in files.iter().chain([&db.url(&format!("?query=SELECT * FROM {table}"))]) {
        db.quern(&["copy", from, &db.url(&back), "--mode", "overwrite"]);
        assert_same(&back, from.rsplit('@').next().unwrap());
    }
}
