//! SQL on a server, for Apace's own programs, which call no export.

use apace_remote::protocol::{Call, Task, Value};
use apace_session::{Cursor, NOT_MIRRORED, TableType};
use apace_value::ace::{ADS_IGNOREFILTERS, ADS_REMOTE_SERVER, AE_NO_REMOTE_SERVER};
use apace_value::{Error, Result};

use super::{Remote, checked, fetch_missed_memo, link_by_path, nonsense};
use crate::export;
use crate::handles::{FromHandle, Handle, Table};

/// A connection, with one statement.
pub struct ServerSession {
    connection: Remote,
    statement: Remote,
}

pub struct ServerRows(Remote);

fn remote(handle: Handle) -> Result<Remote> {
    Remote::of(handle).ok_or_else(nonsense)
}

impl ServerSession {
    pub fn connect(path: &[u8], user: &[u8], password: &[u8]) -> Result<Self> {
        let [types, options] = [ADS_REMOTE_SERVER, 0].map(|number| Value::Number(number.into()));
        let values = vec![path.into(), types, user.into(), password.into(), options, Value::Out];
        let link = link_by_path(export::AdsConnect60, &values)?;
        let link = link.ok_or_else(|| Error::new(AE_NO_REMOTE_SERVER, "The path names no server."))?;
        let call = Call { ordinal: export::AdsConnect60.ordinal, values };
        checked(link.exchange(export::AdsConnect60, Task::Call(call), None)?)?;
        let connection = remote(link.own_handle(link.servers_connection()))?;
        Ok(Self { statement: remote(connection.new_handle(export::AdsCreateSQLStatement, &[])?)?, connection })
    }

    /// For the names without an extension.
    pub fn set_table_type(&self, table_type: TableType) -> Result<()> {
        self.statement.call(export::AdsStmtSetTableType, &[Value::Number(table_type as i64)]).map(drop)
    }

    /// The rows of an earlier statement must have been dropped.
    pub fn execute(&self, sql: &[u8]) -> Result<Option<ServerRows>> {
        let cursor = self.statement.new_handle(export::AdsExecuteSQLDirect, &[sql.into()])?;
        (cursor != Handle::default()).then(|| remote(cursor).map(ServerRows)).transpose()
    }

    /// Of the last statement. `None` if it counts none.
    pub fn changed_rows(&self) -> Result<Option<u32>> {
        let count = self.statement.number(export::AdsGetRecordCount, &[Value::Number(ADS_IGNOREFILTERS.into())])?;
        Ok(Some(count).filter(|&count| count != u32::MAX))
    }

    pub fn is_in_transaction(&self) -> Result<bool> {
        Ok(self.connection.number(export::AdsInTransaction, &[])? != 0)
    }

    /// Stops the running statement, from any thread.
    pub fn canceller(&self) -> impl Fn() + Send + use<> {
        let link = self.connection.1.clone();
        move || _ = link.canceller.cancel()
    }
}

impl Drop for ServerSession {
    fn drop(&mut self) {
        // The server also rolls back when the socket closes.
        _ = self.connection.close(export::AdsDisconnect);
    }
}

impl ServerRows {
    /// `read` sees the current row. It runs again after each memo that it has lacked.
    pub fn read<T>(&self, mut read: impl FnMut(&mut Cursor) -> Result<T>) -> Result<T> {
        loop {
            let outcome = Table::from_handle(self.0.0).and_then(|mut table| read(&mut table));
            match outcome {
                Err(error) if error.code() == NOT_MIRRORED => fetch_missed_memo(self.0.0)?,
                outcome => return outcome,
            }
        }
    }

    pub fn skip(&self) -> Result<()> {
        self.0.skip(1)
    }
}

impl Drop for ServerRows {
    fn drop(&mut self) {
        _ = self.0.close(export::AdsCloseTable);
    }
}
