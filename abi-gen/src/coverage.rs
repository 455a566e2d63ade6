//! `docs/coverage.md`: which exports are implemented.

use crate::{Function, Spec};

pub fn page(spec: &Spec) -> String {
    let areas = || spec.functions.chunk_by(|a, b| a.area == b.area);
    let built = |functions: &[Function]| functions.iter().filter(|function| function.built).count();

    let mut out = format!(
        "# Function coverage\n\n\
         <!-- Generated from spec/ by `cargo run -p abi-gen -- coverage`: do not edit. -->\n\n\
         Apace implements {} of the {} functions of ACE. The others are exported too, and answer\n\
         `AE_NOT_IMPLEMENTED` (5042) with their name in the last error. The `ads_*` functions report failure their own way.\n\n\
         | area | implemented | of |\n| --- | ---: | ---: |\n",
        built(&spec.functions),
        spec.functions.len(),
    );
    for area in areas() {
        out += &format!("| [{0}](#{0}) | {1} | {2} |\n", area[0].area, built(area), area.len());
    }
    for area in areas() {
        out += &format!("\n## {}\n\n| function | implemented | called by |\n| --- | --- | --- |\n", area[0].area);
        for function in area {
            let built = if function.built { "yes" } else { "no" };
            out += &format!("| `{}` | {built} | {} |\n", function.name, function.used_by.join(", "));
        }
    }
    out
}
