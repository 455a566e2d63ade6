//! Connecting and disconnecting.

use apace_session::{Caller, ConnectOptions, Connection, Settings, check_server_types, local_time, paths};
use apace_value::ace::*;
use apace_value::{Error, Result, write_time};

use crate::boundary::{Buffer, Out};
use crate::export;
use crate::far::{self, Remote};
use crate::handles::{ConnectionHandle, FromHandle, Handle, Object};

pub fn connect(path: &[u8], connection: Out<usize>) -> Result<()> {
    connect26(path, 0, connection)
}

pub fn connect26(path: &[u8], server_types: u16, connection: Out<usize>) -> Result<()> {
    connection.set_handle(|| open(ConnectOptions { path: path.to_vec(), server_types, ..Default::default() }))
}

/// The login concerns dictionaries only, and the options networks.
pub fn connect60(
    path: &[u8],
    server_types: u16,
    user: Option<&[u8]>,
    password: Option<&[u8]>,
    _options: u32,
    connection: Out<usize>,
) -> Result<()> {
    let [path, user, password] = [Some(path), user, password].map(|text| text.unwrap_or_default().to_vec());
    connection.set_handle(|| open(ConnectOptions { path, server_types, user, password, ..Default::default() }))
}

pub fn connect101(text: &[u8], options_table: Option<Out<usize>>, connection: Out<usize>) -> Result<()> {
    connection.set_handle(|| with_options_table(open(ConnectOptions::parse(text)?)?, text, options_table))
}

/// Gives the connection back, or closes it after a failure.
pub(super) fn with_options_table(connection: Handle, text: &[u8], table: Option<Out<usize>>) -> Result<Handle> {
    let make = || {
        let mut statement = ConnectionHandle::from_handle(connection)?.session.statement();
        statement.prepare(&ConnectOptions::query_for_table(text)?)?;
        let rows = statement.execute()?.ok_or_else(|| Error::new(AE_INVALID_OPTION, "There is no option."))?;
        connection.adopt(Object::Cursor(Box::new(rows)))
    };
    table.map_or(Ok(()), |table| table.set_handle(make)).inspect_err(|_| connection.close()).map(|()| connection)
}

pub(super) fn open(options: ConnectOptions) -> Result<Handle> {
    Handle::ROOT.adopt(Object::Connection(Connection::open(options)?))
}

/// What 0 means as a connection: the newest local one, or a new one to the working folder.
pub(super) fn given_or_implied(given: Option<ConnectionHandle>) -> Result<ConnectionHandle> {
    if let Some(connection) =
        given.or_else(|| ConnectionHandle::all().into_iter().rfind(|own| Remote::of(own.handle).is_none()))
    {
        return Ok(connection);
    }
    let session = Connection::open(ConnectOptions::default())?;
    Ok(ConnectionHandle { handle: Handle::ROOT.adopt(Object::Connection(session.clone()))?, session })
}

pub fn disconnect(connection: Option<ConnectionHandle>) -> Result<()> {
    let close = |connection: ConnectionHandle| match Remote::of(connection.handle) {
        Some(remote) => remote.close(export::AdsDisconnect),
        None => close_after_writing(connection, Handle::close),
    };
    connection
        .map_or_else(ConnectionHandle::all, |connection| vec![connection])
        .into_iter()
        .map(close)
        .fold(Ok(()), Result::and)
}

pub fn reset_connection(connection: ConnectionHandle) -> Result<()> {
    close_after_writing(connection, Handle::close_children)
}

/// Closes even if a pending change cannot be written, and reports that.
fn close_after_writing(ConnectionHandle { handle, session }: ConnectionHandle, close: fn(Handle)) -> Result<()> {
    let companions = far::companions_of(handle).into_iter().filter_map(Remote::of);
    let written = companions
        .map(|remote| remote.close(export::AdsDisconnect))
        .fold(super::record::write_records_of(handle), Result::and);
    close(handle);
    written.and(session.transactions().reset())
}

pub fn application_exit() -> Result<()> {
    disconnect(None)
}

/// A thread's only state is its last error, which this clears as any call does.
pub fn thread_exit() -> Result<()> {
    Ok(())
}

pub fn set_server_type(server_types: u16) -> Result<()> {
    check_server_types(server_types)?;
    Settings::change(|settings| settings.server_types = Some(server_types));
    Ok(())
}

pub(super) fn check_drive(server: &[u8]) -> Result<()> {
    match *server {
        [letter, b':', ..]
            if !Caller::is_present() && (cfg!(unix) || !paths::from_client(&[letter, b':', b'\\']).exists()) =>
        {
            Err(Error::new(AE_NO_DRIVE_CONNECTION, server.escape_ascii().to_string()))
        }
        _ => Ok(()),
    }
}

/// Any local connection serves any full path.
pub fn find_connection(server: &[u8], connection: Out<usize>) -> Result<()> {
    connection.set_handle(|| match server {
        [_, ..] if let Some(found) = far::connection_to(server, false)? => found.ok_or_else(no_connection),
        [] => Err(Error::new(AE_INVALID_PATH, "The server's name is empty.")),
        [_, b':', ..] | [b'/' | b'\\', b'/' | b'\\', ..] => check_drive(server).and_then(|()| newest(|_| true)),
        _ => newest(|_| cfg!(unix) && matches!(server[0], b'/' | b'\\')),
    })
}

pub fn find_connection25(path: &[u8], connection: Out<usize>) -> Result<()> {
    if let Some(found) = far::connection_to(path, true)? {
        return connection.set_handle(|| found.ok_or_else(no_connection));
    }
    let path = paths::absolute(&paths::from_client(path))?;
    connection.set_handle(|| newest(|connection| connection.path() == path))
}

fn no_connection() -> Error {
    Error::new(AE_NO_CONNECTION, "")
}

fn newest(is_wanted: impl Fn(&Connection) -> bool) -> Result<Handle> {
    let found = ConnectionHandle::all().into_iter().rfind(|connection| is_wanted(&connection.session));
    found.map(|connection| connection.handle).ok_or_else(no_connection)
}

pub fn get_connection_handle(handle: Handle, connection: Out<usize>) -> Result<()> {
    connection.set(handle.connection()?)
}

pub fn get_connection_path(connection: ConnectionHandle, path: Buffer<u8, u16>) -> Result<()> {
    path.set_text(&paths::to_client(connection.session.path()))
}

pub fn get_connection_type(connection: ConnectionHandle, server_type: Out<u16>) -> Result<()> {
    server_type.set(Remote::of(connection.handle).map_or(ADS_LOCAL_SERVER, |_| ADS_REMOTE_SERVER) as u16)
}

pub fn get_connection_property(connection: ConnectionHandle, property: u16, value: Buffer<u8, u32>) -> Result<()> {
    let [user, password] = connection.session.credentials();
    let zero = |size: usize| match value.capacity() {
        room if room < size => Err(Error::new(AE_INVALID_PROPERTY_LENGTH, format!("It needs {size} bytes."))),
        _ => value.set(&[0; 4][..size]),
    };
    match property.into() {
        ADS_CONNECTIONPROP_USERNAME => value.set_text(&user),
        ADS_CONNECTIONPROP_PASSWORD => value.set_text(&password),
        ADS_CONNECTIONPROP_PROTOCOL => zero(4),
        ADS_CONNECTIONPROP_ENCRYPTION_TYPE => value.set_text(b"RC4"),
        ADS_CONNECTIONPROP_FIPS_MODE => zero(2),
        ADS_CONNECTIONPROP_CERTIFICATE_FILE..=ADS_CONNECTIONPROP_COMMON_NAME => value.set_text(b""),
        _ => Err(Error::new(AE_INVALID_OPTION, format!("Connection property {property}."))),
    }
}

pub fn disable_local_connections() -> Result<()> {
    apace_session::disable_local_connections();
    Ok(())
}

/// Sends nothing, and answers as the vendor's library does where it cannot search.
pub fn find_servers(options: u32, table: Out<usize>) -> Result<()> {
    table.set_handle(|| match options & !(ADS_FS_MULTICAST_ONLY | ADS_FS_CONNECT_ALL) {
        0 => Err(Error::new(AE_SERVER_ENUMERATION_ERROR, "Apace does not search the network for servers.")),
        _ => Err(Error::new(AE_INVALID_OPTION, format!("Options {options:#x}."))),
    })
}

pub fn get_server_name(_: ConnectionHandle, name: Buffer<u8, u16>) -> Result<()> {
    name.set_text(paths::host_name().as_bytes())
}

pub fn get_server_time(
    connection: ConnectionHandle,
    date: Buffer<u8, u16>,
    milliseconds: Out<i32>,
    time: Buffer<u8, u16>,
) -> Result<()> {
    let (now, mut text) = (local_time(), Vec::new());
    write_time(now.time(), &mut text);
    date.set_text(&connection.session.settings()?.date_format.format(now.date()))?;
    milliseconds.set(now.time())?;
    time.set_text(&text)
}

pub fn is_connection_alive(connection: ConnectionHandle, is_alive: Out<u16>) -> Result<()> {
    is_alive.set(
        Remote::of(connection.handle).is_none_or(|remote| remote.number(export::AdsIsConnectionAlive, &[]).is_ok()),
    )
}

/// The answer is the type of server that a connection would get, or 0.
pub fn is_server_loaded(server: &[u8], server_type: Out<u16>) -> Result<()> {
    server_type.set(match far::is_served(server)? {
        Some(answers) => u16::from(answers) * ADS_REMOTE_SERVER as u16,
        None => Settings::current().wanted_servers() & ADS_LOCAL_SERVER as u16,
    })
}

pub fn disable_unique_enforcement(connection: ConnectionHandle) -> Result<()> {
    connection.session.change_settings(|own| own.takes_duplicates = true);
    Ok(())
}

pub fn enable_unique_enforcement(connection: ConnectionHandle) -> Result<()> {
    connection.session.change_settings(|own| own.takes_duplicates = false);
    Ok(())
}

pub fn disable_auto_inc_enforcement(connection: ConnectionHandle) -> Result<()> {
    connection.session.change_settings(|own| own.takes_autoincrements = true);
    Ok(())
}

pub fn enable_auto_inc_enforcement(connection: ConnectionHandle) -> Result<()> {
    connection.session.change_settings(|own| own.takes_autoincrements = false);
    Ok(())
}
