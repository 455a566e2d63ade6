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
        let index = CALLS.binary_search_by_key(&name, |call| call.0).map_err(|_| CallError::NotDeclared)?;
        // SAFETY: the caller's promise.
        unsafe { CALLS[index].1(self, arguments) }
    }
}

/// The value of an integer constant of the spec.
pub fn constant(name: &str) -> Option<i64> {
    CONSTANTS.binary_search_by_key(&name, |constant| constant.0).ok().map(|index| CONSTANTS[index].1)
}

type Call = unsafe fn(&Ace, &[Argument]) -> Result<u32, CallError>;

/// Makes a [`Call`] from a function's name and one variable for each of its parameters.
macro_rules! call {
    ($name:ident, $count:literal $(, $argument:ident)*) => {
        |ace, arguments| {
            let function = ace.$name.as_ref().map_err(|_| CallError::NotExported)?;
            let &[$($argument),*] = arguments else { return Err(CallError::ArgumentCount { expected: $count }) };
            $(let $argument = Parameter::from_argument($argument).ok_or(CallError::ArgumentType($argument))?;)*
            // SAFETY: the promise of the caller of `Ace::call`.
            let result = unsafe { function($($argument),*) };
            Ok(result.code())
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

/// A function's result as a case sees it.
trait ReturnValue {
    fn code(self) -> u32;
}

impl ReturnValue for u32 {
    fn code(self) -> u32 {
        self
    }
}

impl ReturnValue for i32 {
    fn code(self) -> u32 {
        self.cast_unsigned()
    }
}

impl ReturnValue for () {
    fn code(self) -> u32 {
        0
    }
}

/// An address differs from run to run, so only whether there is one counts.
impl<T> ReturnValue for *mut T {
    fn code(self) -> u32 {
        (!self.is_null()).into()
    }
}
