//! What the linkers need: names and ordinals for Windows, the symbol version for Linux.

use crate::{Function, Spec};

/// The name that programs linked against the vendor's library ask the loader for.
pub const SONAME: &str = "libace.so.11.10";

/// The version that those programs ask for with each symbol.
pub const SYMBOL_VERSION: &str = "ADS_ACE";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dll {
    Ace32,
    Ace64,
}

impl Dll {
    pub fn stem(self) -> &'static str {
        match self {
            Self::Ace32 => "ace32",
            Self::Ace64 => "ace64",
        }
    }
}

/// The module definition file.
pub fn def_file(spec: &Spec, dll: Dll) -> String {
    let mut exports: Vec<&Function> = spec.functions.iter().collect();
    exports.retain(|function| dll == Dll::Ace32 || !function.is_decorated());
    exports.sort_by_key(|function| function.ordinal);

    let mut out = format!("LIBRARY {}.dll\nEXPORTS\n", dll.stem());
    for function in exports {
        let (name, ordinal) = (&function.name, function.ordinal);
        out += &if function.is_decorated() {
            format!("    \"{name}\" = {}@{} @{ordinal}\n", function.symbol(), function.stack_win32)
        } else {
            format!("    {name} @{ordinal}\n")
        };
    }
    out
}

/// Declares the version. It lists no symbols because rustc's own script would win: each shim names its version itself.
pub fn version_script() -> String {
    format!("{SYMBOL_VERSION} {{ }};\n")
}
