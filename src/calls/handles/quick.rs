//! Handles for the calls that programs make for every row. These try a quick way first, which does without the
//! floating-point guard and without a static result's record.

use std::marker::PhantomData;

use apace_session::Cursor;
use apace_value::Result;

use super::{Entry, FromHandle, Handle, Object, Order, SLOTS, Table};
use crate::boundary::floats;

/// A table or an SQL cursor, whose record may be due.
pub struct Glance(Table);

impl FromHandle for Glance {
    #[inline(always)]
    fn from_handle(handle: Handle) -> Result<Self> {
        Table::from_guard(handle, SLOTS.lock(handle.0)).map(Self)
    }
}

impl Glance {
    /// For its position, its fields' descriptions and its quick getters.
    #[inline(always)]
    pub fn without_record(&self) -> &Cursor {
        &self.0
    }

    #[inline(always)]
    pub fn convert_ahead(&mut self, field: usize) -> Option<f64> {
        floats::guarded(|| self.0.plain_rows().convert_ahead(field))
    }

    /// Takes the general way.
    #[inline(always)]
    pub fn or_fully<T>(mut self, action: impl FnOnce(Table) -> T) -> T {
        floats::guarded(move || {
            self.0.plain_rows().build_record();
            action(self.0)
        })
    }
}

/// A handle that is checked and locked as a `T` only on the general way.
pub struct Unlocked<T>(Handle, PhantomData<T>);

impl<T: FromHandle> FromHandle for Unlocked<T> {
    #[inline(always)]
    fn from_handle(handle: Handle) -> Result<Self> {
        // The boundary has its own answer for a handle of 0.
        if handle.0 == 0 {
            T::from_handle(handle)?;
        }
        Ok(Self(handle, PhantomData))
    }
}

impl Unlocked<Order> {
    /// As [`Cursor::step_quickly`].
    #[inline(always)]
    pub fn step_quickly(&self) -> bool {
        match SLOTS.lock(self.0.0).as_deref_mut() {
            Some(Some(Entry { object: Object::Cursor(cursor), links, .. })) => {
                links.relations.is_empty() && cursor.step_quickly()
            }
            _ => false,
        }
    }

    #[inline(always)]
    pub fn or_fully<T>(self, action: impl FnOnce(Order) -> Result<T>) -> Result<T> {
        floats::guarded(move || action(Order::from_handle(self.0)?))
    }
}
