//! Compares a library's answers with those that a case expects.

use std::collections::BTreeMap;
use std::fmt;

use crate::case::{Answer, Case};

/// The first line on which two answers differ.
#[derive(Debug, PartialEq)]
pub struct Difference {
    /// The file, line and name of the case.
    pub place: String,
    pub step: String,
    pub expected: String,
    pub got: String,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}\n  {:.600}\n  expected {:.300}\n  got      {:.300}",
            self.place, self.step, self.expected, self.got
        )
    }
}

pub struct Outcome<'a> {
    pub case: &'a Case,
    /// `None` when the case passed.
    pub difference: Option<Difference>,
}

impl Outcome<'_> {
    pub fn passed(&self) -> bool {
        self.difference.is_none()
    }
}

/// Whether the answer reports a crash, an overrun or a mistake in the case. No such answer is ever right.
pub fn is_broken(answer: &Answer) -> bool {
    answer.first().is_some_and(|line| {
        ["BAD SCRIPT", "DIED", "PRELUDE FAILED", "not exported"].iter().any(|start| line.starts_with(start))
            || crate::syntax::words(line).contains(&"OVERRUN")
    })
}

impl Case {
    pub fn first_difference(&self, answers: &[Answer]) -> Option<Difference> {
        let mut pairs = self.steps.iter().zip(answers).filter(|(step, _)| !step.is_restart());
        let (step, answer) = pairs.find(|(step, answer)| step.answer != **answer || is_broken(answer))?;
        let lines = step.answer.len().max(answer.len());
        let at = (0..lines).find(|&at| step.answer.get(at) != answer.get(at)).unwrap_or(0);
        let line = |answer: &Answer| answer.get(at).map_or("(end)", String::as_str).to_owned();
        Some(Difference {
            place: format!("{}:{}: {}", self.file.display(), step.line, self.name),
            step: step.text.clone(),
            expected: line(&step.answer),
            got: line(answer),
        })
    }
}

/// One line with the number of cases that passed, by area and in all.
pub fn totals(outcomes: &[Outcome]) -> String {
    let mut areas = BTreeMap::<String, (usize, usize)>::new();
    for outcome in outcomes {
        let (passed, count) = areas.entry(outcome.case.area()).or_default();
        *passed += usize::from(outcome.passed());
        *count += 1;
    }
    let areas: Vec<_> = areas.iter().map(|(area, (passed, count))| format!("{area} {passed}/{count}")).collect();
    let (passed, count) = (outcomes.iter().filter(|outcome| outcome.passed()).count(), outcomes.len());
    format!("{}; all {passed}/{count} = {:.1}%", areas.join(", "), 100.0 * passed as f64 / count as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answer(lines: &[&str]) -> Vec<Answer> {
        vec![lines.iter().map(ToString::to_string).collect()]
    }

    #[test]
    fn a_missing_or_extra_row_is_a_difference() {
        let case = Case::new("rows", ["show $t"]).expecting(answer(&["0", "a"]));
        assert_eq!(case.first_difference(&answer(&["0", "a"])), None);
        assert_eq!(case.first_difference(&answer(&["0"])).unwrap().got, "(end)");
        assert_eq!(case.first_difference(&answer(&["0", "a", "b"])).unwrap().expected, "(end)");
    }

    #[test]
    fn two_libraries_that_break_alike_do_not_agree() {
        for line in ["DIED: timed out", "BAD SCRIPT: unknown step", "0 OVERRUN 3"] {
            let case = Case::new("broken", ["pos $t"]).expecting(answer(&[line]));
            assert!(case.first_difference(&answer(&[line])).is_some(), "{line}");
        }
    }
}
