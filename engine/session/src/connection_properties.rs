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

    /// 50 characters: two numbers that tell it from any other open one, and the end of its path.
    pub(crate) fn name(&self) -> Vec<u8> {
        const PATH_WIDTH: usize = 30;
        let numbers = format!("CONN{:08X}{:08X}", std::process::id(), self.serial() as u32);
        let padded = [vec![b'_'; PATH_WIDTH], crate::paths::to_client(self.path())].concat();
        [numbers.as_bytes(), &padded[padded.len() - PATH_WIDTH..]].concat()
    }
}
