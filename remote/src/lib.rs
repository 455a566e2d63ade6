//! Internal to Apace: the wire protocol, its client and its server. What the calls mean is not known here.

mod address;
mod channel;
mod client;
mod locate;
pub mod protocol;
pub mod server;
mod shape;
pub mod status;
mod trust;

pub use address::{Address, DEFAULT_PORT};
pub use channel::read_frame;
pub use client::{Canceller, Client};
pub use locate::{Place, locate};
pub use trust::fingerprint;

use std::sync::{Mutex, MutexGuard, PoisonError};

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
