//! The C boundary of Apace. `exports` is generated from `spec/`; each of its shims crosses `boundary` and calls one
//! safe function of `api`. See docs/abi.md.

mod api;
#[allow(unsafe_code)]
mod boundary;
#[cfg(test)]
#[allow(unsafe_code)]
mod driver_tests;
mod handles;
mod last_error;
#[allow(unsafe_code)]
mod process;
#[cfg(test)]
#[allow(unsafe_code)]
mod thread_tests;
#[allow(unsafe_code)]
mod trace;

#[allow(unsafe_code, non_snake_case, clippy::missing_safety_doc, clippy::too_many_arguments, clippy::redundant_closure)]
pub mod exports {
    use crate::boundary::{self, Argument, floats, raw};
    use crate::trace::{self, Arg, Call, Content, Extent, Role, Scalar, Structure, Unit, Word};

    include!(concat!(env!("OUT_DIR"), "/exports.rs"));
}
