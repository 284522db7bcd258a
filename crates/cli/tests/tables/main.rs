//! The table stores and Parquet: one suite that each must pass, and what is particular to each.
#![cfg(unix)]

mod attempts;
mod between;
mod cassandra;
mod conformance;
mod db;
mod files;
mod logins;
mod mysql;
mod postgres;
mod records;
mod relational;
mod relay;
mod sqlite;
mod types;

/// Makes a test of each case for each kind of SQL database.
macro_rules! on_every_database {
    ($($suite:ident::$case:ident),* $(,)?) => {
        on_every_database!(@ on_mysql Mysql $($suite::$case)*);
        on_every_database!(@ on_mariadb Mariadb $($suite::$case)*);
        on_every_database!(@ on_postgres Postgres $($suite::$case)*);
        on_every_database!(@ on_sqlite Sqlite $($suite::$case)*);
    };
    (@ $module:ident $kind:ident $($suite:ident::$case:ident)*) => {
        mod $module {
            crate::conformance::suite!(crate::db::Db::new(crate::db::Kind::$kind));

            $(#[test]
            #[ignore = "needs a server or its client: run dev/test"]
            fn $case() {
                crate::$suite::$case(&crate::db::Db::new(crate::db::Kind::$kind));
            })*
        }
    };
}

on_every_database! {
    relational::each_row_is_read_once_at_any_number_of_splits,
    relational::views_queries_columns_and_conditions,
    relational::each_mode_does_what_it_says,
    relational::an_overwrite_keeps_the_table_and_its_children,
    relational::a_bad_row_is_named_and_changes_nothing,
    relational::hostile_names_and_values_stay_text,
    relational::c5_null_and_empty_stay_apart,
    types::every_type_survives_a_copy_and_a_trip_through_each_format,
    attempts::y1_repeated_and_killed_attempts_add_each_row_once,
    attempts::an_interrupted_or_killed_job_changes_nothing,
    attempts::a_dropped_connection_loses_no_row_silently,
    records::typed_records_go_in_and_come_out,
    records::a_new_table_gets_the_types_of_late_values,
    records::two_outputs_commit_together_or_not_at_all,
}
