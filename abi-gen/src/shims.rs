//! The exported functions. A shim hands each raw argument to `Argument::from_raw`, so the parameter types of the safe
//! function choose the checks, and the compiler proves that function and spec agree.

use crate::linker::SYMBOL_VERSION;
use crate::{Direction, Function, Param, Scalar, Spec, Type};

/// The body of the library's `exports` module.
pub fn rust(spec: &Spec) -> String {
    spec.functions.iter().map(shim).collect()
}

pub fn shim(function: &Function) -> String {
    let symbol = function.symbol();
    let prefix = if function.is_decorated() {
        // `no_mangle` would export the shim's own name too.
        let only_win32 = "#[cfg(all(windows, target_arch = \"x86\"))]";
        format!(
            "{only_win32}\nstd::arch::global_asm!(\".globl _{symbol}; _{symbol}: jmp {{}}\", sym {symbol});\n{only_win32}\n"
        )
    } else {
        format!(
            "#[cfg(target_os = \"linux\")]\nstd::arch::global_asm!(\".symver {symbol}, {symbol}@@@{SYMBOL_VERSION}\");\n#[unsafe(no_mangle)]\n"
        )
    };
    let types: Vec<String> = match &function.params {
        Some(params) => params.iter().map(|param| parameter_type(&param.ty)).collect(),
        None => vec!["usize".into(); function.stack_win32 as usize / 4],
    };
    let unused = if function.is_decorated() { "_" } else { "" };
    let params: Vec<String> = types.iter().zip(1..).map(|(ty, n)| format!("{unused}p{n}: {ty}")).collect();
    let returns = function.returns.as_ref().map_or(String::new(), |ty| format!(" -> {}", rust_type(ty)));
    format!(
        "{prefix}pub unsafe extern \"system\" fn {symbol}({}){returns} {{\n{}{}}}\n\n",
        params.join(", "),
        crate::tracing::detour(function, &params, &returns),
        crate::routes::routed(function, &params, body(function))
    )
}

fn body(function: &Function) -> String {
    let name = &function.name;
    let outcome = if function.built {
        let arguments = arguments(function.params.as_deref().unwrap_or_default()).join(", ");
        let call = format!("crate::api::{}::{}({arguments})", function.area, safe_name(name));
        let call = if call.contains("from_raw") { format!("unsafe {{ {call} }}") } else { call };
        let body = format!("    let body = move || Ok({call}?);\n");
        let guard = if function.float_guard { "    let body = move || floats::guarded(body);\n" } else { "" };
        let run = if function.keeps_last_error { "call_keeping_last_error" } else { "call" };
        format!("{body}{guard}    boundary::{run}({name:?}, body)")
    } else {
        let value = if function.returns == Some(Type::Scalar(Scalar::U32)) { "::<()>" } else { "" };
        format!("    boundary::not_implemented{value}({name:?})")
    };
    let ending = match &function.returns {
        Some(Type::Scalar(Scalar::U32)) => ".err().unwrap_or(0)".into(),
        Some(Type::Scalar(_)) => format!(".unwrap_or({})", function.failure),
        Some(_) => ".unwrap_or(std::ptr::null_mut())".into(),
        None => ".unwrap_or(())".into(),
    };
    format!("{outcome}{ending}\n")
}

/// One expression for each parameter of the safe function, where a buffer and its length are one parameter.
fn arguments(params: &[Param]) -> Vec<String> {
    let mut arguments = Vec::new();
    let mut numbered = params.iter().zip(1..).peekable();
    while let Some((param, n)) = numbered.next() {
        let length = numbered.next_if(|(next, _)| is_length_of(param, next)).map(|(next, m)| (next, value(next, m)));
        let raw = match (&param.ty, length) {
            (_, Some((Param { ty: Type::Ptr(_), .. }, length))) => format!("raw::Output(p{n}, {length})"),
            (_, Some((_, length))) => format!("raw::Input(p{n}, {length})"),
            (Type::Scalar(_), None) => {
                arguments.push(value(param, n));
                continue;
            }
            (Type::Handle, None) => format!("raw::Handle(p{n})"),
            (Type::CStr | Type::WStr, None) => format!("raw::Terminated(p{n})"),
            (Type::Field, None) => format!("raw::Field(p{n})"),
            (_, None) => format!("raw::Pointer(p{n})"),
        };
        arguments.push(format!("Argument::from_raw({raw}, {n})?"));
    }
    arguments
}

pub(crate) fn is_length_of(buffer: &Param, next: &Param) -> bool {
    let is_buffer = matches!(buffer.ty, Type::Buf | Type::WBuf | Type::VBuf | Type::Array(_));
    is_buffer
        && match next.ty {
            Type::Ptr(_) => buffer.direction == Direction::Out && next.direction == Direction::InOut,
            Type::Scalar(_) => next.name.contains("Len") || next.name == "size",
            _ => false,
        }
}

pub(crate) fn value(param: &Param, n: u32) -> String {
    match param.ty {
        Type::Scalar(scalar) if scalar.size() < 4 => format!("p{n} as {}", scalar.name()),
        _ => format!("p{n}"),
    }
}

/// A narrow integer arrives as 32 bits: callers leave rubbish in the upper ones, which Rust would take to be clear.
fn parameter_type(ty: &Type) -> String {
    match ty {
        Type::Scalar(scalar) if scalar.size() < 4 => "u32".into(),
        _ => rust_type(ty),
    }
}

fn rust_type(ty: &Type) -> String {
    match ty {
        Type::Scalar(scalar) => scalar.name().into(),
        Type::Handle => "usize".into(),
        Type::CStr | Type::Buf | Type::VBuf | Type::Field => "*mut u8".into(),
        Type::WStr | Type::WBuf => "*mut u16".into(),
        Type::Ptr(target) | Type::Array(target) => format!("*mut {}", rust_type(target)),
        Type::Opaque | Type::Callback(_) => "*mut std::ffi::c_void".into(),
        Type::Struct(_) | Type::Bytes(_) => "u8".into(),
    }
}

/// `AdsExecuteSQLDirectW` is implemented by `execute_sql_direct_w`.
pub fn safe_name(export: &str) -> String {
    let name = export.strip_prefix("Ads").or(export.strip_prefix("ads_")).unwrap_or(export);
    let letters: Vec<char> = name.chars().collect();
    let mut out = String::new();
    for (index, letter) in letters.iter().enumerate() {
        let follows_word = index > 0 && !letters[index - 1].is_ascii_uppercase();
        let ends_acronym = index > 0 && letters.get(index + 1).is_some_and(char::is_ascii_lowercase);
        let is_wide_suffix = *letter == 'W' && index + 1 == letters.len();
        if letter.is_ascii_uppercase() && (follows_word || ends_acronym || is_wide_suffix) {
            out.push('_');
        }
        out.push(letter.to_ascii_lowercase());
    }
    if out == "continue" { "r#continue".into() } else { out }
}
