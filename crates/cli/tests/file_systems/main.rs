//! Local files, HDFS and S3: one suite that each must pass, and what is particular to each.
#![cfg(unix)]

mod commands;
mod conformance;
mod dying;
mod hdfs;
mod hdfs_faults;
mod outputs;
mod s3;
mod site;

/// Makes a test of each case for each file system.
macro_rules! on_every_file_system {
    ($($suite:ident::$case:ident),* $(,)?) => {
        mod local {
            $(#[test]
            fn $case() {
                crate::$suite::$case(&crate::site::Site::local());
            })*
        }
        on_every_file_system!(@server on_hdfs "hdfs" $($suite::$case)*);
        on_every_file_system!(@server on_s3 "s3" $($suite::$case)*);
    };
    (@server $module:ident $server:literal $($suite:ident::$case:ident)*) => {
        mod $module {
            $(#[test]
            #[ignore = "needs a server: run dev/test"]
            fn $case() {
                crate::site::Site::enter($server, crate::$suite::$case);
            })*
        }
    };
}

on_every_file_system! {
    conformance::files_are_read_from_any_offset,
    conformance::any_name_is_listed_as_it_was_written,
    conformance::directories_are_made_and_removed,
    conformance::a_file_appears_in_one_step,
    conformance::a_lock_has_one_holder,
    outputs::every_line_is_read_once_at_any_split_size,
    outputs::patterns_find_the_data,
    outputs::each_mode_does_what_it_says,
    outputs::y5_an_overwrite_is_whole_or_not_at_all,
    outputs::one_attempt_of_each_task_is_committed,
    outputs::an_interrupted_or_killed_job_shows_nothing,
    dying::death_at_any_step_loses_nothing,
    commands::trees_are_copied_in_and_out,
    commands::nothing_is_replaced_without_f,
    commands::moves_and_removals_touch_only_what_is_named,
    commands::what_changes_during_a_copy_is_not_lost,
    outputs::memory_covers_the_buffers,
    commands::an_interrupted_put_leaves_nothing,
}
