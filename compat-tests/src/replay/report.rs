//! What a replay prints: each difference, then a summary by area.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

use anyhow::Result;

use crate::case::{Answer, Step};
use crate::compare::{Difference, is_broken};
use crate::syntax::words;

#[derive(Clone, Copy, Default)]
struct Counts {
    calls: usize,
    different: usize,
    left_out: usize,
}

pub struct Report<'a> {
    out: &'a mut dyn Write,
    lists_calls: bool,
    areas: BTreeMap<&'static str, Counts>,
    /// The calls that succeeded in the trace and failed alike in both libraries.
    failed_alike: usize,
    pub stand_ins: usize,
}

fn first_word(text: &str) -> &str {
    text.split(' ').next().unwrap_or_default()
}

/// The tracer cannot see that an output was left untouched, and spells doubles in its own way.
fn matches_recorded(recorded: &str, got: &str) -> bool {
    let is_alike = |(recorded, got): (&&str, &&str)| {
        let is_same_double =
            recorded.contains(['.', 'e']) && recorded.parse::<f64>().is_ok_and(|value| got.parse() == Ok(value));
        recorded == got || *got == "untouched" || is_same_double
    };
    let (recorded, got) = (words(recorded), words(got));
    recorded.len() == got.len() && recorded.iter().zip(&got).all(is_alike)
}

impl<'a> Report<'a> {
    pub fn new(out: &'a mut dyn Write, lists_calls: bool) -> Self {
        Self { out, lists_calls, areas: BTreeMap::new(), failed_alike: 0, stand_ins: 0 }
    }

    fn count(&mut self, step: &str) -> &mut Counts {
        let counts = self.areas.entry(ace_loader::area(first_word(step)).unwrap_or("other")).or_default();
        counts.calls += 1;
        counts
    }

    pub fn leave_out(&mut self, file: &Path, step: &Step, why: &str) -> Result<()> {
        self.count(&step.text).left_out += 1;
        if self.lists_calls {
            writeln!(self.out, "{}:{}: left out, as {why}\n  {:.600}", file.display(), step.line, step.text)?;
        }
        Ok(())
    }

    /// The calls that the tracer could not write as steps.
    pub fn count_unrecorded(&mut self, trace: &str) {
        trace
            .lines()
            .filter_map(|line| line.strip_prefix("# not replayed: "))
            .for_each(|call| self.count(call).left_out += 1);
    }

    pub fn compare(
        &mut self,
        file: &Path,
        steps: &[Step],
        reference: Option<&[Answer]>,
        answers: &[Answer],
    ) -> Result<()> {
        let mut is_dead = false;
        for (nth, (step, got)) in steps.iter().zip(answers).enumerate() {
            if is_dead {
                self.count(&step.text).left_out += 1;
                continue;
            }
            let expected = reference.map_or(&step.answer, |answers| &answers[nth]);
            let is_same = expected == got || reference.is_none() && matches_recorded(&expected.concat(), &got.concat());
            let is_same = is_same && !is_broken(got);
            self.count(&step.text).different += usize::from(!is_same);
            let status = |answer: &Answer| answer.first().map(|line| first_word(line).to_owned());
            self.failed_alike += usize::from(
                is_same && status(&step.answer).as_deref() == Some("0") && status(got) != status(&step.answer),
            );
            is_dead = [expected, got].iter().any(|answer| status(answer).as_deref() == Some("DIED:"));
            if !is_same && self.lists_calls {
                let (place, step) = (format!("{}:{}", file.display(), step.line), step.text.clone());
                writeln!(self.out, "{}", Difference { place, step, expected: expected.concat(), got: got.concat() })?;
            }
        }
        Ok(())
    }

    /// Gives whether there were calls, and all agreed.
    pub fn finish(self) -> Result<bool> {
        let sum = |count: fn(&Counts) -> usize| self.areas.values().map(count).sum();
        let all = Counts {
            calls: sum(|area| area.calls),
            different: sum(|area| area.different),
            left_out: sum(|area| area.left_out),
        };
        writeln!(self.out, "{:<12}{:>10}{:>10}{:>10}", "area", "calls", "differ", "left out")?;
        for (area, Counts { calls, different, left_out }) in self.areas.into_iter().chain([("all", all)]) {
            writeln!(self.out, "{area:<12}{calls:>10}{different:>10}{left_out:>10}")?;
        }
        if self.stand_ins > 0 {
            writeln!(self.out, "Passwords that --passwords did not give: {}.", self.stand_ins)?;
        }
        if self.failed_alike > 0 {
            let advice = "check the passwords, and that the data is as it was before the trace";
            writeln!(
                self.out,
                "Calls that succeeded in the trace and fail in both libraries: {}; {advice}.",
                self.failed_alike
            )?;
        }
        Ok(all.different == 0 && all.calls > all.left_out && self.failed_alike == 0)
    }
}
