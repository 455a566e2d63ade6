//! What Windows and installers see of a DLL.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use abi_gen::Status;
use object::Object;
use object::read::pe::{PeFile32, PeFile64};

use crate::site::{Platform, ROOT, Site, say, spec};

tests_on!(windows: names_and_ordinals, imports_are_of_windows_7, version_resource);

pub fn exports_of(dll: &Path) -> BTreeSet<(String, u32)> {
    let bytes = fs::read(dll).unwrap();
    let table =
        PeFile32::parse(&*bytes).map_or_else(|_| PeFile64::parse(&*bytes)?.export_table(), |dll| dll.export_table());
    let exports = table.unwrap().unwrap().exports().unwrap();
    exports.iter().filter_map(|export| Some((str::from_utf8(export.name?).unwrap().into(), export.ordinal))).collect()
}

fn names_and_ordinals(platform: Platform) {
    let mut functions = spec().functions;
    functions.retain(|function| platform == Platform::Win32 || !function.is_decorated());
    let listed = |functions: &[abi_gen::Function]| -> BTreeSet<_> {
        functions.iter().map(|function| (function.name.clone(), function.ordinal.into())).collect()
    };
    assert_eq!(exports_of(&platform.dist().join(platform.library())), listed(&functions));
    if let Some(vendor) = platform.vendor("the vendor's export table") {
        functions.retain(|function| function.status != Status::V12Only);
        assert_eq!(exports_of(&vendor.join(platform.library())), listed(&functions));
    }
}

fn imports_are_of_windows_7(platform: Platform) {
    let lines = include_str!("windows-7-imports.txt").lines().filter(|line| !line.starts_with('#'));
    let allowed: BTreeSet<_> = lines
        .filter_map(|line| line.split_once(' '))
        .flat_map(|(dll, names)| names.split(' ').map(move |name| format!("{dll} {name}")))
        .collect();
    for file in [platform.library(), "apace.exe", "run-cases.exe"] {
        let bytes = fs::read(platform.dist().join(file)).unwrap();
        let imports = object::File::parse(&*bytes).unwrap().imports().unwrap();
        assert!(!imports.is_empty());
        let named = imports.iter().map(|import| {
            format!("{} {}", import.library().to_ascii_lowercase().escape_ascii(), import.name().escape_ascii())
        });
        let unknown: Vec<_> = named.filter(|import| !allowed.contains(import)).collect();
        assert!(unknown.is_empty(), "{file} imports {unknown:?}. If Windows 7 has them, add them to the list");
    }
}

fn version_resource(platform: Platform) {
    const VERSION: &str = "000b000a0000001e 000b000a0000001e 2\n11, 10, 0, 30\n";
    let resource = |site: Site| site.run(&site.build_as("version", "version.exe", &["-lversion"]), &[]);
    assert_eq!(resource(Site::with_apace(platform)), format!("{VERSION}Apace\n"));
    if let Some(vendor) = platform.vendor("the vendor's version") {
        assert!(resource(Site::with_vendor(platform, &vendor)).starts_with(VERSION));
    }
}

#[test]
#[ignore = "run by scripts/test-platforms"]
fn win32_exports_pop_the_vendors_stack_sizes() {
    let (site, functions) = (Site::with_apace(Platform::Win32), spec().functions);
    let ordinals: Vec<_> = functions.iter().map(|function| function.ordinal.to_string()).collect();
    let ordinals: Vec<_> = ordinals.iter().map(String::as_str).collect();
    let popped = site.run(&site.build_as("stack_sizes", "stack_sizes.exe", &[]), &ordinals);
    assert_eq!(popped.lines().count(), functions.len());
    for (function, popped) in functions.iter().zip(popped.lines()) {
        assert_eq!(popped, function.stack_win32.to_string(), "{}", function.name);
    }

    let Ok(measured) = fs::read_to_string(Path::new(ROOT).join("../shared/ace/functions.tsv")) else {
        return say("skipped the stack sizes measured on the vendor's DLL: there is no ../shared/ace");
    };
    let rows: Vec<Vec<_>> = measured.lines().map(|line| line.split('\t').collect()).collect();
    let column = rows[0].iter().position(|&heading| heading == "stack_win32").unwrap();
    for (function, popped) in functions.iter().zip(popped.lines()) {
        let size = rows.iter().find(|row| row[0] == function.name).unwrap()[column];
        assert!(size == popped || size.parse::<u32>().is_err(), "{} pops {popped}, not {size}", function.name);
    }
}
