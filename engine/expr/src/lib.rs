//! Internal to Apace: the typed expression tree, and what each of its operations means for one row.
//!
//! Scans have faster ways to the same answers, and fall back on these.

mod arithmetic;
pub mod collate;
mod compare;
mod convert;
mod evaluate;
mod like;
pub mod scalar;
mod tree;
mod types;
mod value;
pub mod xbase;

pub use arithmetic::{Arithmetic, divide_units};
pub use compare::{Comparison, ValueSet, compare_padded, trim_blanks};
pub use evaluate::Row;
pub use like::Pattern;
pub use tree::{Builtin, Expr, Function, MapLanes, Node, Op, Slot};
pub use types::{Class, Type};
pub use value::Value;
