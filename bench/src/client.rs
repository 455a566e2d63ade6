//! The calls that workloads make, as a program would make them: through the C ABI.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString};
use std::fmt;
use std::path::{Path, PathBuf};
use std::ptr::{null_mut, without_provenance_mut};

use ace_loader::Ace;
use ace_loader::bindings::*;
use anyhow::{Result, anyhow};

/// The library answered `AE_NOT_IMPLEMENTED`.
#[derive(Debug)]
pub struct NotImplemented;

impl fmt::Display for NotImplemented {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "not implemented")
    }
}

impl std::error::Error for NotImplemented {}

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
    if code == AE_NOT_IMPLEMENTED {
        return NotImplemented.into();
    }
    let mut text = [0; 1024];
    let (mut last_code, mut length) = (0, text.len() as u16);
    // SAFETY: `length` is the buffer's size.
    unsafe { ace.AdsGetLastError(&mut last_code, text.as_mut_ptr(), &mut length) };
    anyhow!("{name} returned {code}: {}", CStr::from_bytes_until_nul(&text).unwrap_or_default().to_string_lossy())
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
    pub folder: PathBuf,
}

impl Connection {
    pub fn open(ace: &'static Ace, folder: &Path) -> Result<Self> {
        let path = CString::new(folder.as_os_str().as_encoded_bytes())?;
        let (mut handle, mut statement) = (0, 0);
        call!(ace, AdsConnect60(input(&path), ADS_LOCAL_SERVER as u16, null_mut(), null_mut(), 0, &mut handle))?;
        call!(ace, AdsCreateSQLStatement(handle, &mut statement))?;
        call!(ace, AdsStmtSetTableType(statement, ADS_CDX as u16))?;
        Ok(Self { ace, handle, statement, folder: folder.into() })
    }

    /// In queries from now on.
    pub fn expect_adt(&self) -> Result<()> {
        call!(self.ace, AdsStmtSetTableType(self.statement, ADS_ADT as u16))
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
        call!(self.ace, AdsStmtSetTableType(statement, ADS_CDX as u16))?;
        call!(self.ace, AdsExecuteSQLDirect(statement, input(sql), null_mut()))?;
        call!(self.ace, AdsCloseSQLStatement(statement))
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
            [ADS_CDX, ADS_ANSI, ADS_COMPATIBLE_LOCKING, ADS_IGNORERIGHTS].map(|n| n as u16);
        let (name, fields, mut handle) = (input(name), input(fields), 0);
        call!(
            self.ace,
            AdsCreateTable(self.handle, name, null_mut(), kind, text, locking, rights, 0, fields, &mut handle)
        )?;
        Ok(Cursor { ace: self.ace, handle })
    }

    /// Shared, as most programs open their tables.
    pub fn open_table(&self, name: &CStr) -> Result<Cursor> {
        let [kind, text, locking, rights] =
            [ADS_CDX, ADS_ANSI, ADS_COMPATIBLE_LOCKING, ADS_IGNORERIGHTS].map(|n| n as u16);
        let (name, mut handle) = (input(name), 0);
        call!(
            self.ace,
            AdsOpenTable(self.handle, name, null_mut(), kind, text, locking, rights, ADS_SHARED, &mut handle)
        )?;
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
    pub fn at_end(&self) -> Result<bool> {
        let mut at_end = 0;
        call!(self.ace, AdsAtEOF(self.handle, &mut at_end))?;
        Ok(at_end != 0)
    }

    pub fn skip(&self, rows: i32) -> Result<()> {
        call!(self.ace, AdsSkip(self.handle, rows))
    }

    pub fn number(&self, number: usize) -> Result<f64> {
        let mut value = 0.0;
        call!(self.ace, AdsGetDouble(self.handle, field(number), &mut value))?;
        Ok(value)
    }

    pub fn text<'a>(&self, number: usize, buffer: &'a mut [u8]) -> Result<&'a [u8]> {
        let mut length = buffer.len() as u32;
        call!(self.ace, AdsGetString(self.handle, field(number), buffer.as_mut_ptr(), &mut length, ADS_NONE as u16))?;
        Ok(&buffer[..length as usize])
    }

    pub fn go_top(&self, order: Option<Order>) -> Result<()> {
        call!(self.ace, AdsGotoTop(order.map_or(self.handle, |order| order.0)))
    }

    pub fn skip_in(&self, order: Option<Order>) -> Result<()> {
        call!(self.ace, AdsSkip(order.map_or(self.handle, |order| order.0), 1))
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

    pub fn close(self) -> Result<()> {
        call!(self.ace, AdsCloseTable(self.handle))
    }
}
