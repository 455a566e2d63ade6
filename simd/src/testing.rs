//! What the kernels' property tests share.

use proptest::test_runner::{Config, RngSeed};

use crate::{Isa, words_for};

pub fn seeded() -> Config {
    Config { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub fn every_isa() -> [Isa; 2] {
    [Isa::PORTABLE, Isa::best()]
}

pub fn bitmap(bits: impl ExactSizeIterator<Item = bool>) -> Vec<u64> {
    let mut words = vec![0; words_for(bits.len())];
    for (row, bit) in bits.enumerate() {
        words[row / 64] |= u64::from(bit) << (row % 64);
    }
    words
}

/// Records with `gap` other bytes between the cells, and nothing after the last cell.
pub fn records(cells: &[Vec<u8>], gap: usize) -> Vec<u8> {
    cells.join(&b"7-. 9".iter().copied().cycle().take(gap).collect::<Vec<u8>>()[..])
}
