//! The library leaves its host's process as the host expects it.

use crate::site::{Platform, Site};

tests_on!(linux: unmasked_float_exceptions, unloading, calls_at_load_and_exit, many_threads, exit_with_open_tables);
tests_on!(windows: unmasked_float_exceptions, unloading, calls_at_load_and_exit, many_threads, exit_with_open_tables);

fn run(platform: Platform, source: &str, arguments: &[&str]) {
    let site = Site::with_apace(platform);
    site.run(&site.build(source), arguments);
}

fn unmasked_float_exceptions(platform: Platform) {
    run(platform, "floats", &[]);
}

fn unloading(platform: Platform) {
    let site = Site::with_apace(platform);
    site.run(&site.build_as("unload", "unload.exe", &[]), &[]);
}

/// A plugin that loads the library itself may be the last to hear of the exit.
fn calls_at_load_and_exit(platform: Platform) {
    for binding in [platform.link_option(), "-DLOADS_LATE"] {
        let site = Site::with_apace(platform);
        site.build_as("plugin", "plugin.library", &["-shared", "-fPIC", binding]);
        site.run(&site.build_as("plugin_host", "host.exe", &[]), &[]);
        assert!(site.path("finished").exists(), "{binding}");
    }
}

fn many_threads(platform: Platform) {
    run(platform, "threads", &[]);
}

fn exit_with_open_tables(platform: Platform) {
    let site = Site::with_apace(platform);
    let program = site.build("exit");
    site.run(&program, &[]);
    site.run(&program, &["check"]);
}

mod fork {
    fn scene(name: &str) {
        super::run(super::Platform::Linux, "fork", &[name]);
    }

    #[test]
    fn a_child_neither_shares_nor_frees_its_parents_locks_and_temporary_tables() {
        scene("locks");
    }

    #[test]
    fn an_idle_child_keeps_no_closed_table_exclusive() {
        scene("idle_child");
    }

    #[test]
    fn a_child_does_not_write_its_parents_pending_record() {
        scene("pending");
    }

    #[test]
    fn parent_and_child_append_through_one_handle() {
        scene("both_append");
    }

    #[test]
    fn a_child_scans_on_threads_of_its_own() {
        scene("scans");
    }

    #[test]
    fn a_child_works_whatever_other_threads_were_doing() {
        scene("busy_threads");
    }
}
