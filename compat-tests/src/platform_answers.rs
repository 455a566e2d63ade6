//! The answers of the vendor's DLLs, where they are not those of its Linux library.
//!
//! A list has the syntax of a `.cases` file. Each case is named by its id, and each step starts with its number.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::case::{Answer, Case, Step, load_cases};
use crate::compare::is_broken;
use crate::record::answered_step;
use crate::runner::Runner;

pub const PLATFORMS: [&str; 2] = ["win32", "win64"];
const HEADER: &str = "# Where the vendor's DLL answers otherwise than its Linux library. Written by --record-platform.";

pub struct PlatformAnswers {
    file: PathBuf,
    cases: BTreeMap<String, Vec<Step>>,
}

impl PlatformAnswers {
    /// Those of the platform that this program runs on. Linux has none, and neither has a runner far from its source.
    pub fn of_this_platform() -> Result<Option<Self>> {
        let file = crate::suite::list_file(&format!("win{}.answers", usize::BITS))?;
        (cfg!(windows) && file.exists()).then(|| Self::read(&file)).transpose()
    }

    pub fn of(platform: &str) -> Result<Self> {
        Self::read(&crate::suite::list_file(&format!("{platform}.answers"))?)
    }

    fn read(file: &Path) -> Result<Self> {
        let cases = load_cases(&[file.into()])?.into_iter().map(|case| (case.name, case.steps)).collect();
        Ok(Self { file: file.into(), cases })
    }

    pub fn ids(&self) -> impl Iterator<Item = &str> {
        self.cases.keys().map(String::as_str)
    }

    pub fn has(&self, case: &Case) -> bool {
        self.cases.contains_key(&case.id())
    }

    /// Makes the cases expect this platform's answers.
    pub fn apply(&self, cases: &mut [Case]) -> Result<()> {
        for case in cases {
            for listed in self.cases.get(&case.id()).into_iter().flatten() {
                let mut steps = case.steps.iter_mut().zip(1..);
                let (step, _) =
                    steps.find(|(step, number)| numbered(step, *number) == listed.text).with_context(|| {
                        format!("{}:{}: the case has no such step; record it again", self.file.display(), listed.line)
                    })?;
                step.answer.clone_from(&listed.answer);
            }
        }
        Ok(())
    }

    /// Lists where `library` differs from the cases' own answers. Gives a message for each case that it cannot list.
    pub fn record(&mut self, runner: &Runner, cases: &[Case], library: &Path) -> Result<Vec<String>> {
        let outcomes = runner.check(cases, library, None)?;
        let differing: Vec<_> = outcomes.iter().filter(|one| !one.passed()).map(|one| one.case.clone()).collect();
        let runner = Runner { shares_processes: false, ..runner.clone() };
        let (first, second) = (runner.run_all(&differing, library)?, runner.run_all(&differing, library)?);
        cases.iter().for_each(|case| _ = self.cases.remove(&case.id()));
        let mut faults = Vec::new();
        for ((case, answers), again) in differing.iter().zip(first).zip(second) {
            if let Some(broken) = answers.iter().find(|answer| is_broken(answer)) {
                faults.push(format!("{}: {}", case.id(), broken[0]));
            } else if answers != again {
                faults.push(format!("{}: two runs gave different answers", case.id()));
            } else if case.first_difference(&answers).is_some() {
                self.add(case, answers);
            }
        }
        self.write().map(|()| faults)
    }

    fn add(&mut self, case: &Case, answers: Vec<Answer>) {
        let steps = case.steps.iter().zip(1..).zip(answers).filter(|((step, _), answer)| step.answer != *answer);
        let listed = steps.map(|((step, number), answer)| Step { text: numbered(step, number), line: 0, answer });
        self.cases.insert(case.id(), listed.collect());
    }

    fn write(&self) -> Result<()> {
        let mut text = format!("{HEADER}\n");
        for (id, steps) in &self.cases {
            text += &format!("\ncase {id}\n");
            text.extend(steps.iter().map(|step| answered_step(&step.text, &step.answer) + "\n"));
        }
        fs::write(&self.file, text).with_context(|| format!("cannot write {}", self.file.display()))
    }
}

fn numbered(step: &Step, number: usize) -> String {
    format!("{number} {}", step.text)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn case(steps: [&str; 2]) -> Case {
        Case { file: "area/f.cases".into(), ..Case::new("one", steps) }
    }

    #[test]
    fn a_listed_answer_replaces_that_of_its_step_until_the_step_changes() -> Result<()> {
        let folder = tempfile::tempdir()?;
        let mut list = PlatformAnswers { file: folder.path().join("win32.answers"), cases: BTreeMap::new() };
        let mut cases = [case(["files => a", "files => b"])];
        let on_windows = vec![vec!["a".to_owned()], vec!["B".into(), "more".into()]];
        list.add(&cases[0], on_windows.clone());
        list.write()?;

        let list = PlatformAnswers::read(&list.file)?;
        assert!(cases[0].first_difference(&on_windows).is_some());
        list.apply(&mut cases)?;
        assert_eq!(cases[0].first_difference(&on_windows), None);
        assert!(list.apply(&mut [case(["files => a", "pos $t => b"])]).is_err());
        Ok(())
    }
}
