//! Where a site keeps its settings and collations.

use std::env;
use std::path::PathBuf;

/// The first file of that name in the places where the vendor's engine looks.
pub fn site_file(name: &str) -> Option<PathBuf> {
    places(name).into_iter().find(|path| path.is_file())
}

fn folders(variable: &str) -> Vec<PathBuf> {
    env::var_os(variable).map_or(Vec::new(), |list| env::split_paths(&list).collect())
}

fn program_folder() -> Option<PathBuf> {
    Some(env::current_exe().ok()?.parent()?.to_owned())
}

#[cfg(windows)]
fn places(name: &str) -> Vec<PathBuf> {
    let system = folders("SystemRoot").into_iter().flat_map(|folder| [folder.join("System32"), folder]);
    let searched = program_folder().into_iter().chain(env::current_dir()).chain(system).chain(folders("PATH"));
    // The vendor's engine seeks only ads.ini there.
    let [first, last] =
        [true, false].map(|is_first| if is_first == (name == "ads.ini") { folders("adsini_path") } else { Vec::new() });
    let all = crate::os::windows_language::library_folder().into_iter().chain(first).chain(searched).chain(last);
    all.map(|folder| folder.join(name)).collect()
}

#[cfg(not(windows))]
fn places(name: &str) -> Vec<PathBuf> {
    let first = program_folder().into_iter().chain(folders("ADSPATH")).map(|folder| folder.join(name));
    let home = env::home_dir().map(|home| home.join(format!(".{name}")));
    first.chain(home).chain([PathBuf::from("/etc").join(name)]).collect()
}
