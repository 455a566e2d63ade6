//! Generates the constants of `apace_value::ace` from the spec.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=../../spec/constants");
    println!("cargo::rerun-if-changed=../../spec/errors.toml");
    let spec = abi_gen::Spec::load("../../spec")?;
    fs::write(PathBuf::from(env::var("OUT_DIR")?).join("ace.rs"), abi_gen::constants::rust(&spec))?;
    Ok(())
}
