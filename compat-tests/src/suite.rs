//! The project's own cases: where they are, and what is expected of them.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::case::{Case, load_cases};
use crate::compare::Outcome;
use crate::expectations::{Expectations, PASSING_HEADER};

/// Areas whose cases and tables are other people's data. They stay in a `shared` folder beside the repository.
const OUTSIDE_AREAS: [&str; 2] = ["real-files", "adt-real-files"];

fn package_folder() -> Result<PathBuf> {
    Ok(std::path::absolute(env!("CARGO_MANIFEST_DIR"))?)
}

fn shared_folder() -> Result<PathBuf> {
    Ok(package_folder()?.join("..").join("..").join("shared"))
}

pub fn fixture_folders() -> Result<Vec<PathBuf>> {
    Ok(vec![package_folder()?.join("fixtures"), shared_folder()?.join("real-files")])
}

fn list_file(name: &str) -> Result<PathBuf> {
    Ok(package_folder()?.join("expectations").join(name))
}

fn read_list(name: &str) -> Result<String> {
    let file = list_file(name)?;
    fs::read_to_string(&file).with_context(|| format!("cannot read {}", file.display()))
}

pub struct Suite {
    pub cases: Vec<Case>,
    pub expectations: Expectations,
    absent_areas: Vec<&'static str>,
}

impl Suite {
    pub fn load() -> Result<Self> {
        let outside = shared_folder()?.join(Path::new("conformance/cases"));
        let (present, absent_areas): (Vec<_>, _) = OUTSIDE_AREAS.iter().partition(|area| outside.join(area).is_dir());
        let mut folders = vec![package_folder()?.join("cases")];
        folders.extend(present.iter().map(|area| outside.join(area)));
        let cases = load_cases(&folders)?;
        let expectations = Expectations::parse(
            &read_list("pending.txt")?,
            &read_list("passing.txt")?,
            &read_list("differences.txt")?,
            &read_list("linux-only.txt")?,
        )?;
        expectations.validate(&cases, &absent_areas)?;
        Ok(Self { cases, expectations, absent_areas })
    }

    /// Says which areas were left out, if any.
    pub fn skipped(&self) -> Option<String> {
        let areas = self.absent_areas.join(" and ");
        (!areas.is_empty()).then(|| format!("skipped {areas}: there is no ../shared/conformance/cases"))
    }

    /// Adds the pending cases that passed to `passing.txt`, and gives their number. It never removes one.
    pub fn ratchet(&mut self, outcomes: &[Outcome]) -> Result<usize> {
        let added = self.expectations.add_passing(outcomes);
        let lines: String = self.expectations.passing().map(|id| format!("{id}\n")).collect();
        fs::write(list_file("passing.txt")?, format!("{PASSING_HEADER}\n{lines}"))?;
        Ok(added)
    }
}
