//! Users, open files, locks and running calls.

use std::collections::HashSet;

use apace_remote::status::{Connection, OpenTable, Status};
use apace_value::ace::*;
use apace_value::{Error, Result};
use bytemuck::Zeroable;

use super::{Who, status_of};
use crate::boundary::structures::*;
use crate::boundary::{InOut, Out};
use crate::handles::ConnectionHandle;

fn is_asked_for(status: &Status, path: &str) -> bool {
    status.file.as_ref().is_none_or(|file| file.eq_ignore_ascii_case(path))
}

fn not_open(status: &Status) -> Error {
    Error::new(AE_FILE_NOT_OPEN, status.file.clone().unwrap_or_default())
}

/// Each handle of the table that was asked about, or of any.
fn opened<'s>(status: &'s Status, who: Option<&Who>) -> Result<Vec<(&'s Connection, &'s OpenTable)>> {
    let tables = |connections: Vec<&'s Connection>| -> Vec<_> {
        let all = connections.into_iter().flat_map(|own| own.holdings.tables.iter().map(move |table| (own, table)));
        all.filter(|(_, table)| is_asked_for(status, &table.path)).collect()
    };
    match (tables(status.connections.iter().collect()), who) {
        (all, _) if all.is_empty() && status.file.is_some() => Err(not_open(status)),
        (_, Some(who)) => who.among(status).map(tables),
        (all, None) => Ok(all),
    }
}

fn user_info(connection: &Connection) -> ADS_MGMT_USER_INFO {
    let host = connection.address.rsplit_once(':').map(|(host, _)| host.trim_matches(['[', ']']));
    ADS_MGMT_USER_INFO {
        aucUserName: terminated(&connection.computer),
        usConnNumber: connection.id as u16,
        aucAuthUserName: terminated(&connection.holdings.dictionary_user),
        aucAddress: terminated(host.unwrap_or_default()),
        aucOSUserLoginName: terminated(&connection.system_user),
        aucTSAddress: terminated(host.map_or("", |_| "0.0.0.0")),
        aucApplicationID: terminated(&connection.program),
        ..Zeroable::zeroed()
    }
}

/// With a file, once for each handle that has it open.
pub fn mg_get_user_names(
    connection: ConnectionHandle,
    file: Option<&[u8]>,
    users: Structures,
    size: InOut<u16>,
) -> Result<()> {
    let (users, status) = (users.of_size(size)?, status_of(&connection, file)?);
    let has_file = |table: &&OpenTable| {
        table.index_files().into_iter().chain([&*table.path]).any(|path| is_asked_for(&status, path))
    };
    let times = |own: &Connection| file.map_or(1, |_| own.holdings.tables.iter().filter(has_file).count());
    let found: Vec<_> = status.connections.iter().flat_map(|own| vec![user_info(own); times(own)]).collect();
    users.set(if found.is_empty() { Err(not_open(&status)) } else { Ok(found) })
}

/// A user's are listed for each handle, and everyone's once.
pub fn mg_get_open_tables(
    connection: ConnectionHandle,
    name: Option<&[u8]>,
    number: u16,
    tables: Structures,
    size: InOut<u16>,
) -> Result<()> {
    let (tables, who, status) = (tables.of_size(size)?, Who::of(name, number)?, status_of(&connection, None)?);
    let (is_local, mut seen) = (status.server_type.is_none(), HashSet::new());
    let describe = |table: &OpenTable| ADS_MGMT_TABLE_INFO {
        aucTableName: terminated(&table.path),
        usLockType: match table.table_type.into() {
            _ if table.has_proprietary_locking && !is_local => ADS_MGMT_PROPRIETARY_LOCKING,
            ADS_NTX => ADS_MGMT_NTX_LOCKING,
            ADS_ADT => ADS_MGMT_ADT_LOCKING,
            _ => ADS_MGMT_CDX_LOCKING,
        } as u16,
    };
    tables.set(opened(&status, who.as_ref()).map(|found| {
        found
            .into_iter()
            .map(|own| own.1)
            .filter(|table| who.is_some() || seen.insert(&table.path))
            .map(describe)
            .collect()
    }))
}

pub fn mg_get_open_indexes(
    connection: ConnectionHandle,
    table: Option<&[u8]>,
    name: Option<&[u8]>,
    number: u16,
    indexes: Structures,
    size: InOut<u16>,
) -> Result<()> {
    let (indexes, who, status) = (indexes.of_size(size)?, Who::of(name, number)?, status_of(&connection, table)?);
    let (is_for_each_handle, mut seen) = (who.is_some() || table.is_some(), HashSet::new());
    indexes.set(opened(&status, who.as_ref()).map(|found| {
        let paths = found
            .into_iter()
            .flat_map(|own| own.1.index_files())
            .filter(|path| is_for_each_handle || seen.insert(*path));
        paths.map(|path| ADS_MGMT_INDEX_INFO { aucIndexName: terminated(path) }).collect()
    }))
}

/// A table's lock is record 0.
pub fn mg_get_locks(
    connection: ConnectionHandle,
    table: &[u8],
    name: Option<&[u8]>,
    number: u16,
    records: Structures,
    size: InOut<u16>,
) -> Result<()> {
    let (records, who, status) = (records.of_size(size)?, Who::of(name, number)?, status_of(&connection, Some(table))?);
    // While nothing at all is locked, the vendor does not look for the table.
    if who.is_none()
        && status.connections.iter().flat_map(|own| &own.holdings.tables).all(|own| own.locks().next().is_none())
    {
        return records.set::<ADS_MGMT_RECORD_INFO>(Ok(Vec::new()));
    }
    records.set(opened(&status, who.as_ref()).map(|found| {
        let mut numbers: Vec<_> = found.into_iter().flat_map(|own| own.1.locks()).collect();
        if who.is_none() {
            numbers.sort_unstable();
        }
        numbers.into_iter().map(|number| ADS_MGMT_RECORD_INFO { ulRecordNumber: number }).collect()
    }))
}

pub fn mg_get_lock_owner(
    connection: ConnectionHandle,
    table: &[u8],
    record: u32,
    user: Structures,
    size: InOut<u16>,
    kind: Out<u16>,
) -> Result<()> {
    let (user, status) = (user.of_size(size)?, status_of(&connection, Some(table))?);
    let found = opened(&status, None);
    let owner = found.iter().flatten().find(|(_, table)| table.is_locked || table.locked_records.contains(&record));
    let lock =
        owner.map_or(ADS_MGMT_NO_LOCK, |own| if own.1.is_locked { ADS_MGMT_FILE_LOCK } else { ADS_MGMT_RECORD_LOCK });
    user.set(Ok(vec![owner.map_or(Zeroable::zeroed(), |own| user_info(own.0))]))?;
    kind.set(lock as u16).and(found.map(drop))
}

/// A server has a thread for each connection. The operation is the ordinal of the call.
pub fn mg_get_worker_thread_activity(
    connection: ConnectionHandle,
    threads: Structures,
    size: InOut<u16>,
) -> Result<()> {
    let (threads, status) = (threads.of_size(size)?, status_of(&connection, None)?);
    let describe = |own: &Connection| {
        Some(ADS_MGMT_THREAD_ACTIVITY {
            ulThreadNumber: own.id as u32,
            usOpCode: own.running.as_ref()?.ordinal,
            aucUserName: terminated(&own.computer),
            usConnNumber: own.id as u16,
            usReserved1: 0,
            aucOSUserLoginName: terminated(&own.system_user),
        })
    };
    threads.set(Ok(status.connections.iter().filter_map(describe).collect()))
}
