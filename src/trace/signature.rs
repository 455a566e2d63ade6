//! How the generated shims describe their parameters to the tracer.

use std::ptr::with_exposed_provenance;

pub struct Call {
    pub name: &'static str,
    /// `None` if a case cannot make the call.
    pub args: Option<&'static [Arg]>,
    pub is_compared: bool,
    /// Its result is a pointer that later calls pass back.
    pub gives_handle: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Arg {
    Number,
    /// The number of a property, which says whether the value is a password.
    Property,
    Double,
    /// Its name in the script is this letter and its value.
    Handle(char),
    NewHandle(char),
    Field,
    /// Terminated.
    Text(Role, Unit),
    /// A buffer, before its `Length`.
    Input(Role, Unit),
    Length,
    /// An array, after its count.
    Numbers,
    Bookmark,
    /// An `a_ads_bind_param`.
    Parameter,
    Out(Scalar),
    InOut(Scalar),
    /// A buffer, before its size: a `Size` or a `Number`.
    Output(Content),
    Size(Scalar),
    Rewritten(Extent),
    Structure(Structure),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Plain,
    /// For a field or a parameter.
    Value,
    Property,
    Password,
    /// A file, or several with semicolons between them.
    Path,
    /// What a connection is made to.
    Folder,
    /// A connection string.
    Options,
    Sql,
    Expression,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    Byte,
    Wide,
    /// UTF-16 if the argument at that place has one of these bits.
    WideIf(usize, u32),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Content {
    Text(Unit),
    Bytes,
    Record,
    Bookmark,
    Handles,
    Numbers,
}

/// How long a buffer is that the call changes in place.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Given,
    Record,
    Statement,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Structure {
    Parameter,
    Value,
    Column,
    Info,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    U8,
    U16,
    U32,
    I16,
    I32,
    I64,
    F64,
}

/// # Safety
/// A `T` is at that address.
pub unsafe fn read<T>(address: i64, nth: usize) -> T {
    unsafe { with_exposed_provenance::<T>(address as usize).add(nth).read_unaligned() }
}

impl Scalar {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// For a double, its bits.
    ///
    /// # Safety
    /// One is at that address.
    pub unsafe fn read(self, address: i64) -> i64 {
        unsafe {
            match self {
                Self::U8 => read::<u8>(address, 0).into(),
                Self::U16 => read::<u16>(address, 0).into(),
                Self::U32 => read::<u32>(address, 0).into(),
                Self::I16 => read::<i16>(address, 0).into(),
                Self::I32 => read::<i32>(address, 0).into(),
                Self::I64 | Self::F64 => read(address, 0),
            }
        }
    }

    pub fn spell(self, word: i64) -> String {
        if self == Self::F64 { format!("{:?}", f64::from_bits(word as u64)).to_lowercase() } else { word.to_string() }
    }
}

/// An argument or a result, widened.
pub trait Word: Copy {
    fn word(self) -> i64;
}

macro_rules! integer_words {
    ($($type:ty),*) => {$(
        impl Word for $type {
            fn word(self) -> i64 {
                self as i64
            }
        }
    )*};
}

integer_words!(u8, u16, u32, u64, usize, i16, i32, i64);

impl Word for f64 {
    fn word(self) -> i64 {
        self.to_bits() as i64
    }
}

impl Word for () {
    fn word(self) -> i64 {
        0
    }
}

impl<T> Word for *mut T {
    fn word(self) -> i64 {
        self.expose_provenance() as i64
    }
}
