//! Which cases must pass, which may fail for now, and which differ on purpose.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};

use crate::case::Case;
use crate::compare::Outcome;

pub const PASSING_HEADER: &str =
    "# Pending cases that pass, and so must keep passing. `scripts/ratchet` adds to this list.";

/// An area may have one deliberate difference for this many cases.
const CASES_PER_DIFFERENCE: usize = 100;

pub struct Expectations {
    /// Areas and files that are not built yet.
    pending: BTreeSet<String>,
    /// Pending cases that may never regress.
    passing: BTreeSet<String>,
    /// Cases that differ on purpose.
    differences: BTreeSet<String>,
    /// Cases whose recorded answers hold on Linux alone.
    linux_only: BTreeSet<String>,
    /// Cases about local files, or about the type of a connection.
    local_only: BTreeSet<String>,
}

fn entries(list: &str) -> impl Iterator<Item = &str> {
    list.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'))
}

fn area_of(entry: &str) -> &str {
    entry.split_once('/').map_or(entry, |(area, _)| area)
}

/// The cases of a list in which a reason follows each.
fn explained_entries(list: &str) -> Result<BTreeSet<String>> {
    entries(list)
        .map(|line| Ok(line.split_once(' ').with_context(|| format!("{line} has no reason"))?.0.into()))
        .collect()
}

impl Expectations {
    pub(crate) fn parse(pending: &str, passing: &str, differences: &str, linux_only: &str) -> Result<Self> {
        Ok(Self {
            pending: entries(pending).map(Into::into).collect(),
            passing: entries(passing).map(Into::into).collect(),
            differences: explained_entries(differences)?,
            linux_only: explained_entries(linux_only)?,
            local_only: BTreeSet::new(),
        })
    }

    pub(crate) fn with_local_only(self, list: &str) -> Result<Self> {
        Ok(Self { local_only: explained_entries(list)?, ..self })
    }

    /// A case's `site` files would have to be the server's.
    pub fn can_be_served(&self, case: &Case) -> bool {
        !self.local_only.contains(&case.id())
            && case.prelude.iter().chain(&case.steps).all(|step| !step.text.starts_with("site "))
    }

    /// Refuses entries that name nothing, and too many differences in an area.
    pub fn validate(&self, cases: &[Case], absent_areas: &[&str]) -> Result<()> {
        let ids: BTreeSet<_> = cases.iter().map(Case::id).collect();
        let groups: BTreeSet<_> = cases.iter().flat_map(|case| [case.area(), case.file_id()]).collect();
        for (entries, known) in [
            (&self.pending, &groups),
            (&self.passing, &ids),
            (&self.differences, &ids),
            (&self.linux_only, &ids),
            (&self.local_only, &ids),
        ] {
            for entry in entries.difference(known) {
                ensure!(
                    absent_areas.contains(&area_of(entry)),
                    "{entry} is listed in expectations/, but does not exist"
                );
            }
        }
        let mut areas = BTreeMap::<&str, (usize, usize)>::new();
        for id in &ids {
            let (listed, count) = areas.entry(area_of(id)).or_default();
            *listed += usize::from(self.differences.contains(id));
            *count += 1;
        }
        for (area, (listed, count)) in areas {
            ensure!(
                listed * CASES_PER_DIFFERENCE <= count,
                "{area} has {listed} differences in {count} cases: over 1%"
            );
        }
        Ok(())
    }

    fn is_pending(&self, case: &Case) -> bool {
        self.pending.contains(&case.area()) || self.pending.contains(&case.file_id())
    }

    pub fn must_pass(&self, case: &Case) -> bool {
        let id = case.id();
        if cfg!(windows) && self.linux_only.contains(&id) {
            return false;
        }
        self.passing.contains(&id) || !self.is_pending(case) && !self.differences.contains(&id)
    }

    /// A message for each outcome that is not as expected.
    pub fn violations(&self, outcomes: &[Outcome]) -> Vec<String> {
        let violation = |Outcome { case, difference }: &Outcome| match difference {
            Some(difference) => self.must_pass(case).then(|| difference.to_string()),
            None => self
                .differences
                .contains(&case.id())
                .then(|| format!("{} is listed as a difference, but passes", case.id())),
        };
        outcomes.iter().filter_map(violation).collect()
    }

    pub fn pending(&self) -> impl Iterator<Item = &str> {
        self.pending.iter().map(String::as_str)
    }

    pub(crate) fn passing(&self) -> impl Iterator<Item = &str> {
        self.passing.iter().map(String::as_str)
    }

    pub(crate) fn add_passing(&mut self, outcomes: &[Outcome]) -> usize {
        let before = self.passing.len();
        for outcome in outcomes {
            if outcome.passed() && self.is_pending(outcome.case) {
                self.passing.insert(outcome.case.id());
            }
        }
        self.passing.len() - before
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn case(file: &str, name: &str) -> Case {
        Case { file: file.into(), ..Case::new(name, ["files => a"]) }
    }

    fn outcome(case: &Case, passed: bool) -> Outcome<'_> {
        Outcome { case, difference: case.first_difference(&[vec![if passed { "a" } else { "b" }.into()]]) }
    }

    #[test]
    fn only_pending_cases_and_differences_may_fail() {
        let lists =
            Expectations::parse("later\nnow/later.cases", "later/f.cases:kept", "now/f.cases:odd why", "").unwrap();
        for (file, name, may_fail, may_pass) in [
            ("later/f.cases", "any", true, true),
            ("later/f.cases", "kept", false, true),
            ("now/later.cases", "any", true, true),
            ("now/f.cases", "any", false, true),
            ("now/f.cases", "odd", true, false),
        ] {
            let case = case(file, name);
            assert_eq!(lists.violations(&[outcome(&case, false)]).is_empty(), may_fail, "{}", case.id());
            assert_eq!(lists.violations(&[outcome(&case, true)]).is_empty(), may_pass, "{}", case.id());
        }
    }

    #[test]
    fn differences_need_a_reason_and_stay_within_one_percent() {
        assert!(Expectations::parse("", "", "a/f.cases:0", "").is_err());
        let cases: Vec<_> = (0..100).map(|number| case("a/f.cases", &number.to_string())).collect();
        let lists = Expectations::parse("", "", "a/f.cases:0 why", "").unwrap();
        assert!(lists.validate(&cases, &[]).is_ok());
        assert!(lists.validate(&cases[..99], &[]).unwrap_err().to_string().contains("over 1%"));
    }

    #[test]
    fn entries_must_exist_unless_their_area_is_absent() {
        let cases = [case("a/f.cases", "one")];
        for lists in [["b", "", ""], ["", "b/f.cases:one", ""], ["", "", "b/f.cases:one why"]] {
            let lists = Expectations::parse(lists[0], lists[1], lists[2], "").unwrap();
            assert!(lists.validate(&cases, &[]).is_err());
            assert!(lists.validate(&cases, &["b"]).is_ok());
        }
    }

    #[test]
    fn a_linux_only_case_is_excused_on_windows_alone() {
        let lists = Expectations::parse("", "", "", "a/f.cases:one why").unwrap();
        assert_eq!(lists.must_pass(&case("a/f.cases", "one")), !cfg!(windows));
    }

    #[test]
    fn the_ratchet_only_adds() {
        let mut lists = Expectations::parse("a", "a/f.cases:old", "", "").unwrap();
        let [old, new, failing] = ["old", "new", "failing"].map(|name| case("a/f.cases", name));
        assert_eq!(lists.add_passing(&[outcome(&old, false), outcome(&new, true), outcome(&failing, false)]), 1);
        assert_eq!(lists.passing().collect::<Vec<_>>(), ["a/f.cases:new", "a/f.cases:old"]);
    }
}
