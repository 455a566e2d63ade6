//! Each archive, unpacked in an empty folder.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use crate::site::{Platform, output_of};

tests_on!(linux64 Linux: the_command_and_the_c_example_run_a_query, the_python_example_runs_a_query, glibc_2_17_will_do);
tests_on!(windows: the_command_and_the_c_example_run_a_query, the_lib_file_suits_a_microsoft_linker);

const QUERY: &str = "SELECT COUNT(*) AS n, MAX('x') AS letter FROM orders WHERE id <= 3";
const ANSWER: &str = "n\tletter\n3\tx\n";

fn unpack(platform: Platform) -> (TempDir, PathBuf) {
    let (empty, name) =
        (tempfile::tempdir().unwrap(), format!("apace-{}-{}", env!("CARGO_PKG_VERSION"), platform.name()));
    let [tool, option, ending] =
        if platform == Platform::Linux { ["tar", "-xf", "tar.gz"] } else { ["unzip", "-q", "zip"] };
    output_of(
        Command::new(tool)
            .current_dir(&empty)
            .arg(option)
            .arg(platform.dist().with_file_name(format!("{name}.{ending}"))),
    );
    let folder = empty.path().join(name);
    for file in ["README.txt", "LICENSE-MIT", "LICENSE-APACHE", "THIRD-PARTY-LICENSES.txt", "examples/query.py"] {
        assert!(fs::metadata(folder.join(file)).is_ok_and(|file| file.len() > 0), "{file}");
    }
    (empty, folder)
}

fn the_command_and_the_c_example_run_a_query(platform: Platform) {
    let (_empty, folder) = unpack(platform);
    let mut compile = platform.tool("gcc");
    compile.current_dir(&folder).args([
        "-Wall",
        "-Wextra",
        "-Werror",
        "examples/query.c",
        "-I.",
        "-L.",
        "-o",
        "query.exe",
    ]);
    output_of(compile.arg(platform.link_option()).args((platform == Platform::Linux).then_some("-Wl,-rpath,$ORIGIN")));
    assert_eq!(output_of(platform.command(&folder.join("query.exe")).args(["examples", QUERY])), ANSWER);

    let command = folder.join(if platform == Platform::Linux { "apace" } else { "apace.exe" });
    let answer = output_of(platform.command(&command).args(["sql", "--format", "csv", "examples", QUERY]));
    assert_eq!(answer.replace(',', "\t"), ANSWER);
}

fn the_python_example_runs_a_query(platform: Platform) {
    let (_empty, folder) = unpack(platform);
    assert_eq!(
        output_of(Command::new("python3").current_dir(folder).args(["examples/query.py", "examples", QUERY])),
        ANSWER
    );
}

fn glibc_2_17_will_do(platform: Platform) {
    for file in [platform.library(), "apace", "run-cases"] {
        let versions = output_of(Command::new("readelf").arg("-V").arg(platform.dist().join(file)));
        let minors = versions.split("Name: GLIBC_2.").skip(1).map(|rest| rest.split(['.', ' ']).next().unwrap());
        let newest = minors.map(|minor| minor.parse::<u32>().unwrap()).max().unwrap();
        assert!(newest <= 17 && !versions.contains("GLIBC_ABI"), "{file} needs glibc 2.{newest}");
    }
}

/// Rust's own lld stands in for Microsoft's `link.exe`.
fn the_lib_file_suits_a_microsoft_linker(platform: Platform) {
    let (_empty, folder) = unpack(platform);
    let source = "#include \"ace.h\"\n\
                  int start(void) { UNSIGNED16 n; AdsSetDecimals(7); AdsGetDecimals(&n); return n; }";
    fs::write(folder.join("bare.c"), source).unwrap();
    output_of(platform.tool("gcc").current_dir(&folder).args(["-c", "bare.c"]));
    let libraries = output_of(Command::new("rustc").args(["--print", "target-libdir"]));
    let mut link = Command::new(PathBuf::from(libraries.trim()).with_file_name("bin").join("rust-lld"));
    link.current_dir(&folder).args(["-flavor", "link", "/entry:start", "/subsystem:console", "/safeseh:no", "bare.o"]);
    output_of(link.arg(platform.library().replace(".dll", ".lib")));
    assert_eq!(platform.command(&folder.join("bare.exe")).status().unwrap().code(), Some(7));
}
