use std::path::PathBuf;
use std::{env, fs};

use abi_gen::Spec;
use anyhow::{Context, Result};

const SPEC: &str = "../../spec";

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed={SPEC}");
    let spec = Spec::load(SPEC)?;
    let out = PathBuf::from(env::var_os("OUT_DIR").context("cargo sets OUT_DIR")?);
    fs::write(out.join("dispatch.rs"), abi_gen::dispatch::dispatch(&spec))?;
    bindgen::builder()
        .header_contents("ace.h", &abi_gen::header::header(&spec))
        .allowlist_file(".*ace\\.h")
        .dynamic_library_name("Ace")
        .formatter(bindgen::Formatter::None)
        .generate()?
        .write_to_file(out.join("bindings.rs"))?;
    Ok(())
}
