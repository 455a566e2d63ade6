//! Reads and checks the files of `spec/`.

use std::collections::HashSet;
use std::fmt::Display;
use std::fs;
use std::hash::Hash;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::model::*;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FunctionEntry {
    ordinal: u16,
    params: Option<String>,
    stack_win32: Option<u32>,
    returns: Option<String>,
    #[serde(default)]
    failure: i32,
    #[serde(default)]
    status: Status,
    #[serde(default)]
    used_by: Vec<String>,
    #[serde(default)]
    built: bool,
    #[serde(default = "yes")]
    float_guard: bool,
    #[serde(default)]
    keeps_last_error: bool,
    limit: Option<String>,
    remote: Option<Route>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ConstantsFile {
    public: IndexMap<String, ConstantValue>,
    unpublished: IndexMap<String, ConstantValue>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct StructEntry {
    #[serde(default)]
    packed: bool,
    size: StructSize,
    fields: Vec<String>,
}

impl Spec {
    pub fn load(dir: impl AsRef<Path>) -> Result<Self> {
        let dir = dir.as_ref();
        let mut spec =
            Self { functions: vec![], constants: vec![], errors: vec![], structs: vec![], callbacks: vec![] };

        for (name, entry) in read::<IndexMap<String, StructEntry>>(&dir.join("structs.toml"))? {
            let fields = spec.parse_params(&entry.fields.join(" ")).with_context(|| format!("structure {name}"))?;
            spec.structs.push(Struct { name, packed: entry.packed, size: entry.size, fields });
        }
        for (name, params) in read::<IndexMap<String, String>>(&dir.join("callbacks.toml"))? {
            let params = spec.parse_params(&params).with_context(|| format!("callback {name}"))?;
            spec.callbacks.push(Callback { name, params });
        }
        for (code, error) in read::<IndexMap<String, ErrorCode>>(&dir.join("errors.toml"))? {
            spec.errors.push(ErrorCode { code: code.parse().with_context(|| format!("error code {code}"))?, ..error });
        }
        spec.errors.sort_by_key(|error| error.code);
        for path in toml_files(&dir.join("constants"))? {
            let file: ConstantsFile = read(&path)?;
            for (public, entries) in [(true, file.public), (false, file.unpublished)] {
                spec.constants.extend(entries.into_iter().map(|(name, value)| Constant { name, value, public }));
            }
        }
        for path in toml_files(&dir.join("functions"))? {
            let area = path.file_stem().unwrap_or_default().to_string_lossy();
            for (name, entry) in read::<IndexMap<String, FunctionEntry>>(&path)? {
                let function = spec.parse_function(&name, &area, entry);
                spec.functions.push(function.with_context(|| format!("{name} in {}", path.display()))?);
            }
        }

        ensure_unique("function", spec.functions.iter().map(|function| &function.name))?;
        ensure_unique("ordinal", spec.functions.iter().map(|function| function.ordinal))?;
        let engine_names = spec.errors.iter().filter_map(|error| error.engine_name.as_deref());
        ensure_unique("constant", spec.integers().map(|(name, _)| name).chain(engine_names))?;
        Ok(spec)
    }

    fn parse_function(&self, name: &str, area: &str, entry: FunctionEntry) -> Result<Function> {
        let params = entry.params.map(|text| self.parse_params(&text)).transpose()?;
        let stack_win32 = match (&params, entry.stack_win32) {
            (Some(params), None) => params.iter().map(|param| stack_slot(&param.ty)).sum(),
            (None, Some(bytes)) => bytes,
            _ => bail!("give either `params` or `stack_win32`"),
        };
        ensure!(params.is_some() || !entry.built, "a built function needs `params`");
        let returns = match entry.returns.as_deref().unwrap_or("u32") {
            "void" => None,
            text => Some(self.parse_type(text)?),
        };
        let takes_handle = params.iter().flat_map(|params| params.first()).any(|first| first.ty == Type::Handle);
        let route = entry.remote.unwrap_or(if entry.built && takes_handle { Route::Call } else { Route::Here });
        Ok(Function {
            route,
            name: name.into(),
            area: area.into(),
            ordinal: entry.ordinal,
            params,
            stack_win32,
            returns,
            failure: entry.failure,
            status: entry.status,
            used_by: entry.used_by,
            built: entry.built,
            float_guard: entry.float_guard,
            keeps_last_error: entry.keeps_last_error,
            limit: entry.limit,
        })
    }

    fn parse_params(&self, text: &str) -> Result<Vec<Param>> {
        let parse = |word: &str| {
            let (name, ty, direction) = match *word.split(':').collect::<Vec<_>>() {
                [name, ty] => (name, ty, Direction::In),
                [name, ty, "out"] => (name, ty, Direction::Out),
                [name, ty, "inout"] => (name, ty, Direction::InOut),
                _ => bail!("`{word}` is not name:type, name:type:out or name:type:inout"),
            };
            Ok(Param { name: name.into(), ty: self.parse_type(ty)?, direction })
        };
        text.split_whitespace().map(parse).collect()
    }

    fn parse_type(&self, text: &str) -> Result<Type> {
        if let Some(scalar) = Scalar::ALL.into_iter().find(|scalar| scalar.name() == text) {
            return Ok(Type::Scalar(scalar));
        }
        Ok(match text.trim_end_matches(['>', ']']).split_once(['<', '[']).unwrap_or((text, "")) {
            ("handle", "") => Type::Handle,
            ("opaque", "") => Type::Opaque,
            ("cstr", "") => Type::CStr,
            ("wstr", "") => Type::WStr,
            ("buf", "") => Type::Buf,
            ("wbuf", "") => Type::WBuf,
            ("vbuf", "") => Type::VBuf,
            ("field", "") => Type::Field,
            ("ptr", target) => Type::Ptr(Box::new(self.parse_type(target)?)),
            ("array", element) => Type::Array(Box::new(self.parse_type(element)?)),
            ("u8", count) => Type::Bytes(count.parse().with_context(|| format!("the length in `{text}`"))?),
            ("callback", name) if self.callbacks.iter().any(|known| known.name == name) => Type::Callback(name.into()),
            (name, "") if self.structs.iter().any(|known| known.name == name) => Type::Struct(name.into()),
            _ => bail!("unknown type `{text}`"),
        })
    }
}

fn stack_slot(ty: &Type) -> u32 {
    match ty {
        Type::Scalar(scalar) => scalar.size().max(4),
        _ => 4,
    }
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let context = || format!("reading {}", path.display());
    toml::from_str(&fs::read_to_string(path).with_context(context)?).with_context(context)
}

fn toml_files(dir: &Path) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(dir).with_context(|| format!("listing {}", dir.display()))?;
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "toml"));
    paths.sort();
    Ok(paths)
}

fn ensure_unique<T: Copy + Display + Eq + Hash>(kind: &str, items: impl Iterator<Item = T>) -> Result<()> {
    let mut seen = HashSet::new();
    for item in items {
        ensure!(seen.insert(item), "{kind} {item} appears twice");
    }
    Ok(())
}
