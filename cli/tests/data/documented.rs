//! The commands of the manual and of the help that work on the samples, run as they are written.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use crate::site::{ROOT, Site};

/// Runs the `sh` blocks that use the samples, in one folder.
#[test]
#[cfg(unix)]
fn the_manuals_examples_run() {
    let program = Path::new(env!("CARGO_BIN_EXE_apace")).parent().unwrap().to_owned();
    let path = env::join_paths([program].into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap()))).unwrap();
    let mut count = 0;
    for page in ["README.md", "docs/commands.md", "docs/export-import.md"] {
        let (site, text) = (Site::new(), fs::read_to_string(Path::new(ROOT).join(page)).unwrap());
        let blocks = text.split("```").skip(1).step_by(2).filter_map(|block| block.strip_prefix("sh\n"));
        for block in blocks.filter(|block| block.contains(" samples") && !block.contains("pyspark")) {
            let script = block.replace("cargo run --release -p apace --", "apace");
            let output = Command::new("sh")
                .args(["-ec", &script])
                .env("PATH", &path)
                .current_dir(site.path("."))
                .output()
                .unwrap();
            assert!(output.status.success(), "{page}:\n{script}{}", String::from_utf8_lossy(&output.stderr));
            count += 1;
        }
    }
    assert!(count >= 6, "{count}");
}

#[test]
fn every_command_has_examples_and_completions() {
    let site = Site::new();
    let (help, completions) = (site.run(&["--help"]), site.run(&["completions", "bash"]));
    let listed = help.split_once("Commands:\n").unwrap().1.split("\n\n").next().unwrap();
    for command in listed.lines().filter_map(|line| line.split_whitespace().next()).filter(|&command| command != "help")
    {
        let arguments =
            if command == "dictionary" { vec![command, "adopt", "--help"] } else { vec![command, "--help"] };
        assert!(site.run(&arguments).contains("Example") && completions.contains(command), "{command}");
    }
}
