//! Writes the generated files that people use: `abi-gen sdk FOLDER` and `abi-gen coverage`.

use std::path::Path;
use std::{env, fs};

use abi_gen::linker::{self, Dll};
use abi_gen::{Spec, coverage, header};
use anyhow::{Context, Result, bail};

fn main() -> Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let spec = Spec::load(root.join("spec"))?;
    match &env::args_os().skip(1).collect::<Vec<_>>()[..] {
        [command] if command == "coverage" => {
            let called = coverage::called_by_cases(&root.join("compat-tests/cases"))?;
            write(&root.join("docs"), "coverage.md", &coverage::page(&spec, &called))
        }
        [command, folder] if command == "sdk" => {
            for dll in [Dll::Ace32, Dll::Ace64] {
                write(folder.as_ref(), &format!("{}.def", dll.stem()), &linker::def_file(&spec, dll))?;
            }
            write(folder.as_ref(), "ace.h", &header::header(&spec))
        }
        _ => bail!(
            "usage:\n  abi-gen sdk FOLDER   write ace.h, ace32.def and ace64.def\n  abi-gen coverage     update docs/coverage.md"
        ),
    }
}

fn write(folder: &Path, name: &str, text: &str) -> Result<()> {
    let path = folder.join(name);
    fs::create_dir_all(folder)
        .and_then(|()| fs::write(&path, text))
        .with_context(|| format!("writing {}", path.display()))
}
