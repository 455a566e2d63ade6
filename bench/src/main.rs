//! Internal to Apace: the benchmark, through the C ABI.

fn main() {}
