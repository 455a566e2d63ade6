//! What the linkers need: names and ordinals for Windows, the symbol version for Linux.

use crate::{Function, Spec};

/// The name that programs linked against the vendor's library ask the loader for.
pub const SONAME: &str = "libace.so.11.10";

/// The version that those programs ask for with each symbol.
pub const SYMBOL_VERSION: &str = "ADS_ACE";

/// That of the vendor's DLLs.
const DLL_VERSION: &str = "11, 10, 0, 30";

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

/// The module definition file for linking the DLL.
pub fn def_file(spec: &Spec, dll: Dll) -> String {
    let mut exports: Vec<&Function> = spec.functions.iter().collect();
    exports.retain(|function| dll == Dll::Ace32 || !function.is_decorated());
    exports.sort_by_key(|function| function.ordinal);

    let mut out = format!("LIBRARY {}.dll\nEXPORTS\n", dll.stem());
    for function in exports {
        let (name, ordinal) = (&function.name, function.ordinal);
        out += &if function.is_decorated() {
            format!("    \"{name}\" = {} @{ordinal}\n", function.symbol())
        } else {
            format!("    {name} @{ordinal}\n")
        };
    }
    out
}

/// The module definition file for import libraries. On 32 bits, `dlltool -k` binds its stdcall names to the plain ones.
pub fn import_def_file(spec: &Spec, dll: Dll) -> String {
    let mut out = format!("LIBRARY {}.dll\nEXPORTS\n", dll.stem());
    for function in spec.functions.iter().filter(|function| !function.is_decorated()) {
        let decoration = if dll == Dll::Ace32 { format!("@{}", function.stack_win32) } else { String::new() };
        out += &format!("    {}{decoration}\n", function.name);
    }
    out
}

/// The version resource. Installers and programs compare its number with the vendor's.
pub fn version_resource(dll: Dll, release: &str) -> String {
    let stem = dll.stem();
    format!(
        r#"1 VERSIONINFO
FILEVERSION {DLL_VERSION}
PRODUCTVERSION {DLL_VERSION}
FILEOS 4
FILETYPE 2
BEGIN
    BLOCK "StringFileInfo"
    BEGIN
        BLOCK "040904B0"
        BEGIN
            VALUE "FileDescription", "Apace {release}, compatible with ACE 11.10"
            VALUE "FileVersion", "{DLL_VERSION}"
            VALUE "InternalName", "{stem}"
            VALUE "OriginalFilename", "{stem}.dll"
            VALUE "ProductName", "Apace"
            VALUE "ProductVersion", "{DLL_VERSION}"
        END
    END
    BLOCK "VarFileInfo"
    BEGIN
        VALUE "Translation", 0x409, 0x4B0
    END
END
"#
    )
}

/// Declares the version. It lists no symbols because rustc's own script would win: each shim names its version itself.
pub fn version_script() -> String {
    format!("{SYMBOL_VERSION} {{ }};\n")
}
