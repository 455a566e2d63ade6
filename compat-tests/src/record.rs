//! Writes a library's answers into case files.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use crate::case::{Answer, Case};
use crate::compare::is_broken;
use crate::runner::Runner;

/// Runs each case twice and writes down its answers. Gives a message for each case that cannot serve as a test.
pub fn record(runner: &Runner, cases: &[Case], library: &Path) -> Result<Vec<String>> {
    let (first, second) = (runner.run_all(cases, library)?, runner.run_all(cases, library)?);
    let mut faults = Vec::new();
    let mut files = BTreeMap::<&Path, BTreeMap<usize, String>>::new();
    for ((case, answers), again) in cases.iter().zip(&first).zip(&second) {
        if let Some(broken) = answers.iter().find(|answer| is_broken(answer)) {
            faults.push(format!("{}: {}", case.id(), broken[0]));
        } else if answers != again {
            faults.push(format!("{}: two runs gave different answers", case.id()));
        }
        let answered = case.steps.iter().zip(answers).filter(|(step, _)| !step.is_restart());
        let lines = answered.map(|(step, answer)| (step.line, answered_step(&step.text, answer)));
        files.entry(&case.file).or_default().extend(lines);
    }
    for (file, steps) in files {
        let text = replace_steps(&fs::read_to_string(file)?, &steps);
        fs::write(file, text).with_context(|| format!("cannot write {}", file.display()))?;
    }
    Ok(faults)
}

pub(crate) fn answered_step(step: &str, answer: &Answer) -> String {
    let line = |(index, row)| if index == 0 { format!("  {step} => {row}") } else { format!("    | {row}") };
    answer.iter().enumerate().map(line).map(|line| line.trim_end().to_owned()).collect::<Vec<_>>().join("\n")
}

/// Replaces the steps on the given lines, with their old `|` lines, and keeps all else.
fn replace_steps(text: &str, steps: &BTreeMap<usize, String>) -> String {
    let mut lines = Vec::new();
    let mut replacing = false;
    for (line, number) in text.split('\n').zip(1..) {
        if !(replacing && line.trim_start().starts_with('|')) {
            replacing = steps.contains_key(&number);
            lines.push(steps.get(&number).map_or(line, String::as_str));
        }
    }
    lines.join("\n")
}
