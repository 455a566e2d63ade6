//! The `site` step: the settings and collation files that a case's process finds when it starts.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, bail};

use crate::case::Case;
use crate::syntax::{unquote, words};

/// Inside the case's folder.
const FOLDER: &str = ".site";

fn vendor_folder() -> Result<Option<PathBuf>> {
    Ok(ace_loader::vendor_library()?.and_then(|library| Some(library.parent()?.to_owned())))
}

/// Carries out the `site` steps among these. Gives the variables that lead a library to what any process has written.
pub fn prepare(steps: &[String], case_folder: &Path, fixtures: &[PathBuf]) -> Result<Vec<(&'static str, String)>> {
    let folder = case_folder.join(FOLDER);
    for step in steps.iter().filter(|step| step.starts_with("site ")) {
        let (name, bytes) = match words(step)[1..] {
            [name, text] => (name, unquote(text)?.into_iter().map(|unit| unit as u8).collect()),
            [name] => {
                let places = fixtures.iter().cloned().chain(vendor_folder()?);
                let source = places.map(|place| place.join(name)).find(|path| path.is_file());
                (name, fs::read(source.with_context(|| format!("no {name} among the fixtures or in ACE_VENDOR_DIR"))?)?)
            }
            _ => bail!("{step}: expected a file's name, and perhaps its text"),
        };
        fs::create_dir_all(&folder)?;
        fs::write(folder.join(name), bytes)?;
    }
    Ok(if folder.is_dir() { vec![("ADSPATH", folder.to_string_lossy().into_owned())] } else { Vec::new() })
}

/// The steps that give `adslocal.cfg` these lines, beside the vendor's languages.
pub fn steps_for(lines: &[String]) -> Vec<String> {
    let text = crate::syntax::quote(format!("[SETTINGS]\n{}\n", lines.join("\n")).as_bytes());
    let steps = [format!("site adslocal.cfg {text}"), "site ansi.chr".into(), "site extend.chr".into()];
    if lines.is_empty() { Vec::new() } else { steps.into() }
}

/// Takes out the cases that copy a file of the vendor's, unless `ACE_VENDOR_DIR` is set, and gives their count.
pub fn leave_out_unrunnable(cases: &mut Vec<Case>) -> usize {
    let copies =
        |case: &Case| case.prelude.iter().chain(&case.steps).any(|step| matches!(words(&step.text)[..], ["site", _]));
    let (count, has_vendor) = (cases.len(), env::var_os("ACE_VENDOR_DIR").is_some_and(|folder| !folder.is_empty()));
    cases.retain(|case| has_vendor || !copies(case));
    count - cases.len()
}

/// A DLL looks beside itself first, so it runs from a copy among the site's files.
pub fn library_for(library: &Path, case_folder: &Path) -> Result<PathBuf> {
    let (library, folder) = (std::path::absolute(library)?, case_folder.join(FOLDER));
    let Some((own_folder, name)) =
        library.parent().zip(library.file_name()).filter(|_| cfg!(windows) && folder.is_dir())
    else {
        return Ok(library);
    };
    for entry in fs::read_dir(own_folder)? {
        let entry = entry?;
        if entry.path().extension().is_some_and(|extension| extension.eq_ignore_ascii_case("dll")) {
            fs::copy(entry.path(), folder.join(entry.file_name()))?;
        }
    }
    Ok(folder.join(name))
}
