//! What a connection was made with, and whether the process may make more.

use std::sync::atomic::{AtomicBool, Ordering};

use apace_value::{Error, Result, ace};

use crate::Connection;

static LOCAL_DISABLED: AtomicBool = AtomicBool::new(false);

/// For the rest of the process. Open connections stay.
pub fn disable_local_connections() {
    LOCAL_DISABLED.store(true, Ordering::Relaxed);
}

pub(crate) fn check_local_allowed() -> Result<()> {
    if LOCAL_DISABLED.load(Ordering::Relaxed) {
        return Err(Error::new(ace::AE_LOCAL_CONN_DISABLED, "The program called AdsDisableLocalConnections."));
    }
    Ok(())
}

impl Connection {
    /// The user and the password, as the program gave them.
    pub fn credentials(&self) -> [Vec<u8>; 2] {
        self.state().credentials.clone()
    }
}
