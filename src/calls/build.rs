//! Generates the table of exports, the packed structures and the server's dispatch, from the spec.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=../../spec");
    let (spec, out) = (abi_gen::Spec::load("../../spec")?, PathBuf::from(env::var("OUT_DIR")?));
    fs::write(out.join("export.rs"), abi_gen::routes::exports(&spec))?;
    fs::write(out.join("structs.rs"), abi_gen::structs::rust(&spec))?;
    Ok(fs::write(out.join("dispatch.rs"), abi_gen::routes::dispatch(&spec))?)
}
