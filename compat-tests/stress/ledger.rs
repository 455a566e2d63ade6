//! A table with a memo and two orders, in which a row's ID and version decide all its other values.

use std::collections::BTreeMap;
use std::ffi::CStr;

use ace_loader::bindings::{ADS_ADT, ADS_EXCLUSIVE, ADS_NTX, ADS_SHARED};
use ace_loader::client::{Connection, Cursor, Order};
use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::child::{report, wait_for_parent};

const TABLE: &CStr = c"ledger";
const ORDERS: [(&CStr, &CStr); 2] = [(c"ID", c"id.ntx"), (c"NAME", c"name.ntx")];
const LONGEST_NOTE: usize = 1500;

/// The version of each ID that is not deleted.
pub type Rows = BTreeMap<u32, u32>;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Progress {
    /// An append or an update. Without a version, a delete.
    Begins(u32, Option<u32>),
    Finished,
}

fn name_and_note(id: u32, version: u32) -> [Vec<u8>; 2] {
    let mut random = fastrand::Rng::with_seed(u64::from(id) << 32 | u64::from(version));
    [60, random.usize(1..LONGEST_NOTE)].map(|length| (0..length).map(|_| random.uppercase() as u8).collect())
}

pub fn make(connection: &Connection, table_type: u32) -> Result<()> {
    let number = if table_type == ADS_ADT { "Integer" } else { "Numeric,9,0" };
    let fields = std::ffi::CString::new(format!("ID,{number};VERSION,{number};NAME,Char,60;NOTE,Memo"))?;
    let table = connection.create_table(TABLE, &fields)?;
    for (field, file) in ORDERS {
        if table_type == ADS_NTX { table.create_index_file(file, field) } else { table.create_index(field) }?;
    }
    table.close().and_then(|()| report(&()))
}

fn open(connection: &Connection, table_type: u32, mode: u32) -> Result<(Cursor, [Order; 2])> {
    let table = connection.open_table_in(mode, TABLE)?;
    let [by_id, by_name] = ORDERS
        .map(|(field, file)| if table_type == ADS_NTX { table.open_index_file(file) } else { table.order(field) });
    Ok((table, [by_id?, by_name?]))
}

/// Until it is killed.
pub fn write(connection: &Connection, table_type: u32, is_exclusive: bool, first_id: u32, seed: u64) -> Result<()> {
    let (table, [by_id, _]) = open(connection, table_type, if is_exclusive { ADS_EXCLUSIVE } else { ADS_SHARED })?;
    let (mut random, mut next_id) = (fastrand::Rng::with_seed(seed), first_id);
    let store = |id, version| {
        let [name, note] = name_and_note(id, version);
        table.set_number(2, version.into())?;
        table.set_text(3, &name).and_then(|()| table.set_text(4, &note))
    };
    loop {
        report(&Progress::Finished)?;
        let (old, choice) = (random.u32(..=next_id), random.u32(..200));
        match choice {
            0 if is_exclusive => table.pack()?,
            1 if is_exclusive => table.reindex()?,
            30.. if table.seek(by_id, old.into())? && !table.is_deleted()? => {
                let version = (choice > 60).then_some(table.number(2)? as u32 + 1);
                report(&Progress::Begins(old, version))?;
                version.map_or_else(|| table.delete(), |version| store(old, version))?;
            }
            _ => {
                report(&Progress::Begins(next_id, Some(1)))?;
                table.append().and_then(|()| table.set_number(1, next_id.into()))?;
                store(next_id, 1)?;
                next_id += 1;
            }
        }
        table.write()?;
    }
}

/// Fails unless each row is whole, and each order has each row once and in its place.
pub fn read(connection: &Connection, table_type: u32) -> Result<()> {
    let (table, orders) = open(connection, table_type, ADS_SHARED)?;
    report(&())?;
    wait_for_parent();
    let (mut rows, mut keys, mut buffer) = (Rows::new(), BTreeMap::new(), [0; LONGEST_NOTE + 1]);
    table.go_top(None)?;
    while !table.at_end()? {
        let (id, version, number) = (table.number(1)? as u32, table.number(2)? as u32, table.record_number()?);
        let values = [table.text(3, &mut buffer)?.to_vec(), table.text(4, &mut buffer)?.to_vec()];
        if !table.is_deleted()? {
            ensure!(values == name_and_note(id, version), "record {number} is not version {version} of ID {id}");
            ensure!(rows.insert(id, version).is_none(), "ID {id} is there twice");
        }
        keys.insert(number, [id.to_be_bytes().to_vec(), values[0].clone()]);
        table.skip(1)?;
    }
    for (nth, order) in orders.into_iter().enumerate() {
        let mut walked = Vec::new();
        table.go_top(Some(order))?;
        while !table.at_end()? && walked.len() <= keys.len() {
            walked.push(table.record_number()?);
            table.skip_in(Some(order))?;
        }
        let is_sorted = walked.is_sorted_by_key(|number| keys.get(number).map(|key| &key[nth]));
        walked.sort_unstable();
        ensure!(is_sorted && walked.iter().eq(keys.keys()), "order {:?} disagrees with the rows", ORDERS[nth].0);
    }
    for &id in rows.keys() {
        ensure!(table.seek(orders[0], id.into())? && table.number(1)? as u32 == id, "a seek misses ID {id}");
    }
    table.close().and_then(|()| report(&rows))
}
