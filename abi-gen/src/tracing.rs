//! The start of each shim: the branch to the tracer, and what it needs to know of the parameters.

use crate::shims::{is_length_of, value};
use crate::{Direction, Function, Param, Scalar, Status, Type};

/// Their outputs are worded by the library, or depend on the machine or the moment, or may hold a password.
const NOT_COMPARED: &str = "AdsGetLastError AdsGetErrorString AdsGetServerName AdsGetServerTime AdsGetSQLStatement \
    AdsGetBookmark60 AdsGetActiveLinkInfo ads_error ads_client_version";
const PATHS: &str = "pucDefault pucFailTable pucFile pucFileMask pucFileName pwcFileName pucFullPath pucIndexFileName \
    pucIndexFilePath pucIndexFiles pucLinkedDD pucLinkedDDPath pucName pucNewPath pucPath pucSource pucTableName \
    pucTablePath pucTarget";
const FOLDERS: &str = "pucDestination pucDictionaryPath pucServer pucServerName pucServerPath";
const STATEMENTS: &str = "pucSQL pwcSQL sql pucContainer pwcContainer";
const EXPRESSIONS: &str = "pucCondition pucExpr pucFilter pucLongExpr pucShortExpr pucWhile pvFilter";
const BINARY_OUTPUTS: &str = "AdsGetBinary AdsGetFieldRaw AdsGetRecord AdsGetScope ads_get_data";

fn lists(names: &str, name: &str) -> bool {
    names.split(' ').any(|listed| listed == name)
}

/// `declared` are the shim's parameters. The traced call enters the shim again, and then passes this branch.
pub fn detour(function: &Function, declared: &[String], returns: &str) -> String {
    if function.is_decorated() {
        return String::new();
    }
    let (name, params) = (&function.name, function.params.as_deref());
    // A declaration that nobody is known to use may be wrong, so its pointers are not followed.
    let is_trusted = function.built || function.status == Status::Documented || !function.used_by.is_empty();
    let described = params.filter(|_| is_trusted).and_then(|params| {
        let args = (0..params.len()).map(|at| Some(format!("Arg::{}", describe(function, params, at)?)));
        let words = params.iter().zip(1..).map(|(param, n)| format!("Word::word({})", value(param, n)));
        Some((args.collect::<Option<Vec<_>>>()?.join(", "), words.collect::<Vec<_>>().join(", ")))
    });
    let (args, words) =
        described.map_or(("None".into(), String::new()), |(args, words)| (format!("Some(&[{args}])"), words));
    let passed = (1..=declared.len()).map(|n| format!("p{n}")).collect::<Vec<_>>().join(", ");
    let (compared, makes) = (!lists(NOT_COMPARED, name), !matches!(function.returns, None | Some(Type::Scalar(_))));
    format!(
        "    #[cold]\n    #[inline(never)]\n    unsafe extern \"system\" fn traced({}){returns} {{\n        \
         static CALL: Call = Call {{ name: {name:?}, args: {args}, is_compared: {compared}, gives_handle: {makes} }};\n        \
         unsafe {{ trace::around(&CALL, &[{words}], || {name}({passed})) }}\n    }}\n    \
         if trace::is_wanted() {{\n        return unsafe {{ traced({passed}) }};\n    }}\n",
        declared.join(", ")
    )
}

/// A variant of the library's `trace::Arg`. `None` for a parameter that a case cannot pass.
fn describe(function: &Function, params: &[Param], at: usize) -> Option<String> {
    let Param { name, ty, direction } = &params[at];
    let is_size = at > 0 && is_length_of(&params[at - 1], &params[at]);
    let has_size = params.get(at + 1).is_some_and(|next| is_length_of(&params[at], next));
    let (unit, role) = (unit(params, at), role(function, name));
    let scalar = |scalar: &Scalar| scalar.name().to_uppercase();
    Some(match (ty, direction) {
        (Type::Scalar(_), _) if is_size && params[at - 1].direction == Direction::In => "Length".into(),
        (Type::Scalar(Scalar::F64), _) => "Double".into(),
        (Type::Scalar(_), _) if name == "usPropertyID" => "Property".into(),
        (Type::Scalar(_), _) => "Number".into(),
        (Type::Handle, _) if name == "hBookmark" => "Handle('b')".into(),
        (Type::Handle | Type::Opaque, _) => "Handle('h')".into(),
        (Type::Field, _) => "Field".into(),
        (Type::CStr | Type::WStr, _) => format!("Text(Role::{role}, {unit})"),
        (Type::Buf | Type::WBuf | Type::VBuf, Direction::In) => match has_size {
            true => format!("Input(Role::{role}, {unit})"),
            false if name.starts_with("pucBookmark") => "Bookmark".into(),
            false if name == "pvFilter" || name == "sql" => format!("Text(Role::{role}, {unit})"),
            false => return None,
        },
        (Type::Buf, Direction::InOut) => match &**name {
            "pucStatement" => "Rewritten(Extent::Statement)".into(),
            "pucRecBuf" => "Rewritten(Extent::Record)".into(),
            _ => has_size.then_some("Rewritten(Extent::Given)")?.into(),
        },
        (Type::Buf | Type::WBuf | Type::VBuf, Direction::Out) if has_size => {
            let is_whole = matches!(params[at + 1].ty, Type::Scalar(_)) && function.area != "dbcapi";
            let content = match &**name {
                "pucBookmark" => "Bookmark".into(),
                _ if is_whole => "Record".into(),
                "pucKey" | "pvProperty" | "pucProperty" => "Bytes".into(),
                _ if lists(BINARY_OUTPUTS, &function.name) => "Bytes".into(),
                _ => format!("Text({unit})"),
            };
            format!("Output(Content::{content})")
        }
        (Type::Array(item), Direction::Out) if has_size && **item == Type::Handle => "Output(Content::Handles)".into(),
        (Type::Array(item), _) if **item == Type::Scalar(Scalar::U32) => match direction {
            Direction::In => "Numbers".into(),
            _ => has_size.then_some("Output(Content::Numbers)")?.into(),
        },
        (Type::Ptr(target), _) => match (&**target, direction) {
            (Type::Scalar(size), _) if is_size => format!("Size(Scalar::{})", scalar(size)),
            (Type::Scalar(kind), Direction::Out) => format!("Out(Scalar::{})", scalar(kind)),
            (Type::Scalar(kind), _) => format!("InOut(Scalar::{})", scalar(kind)),
            (Type::Handle, _) => format!("NewHandle('{}')", if name == "phBookmark" { 'b' } else { 'h' }),
            (Type::Struct(name), _) => match (&**name, direction) {
                ("a_ads_connection", _) => "Handle('c')",
                ("a_ads_bind_param", Direction::In) => "Parameter",
                ("a_ads_bind_param", _) => "Structure(Structure::Parameter)",
                ("a_ads_data_value", _) => "Structure(Structure::Value)",
                ("a_ads_column_info", _) => "Structure(Structure::Column)",
                ("a_ads_data_info", _) => "Structure(Structure::Info)",
                _ => return None,
            }
            .into(),
            _ => return None,
        },
        _ => return None,
    })
}

fn unit(params: &[Param], at: usize) -> String {
    let place = |name: &str| params.iter().position(|param| param.name == name);
    match (&params[at].ty, place("is_utf16"), place("ulOptions")) {
        (Type::WStr | Type::WBuf, ..) => "Unit::Wide".into(),
        (Type::VBuf, Some(flag), _) => format!("Unit::WideIf({flag}, u32::MAX)"),
        (Type::VBuf, _, Some(options)) => format!("Unit::WideIf({options}, apace_value::ace::ADS_ENCODE_UTF16)"),
        _ => "Unit::Byte".into(),
    }
}

fn role(function: &Function, name: &str) -> &'static str {
    match name {
        _ if name.contains("Password") => "Password",
        "pucConnectString" | "str" => "Options",
        "pvProperty" => "Property",
        _ if lists(STATEMENTS, name) => "Sql",
        _ if lists(EXPRESSIONS, name) => "Expression",
        _ if lists(FOLDERS, name) => "Folder",
        _ if lists(PATHS, name) => "Path",
        _ if function.area == "field" || function.name == "ads_send_param_data" => "Value",
        _ => "Plain",
    }
}
