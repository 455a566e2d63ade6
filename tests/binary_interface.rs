//! The built library and its header, against the spec. `platforms/` checks the DLLs.
#![cfg(target_os = "linux")]

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::{env, fs};

use abi_gen::Spec;

/// Cargo builds the library into the folder that holds this test.
fn library() -> PathBuf {
    env::current_exe().unwrap().with_file_name(format!("{}ace{}", env::consts::DLL_PREFIX, env::consts::DLL_SUFFIX))
}

fn spec() -> Spec {
    Spec::load(concat!(env!("CARGO_MANIFEST_DIR"), "/spec")).unwrap()
}

#[test]
fn exports_are_the_specs_at_the_vendors_version() {
    use object::{NativeFile, Object, ObjectSymbol};

    let bytes = fs::read(library()).unwrap();
    let file = NativeFile::parse(&*bytes).unwrap();
    let versions = file.elf_section_table().versions(file.endian(), &*bytes).unwrap().unwrap();
    let mut exports = BTreeSet::new();
    for symbol in file.dynamic_symbols().filter(|symbol| symbol.is_definition()) {
        let index = versions.version_index(file.endian(), symbol.index());
        let version = versions.version(index).unwrap().map(|version| version.name());
        assert!(version == Some(b"ADS_ACE") && !index.is_hidden(), "{:?}", symbol.name());
        exports.insert(symbol.name().unwrap().to_owned());
    }
    let functions = spec().functions.into_iter().filter(|function| !function.is_decorated());
    assert_eq!(exports, functions.map(|function| function.name).collect());
}

/// Rust needs `cc` to link on Linux, so it is there.
#[test]
fn a_c_program_links_by_the_soname_and_sees_the_vendors_structure_sizes() {
    use std::process::Command;

    let mut source = String::from("#include <stdio.h>\n#include \"ace.h\"\n");
    for layout in spec().structs {
        let size = if cfg!(target_pointer_width = "64") { layout.size.bits64 } else { layout.size.bits32 };
        source += &format!("_Static_assert(sizeof({0}) == {size}, \"{0}\");\n", layout.name);
    }
    source += r#"int main(void) {
        UNSIGNED8 text[ADS_MAX_ERROR_LEN];
        UNSIGNED16 length = sizeof text;
        UNSIGNED32 code;
        AdsReapUnusedConnections();
        AdsGetLastError(&code, text, &length);
        printf("%u %s", code, text);
    }"#;
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("main.c"), source).unwrap();
    let mut compile = Command::new("cc");
    compile.current_dir(&dir).args(["-Wall", "-Wextra", "-Werror", "main.c", "-I"]);
    assert!(compile.arg(library().ancestors().nth(2).unwrap()).arg(library()).status().unwrap().success());

    let run = || Command::new(dir.path().join("a.out")).env("LD_LIBRARY_PATH", dir.path()).output().unwrap();
    assert!(String::from_utf8_lossy(&run().stderr).contains("libace.so.11.10"));
    std::os::unix::fs::symlink(library(), dir.path().join("libace.so.11.10")).unwrap();
    let output = run();
    assert_eq!(output.stdout, b"5042 Error 5042:  This function is not implemented.  AdsReapUnusedConnections");
    assert_eq!(output.stderr, b"");
}
