//! Arguments as the caller passed them, tagged with what the spec says they are.

pub struct Handle(pub usize);

/// Text that ends at a zero unit.
pub struct Terminated<T>(pub *mut T);

/// A field's name, or its number in place of the pointer.
pub struct Field(pub *mut u8);

/// One value, or a buffer whose size no parameter gives.
pub struct Pointer<T>(pub *mut T);

/// A buffer and its length.
pub struct Input<T, L>(pub *mut T, pub L);

/// A buffer, and a length that goes in as its size and comes out as the size of the data.
pub struct Output<T, L>(pub *mut T, pub *mut L);
