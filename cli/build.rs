//! Gives `apace doctor` the table of exports.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=../spec/functions");
    let rows = abi_gen::Spec::load("../spec")?.functions.into_iter().map(|function| {
        let lack = if function.built { function.limit } else { Some("not implemented".into()) };
        format!("Export {{ name: {:?}, ordinal: {}, lack: {lack:?} }},\n", function.name, function.ordinal)
    });
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("exports.rs"), format!("&[\n{}]", rows.collect::<String>()))?)
}
