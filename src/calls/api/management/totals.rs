//! What an engine is, its limits, and how much of it is in use.

use std::collections::HashSet;

use apace_value::ace::ADS_MGMT_LOCAL_SERVER;
use apace_value::{COMPATIBLE_VERSION, Result};
use bytemuck::Zeroable;

use super::status_of;
use crate::boundary::structures::*;
use crate::boundary::{InOut, Out};
use crate::handles::ConnectionHandle;

/// What the vendor's local engine is licensed for. Apace has no such limit.
const LOCAL_USERS: u32 = 5;

pub fn mg_get_server_type(connection: ConnectionHandle, server_type: Out<u16>) -> Result<()> {
    server_type.set(status_of(&connection, None)?.server_type.unwrap_or(ADS_MGMT_LOCAL_SERVER as u16))
}

pub fn mg_get_install_info(connection: ConnectionHandle, info: Structures, size: InOut<u16>) -> Result<()> {
    let (info, status) = (info.of_size(size)?, status_of(&connection, None)?);
    let users = status.server_type.map_or(LOCAL_USERS, |_| status.connection_limit);
    let [ansi, oem] = status.languages.map(|name| name.to_uppercase());
    info.set(Ok(vec![ADS_MGMT_INSTALL_INFO {
        ulUserOption: users,
        aucRegisteredOwner: terminated([b' '; 35]),
        aucVersionStr: terminated(format!("{COMPATIBLE_VERSION:12}")),
        aucInstallDate: terminated([b' '; 12]),
        aucOemCharName: terminated(oem),
        aucAnsiCharName: terminated(ansi),
        ulMaxStatefulUsers: users,
        ..Zeroable::zeroed()
    }]))
}

/// No memory is set aside for any of these, so its sizes are 0.
pub fn mg_get_config_info(
    connection: ConnectionHandle,
    values: Structures,
    values_size: InOut<u16>,
    memory: Structures,
    memory_size: InOut<u16>,
) -> Result<()> {
    let (values, memory, status) =
        (values.of_size(values_size)?, memory.of_size(memory_size)?, status_of(&connection, None)?);
    let handles = status.connection_limit.saturating_mul(status.handle_limit).min(crate::handles::CAPACITY as u32);
    values.set(Ok(vec![ADS_MGMT_CONFIG_PARAMS {
        ulNumConnections: status.connection_limit,
        ulNumWorkAreas: handles,
        ulNumTables: handles,
        ulNumIndexes: handles,
        ulNumQueries: handles,
        // Programs size their arrays by these two.
        ulNumLocks: u16::MAX.into(),
        usNumWorkerThreads: status.server_type.map_or(0, |_| status.connection_limit.min(u16::MAX.into()) as u16),
        usSendIPPort: status.port,
        usReceiveIPPort: status.port,
        ucUseIPProtocol: status.server_type.is_some().into(),
        ucUseDynamicAOFs: 1,
        ..Zeroable::zeroed()
    }]))?;
    memory.set(Ok(vec![ADS_MGMT_CONFIG_MEMORY::zeroed()]))
}

pub fn mg_get_comm_stats(connection: ConnectionHandle, stats: Structures, size: InOut<u16>) -> Result<()> {
    let (stats, traffic) = (stats.of_size(size)?, status_of(&connection, None)?.traffic);
    stats.set(Ok(vec![ADS_MGMT_COMM_STATS {
        ulTotalPackets: traffic.requests as u32,
        ulNotLoggedIn: traffic.failed_logins as u32,
        ulDisconnectedUsers: traffic.lost_connections as u32,
        ..Zeroable::zeroed()
    }]))
}

pub fn mg_get_activity_info(connection: ConnectionHandle, info: Structures, size: InOut<u16>) -> Result<()> {
    let (info, status) = (info.of_size(size)?, status_of(&connection, None)?);
    let in_use = |count: usize| ADS_MGMT_USAGE_INFO { ulInUse: count as u32, ulMaxUsed: count as u32, ulRejected: 0 };
    let distinct = |names: &mut dyn Iterator<Item = &str>| in_use(names.collect::<HashSet<_>>().len());
    let (connections, seconds) = (&status.connections, status.uptime_seconds);
    let tables = || connections.iter().flat_map(|own| &own.holdings.tables);
    let users = distinct(&mut connections.iter().filter(|_| status.server_type.is_some()).map(|own| &*own.computer));
    info.set(Ok(vec![ADS_MGMT_ACTIVITY_INFO {
        ulOperations: status.traffic.requests as u32,
        stUpTime: ADS_MGMT_UPTIME_INFO {
            usDays: (seconds / 86_400) as u16,
            usHours: (seconds / 3600 % 24) as u16,
            usMinutes: (seconds / 60 % 60) as u16,
            usSeconds: (seconds % 60) as u16,
        },
        stUsers: users,
        stStatefulUsers: users,
        stConnections: ADS_MGMT_USAGE_INFO {
            ulMaxUsed: status.most_connections,
            ulRejected: status.refused_connections as u32,
            ..in_use(connections.len())
        },
        stWorkAreas: in_use(tables().count()),
        stTables: distinct(&mut tables().map(|table| &*table.path)),
        stIndexes: distinct(&mut tables().flat_map(|table| table.index_files())),
        stLocks: in_use(tables().flat_map(|table| table.locks()).count()),
        stWorkerThreads: in_use(connections.iter().filter(|own| own.running.is_some()).count()),
        stQueries: in_use(connections.iter().filter(|own| own.holdings.query.is_some()).count()),
        ..Zeroable::zeroed()
    }]))
}
