//! The library's exports. They are generated from `spec/`; each shim crosses `boundary` and calls one safe function of
//! `api`, both in `calls/`. See docs/abi.md.

#[cfg(test)]
#[allow(unsafe_code)]
mod driver_tests;
#[allow(unsafe_code)]
mod process;
#[cfg(test)]
#[allow(unsafe_code)]
mod thread_tests;
#[allow(unsafe_code)]
mod trace;

use apace_calls::{api, boundary, handles, last_error};

#[allow(unsafe_code, non_snake_case, clippy::missing_safety_doc, clippy::too_many_arguments, clippy::redundant_closure)]
pub mod exports {
    use apace_calls::export;

    use crate::boundary::{self, Argument, Passed, Unit as Size, floats, raw};
    use crate::trace::{self, Arg, Call, Content, Extent, Role, Scalar, Structure, Unit, Word};

    include!(concat!(env!("OUT_DIR"), "/exports.rs"));
}
