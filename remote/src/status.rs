//! What a server tells its managers. These are messages of the protocol too.

use std::collections::HashSet;
use std::env;
use std::path::Path;

use apace_session::{configuration, fence, paths};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Status {
    pub version: String,
    /// `ADS_MGMT_LINUX_SERVER` or its kin. `None` for a program's own engine.
    pub server_type: Option<u16>,
    pub port: u16,
    /// The ANSI one and the OEM one.
    pub languages: [String; 2],
    /// The connection that has asked.
    pub asker: u64,
    /// The path of the file that it has asked about.
    pub file: Option<String>,
    pub uptime_seconds: u64,
    pub connection_limit: u32,
    /// For each connection.
    pub handle_limit: u32,
    /// The most that there have been at once.
    pub most_connections: u32,
    pub refused_connections: u64,
    pub traffic: Traffic,
    pub connections: Vec<Connection>,
}

impl Status {
    pub fn of_this_process(file: Option<&Path>) -> Self {
        let file = file.map(|path| fence::without_dots(path).display().to_string());
        Self {
            version: env!("CARGO_PKG_VERSION").into(),
            languages: configuration::languages(),
            file,
            ..Self::default()
        }
    }
}

/// The names of its computer, of its user, and of its file.
pub fn this_program() -> [String; 3] {
    let user = ["USERNAME", "USER", "LOGNAME"].into_iter().skip(cfg!(unix).into()).find_map(|name| env::var(name).ok());
    let program = env::current_exe().unwrap_or_default();
    [
        paths::host_name().into(),
        user.unwrap_or_default(),
        program.file_name().unwrap_or_default().to_string_lossy().into(),
    ]
}

/// Since the start, or the last reset.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Traffic {
    pub requests: u64,
    pub failed_logins: u64,
    /// Those that ended without a disconnect.
    pub lost_connections: u64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Connection {
    pub id: u64,
    /// The server's user, or empty.
    pub user: String,
    pub address: String,
    pub uses_tls: bool,
    /// These three are as the client has given them.
    pub computer: String,
    pub system_user: String,
    pub program: String,
    pub running: Option<Running>,
    pub holdings: Holdings,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Running {
    pub ordinal: u16,
    pub milliseconds: u64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Holdings {
    /// The connection's folder or dictionary.
    pub path: String,
    pub dictionary_user: String,
    pub is_in_transaction: bool,
    /// The start of the statement that is running.
    pub query: Option<String>,
    /// One that a long call is using is left out.
    pub tables: Vec<OpenTable>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct OpenTable {
    pub path: String,
    /// `ADS_CDX` or its kin.
    pub table_type: u16,
    pub is_exclusive: bool,
    pub has_proprietary_locking: bool,
    pub is_locked: bool,
    pub locked_records: Vec<u32>,
    pub indexes: Vec<OpenIndex>,
}

impl OpenTable {
    /// The records, or 0 for the table.
    pub fn locks(&self) -> impl Iterator<Item = u32> {
        self.is_locked.then_some(0).into_iter().chain(self.locked_records.iter().copied().filter(|_| !self.is_locked))
    }

    pub fn index_files(&self) -> Vec<&str> {
        let mut seen = HashSet::new();
        self.indexes.iter().map(|index| &*index.path).filter(|path| seen.insert(*path)).collect()
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct OpenIndex {
    pub path: String,
    pub tag: String,
    pub expression: String,
}
