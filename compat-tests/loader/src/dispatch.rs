//! Calls an export by name. The table comes from the spec; widths and calling convention come from the header.

use std::fmt;

use crate::Ace;

/// An argument whose C type the callee decides.
#[derive(Clone, Copy, Debug)]
pub enum Argument {
    /// An integer, a handle or an exposed address.
    Integer(i64),
    Double(f64),
}

#[derive(Debug)]
pub enum CallError {
    NotDeclared,
    NotExported,
    ArgumentCount { expected: usize },
    ArgumentType(Argument),
}

impl fmt::Display for CallError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotDeclared => write!(f, "ace.h does not declare it"),
            Self::NotExported => write!(f, "not exported"),
            Self::ArgumentCount { expected } => write!(f, "it takes {expected} arguments"),
            Self::ArgumentType(argument) => write!(f, "{argument:?} does not suit its parameter"),
        }
    }
}

impl std::error::Error for CallError {}

impl Ace {
    /// Calls the export `name` and gives its result.
    ///
    /// # Safety
    /// Each address among the arguments must point at what the function expects there.
    pub unsafe fn call(&self, name: &str, arguments: &[Argument]) -> Result<u32, CallError> {
        // SAFETY: the caller's promise.
        unsafe { self.call_for_result(name, arguments) }.map(|result| result as u32)
    }

    /// The same, for a result that may be signed or an address.
    ///
    /// # Safety
    /// As for [`Self::call`].
    pub unsafe fn call_for_result(&self, name: &str, arguments: &[Argument]) -> Result<i64, CallError> {
        let index = CALLS.binary_search_by_key(&name, |call| call.0).map_err(|_| CallError::NotDeclared)?;
        // SAFETY: the caller's promise.
        unsafe { CALLS[index].1(self, arguments) }
    }
}

/// The value of an integer constant of the spec.
pub fn constant(name: &str) -> Option<i64> {
    CONSTANTS.binary_search_by_key(&name, |constant| constant.0).ok().map(|index| CONSTANTS[index].1)
}

/// The area of the spec that has this export.
pub fn area(name: &str) -> Option<&'static str> {
    CALLS.binary_search_by_key(&name, |call| call.0).ok().map(|index| CALLS[index].2)
}

type Call = unsafe fn(&Ace, &[Argument]) -> Result<i64, CallError>;

/// Makes a [`Call`] from a function's name and one variable for each of its parameters.
macro_rules! call {
    ($name:ident, $count:literal $(, $argument:ident)*) => {
        |ace, arguments| {
            let function = ace.$name.as_ref().map_err(|_| CallError::NotExported)?;
            let &[$($argument),*] = arguments else { return Err(CallError::ArgumentCount { expected: $count }) };
            $(let $argument = Parameter::from_argument($argument).ok_or(CallError::ArgumentType($argument))?;)*
            // SAFETY: the promise of the caller of `Ace::call`.
            let result = unsafe { function($($argument),*) };
            Ok(result.number())
        }
    };
}

include!(concat!(env!("OUT_DIR"), "/dispatch.rs"));

trait Parameter: Sized {
    fn from_argument(argument: Argument) -> Option<Self>;
}

macro_rules! integer_parameters {
    ($($type:ty),*) => {$(
        impl Parameter for $type {
            fn from_argument(argument: Argument) -> Option<Self> {
                match argument {
                    // Cut to the parameter's width, as C does.
                    Argument::Integer(value) => Some(value as Self),
                    Argument::Double(_) => None,
                }
            }
        }
    )*};
}

integer_parameters!(u8, i8, u16, i16, u32, i32, u64, i64, usize);

impl Parameter for f64 {
    fn from_argument(argument: Argument) -> Option<Self> {
        match argument {
            Argument::Double(value) => Some(value),
            Argument::Integer(_) => None,
        }
    }
}

impl<T> Parameter for *mut T {
    fn from_argument(argument: Argument) -> Option<Self> {
        usize::from_argument(argument).map(std::ptr::with_exposed_provenance_mut)
    }
}

impl<T> Parameter for *const T {
    fn from_argument(argument: Argument) -> Option<Self> {
        usize::from_argument(argument).map(std::ptr::with_exposed_provenance)
    }
}

/// A callback, which can only be null.
impl<F> Parameter for Option<F> {
    fn from_argument(argument: Argument) -> Option<Self> {
        matches!(argument, Argument::Integer(0)).then_some(None)
    }
}

/// A function's result as a number.
trait ReturnValue {
    fn number(self) -> i64;
}

impl ReturnValue for u32 {
    fn number(self) -> i64 {
        self.into()
    }
}

impl ReturnValue for i32 {
    fn number(self) -> i64 {
        self.into()
    }
}

impl ReturnValue for () {
    fn number(self) -> i64 {
        0
    }
}

impl<T> ReturnValue for *mut T {
    fn number(self) -> i64 {
        self.expose_provenance() as i64
    }
}
