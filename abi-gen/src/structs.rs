//! The packed structures as Rust types.

use crate::{Spec, Struct, Type};

fn field_type(ty: &Type) -> Option<String> {
    match ty {
        Type::Scalar(scalar) => Some(scalar.name().into()),
        Type::Bytes(length) => Some(format!("[u8; {length}]")),
        Type::Struct(name) => Some(name.clone()),
        _ => None,
    }
}

/// Those without pointers. As they have no padding either, any bytes are a value.
pub fn rust(spec: &Spec) -> String {
    let declare = |Struct { name, fields, size, .. }: &Struct| {
        let fields = fields.iter().map(|field| Some(format!("    pub {}: {},\n", field.name, field_type(&field.ty)?)));
        Some(format!(
            "#[repr(C, packed)]\n#[derive(Clone, Copy)]\npub struct {name} {{\n{}}}\n\
             const _: () = assert!(size_of::<{name}>() == {});\n\
             unsafe impl bytemuck::Zeroable for {name} {{}}\nunsafe impl bytemuck::Pod for {name} {{}}\n\n",
            fields.collect::<Option<String>>()?,
            size.bits32
        ))
    };
    spec.structs.iter().filter(|own| own.packed).filter_map(declare).collect()
}
