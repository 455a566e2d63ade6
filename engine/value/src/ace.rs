//! The interface's constants and error codes.

pub const AE_TABLE_NOT_SHARED: u32 = 5064;
