//! `docs/coverage.md`: which exports are implemented, and which a case calls.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use crate::{Function, Spec};

/// The first word of each line of the `.cases` files below a folder.
pub fn called_by_cases(folder: &Path) -> Result<BTreeSet<String>> {
    let mut names = BTreeSet::new();
    for entry in fs::read_dir(folder).with_context(|| format!("reading {}", folder.display()))? {
        let path = entry?.path();
        if path.is_dir() {
            names.extend(called_by_cases(&path)?);
        } else if path.extension().is_some_and(|extension| extension == "cases") {
            let text = fs::read_to_string(&path)?;
            names.extend(text.lines().filter_map(|line| line.split_whitespace().next()).map(str::to_owned));
        }
    }
    Ok(names)
}

pub fn page(spec: &Spec, called: &BTreeSet<String>) -> String {
    let tested = |functions: &[Function]| functions.iter().filter(|f| f.built && called.contains(&f.name)).count();
    let areas = || spec.functions.chunk_by(|a, b| a.area == b.area);
    let built = |functions: &[Function]| functions.iter().filter(|function| function.built).count();

    let mut out = format!(
        "# Function coverage\n\n\
         <!-- Generated from spec/ by `cargo run -p abi-gen -- coverage`: do not edit. -->\n\n\
         Apace implements {} of the {} functions of ACE. The others are exported too, and answer\n\
         `AE_NOT_IMPLEMENTED` (5042) with their name in the last error. The `ads_*` functions report failure their own way.\n\n\
         {} of those implemented are called by a [case](testing.md#conformance-cases), whose answers are the vendor's.\n\n\
         | area | implemented | with a case | of |\n| --- | ---: | ---: | ---: |\n",
        built(&spec.functions),
        spec.functions.len(),
        tested(&spec.functions),
    );
    for area in areas() {
        out += &format!("| [{0}](#{0}) | {1} | {2} | {3} |\n", area[0].area, built(area), tested(area), area.len());
    }
    for area in areas() {
        out += &format!(
            "\n## {}\n\n| function | implemented | has a case | called by |\n| --- | --- | --- | --- |\n",
            area[0].area
        );
        for function in area {
            let word = |holds| if holds { "yes" } else { "no" };
            let built =
                function.limit.as_ref().map_or(word(function.built).into(), |limit| format!("in part: {limit}"));
            let has_case = word(called.contains(&function.name));
            out += &format!("| `{}` | {built} | {has_case} | {} |\n", function.name, function.used_by.join(", "));
        }
    }
    out
}
