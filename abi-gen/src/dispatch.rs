//! The tables by which `ace-loader` calls a function, or finds a constant, by name. Both are sorted for searching.

use std::collections::BTreeMap;

use crate::Spec;

/// Rust source. Its `call!` macro takes the parameter types from the bindings of the header.
pub fn dispatch(spec: &Spec) -> String {
    let declared = spec
        .functions
        .iter()
        .filter_map(|function| Some((&function.name, (function.params.as_ref()?.len(), &function.area))));
    let mut out = String::from("static CALLS: &[(&str, Call, &str)] = &[\n");
    for (name, (count, area)) in declared.collect::<BTreeMap<_, _>>() {
        let arguments: String = (0..count).map(|index| format!(", a{index}")).collect();
        out += &format!("    ({name:?}, call!({name}, {count}{arguments}), {area:?}),\n");
    }
    out += "];\n\nstatic CONSTANTS: &[(&str, i64)] = &[\n";
    for (name, value) in spec.integers().collect::<BTreeMap<_, _>>() {
        out += &format!("    ({name:?}, {value}),\n");
    }
    out + "];\n"
}
