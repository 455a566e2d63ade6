//! Cases, and the `.cases` files that hold them.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::syntax::word_ranges;

/// What a step gave: the text after `=>`, then the `|` lines.
pub type Answer = Vec<String>;

#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub text: String,
    /// Counted from 1.
    pub line: usize,
    pub answer: Answer,
}

impl Step {
    fn parse(text: &str, line: usize) -> Self {
        match word_ranges(text).into_iter().find(|word| &text[word.clone()] == "=>") {
            Some(arrow) => {
                Self { text: text[..arrow.start].trim().into(), line, answer: vec![text[arrow.end..].trim().into()] }
            }
            None => Self { text: text.into(), line, answer: Vec::new() },
        }
    }

    pub fn is_restart(&self) -> bool {
        self.text == "restart"
    }
}

#[derive(Clone, Debug)]
pub struct Case {
    /// Empty for a case made in memory.
    pub file: PathBuf,
    pub name: String,
    /// Steps that run first and must return 0.
    pub prelude: Vec<Step>,
    pub steps: Vec<Step>,
}

impl Case {
    /// A case in memory. Each step is a line as in a file, with or without its answer.
    pub fn new(name: &str, steps: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let steps = steps.into_iter().zip(1..).map(|(text, line)| Step::parse(text.as_ref().trim(), line)).collect();
        Self { file: PathBuf::new(), name: name.into(), prelude: Vec::new(), steps }
    }

    /// The name of the folder that holds the case's file.
    pub fn area(&self) -> String {
        self.file.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy().into()
    }

    /// `AREA/FILE.cases`.
    pub fn file_id(&self) -> String {
        format!("{}/{}", self.area(), self.file.file_name().unwrap_or_default().to_string_lossy())
    }

    /// `AREA/FILE.cases:NAME`, as the lists in `expectations/` spell it.
    pub fn id(&self) -> String {
        format!("{}:{}", self.file_id(), self.name)
    }

    /// The same steps, expecting other answers.
    pub fn expecting(&self, answers: Vec<Answer>) -> Self {
        let steps = self.steps.iter().zip(answers).map(|(step, answer)| Step { answer, ..step.clone() }).collect();
        Self { steps, ..self.clone() }
    }
}

/// The cases of `.cases` files, and of all such files below folders.
pub fn load_cases(paths: &[PathBuf]) -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    for path in paths {
        let unreadable = || format!("cannot read {}", path.display());
        if path.is_dir() {
            let entries = fs::read_dir(path).with_context(unreadable)?;
            let mut inside = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
            inside.retain(|path| path.is_dir() || path.extension().is_some_and(|extension| extension == "cases"));
            inside.sort();
            cases.extend(load_cases(&inside)?);
        } else {
            cases.extend(parse(path, &fs::read_to_string(path).with_context(unreadable)?)?);
        }
    }
    Ok(cases)
}

fn parse(file: &Path, text: &str) -> Result<Vec<Case>> {
    let mut prelude = Vec::new();
    let mut cases: Vec<Case> = Vec::new();
    for (line, number) in text.lines().map(str::trim).zip(1..) {
        let place = || format!("{}:{number}", file.display());
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        if let Some(name) = line.strip_prefix("case ").map(str::trim) {
            ensure!(cases.iter().all(|case| case.name != name), "{}: a second case named {name}", place());
            cases.push(Case { file: file.into(), name: name.into(), prelude: prelude.clone(), steps: Vec::new() });
            continue;
        }
        let steps = cases.last_mut().map_or(&mut prelude, |case| &mut case.steps);
        match line.strip_prefix('|') {
            Some(row) => {
                let step = steps.last_mut().with_context(|| format!("{}: an answer without a step", place()))?;
                step.answer.push(row.trim().into());
            }
            None => steps.push(Step::parse(line, number)),
        }
    }
    if let Some(empty) = cases.iter().find(|case| case.steps.iter().all(Step::is_restart)) {
        anyhow::bail!("{}: the case {} checks nothing", file.display(), empty.name);
    }
    Ok(cases)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_prelude_steps_and_long_answers() {
        let text =
            "# note\nfixture shop\n\ncase one\n  sql \"a => b\" => 0\n    | \"N\"\n  restart\ncase two\n  files =>\n";
        let cases = parse(Path::new("cases/area/f.cases"), text).unwrap();
        assert_eq!(cases.iter().map(Case::id).collect::<Vec<_>>(), ["area/f.cases:one", "area/f.cases:two"]);
        assert_eq!(cases[1].prelude[0].text, "fixture shop");
        let query = Step { text: "sql \"a => b\"".into(), line: 5, answer: vec!["0".into(), "\"N\"".into()] };
        assert_eq!(cases[0].steps[0], query);
        assert!(cases[0].steps[1].is_restart());
        assert_eq!(cases[1].steps[0].answer, [""]);
    }

    #[test]
    fn names_the_fault_of_a_malformed_file() {
        let error = |text| parse(Path::new("f.cases"), text).unwrap_err().to_string();
        assert_eq!(error("case a\n| 1"), "f.cases:2: an answer without a step");
        assert_eq!(error("case a\nfiles\ncase a"), "f.cases:3: a second case named a");
        assert_eq!(error("case a\n"), "f.cases: the case a checks nothing");
    }
}
