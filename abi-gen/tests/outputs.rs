//! Each output, from a small spec that has one of everything.

use std::fs;
use std::path::Path;

use abi_gen::linker::{Dll, def_file};
use abi_gen::{Spec, constants, coverage, header, shims};
use insta::assert_snapshot;

#[test]
fn outputs_match_their_snapshots() {
    let spec = Spec::load("tests/sample").unwrap();
    assert_snapshot!("header", header::header(&spec));
    assert_snapshot!("shims", shims::rust(&spec));
    assert_snapshot!("constants", constants::rust(&spec));
    assert_snapshot!("ace32", def_file(&spec, Dll::Ace32));
    assert_snapshot!("ace64", def_file(&spec, Dll::Ace64));
    assert_snapshot!("coverage", coverage::page(&spec, &[spec.functions[0].name.clone()].into()));
}

#[test]
fn the_coverage_page_is_current() {
    let called = coverage::called_by_cases("../compat-tests/cases".as_ref()).unwrap();
    let page = coverage::page(&Spec::load("../spec").unwrap(), &called);
    assert!(fs::read_to_string("../docs/coverage.md").unwrap() == page, "run `cargo run -p abi-gen -- coverage`");
}

#[test]
fn a_faulty_entry_is_refused_by_name() {
    let dir = tempfile::tempdir().unwrap();
    for folder in ["functions", "constants"] {
        fs::create_dir(dir.path().join(folder)).unwrap();
    }
    for file in ["errors.toml", "structs.toml", "callbacks.toml"] {
        fs::copy(Path::new("tests/sample").join(file), dir.path().join(file)).unwrap();
    }
    for (entry, cause) in [
        ("params = 'a:u17'", "unknown type `u17`"),
        ("params = 'a:u16:up'", "`a:u16:up` is not"),
        ("params = ''\nbuild = true", "unknown field `build`"),
        ("stack_win32 = 4\nbuilt = true", "needs `params`"),
        ("", "either `params` or `stack_win32`"),
        ("params = ''\n[AdsB]\nordinal = 1\nparams = ''", "ordinal 1 appears twice"),
    ] {
        fs::write(dir.path().join("functions/a.toml"), format!("[AdsA]\nordinal = 1\n{entry}")).unwrap();
        let message = format!("{:#}", Spec::load(dir.path()).unwrap_err());
        assert!(message.contains(cause), "{message}");
    }
}
