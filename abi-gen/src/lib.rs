//! Internal to Apace: generates the ABI from the spec. Each module beside `load` and `model` makes one output.

pub mod constants;
pub mod coverage;
pub mod dispatch;
pub mod header;
pub mod linker;
mod load;
mod model;
pub mod routes;
pub mod shims;
pub mod structs;
mod tracing;

pub use model::{
    Callback, Constant, ConstantValue, Direction, ErrorCode, Function, Param, Route, Scalar, Spec, Status, Struct,
    StructSize, Type,
};
