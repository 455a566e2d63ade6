//! `apace doctor`, run as a user runs it.

use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

fn doctor(path: &Path) -> (i32, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_apace")).args(["doctor", "--all"]).arg(path).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

fn doctor_of(name: &str, bytes: &[u8]) -> (i32, String) {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join(name), bytes).unwrap();
    doctor(&folder.path().join(name))
}

#[track_caller]
fn assert_says((status, text): (i32, String), expected: i32, parts: &[&str]) {
    assert!(status == expected && parts.iter().all(|part| text.contains(part)), "{status}: {text}");
}

/// A PE file with one section, at 0x1000, that imports AdsSkip, ordinals 1 and 999, and later AdsEnableEncryption.
fn windows_program(is_64: bool, text: &[u8]) -> Vec<u8> {
    let mut file = vec![0; 0x800];
    let mut put = |at: usize, bytes: &[u8]| file[at..at + bytes.len()].copy_from_slice(bytes);
    let words = |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();
    let thunk = |value: u32, is_ordinal: bool| match is_64 {
        true => words(&[value, u32::from(is_ordinal) << 31]),
        false => words(&[value | u32::from(is_ordinal) << 31]),
    };
    let (machine, magic, directories) = if is_64 { (0x8664, 0x20b, 112) } else { (0x14c, 0x10b, 96) };
    put(0, b"MZ");
    put(0x3c, &words(&[0x40, 0x4550, machine | 1 << 16, 0, 0, 0, directories as u32 + 128, magic]));
    put(0x58 + directories - 4, &words(&[16, 0, 0, 0x1000, 40]));
    put(0x58 + directories + 13 * 8, &words(&[0x1040, 64]));
    put(0x58 + directories + 128 + 8, &words(&[0x400, 0x1000, 0x400, 0x400]));
    put(0x400, &words(&[0, 0, 0, 0x1100, 0x1080]));
    put(0x440, &words(&[1, 0x1100, 0, 0, 0x10c0]));
    put(0x480, &[thunk(0x1120, false), thunk(1, true), thunk(999, true)].concat());
    put(0x4c0, &thunk(0x1140, false));
    put(0x500, if is_64 { b"ACE64.DLL" } else { b"ACE32.DLL" });
    put(0x522, b"AdsSkip");
    put(0x542, b"AdsEnableEncryption");
    put(0x600, text);
    file
}

#[test]
fn a_windows_programs_imports_are_found_however_it_makes_them() {
    let wide: Vec<u8> = "AdsGotoTop".bytes().flat_map(|byte| [byte, 0]).collect();
    for (is_64, archive) in [(false, "archive win32"), (true, "archive win64")] {
        let program = windows_program(is_64, &[b"AdsDDCreateArticle\0AdsSeekNot\0\0", &wide[..]].concat());
        let parts = [
            archive,
            "  AdsSkip (imported by name)",
            "functions imported by ordinal: 1",
            "does not export ordinal 999, so the program will not start",
            "problem: AdsEnableEncryption (delay-loaded): no encryption",
            "problem: AdsDDCreateArticle (named, as for loading at run time): not implemented",
            "  AdsGotoTop (named",
            "at run time: 2",
            "Problems: 3.",
        ];
        assert_says(doctor_of("app.exe", &program), 1, &parts);
    }
}

#[test]
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn a_linux_programs_imports_are_found() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("ace.c"), "int AdsSkip(void) { return 0; }").unwrap();
    fs::write(folder.path().join("app.c"), "int AdsSkip(void); int main(void) { return AdsSkip(); }").unwrap();
    for arguments in ["-shared -Wl,-soname,libace.so.10.10 -o libace.so ace.c", "-o app app.c libace.so"] {
        assert!(Command::new("cc").args(arguments.split(' ')).current_dir(&folder).status().unwrap().success());
    }
    let parts = ["archive linux64", "libace.so.10.10: make that a link", "AdsSkip (imported by name)", "Programs: 1."];
    assert_says(doctor(folder.path()), 0, &parts);
}

#[test]
fn a_damaged_program_gets_a_message() {
    let (program, folder) = (windows_program(false, b""), TempDir::new().unwrap());
    for at in (0..0x200).chain(0x400..0x500) {
        let mut damaged = program.clone();
        damaged[at] ^= 0xff;
        fs::write(folder.path().join(format!("{at}.exe")), damaged).unwrap();
        fs::write(folder.path().join(format!("{at}.dll")), &program[..at]).unwrap();
    }
    assert_says(doctor(folder.path()), 1, &["Its imports cannot be read", "Problems: "]);
    assert_says(doctor_of("notes.txt", b"AdsSkip"), 2, &["no Windows or Linux program"]);
    assert_says(doctor(TempDir::new().unwrap().path()), 2, &["Found no table"]);
}

/// The report on a copy of a fixture, after a change. The check must leave the files as they are.
fn doctor_of_fixture(name: &str, change: impl FnOnce(&Path)) -> (i32, String) {
    let folder = TempDir::new().unwrap();
    for file in fs::read_dir(Path::new("../compat-tests/fixtures").join(name)).unwrap().flatten() {
        fs::write(folder.path().join(file.file_name()), fs::read(file.path()).unwrap()).unwrap();
    }
    change(folder.path());
    let contents = || {
        let files = fs::read_dir(&folder).unwrap().flatten().map(|file| (file.path(), fs::read(file.path()).unwrap()));
        files.collect::<std::collections::BTreeMap<_, _>>()
    };
    let (before, report) = (contents(), doctor(folder.path()));
    assert!(contents() == before, "{name} changed");
    report
}

fn first_with(folder: &Path, extension: &str) -> std::path::PathBuf {
    let files = fs::read_dir(folder).unwrap().flatten().map(|file| file.path());
    files.filter(|path| path.extension().is_some_and(|own| own == extension)).min().unwrap()
}

fn patch(path: &Path, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(path).unwrap();
    change(&mut bytes);
    fs::write(path, bytes).unwrap();
}

#[test]
fn sound_data_has_no_problem() {
    for name in ["shop-adt", "shop-cdx", "shop-vfp", "idx-stock-ntx", "idx-stock-idx", "idx-stock-adi", "dd-shop"] {
        assert_says(doctor_of_fixture(name, |_| {}), 0, &["Problems: 0."]);
    }
}

#[test]
fn unsupported_data_is_named() {
    assert_says(doctor_of_fixture("dd-replicated", |_| {}), 1, &["is replicated for"]);
    assert_says(doctor_of_fixture("dd-payroll", |_| {}), 1, &["apace dictionary adopt"]);
    let encrypt = |folder: &Path| patch(&first_with(folder, "dbf"), |bytes| bytes[0] = 0x06);
    assert_says(doctor_of_fixture("shop-dbf", encrypt), 1, &["it is encrypted", "Problems: 1."]);
    let cut = |folder: &Path| patch(&first_with(folder, "adt"), |bytes| bytes.truncate(30));
    assert_says(doctor_of_fixture("shop-adt", cut), 1, &["Problems: 1."]);
    let own_function =
        |folder: &Path| patch(&first_with(folder, "ntx"), |bytes| bytes[22..31].copy_from_slice(b"MYFUNC()\0"));
    assert_says(doctor_of_fixture("idx-stock-ntx", own_function), 1, &["suits no table", "MYFUNC"]);
}
