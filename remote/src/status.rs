//! What a server tells its managers. These are messages of the protocol too.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Status {
    pub version: String,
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

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct OpenIndex {
    pub path: String,
    pub tag: String,
    pub expression: String,
}
