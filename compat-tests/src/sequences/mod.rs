//! Seeded random sequences of table calls, each with the answers that a model in memory expects.

mod moves;
mod script;
mod table;
mod user;
mod writes;

use std::ops::Range;
use std::path::Path;

use anyhow::Result;

use crate::case::{Answer, Case, Step};
use crate::compare::{Difference, is_broken};
use crate::runner::Runner;

/// So many sequences share a process, because the vendor's engine is slow to start.
const PER_PROCESS: usize = 10;

/// The same seed always gives the same calls. A step has no answer where the model leaves it open.
/// A `restart` lies in the middle, so that [`Runner::writer`] can make the files that another library goes on with.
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
    let batches: Vec<Case> = sequences.chunks(PER_PROCESS).map(join).collect();
    let run = |library| -> Result<Vec<Vec<Answer>>> {
        let answers = runner.run_all(&batches, library)?;
        Ok(sequences.chunks(PER_PROCESS).zip(answers).flat_map(|(some, answers)| share_out(some, answers)).collect())
    };
    let answers = run(library)?;
    let expected = match reference {
        Some(reference) => run(reference)?,
        None => sequences.iter().zip(&answers).map(|(one, answers)| modelled(one, answers)).collect(),
    };
    let compared = sequences.iter().zip(expected).zip(&answers);
    Ok(compared.filter_map(|((one, expected), answers)| one.expecting(expected).first_difference(answers)).collect())
}

/// The steps before the `restart`, and the others.
fn halves(sequence: &Case) -> (&[Step], &[Step]) {
    let restart = sequence.steps.iter().position(Step::is_restart).expect("a sequence has a restart");
    (&sequence.steps[..restart], &sequence.steps[restart + 1..])
}

/// All the first halves, one `restart`, and all the second halves.
fn join(sequences: &[Case]) -> Case {
    let (first, second): (Vec<_>, Vec<_>) = sequences.iter().map(halves).unzip();
    let mut joined = Case::new(&sequences[0].name, ["restart"]);
    joined.steps = [first.concat(), joined.steps, second.concat()].concat();
    joined
}

/// Gives each sequence its own of the answers to [`join`].
fn share_out(sequences: &[Case], answers: Vec<Answer>) -> Vec<Vec<Answer>> {
    let mut answers = answers.into_iter();
    let mut take = |count| answers.by_ref().take(count).collect::<Vec<_>>();
    let first: Vec<_> = sequences.iter().map(|one| take(halves(one).0.len())).collect();
    let restart = take(1);
    first
        .into_iter()
        .zip(sequences)
        .map(|(first, one)| [first, restart.clone(), take(halves(one).1.len())].concat())
        .collect()
}

/// Where the model leaves an answer open, any will do but a crash.
fn modelled(sequence: &Case, answers: &[Answer]) -> Vec<Answer> {
    let steps = sequence.steps.iter().zip(answers);
    steps
        .map(|(step, got)| if step.answer.is_empty() && !is_broken(got) { got } else { &step.answer }.clone())
        .collect()
}
