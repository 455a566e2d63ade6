//! The apace command.

fn main() {}
