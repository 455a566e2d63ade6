//! A call's way to a server: the branch in its shim, and the server's table of safe functions.

use crate::shims::{is_length_of, safe_name, value};
use crate::{Direction, Function, Param, Route, Scalar, Spec, Type};

/// A shim's body, behind the branch for servers. `declared` are the shim's parameters.
pub(crate) fn routed(function: &Function, declared: &[String], body: String) -> String {
    let passed_on = (1..=declared.len()).map(|n| format!("p{n}")).collect::<Vec<_>>().join(", ");
    let (here, routed) = (format!("here({passed_on})"), format!("routed({passed_on})"));
    let choice = match function.route {
        Route::Here | Route::Both => return body,
        Route::Memo => format!("match {here} {{ apace_calls::NOT_MIRRORED => {routed}, code => code }}"),
        Route::Connect | Route::Named => routed,
        _ => format!("if apace_calls::has_servers() {{ {routed} }} else {{ {here} }}"),
    };
    let (params, declared) = (function.params.as_deref().unwrap_or_default(), declared.join(", "));
    let passed: Vec<_> =
        grouped(params).map(|(at, length)| format!("Passed::{}", passed(params, at, length))).collect();
    format!(
        "    #[inline(always)]\n    unsafe fn here({declared}) -> u32 {{\n{body}    }}\n    \
         #[inline(never)]\n    unsafe fn routed({declared}) -> u32 {{\n        \
         unsafe {{ boundary::route(export::{}, &[{}], &|| {here}) }}\n    }}\n    unsafe {{ {choice} }}\n",
        function.name,
        passed.join(", ")
    )
}

/// The place of each parameter of the safe function, and whether the next is its length.
pub fn grouped(params: &[Param]) -> impl Iterator<Item = (usize, bool)> {
    let has_length = |at: usize| params.get(at + 1).is_some_and(|next| is_length_of(&params[at], next));
    (0..params.len()).filter(move |&at| at == 0 || !has_length(at - 1)).map(move |at| (at, has_length(at)))
}

/// A variant of the library's `Passed`.
fn passed(params: &[Param], at: usize, has_length: bool) -> String {
    let (Param { name, ty, direction }, n) = (&params[at], at as u32 + 1);
    let options = params.iter().position(|param| param.name == "ulOptions");
    let unit = match (ty, options) {
        (Type::WStr | Type::WBuf, _) => "Size::Bytes(2)".into(),
        (Type::VBuf, Some(options)) => format!("Size::of_text(p{})", options + 1),
        (Type::Ptr(item) | Type::Array(item), _) => match **item {
            Type::Scalar(scalar) => format!("Size::Bytes({})", scalar.size()),
            _ if name == "phBookmark" => "Size::Bytes(size_of::<usize>())".into(),
            _ => "Size::Handle".into(),
        },
        _ => "Size::Bytes(1)".to_owned(),
    };
    let length = || match value(&params[at + 1], n + 1) {
        narrow if narrow.contains(" as ") => format!("u32::from({narrow})"),
        whole => whole,
    };
    let pointer = format!("p{n}.cast()");
    match (ty, direction) {
        (Type::Scalar(Scalar::F64), _) => format!("Number(p{n}.to_bits() as i64)"),
        (Type::Scalar(Scalar::I64), _) => format!("Number(p{n})"),
        (Type::Scalar(_), _) => format!("Number(i64::from({}))", value(&params[at], n)),
        (Type::Handle, _) if name == "hBookmark" => format!("Number(p{n} as i64)"),
        (Type::Handle, _) => format!("Handle(p{n})"),
        (Type::Field, _) => format!("Field(p{n})"),
        (Type::Ptr(_), Direction::InOut) => format!("InOut(p{n})"),
        (Type::Ptr(_), _) => format!("Out({pointer}, {unit})"),
        (_, Direction::In) if has_length => format!("Input({pointer}, {}, {unit})", length()),
        (Type::Array(_), Direction::In) => format!("Input({pointer}, p{at}, {unit})"),
        (Type::Buf, Direction::In) if name.starts_with("pucBookmark") => format!("Bookmark(p{n})"),
        (_, Direction::In) => format!("Text({pointer}, {unit})"),
        _ => match params.get(at + 1).filter(|_| has_length).map(|length| &length.ty) {
            Some(Type::Ptr(size)) if let Type::Scalar(size) = **size => {
                format!("Buffer({pointer}, {unit}, p{}.cast(), {})", n + 1, size.size())
            }
            Some(_) => format!("Room({pointer}, {})", length()),
            None => format!("Room({pointer}, boundary::LONGEST_UNMEASURED)"),
        },
    }
}

/// The constants of the `export` module.
pub fn exports(spec: &Spec) -> String {
    let built: Vec<_> =
        spec.functions.iter().filter(|function| function.built && function.name.starts_with("Ads")).collect();
    let mut out = String::new();
    for Function { name, ordinal, route, .. } in &built {
        out += &format!(
            "pub const {name}: Export = Export {{ name: {name:?}, ordinal: {ordinal}, route: Route::{route:?} }};\n"
        );
    }
    out += "\npub fn by_ordinal(ordinal: u16) -> Option<Export> {\n    Some(match ordinal {\n";
    built.iter().for_each(|function| out += &format!("        {} => {},\n", function.ordinal, function.name));
    out + "        _ => return None,\n    })\n}\n"
}

/// A function that runs any call which a server takes.
pub fn dispatch(spec: &Spec) -> String {
    let mut out = String::from(
        "pub fn dispatch(ordinal: u16, sent: &Sent) -> std::result::Result<(), Failure> {\n    match ordinal {\n",
    );
    for function in spec.functions.iter().filter(|function| !matches!(function.route, Route::Here | Route::Memo)) {
        let params = function.params.as_deref().unwrap_or_default();
        let arguments: Vec<_> = (grouped(params).enumerate())
            .map(|(nth, (at, _))| match &*params[at].name {
                "hBookmark" => format!("Handle(sent.take::<i64>({nth}, 2)? as usize)"),
                _ => format!("sent.take({nth}, {})?", at + 1),
            })
            .collect();
        let call = format!("crate::api::{}::{}({})", function.area, safe_name(&function.name), arguments.join(", "));
        out += &format!("        {} => Ok({call}?),\n", function.ordinal);
    }
    out + "        _ => Err(malformed()),\n    }\n}\n"
}
