//! Internal to Apace: the bodies and the seeds of the fuzz targets. `docs/fuzzing.md` tells how to run them.
//!
//! A target takes any bytes. It panics if the engine does, if a walk has no end, or if damage is reported without its place.

mod cases;
mod damage;
mod exercise;
mod scratch;
mod stage;
pub mod targets;

pub use exercise::{connect, open, run_sql};
pub use scratch::{Scratch, can_confine};
pub use stage::Stage;

pub struct Target {
    pub name: &'static str,
    pub seeds: fn() -> Vec<Vec<u8>>,
    /// Makes what all runs share. It may read the repository, which a run may not.
    pub prepare: fn(),
    /// Changes an input in a way that suits its format.
    pub damage: fn(&mut Vec<u8>, &mut fastrand::Rng),
    pub body: fn(&Scratch, &[u8]),
}

impl Target {
    pub fn damaged(&self, input: &[u8], seed: u64) -> Vec<u8> {
        let mut input = input.to_vec();
        (self.damage)(&mut input, &mut fastrand::Rng::with_seed(seed));
        input
    }

    /// In an empty folder, on a thread that the kernel keeps there if [`can_confine`].
    pub fn run(&self, input: &[u8]) -> std::thread::Result<()> {
        (self.prepare)();
        Scratch::confine(|scratch| (self.body)(scratch, input))
    }
}
