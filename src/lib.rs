//! The C boundary of Apace.
