//! What the scalar functions compute, apart from any language: xBase expressions and SQL share them.

pub mod dates;
pub mod numbers;
pub mod picture;
pub mod search;
pub mod text;
