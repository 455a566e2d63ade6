//! The calls that the benchmark and the stress tests make, as a program would make them: through the C ABI.

use std::ffi::{CStr, CString};
use std::fmt;
use std::path::{Path, PathBuf};
use std::ptr::{null_mut, without_provenance_mut};

use anyhow::{Result, anyhow};

use crate::Ace;
use crate::bindings::*;

/// What an export answered.
#[derive(Debug)]
pub struct Refusal {
    pub code: u32,
    pub text: String,
}

impl Refusal {
    /// Whether the error has that code, as its own or as an SQL statement's native one.
    pub fn is(error: &anyhow::Error, code: u32) -> bool {
        let native = format!("NativeError = {code};");
        error.downcast_ref::<Self>().is_some_and(|refusal| refusal.code == code || refusal.text.contains(&native))
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl std::error::Error for Refusal {}

/// Calls an export, and turns a failure into an error.
macro_rules! call {
    ($ace:expr, $name:ident($($argument:expr),*)) => {
        match &$ace.$name {
            // SAFETY: each caller below passes terminated strings, and buffers with their true sizes.
            Ok(function) => match unsafe { function($($argument),*) } {
                0 => Ok(()),
                code => Err(failure($ace, stringify!($name), code)),
            },
            Err(_) => Err(anyhow!(concat!("the library does not export ", stringify!($name)))),
        }
    };
}

#[cold]
fn failure(ace: &Ace, name: &str, code: u32) -> anyhow::Error {
    let mut text = [0; 1024];
    let (mut last_code, mut length) = (0, text.len() as u16);
    // SAFETY: `length` is the buffer's size.
    unsafe { ace.AdsGetLastError(&mut last_code, text.as_mut_ptr(), &mut length) };
    let text = CStr::from_bytes_until_nul(&text).unwrap_or_default().to_string_lossy();
    Refusal { code, text: format!("{name} returned {code}: {text}") }.into()
}

/// The header declares input strings as writable, but no library writes to them.
fn input(text: &CStr) -> *mut u8 {
    text.as_ptr().cast_mut().cast()
}

/// `ADSFIELD`: a field by its number, from 1.
fn field(number: usize) -> *mut u8 {
    without_provenance_mut(number)
}

pub struct Connection {
    ace: &'static Ace,
    handle: ADSHANDLE,
    statement: ADSHANDLE,
    table_type: u32,
    pub folder: PathBuf,
}

impl Connection {
    pub fn open(ace: &'static Ace, folder: &Path) -> Result<Self> {
        Self::for_tables_of(ADS_CDX, ace, folder)
    }

    pub fn for_tables_of(table_type: u32, ace: &'static Ace, folder: &Path) -> Result<Self> {
        let path = CString::new(folder.as_os_str().as_encoded_bytes())?;
        let (mut handle, mut statement) = (0, 0);
        call!(ace, AdsConnect60(input(&path), ADS_LOCAL_SERVER as u16, null_mut(), null_mut(), 0, &mut handle))?;
        call!(ace, AdsCreateSQLStatement(handle, &mut statement))?;
        call!(ace, AdsStmtSetTableType(statement, table_type as u16))?;
        Ok(Self { ace, handle, statement, table_type, folder: folder.into() })
    }

    /// In queries from now on.
    pub fn expect_adt(&self) -> Result<()> {
        call!(self.ace, AdsStmtSetTableType(self.statement, ADS_ADT as u16))
    }

    /// In the whole process.
    pub fn hide_deleted(&self) -> Result<()> {
        call!(self.ace, AdsShowDeleted(0))
    }

    pub fn close(self) -> Result<()> {
        call!(self.ace, AdsCloseSQLStatement(self.statement))?;
        call!(self.ace, AdsDisconnect(self.handle))
    }

    pub fn query(&self, sql: &CStr) -> Result<Cursor> {
        let mut handle = 0;
        call!(self.ace, AdsExecuteSQLDirect(self.statement, input(sql), &mut handle))?;
        Ok(Cursor { ace: self.ace, handle })
    }

    /// A statement without rows. It gets a handle of its own, since the vendor's keep their tables open.
    pub fn execute(&self, sql: &CStr) -> Result<()> {
        let mut statement = 0;
        call!(self.ace, AdsCreateSQLStatement(self.handle, &mut statement))?;
        call!(self.ace, AdsStmtSetTableType(statement, self.table_type as u16))?;
        let outcome = call!(self.ace, AdsExecuteSQLDirect(statement, input(sql), null_mut()));
        outcome.and(call!(self.ace, AdsCloseSQLStatement(statement)))
    }

    /// Rolls back after a failure.
    pub fn in_transaction(&self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        call!(self.ace, AdsBeginTransaction(self.handle))?;
        match work() {
            Ok(()) => call!(self.ace, AdsCommitTransaction(self.handle)),
            failure => failure.and(call!(self.ace, AdsRollbackTransaction(self.handle))),
        }
    }

    pub fn prepare(&self, sql: &CStr) -> Result<()> {
        call!(self.ace, AdsPrepareSQL(self.statement, input(sql)))
    }

    /// Runs the prepared query with that value for its parameter.
    pub fn query_with(&self, value: i32) -> Result<Cursor> {
        let mut handle = 0;
        call!(self.ace, AdsSetLong(self.statement, field(1), value))?;
        call!(self.ace, AdsExecuteSQL(self.statement, &mut handle))?;
        Ok(Cursor { ace: self.ace, handle })
    }

    pub fn create_table(&self, name: &CStr, fields: &CStr) -> Result<Cursor> {
        let [kind, text, locking, rights] =
            [self.table_type, ADS_ANSI, ADS_COMPATIBLE_LOCKING, ADS_IGNORERIGHTS].map(|n| n as u16);
        let (name, fields, mut handle) = (input(name), input(fields), 0);
        call!(
            self.ace,
            AdsCreateTable(self.handle, name, null_mut(), kind, text, locking, rights, 0, fields, &mut handle)
        )?;
        Ok(Cursor { ace: self.ace, handle })
    }

    /// Shared, as most programs open their tables.
    pub fn open_table(&self, name: &CStr) -> Result<Cursor> {
        self.open_table_in(ADS_SHARED, name)
    }

    pub fn open_table_in(&self, mode: u32, name: &CStr) -> Result<Cursor> {
        let [kind, text, locking, rights] =
            [self.table_type, ADS_ANSI, ADS_COMPATIBLE_LOCKING, ADS_IGNORERIGHTS].map(|n| n as u16);
        let (name, mut handle) = (input(name), 0);
        call!(self.ace, AdsOpenTable(self.handle, name, null_mut(), kind, text, locking, rights, mode, &mut handle))?;
        Ok(Cursor { ace: self.ace, handle })
    }
}

#[derive(Clone, Copy)]
pub struct Order(ADSHANDLE);

/// A table, or the result of a query.
pub struct Cursor {
    ace: &'static Ace,
    handle: ADSHANDLE,
}

impl Cursor {
    #[inline]
    pub fn at_end(&self) -> Result<bool> {
        let mut at_end = 0;
        call!(self.ace, AdsAtEOF(self.handle, &mut at_end))?;
        Ok(at_end != 0)
    }

    #[inline]
    pub fn skip(&self, rows: i32) -> Result<()> {
        call!(self.ace, AdsSkip(self.handle, rows))
    }

    #[inline]
    pub fn number(&self, number: usize) -> Result<f64> {
        let mut value = 0.0;
        call!(self.ace, AdsGetDouble(self.handle, field(number), &mut value))?;
        Ok(value)
    }

    #[inline]
    pub fn text<'a>(&self, number: usize, buffer: &'a mut [u8]) -> Result<&'a [u8]> {
        let mut length = buffer.len() as u32;
        call!(self.ace, AdsGetString(self.handle, field(number), buffer.as_mut_ptr(), &mut length, ADS_NONE as u16))?;
        Ok(&buffer[..length as usize])
    }

    pub fn go_top(&self, order: Option<Order>) -> Result<()> {
        call!(self.ace, AdsGotoTop(order.map_or(self.handle, |order| order.0)))
    }

    #[inline]
    pub fn skip_in(&self, order: Option<Order>) -> Result<()> {
        self.skip_by(1, order)
    }

    #[inline]
    pub fn skip_by(&self, rows: i32, order: Option<Order>) -> Result<()> {
        call!(self.ace, AdsSkip(order.map_or(self.handle, |order| order.0), rows))
    }

    pub fn go_to(&self, number: u32) -> Result<()> {
        call!(self.ace, AdsGotoRecord(self.handle, number))
    }

    pub fn record_number(&self) -> Result<u32> {
        let mut number = 0;
        call!(self.ace, AdsGetRecordNum(self.handle, ADS_IGNOREFILTERS as u16, &mut number)).map(|()| number)
    }

    pub fn is_deleted(&self) -> Result<bool> {
        let mut is_deleted = 0;
        call!(self.ace, AdsIsRecordDeleted(self.handle, &mut is_deleted)).map(|()| is_deleted != 0)
    }

    /// What a scroll bar shows: the row's place among the visible ones, and their count.
    pub fn scroll_position(&self, order: Option<Order>) -> Result<(u32, u32)> {
        let (visible, mut place, mut count) = (ADS_RESPECTFILTERS as u16, 0, 0);
        // As Harbour's grids do with each row.
        call!(self.ace, AdsGetRecordCount(self.handle, (ADS_IGNOREFILTERS | ADS_REFRESHCOUNT) as u16, &mut count))?;
        match order {
            Some(Order(order)) => call!(self.ace, AdsGetKeyNum(order, visible, &mut place)),
            None => call!(self.ace, AdsGetRecordNum(self.handle, visible, &mut place)),
        }?;
        call!(self.ace, AdsGetRecordCount(order.map_or(self.handle, |order| order.0), visible, &mut count))?;
        Ok((place, count))
    }

    pub fn key_fraction(&self, order: Order) -> Result<f64> {
        let mut fraction = 0.0;
        call!(self.ace, AdsGetRelKeyPos(order.0, &mut fraction)).map(|()| fraction)
    }

    pub fn set_scope(&self, order: Order, ends: [f64; 2]) -> Result<()> {
        [ADS_TOP, ADS_BOTTOM].into_iter().zip(ends).try_for_each(|(end, key)| {
            call!(self.ace, AdsSetScope(order.0, end as u16, key.to_ne_bytes().as_mut_ptr(), 8, ADS_DOUBLEKEY as u16))
        })
    }

    /// A file of its own, named after its field.
    pub fn create_index_file(&self, file: &CStr, field: &CStr) -> Result<Order> {
        let (file, field, mut handle) = (input(file), input(field), 0);
        call!(self.ace, AdsCreateIndex(self.handle, file, null_mut(), field, null_mut(), null_mut(), 0, &mut handle))?;
        Ok(Order(handle))
    }

    /// A file of one order.
    pub fn open_index_file(&self, file: &CStr) -> Result<Order> {
        let (mut handle, mut count) = (0, 1);
        call!(self.ace, AdsOpenIndex(self.handle, input(file), &mut handle, &mut count)).map(|()| Order(handle))
    }

    /// A tag named after its field, in the table's own CDX.
    pub fn create_index(&self, field: &CStr) -> Result<Order> {
        let (field, mut handle) = (input(field), 0);
        call!(
            self.ace,
            AdsCreateIndex(self.handle, null_mut(), field, field, null_mut(), null_mut(), ADS_COMPOUND, &mut handle)
        )?;
        Ok(Order(handle))
    }

    pub fn order(&self, name: &CStr) -> Result<Order> {
        let mut handle = 0;
        call!(self.ace, AdsGetIndexHandle(self.handle, input(name), &mut handle))?;
        Ok(Order(handle))
    }

    pub fn seek(&self, order: Order, key: f64) -> Result<bool> {
        let (mut key, mut found) = (key.to_ne_bytes(), 0);
        call!(self.ace, AdsSeek(order.0, key.as_mut_ptr(), 8, ADS_DOUBLEKEY as u16, ADS_HARDSEEK as u16, &mut found))?;
        Ok(found != 0)
    }

    pub fn set_aof(&self, filter: &CStr) -> Result<()> {
        call!(self.ace, AdsSetAOF(self.handle, input(filter), ADS_RESOLVE_DYNAMIC as u16))
    }

    pub fn aof_level(&self) -> Result<&'static str> {
        let mut level = 0;
        call!(self.ace, AdsGetAOFOptLevel(self.handle, &mut level, null_mut(), null_mut()))?;
        Ok(match level.into() {
            ADS_OPTIMIZED_FULL => "FULL",
            ADS_OPTIMIZED_PART => "PART",
            _ => "NONE",
        })
    }

    pub fn append(&self) -> Result<()> {
        call!(self.ace, AdsAppendRecord(self.handle))
    }

    pub fn set_number(&self, number: usize, value: f64) -> Result<()> {
        call!(self.ace, AdsSetDouble(self.handle, field(number), value))
    }

    pub fn set_text(&self, number: usize, text: &[u8]) -> Result<()> {
        call!(self.ace, AdsSetString(self.handle, field(number), text.as_ptr().cast_mut(), text.len() as u32))
    }

    pub fn write(&self) -> Result<()> {
        call!(self.ace, AdsWriteRecord(self.handle))
    }

    pub fn delete(&self) -> Result<()> {
        call!(self.ace, AdsDeleteRecord(self.handle))
    }

    pub fn refresh(&self) -> Result<()> {
        call!(self.ace, AdsRefreshRecord(self.handle))
    }

    pub fn lock(&self) -> Result<()> {
        call!(self.ace, AdsLockRecord(self.handle, 0))
    }

    pub fn unlock(&self) -> Result<()> {
        call!(self.ace, AdsUnlockRecord(self.handle, 0))
    }

    pub fn pack(&self) -> Result<()> {
        call!(self.ace, AdsPackTable(self.handle))
    }

    pub fn reindex(&self) -> Result<()> {
        call!(self.ace, AdsReindex(self.handle))
    }

    pub fn close(self) -> Result<()> {
        call!(self.ace, AdsCloseTable(self.handle))
    }
}
