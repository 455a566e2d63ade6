//! The ABI as data: what `spec/` holds, once read.

use serde::Deserialize;

#[derive(Clone, Debug)]
pub struct Spec {
    /// By area, then in the order of the area's file.
    pub functions: Vec<Function>,
    /// Without the error codes.
    pub constants: Vec<Constant>,
    /// In order of code.
    pub errors: Vec<ErrorCode>,
    pub structs: Vec<Struct>,
    pub callbacks: Vec<Callback>,
}

impl Spec {
    pub fn function(&self, name: &str) -> Option<&Function> {
        self.functions.iter().find(|function| function.name == name)
    }

    /// Every number that a C program can name: the integer constants and the published error names.
    pub fn integers(&self) -> impl Iterator<Item = (&str, i64)> {
        let constants = self.constants.iter().filter_map(|constant| match constant.value {
            ConstantValue::Integer(value) => Some((constant.name.as_str(), value)),
            ConstantValue::Text(_) => None,
        });
        let errors = self.errors.iter().flat_map(|error| error.public_names().map(|name| (name, error.code.into())));
        constants.chain(errors)
    }
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    /// The name of its file in `spec/functions`, and of its module in `src/api`.
    pub area: String,
    pub ordinal: u16,
    /// `None` where no declaration is known.
    pub params: Option<Vec<Param>>,
    /// The bytes that it pops on 32-bit Windows.
    pub stack_win32: u32,
    /// `None` for `void`.
    pub returns: Option<Type>,
    /// What a function that returns no error code returns on failure.
    pub failure: i32,
    pub status: Status,
    pub used_by: Vec<String>,
    /// Whether a safe function implements it.
    pub built: bool,
    pub float_guard: bool,
    /// Whether the call leaves the last error as it was.
    pub keeps_last_error: bool,
    /// What a function that is built only in part leaves out.
    pub limit: Option<String>,
    pub route: Route,
}

/// What a call does on a connection to a server. `Route` in `src/calls/export.rs` explains each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Route {
    Here,
    Memo,
    Both,
    Connect,
    Named,
    Set,
    Move,
    Write,
    Call,
    Look,
    Fixed,
    Count,
    Rank,
    Place,
}

impl Function {
    /// Whether the name is a C++ or stdcall decoration. Only ace32.dll exports those.
    pub fn is_decorated(&self) -> bool {
        self.name.contains('@')
    }

    /// The name of the shim in Rust, which is the exported name unless that is decorated.
    pub fn symbol(&self) -> String {
        if self.is_decorated() { format!("ApaceOrdinal{}", self.ordinal) } else { self.name.clone() }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    /// In the vendor's manual.
    #[default]
    Documented,
    /// In a header or a binding.
    DeclaredOnly,
    Undeclared,
    V12Only,
}

/// A parameter, or a field of a structure.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Param {
    pub name: String,
    pub ty: Type,
    pub direction: Direction,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    In,
    Out,
    InOut,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    Scalar(Scalar),
    /// As wide as a pointer.
    Handle,
    /// A pointer that the caller only passes back.
    Opaque,
    /// Terminated bytes.
    CStr,
    /// Terminated UTF-16.
    WStr,
    /// `UNSIGNED8 *`, with no terminator promised.
    Buf,
    /// `WCHAR *`, with no terminator promised.
    WBuf,
    /// `void *`.
    VBuf,
    /// A field's name, or its number in place of the pointer.
    Field,
    Ptr(Box<Type>),
    Array(Box<Type>),
    Callback(String),
    Struct(String),
    /// Bytes inside a structure.
    Bytes(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    U8,
    U16,
    U32,
    U64,
    I16,
    I32,
    I64,
    F64,
}

impl Scalar {
    pub const ALL: [Self; 8] = [Self::U8, Self::U16, Self::U32, Self::U64, Self::I16, Self::I32, Self::I64, Self::F64];

    /// Its name in the spec and in Rust.
    pub fn name(self) -> &'static str {
        ["u8", "u16", "u32", "u64", "i16", "i32", "i64", "f64"][self as usize]
    }

    pub fn size(self) -> u32 {
        [1, 2, 4, 8, 2, 4, 8, 8][self as usize]
    }
}

#[derive(Clone, Debug)]
pub struct Constant {
    pub name: String,
    pub value: ConstantValue,
    /// Whether the vendor's header has it.
    pub public: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(untagged)]
pub enum ConstantValue {
    Integer(i64),
    Text(String),
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ErrorCode {
    #[serde(skip)]
    pub code: u32,
    pub name: Option<String>,
    pub alias: Option<String>,
    /// A name for the engine's own use, which stays out of the header.
    pub engine_name: Option<String>,
    pub text: String,
    /// The SQLSTATE, where it is not HY000.
    pub state: Option<String>,
    /// Whether `AdsGetErrorString` knows the code.
    #[serde(default = "yes")]
    pub listed: bool,
}

impl ErrorCode {
    pub fn public_names(&self) -> impl Iterator<Item = &str> {
        self.name.iter().chain(&self.alias).map(String::as_str)
    }
}

pub(crate) fn yes() -> bool {
    true
}

#[derive(Clone, Debug)]
pub struct Struct {
    pub name: String,
    pub packed: bool,
    pub size: StructSize,
    pub fields: Vec<Param>,
}

/// The vendor's sizes, by the width of a pointer.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StructSize {
    pub bits32: usize,
    pub bits64: usize,
}

/// A function that the application supplies. It returns `u32`.
#[derive(Clone, Debug)]
pub struct Callback {
    pub name: String,
    pub params: Vec<Param>,
}
