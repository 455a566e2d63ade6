//! `ace.h`.

use crate::{Callback, Constant, ConstantValue, Function, Param, Scalar, Spec, Struct, Type};

pub fn header(spec: &Spec) -> String {
    let constants = |public| spec.constants.iter().filter(move |constant| constant.public == public).map(define);
    let mut out = String::from(include_str!("prelude.h"));

    out += "\n";
    out.extend(constants(true));
    out += "\n/* Names that the vendor's header lacks, and that a program may use for something else. */\n";
    out += "#ifdef ACE_UNPUBLISHED_CONSTANTS\n";
    out.extend(constants(false));
    out += "#endif\n\n";
    for error in &spec.errors {
        out.extend(error.public_names().map(|name| format!("#define {name} {}\n", error.code)));
    }

    out += "\n#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n";
    out.extend(spec.structs.iter().map(structure));
    out.extend(spec.callbacks.iter().map(callback));
    for area in spec.functions.chunk_by(|a, b| a.area == b.area) {
        let prototypes: String = area.iter().filter_map(prototype).collect();
        if !prototypes.is_empty() {
            out += &format!("\n/* {} */\n{prototypes}", area[0].area);
        }
    }
    out + "\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n"
}

fn define(constant: &Constant) -> String {
    let name = &constant.name;
    match &constant.value {
        ConstantValue::Integer(value @ ..0) => format!("#define {name} ({value})\n"),
        // In decimal these would be 64 bits wide.
        ConstantValue::Integer(value @ 0x8000_0000..) => format!("#define {name} {value:#X}\n"),
        ConstantValue::Integer(value) => format!("#define {name} {value}\n"),
        ConstantValue::Text(text) => format!("#define {name} {text:?}\n"),
    }
}

fn structure(layout: &Struct) -> String {
    let name = &layout.name;
    let fields: String = layout.fields.iter().map(|field| format!("    {};\n", declaration(field))).collect();
    let typedef = format!("typedef struct {name} {{\n{fields}}} {name};\n");
    format!("#pragma pack(push, {})\n{typedef}#pragma pack(pop)\n\n", if layout.packed { 1 } else { 8 })
}

fn callback(callback: &Callback) -> String {
    format!("typedef UNSIGNED32 (ENTRYPOINT *{})({});\n", callback_name(&callback.name), parameters(&callback.params))
}

/// The vendor's own type names are in capitals already; the others need a prefix.
fn callback_name(name: &str) -> String {
    let upper = name.to_uppercase();
    if upper == name { upper } else { format!("ADS_{upper}_CALLBACK") }
}

fn prototype(function: &Function) -> Option<String> {
    let returns = function.returns.as_ref().map_or("void".into(), c_type);
    Some(format!("{returns} ENTRYPOINT {}({});\n", function.name, parameters(function.params.as_ref()?)))
}

fn parameters(params: &[Param]) -> String {
    if params.is_empty() { "void".into() } else { params.iter().map(declaration).collect::<Vec<_>>().join(", ") }
}

fn declaration(param: &Param) -> String {
    let (ty, name) = (c_type(&param.ty), &param.name);
    match param.ty {
        Type::Bytes(count) => format!("{ty} {name}[{count}]"),
        _ if ty.ends_with('*') => format!("{ty}{name}"),
        _ => format!("{ty} {name}"),
    }
}

fn c_type(ty: &Type) -> String {
    match ty {
        Type::Scalar(Scalar::F64) => "DOUBLE".into(),
        Type::Scalar(signed @ (Scalar::I16 | Scalar::I32 | Scalar::I64)) => format!("SIGNED{}", signed.size() * 8),
        Type::Scalar(unsigned) => format!("UNSIGNED{}", unsigned.size() * 8),
        Type::Handle => "ADSHANDLE".into(),
        Type::Opaque | Type::VBuf => "void *".into(),
        Type::CStr | Type::Buf | Type::Field => "UNSIGNED8 *".into(),
        Type::WStr | Type::WBuf => "WCHAR *".into(),
        Type::Ptr(target) | Type::Array(target) => format!("{} *", c_type(target)).replace("* *", "**"),
        Type::Callback(name) => callback_name(name),
        Type::Struct(name) => name.clone(),
        Type::Bytes(_) => "UNSIGNED8".into(),
    }
}
