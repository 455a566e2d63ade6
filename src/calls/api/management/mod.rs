//! The management calls. On a local connection they describe this process, and on any other its server.

mod lists;
mod totals;

use apace_remote::protocol::{Bytes, Request};
use apace_remote::status::{self, Status};
use apace_session::{ConnectOptions, paths};
use apace_value::ace::*;
use apace_value::{Error, Result};

pub use self::lists::*;
pub use self::totals::*;
use crate::boundary::{Nullable, Out};
use crate::far::Remote;
use crate::handles::{CAPACITY, ConnectionHandle, Handle, Object};
use crate::served::holdings;

/// The name has chosen the server by now. It need not be a folder.
pub fn mg_connect(server: &[u8], _user: Option<&[u8]>, _password: Option<&[u8]>, handle: Out<usize>) -> Result<()> {
    handle.set_handle(|| {
        super::connection::check_drive(server)?;
        super::connection::open(ConnectOptions::default())
    })
}

pub fn mg_disconnect(connection: Option<ConnectionHandle>) -> Result<()> {
    super::connection::disconnect(connection)
}

/// `file` comes back in the answer as the lists have it.
fn status_of(connection: &ConnectionHandle, file: Option<&[u8]>) -> Result<Status> {
    if file == Some(b"") {
        return Err(Error::new(AE_INVALID_PATH, "The file's name is empty."));
    }
    if let Some(remote) = Remote::of(connection.handle) {
        return remote.status_after(&Request::Status { file: file.map(Bytes::from) });
    }
    // A structural index is opened at its first use.
    for table in Handle::ROOT.cursors() {
        table.try_with(|entry| {
            if let Object::Cursor(cursor) = &mut entry.object {
                _ = cursor.plain_rows().orders().count()
            }
        });
    }
    let [_, system_user, program] = status::this_program();
    let describe = |own: ConnectionHandle| status::Connection {
        // The vendor's local engine has one name for a user.
        computer: system_user.clone(),
        program: program.clone(),
        holdings: holdings(own.handle, &own.session),
        ..Default::default()
    };
    let local = ConnectionHandle::all().into_iter().filter(|own| Remote::of(own.handle).is_none());
    let file = file.map(|name| paths::absolute(&paths::from_client(name))).transpose()?;
    Ok(Status {
        connection_limit: CAPACITY as u32,
        handle_limit: CAPACITY as u32,
        connections: local.map(describe).collect(),
        ..Status::of_this_process(file.as_deref())
    })
}

/// By a computer's name, perhaps with a backslash and the name of its user; or else by the connection's number.
enum Who {
    Named(String),
    Numbered(u16),
}

impl Who {
    fn of(name: Option<&[u8]>, number: u16) -> Result<Option<Self>> {
        match name {
            Some([]) => Err(Error::new(AE_INVALID_USERNAME, "The name is empty; pass null for all users.")),
            Some(name) => Ok(Some(Self::Named(String::from_utf8_lossy(name).into()))),
            None => Ok((number != 0).then_some(Self::Numbered(number))),
        }
    }

    fn is(&self, connection: &status::Connection) -> bool {
        match self {
            Self::Numbered(number) => *number == connection.id as u16,
            Self::Named(name) => {
                let (computer, user) = name.split_once('\\').unwrap_or((name, ""));
                computer.eq_ignore_ascii_case(&connection.computer)
                    && (user.is_empty() || user.eq_ignore_ascii_case(&connection.system_user))
            }
        }
    }

    fn among<'s>(&self, status: &'s Status) -> Result<Vec<&'s status::Connection>> {
        let found: Vec<_> = status.connections.iter().filter(|connection| self.is(connection)).collect();
        if found.is_empty() { Err(Error::new(AE_NO_SUCH_CONNECTED_USER, "")) } else { Ok(found) }
    }
}

/// It spares the connection that asks. On a local one it does nothing.
pub fn mg_kill_user(connection: ConnectionHandle, name: Option<&[u8]>, number: u16) -> Result<()> {
    let who = Who::of(name, number)?.ok_or_else(|| crate::boundary::invalid_pointer(2))?;
    let Some(remote) = Remote::of(connection.handle) else { return Ok(()) };
    let status = status_of(&connection, None)?;
    let victims = if name == Some(b"*") { status.connections.iter().collect() } else { who.among(&status)? };
    let mut others = victims.into_iter().filter(|victim| victim.id != status.asker);
    others.try_for_each(|victim| remote.status_after(&Request::Kill { connection: victim.id }).map(drop))
}

/// A property would narrow the choice, so it is not to be ignored.
pub fn mg_kill_user90(
    connection: ConnectionHandle,
    name: Option<&[u8]>,
    number: u16,
    property: u16,
    _value: Nullable,
) -> Result<()> {
    if property != 0 && Remote::of(connection.handle).is_some() {
        return Err(Error::new(AE_INVALID_OPTION, format!("Property {property}; pass 0.")));
    }
    mg_kill_user(connection, name, number)
}

pub fn mg_reset_comm_stats(connection: ConnectionHandle) -> Result<()> {
    Remote::of(connection.handle).map_or(Ok(()), |remote| remote.status_after(&Request::ResetTraffic).map(drop))
}

/// A server writes its status to its log. The vendor's local engine writes nothing.
pub fn mg_dump_internal_tables(connection: ConnectionHandle) -> Result<()> {
    Remote::of(connection.handle).map_or(Ok(()), |remote| remote.status_after(&Request::LogStatus).map(drop))
}
