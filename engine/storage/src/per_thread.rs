//! Thread-local values that outlast the thread's destructors, since programs call the library from `atexit` handlers.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::thread::LocalKey;

/// Declares a [`PerThread`]. Use it in place of `thread_local!` for a type that has a destructor.
#[macro_export]
macro_rules! per_thread {
    ($(#[$doc:meta])* static $name:ident: $type:ty = $empty:expr;) => {
        $(#[$doc])*
        const $name: $crate::PerThread<$type> = {
            use std::{cell::RefCell, mem::ManuallyDrop};
            thread_local! {
                static USUAL: RefCell<$type> = const { RefCell::new($empty) };
                static LATE: ManuallyDrop<RefCell<$type>> = const { ManuallyDrop::new(RefCell::new($empty)) };
            }
            $crate::PerThread { usual: &USUAL, late: &LATE }
        };
    };
}

pub struct PerThread<T: 'static> {
    pub usual: &'static LocalKey<RefCell<T>>,
    /// Stands in once the other has been destroyed.
    pub late: &'static LocalKey<ManuallyDrop<RefCell<T>>>,
}

impl<T> PerThread<T> {
    #[inline]
    fn with<R>(&self, action: impl FnOnce(&RefCell<T>) -> R) -> R {
        if self.usual.try_with(|_| ()).is_ok() { self.usual.with(action) } else { self.late.with(|cell| action(cell)) }
    }

    #[inline]
    pub fn with_borrow<R>(&self, action: impl FnOnce(&T) -> R) -> R {
        self.with(|cell| action(&cell.borrow()))
    }

    #[inline]
    pub fn with_borrow_mut<R>(&self, action: impl FnOnce(&mut T) -> R) -> R {
        self.with(|cell| action(&mut cell.borrow_mut()))
    }

    #[inline]
    pub fn replace(&self, value: T) -> T {
        self.with(|cell| cell.replace(value))
    }

    #[inline]
    pub fn set(&self, value: T) {
        self.replace(value);
    }

    #[inline]
    pub fn take(&self) -> T
    where
        T: Default,
    {
        self.replace(T::default())
    }
}
