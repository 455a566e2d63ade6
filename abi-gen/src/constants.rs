//! Constants and error codes, for Rust.

use crate::{ConstantValue, Spec};

/// The body of `apace_value::ace`.
pub fn rust(spec: &Spec) -> String {
    let mut out = String::new();
    for constant in &spec.constants {
        let name = &constant.name;
        out += &match &constant.value {
            ConstantValue::Integer(value @ ..0) => format!("pub const {name}: i32 = {value};\n"),
            ConstantValue::Integer(value) => format!("pub const {name}: u32 = {value};\n"),
            ConstantValue::Text(text) => format!("pub const {name}: &str = {text:?};\n"),
        };
    }
    for error in &spec.errors {
        for name in error.public_names().chain(error.engine_name.as_deref()) {
            out += &format!("/// {}\npub const {name}: u32 = {};\n", error.text, error.code);
        }
    }
    out += "static ERRORS: &[ErrorInfo] = &[\n";
    for error in &spec.errors {
        let (code, text, listed) = (error.code, &error.text, error.listed);
        let state = error.state.as_deref().unwrap_or("HY000");
        out += &format!("    ErrorInfo {{ code: {code}, text: {text:?}, state: {state:?}, listed: {listed} }},\n");
    }
    out + "];\n"
}
