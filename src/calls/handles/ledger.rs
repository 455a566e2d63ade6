//! In a server: the handles of this thread's client, who may use no others, and those that it has yet to hear of.

use std::collections::HashSet;

use apace_value::{Error, Result, ace};

use super::Handle;

#[derive(Default)]
struct Ledger {
    owned: HashSet<u32>,
    limit: u32,
    opened: Vec<Handle>,
    closed: Vec<u32>,
}

apace_session::per_thread! {
    static LEDGER: Option<Ledger> = None;
}

/// No handle has this value.
pub const INVALID: u32 = 1;

fn with<T>(action: impl FnOnce(&mut Ledger) -> T) -> Option<T> {
    LEDGER.with_borrow_mut(|ledger| ledger.as_mut().map(action))
}

pub fn start(limit: u32) {
    LEDGER.set(Some(Ledger { limit, ..Ledger::default() }));
}

pub fn own_or_invalid(handle: u32) -> Handle {
    Handle(if with(|ledger| ledger.owned.contains(&handle)) == Some(true) { handle } else { INVALID } as usize)
}

pub(super) fn check_room() -> Result<()> {
    match with(|ledger| (ledger.owned.len() >= ledger.limit as usize).then_some(ledger.limit)).flatten() {
        Some(limit) => {
            Err(Error::new(ace::AE_TOO_MANY_WORK_AREAS, format!("The server allows a connection {limit} handles.")))
        }
        None => Ok(()),
    }
}

pub(super) fn note_opened(handle: Handle) {
    with(|ledger| {
        ledger.owned.insert(handle.0 as u32);
        ledger.opened.push(handle);
    });
}

pub(super) fn note_closed(handle: Handle) {
    with(|ledger| {
        ledger.owned.remove(&(handle.0 as u32));
        match ledger.opened.iter().position(|&opened| opened == handle) {
            Some(nth) => _ = ledger.opened.remove(nth),
            None => ledger.closed.push(handle.0 as u32),
        }
    });
}

/// Owners first.
pub fn take_opened() -> Vec<Handle> {
    with(|ledger| std::mem::take(&mut ledger.opened)).unwrap_or_default()
}

pub fn take_closed() -> Vec<u32> {
    with(|ledger| std::mem::take(&mut ledger.closed)).unwrap_or_default()
}
