use std::fmt;

/// A result whose error is Apace's.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a call failed. It displays as a message that names the cause.
#[derive(Clone, Debug)]
pub struct Error(pub(crate) apace_value::Error);

impl Error {
    /// The Advantage error code, such as 2121 for an unknown column.
    pub fn code(&self) -> u32 {
        self.0.code()
    }

    /// Where in the SQL text the fault lies, in bytes.
    pub fn offset(&self) -> Option<usize> {
        self.0.sql()?.offset
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Error {}
