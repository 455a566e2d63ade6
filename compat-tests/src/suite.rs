//! The project's own cases: where they are, and what is expected of them.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::case::{Case, load_cases};
use crate::compare::Outcome;
use crate::expectations::{Expectations, PASSING_HEADER};
use crate::platform_answers::{PLATFORMS, PlatformAnswers};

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

pub(crate) fn list_file(name: &str) -> Result<PathBuf> {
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
    /// The count of the cases that need the vendor's collation files, and lack them.
    unrunnable: usize,
}

impl Suite {
    pub fn load() -> Result<Self> {
        let outside = shared_folder()?.join(Path::new("conformance/cases"));
        let (present, absent_areas): (Vec<_>, _) = OUTSIDE_AREAS.iter().partition(|area| outside.join(area).is_dir());
        let mut folders = vec![package_folder()?.join("cases")];
        folders.extend(present.iter().map(|area| outside.join(area)));
        let mut cases = load_cases(&folders)?;
        let expectations = Expectations::parse(
            &read_list("pending.txt")?,
            &read_list("passing.txt")?,
            &read_list("differences.txt")?,
            &read_list("linux-only.txt")?,
        )?
        .with_local_only(&read_list("local-only.txt")?)?;
        expectations.validate(&cases, &absent_areas)?;
        let unrunnable = crate::site::leave_out_unrunnable(&mut cases);
        Ok(Self { cases, expectations, absent_areas, unrunnable })
    }

    /// Refuses a list of a platform's answers that names a case or a step which does not exist.
    pub fn validate_platform_answers(&self) -> Result<()> {
        let ids: Vec<_> = self.cases.iter().map(Case::id).collect();
        for platform in PLATFORMS {
            let answers = PlatformAnswers::of(platform)?;
            answers.apply(&mut self.cases.clone())?;
            for id in answers.ids() {
                let is_absent = self.absent_areas.iter().any(|area| id.starts_with(area));
                ensure!(
                    is_absent || ids.iter().any(|known| known == id),
                    "{platform}.answers lists {id}: no such case"
                );
            }
        }
        Ok(())
    }

    /// Says which areas were left out, if any.
    pub fn skipped(&self) -> Option<String> {
        let areas = self.absent_areas.join(" and ");
        let areas = (!areas.is_empty()).then(|| format!("skipped {areas}: there is no ../shared/conformance/cases"));
        let cases = (self.unrunnable > 0)
            .then(|| format!("skipped {} cases that need the collation files of ACE_VENDOR_DIR", self.unrunnable));
        areas.into_iter().chain(cases).reduce(|one, other| format!("{one}\n{other}"))
    }

    /// Adds the pending cases that passed to `passing.txt`, and gives their number. It never removes one.
    pub fn ratchet(&mut self, outcomes: &[Outcome]) -> Result<usize> {
        let added = self.expectations.add_passing(outcomes);
        let lines: String = self.expectations.passing().map(|id| format!("{id}\n")).collect();
        fs::write(list_file("passing.txt")?, format!("{PASSING_HEADER}\n{lines}"))?;
        Ok(added)
    }
}
