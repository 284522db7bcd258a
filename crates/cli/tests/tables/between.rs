//! From each kind of database to each other.

use crate::db::{Db, Kind};

#[test]
#[ignore = "needs servers: run dev/test"]
fn usual_types_cross_between_all_kinds_and_come_back() {
    let all = [Kind::Mysql, Kind::Mariadb, Kind::Postgres, Kind::Sqlite].map(Db::new);
    for (home, away) in all[..3].iter().flat_map(|home| all.iter().map(move |away| (home, away))) {
        let (table, [blob, naive, zoned]) = (
            format!("from_{:?}", home.kind).to_lowercase(),
            home.pick([
                ["blob", "datetime(6)", "timestamp(6) NULL"],
                ["bytea", "timestamp", "timestamptz"],
                [""; 3],
            ]),
        );
        let columns = format!(
            "(k varchar(9) PRIMARY KEY, i smallint, m numeric(30,4), f double precision, b {blob}, d date, t time(3), n {naive}, z {zoned}, o boolean)"
        );
        home.sql(&format!(
            "DROP TABLE IF EXISTS t, back; CREATE TABLE t {columns}; CREATE TABLE back {columns};
             INSERT INTO t VALUES ('é', -3, 12345678901234567890.1234, 0.1, 'ab', '1066-10-14', '23:59:59.5', '2025-03-09 02:30:00.000001',
                                   '2025-01-10 08:00:00.25', true), ('', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)"
        ));
        home.copy(&home.url("t"), &away.url(&table));
        assert_eq!(
            away.sql(&format!("SELECT i, m, f, d FROM {table} WHERE k = 'é'")),
            "-3\t12345678901234567890.1234\t0.1\t1066-10-14\n"
        );
        assert!(!away.try_sql(&format!("INSERT INTO {table} (k) VALUES ('é')")).status.success());
        home.copy(&away.url(&table), &home.url("back"));
        assert_eq!(
            home.sql("SELECT * FROM back ORDER BY k"),
            home.sql("SELECT * FROM t ORDER BY k"),
            "{:?} to {:?}",
            home.kind,
            away.kind
        );
    }
}
