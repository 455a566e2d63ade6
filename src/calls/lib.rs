//! Internal to Apace: what the exports do. A program's call comes through `boundary`, and `far` may send it to a server,
//! where `served` runs the same function of `api`.

pub mod api;
#[allow(unsafe_code)]
pub mod boundary;
pub mod export;
mod far;
pub mod handles;
pub mod last_error;
pub mod served;

pub use apace_session::NOT_MIRRORED;
pub use far::{ServerRows, ServerSession, has_servers};

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic was reported to the call that met it.
#[inline(always)]
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
