//! Handles of a known kind, as the safe functions take them.

use std::ops::{Deref, DerefMut};

use apace_session::Cursor;
use apace_value::Result;
use apace_value::ace::{AE_INVALID_CONNECTION_HANDLE, AE_INVALID_SQLSTATEMENT_HANDLE, AE_INVALID_TABLE_HANDLE};

use super::{ConnectionHandle, Entry, Guard, Handle, Object, OpenStatement};

pub trait FromHandle: Sized {
    fn from_handle(handle: Handle) -> Result<Self>;
}

impl FromHandle for Handle {
    fn from_handle(handle: Handle) -> Result<Self> {
        Ok(handle)
    }
}

impl FromHandle for ConnectionHandle {
    fn from_handle(handle: Handle) -> Result<Self> {
        let session = handle.with(|entry| match &entry.object {
            Object::Connection(connection) => Some(connection.clone()),
            _ => None,
        });
        let session =
            session.ok().flatten().ok_or_else(|| handle.invalid(AE_INVALID_CONNECTION_HANDLE, "connection"))?;
        Ok(Self { handle, session })
    }
}

impl FromHandle for Option<ConnectionHandle> {
    fn from_handle(handle: Handle) -> Result<Self> {
        (handle.0 != 0).then(|| ConnectionHandle::from_handle(handle)).transpose()
    }
}

/// Defines a handle that stays locked while the value lives, and stands for the object inside.
macro_rules! locked_handle {
    ($(#[$doc:meta])* $name:ident, $variant:ident($target:ty), $code:expr, $kind:literal) => {
        $(#[$doc])*
        pub struct $name(pub(super) Guard<'static, Entry>);

        impl FromHandle for $name {
            #[inline(always)]
            fn from_handle(handle: Handle) -> Result<Self> {
                Self::from_guard(handle, handle.lock())
            }
        }

        impl $name {
            #[inline(always)]
            pub(super) fn from_guard(handle: Handle, guard: Option<Guard<'static, Entry>>) -> Result<Self> {
                match guard {
                    Some(guard) if matches!(*guard, Some(Entry { object: Object::$variant(_), .. })) => Ok(Self(guard)),
                    _ => Err(handle.invalid($code, $kind)),
                }
            }
        }

        impl Deref for $name {
            type Target = $target;

            #[inline(always)]
            fn deref(&self) -> &$target {
                let Some(Entry { object: Object::$variant(object), .. }) = &*self.0 else { unreachable!() };
                object
            }
        }

        impl DerefMut for $name {
            #[inline(always)]
            fn deref_mut(&mut self) -> &mut $target {
                let Some(Entry { object: Object::$variant(object), .. }) = &mut *self.0 else { unreachable!() };
                object
            }
        }
    };
}

locked_handle!(
    /// A table or an SQL cursor.
    Table, Cursor(Cursor), AE_INVALID_TABLE_HANDLE, "table or cursor"
);
locked_handle!(Statement, Statement(OpenStatement), AE_INVALID_SQLSTATEMENT_HANDLE, "statement");
