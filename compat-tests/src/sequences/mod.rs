//! Seeded random sequences of table calls, each with the answers that a model in memory expects.

mod moves;
mod script;
mod table;
mod user;
mod writes;

use std::ops::Range;
use std::path::Path;

use anyhow::Result;

use crate::case::{Answer, Case};
use crate::compare::{Difference, is_broken};
use crate::runner::Runner;

/// So many sequences share a process, because the vendor's engine is slow to start.
const PER_PROCESS: usize = 10;

/// The same seed always gives the same calls. A step has no answer where the model leaves it open.
pub fn sequence(seed: u64) -> Case {
    script::Script::write(seed)
}

/// The first difference of each sequence that has one: from the answers of `reference`, or else from the model's.
pub fn check_sequences(
    runner: &Runner,
    seeds: Range<u64>,
    library: &Path,
    reference: Option<&Path>,
) -> Result<Vec<Difference>> {
    let sequences: Vec<Case> = seeds.map(sequence).collect();
    let join = |some: &[Case]| Case { steps: some.iter().flat_map(|one| one.steps.clone()).collect(), ..some[0].clone() };
    let batches: Vec<Case> = sequences.chunks(PER_PROCESS).map(join).collect();
    let run = |library| -> Result<Vec<Vec<Answer>>> {
        let mut answers = runner.run_all(&batches, library)?.into_iter().flatten();
        Ok(sequences.iter().map(|one| answers.by_ref().take(one.steps.len()).collect()).collect())
    };
    let answers = run(library)?;
    let expected = match reference {
        Some(reference) => run(reference)?,
        None => sequences.iter().zip(&answers).map(|(one, answers)| modelled(one, answers)).collect(),
    };
    let compared = sequences.iter().zip(expected).zip(&answers);
    Ok(compared.filter_map(|((one, expected), answers)| one.expecting(expected).first_difference(answers)).collect())
}

/// Where the model leaves an answer open, any will do but a crash.
fn modelled(sequence: &Case, answers: &[Answer]) -> Vec<Answer> {
    let steps = sequence.steps.iter().zip(answers);
    steps.map(|(step, got)| if step.answer.is_empty() && !is_broken(got) { got } else { &step.answer }.clone()).collect()
}
