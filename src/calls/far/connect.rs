//! Finding the server for a call that has only a path to go by.

use std::sync::Arc;

use apace_remote::protocol::{Call, Task, Value};
use apace_remote::{Address, Client, Place, locate};
use apace_session::forks::ProcessWide;
use apace_session::{ConnectOptions, Connection, Settings, check_server_types, configuration, path_within};
use apace_value::ace::{ADS_LOCAL_SERVER, ADS_REMOTE_SERVER, AE_DIFFERENT_CONNECTIONS};
use apace_value::{Error, Result};

use super::{Link, cache, checked, link_of};
use crate::export::{self, Export, Route};
use crate::handles::{ConnectionHandle, FromHandle, Handle};

/// Those that were optional, and did not answer. Asking again would make each connection wait.
static ABSENT: ProcessWide<Vec<Address>> = ProcessWide::new(Vec::new());

/// `None` if the call is for this machine's files. A connecting call gets a link that has no connection yet.
pub fn link_by_path(export: Export, values: &[Value]) -> Result<Option<Arc<Link>>> {
    let text = |nth: usize| if let Some(Value::Bytes(text)) = values.get(nth) { Some(text.to_vec()) } else { None };
    if export.route == Route::Named {
        let local = if let [Value::Handle(handle @ 1..), ..] = *values { Some(Handle(handle as usize)) } else { None };
        // Without a connection there is no dictionary to give the type, and the local call says so.
        if local.is_none()
            && [export::AdsOpenTable, export::AdsOpenTable90].contains(&export)
            && values[3] == Value::Number(0)
        {
            return Ok(None);
        }
        return text(1).map_or(Ok(None), |name| implied_link(&name, local));
    }
    let number = |nth: usize| if let Some(&Value::Number(number)) = values.get(nth) { number as u16 } else { 0 };
    let (Some(path), login) = (text(0), |nth| text(nth).unwrap_or_default()) else { return Ok(None) };
    let usual = ConnectOptions { path, ..Default::default() };
    let options = match export {
        _ if export == export::AdsConnect26 => ConnectOptions { server_types: number(1), ..usual },
        _ if export == export::AdsConnect60 => {
            ConnectOptions { server_types: number(1), user: login(2), password: login(3), ..usual }
        }
        _ if export == export::AdsMgConnect => ConnectOptions { user: login(1), password: login(2), ..usual },
        _ if export == export::AdsDDOpen => ConnectOptions { user: b"ADSSYS".into(), password: login(1), ..usual },
        _ if export == export::AdsDDDeployDatabase => ConnectOptions { server_types: number(4), ..usual },
        _ if export == export::AdsConnect101 || export == export::AdsDDCreate101 => {
            ConnectOptions::parse_without_collation(&usual.path)?
        }
        _ => usual,
    };
    let server_types = options.wanted_servers()?;
    check_server_types(server_types)?;
    locate(&options.path, server_types)?.map_or(Ok(None), |place| dial(place, server_types, options))
}

/// As `AdsConnect101`. `None` if the connection is to be local.
pub fn connect_by_string(text: &[u8]) -> Result<Option<Handle>> {
    let call = Call { ordinal: export::AdsConnect101.ordinal, values: vec![text.into(), Value::Null(0), Value::Out] };
    let Some(link) = link_by_path(export::AdsConnect101, &call.values)? else { return Ok(None) };
    checked(link.exchange(export::AdsConnect101, Task::Call(call), None)?)?;
    Ok(Some(link.own_handle(link.servers_connection())))
}

fn dial(mut place: Place, server_types: u16, options: ConnectOptions) -> Result<Option<Arc<Link>>> {
    configuration::apply()?;
    // Nobody has asked for local connections, and the site has said where this server is.
    let has_types =
        options.server_types != 0 || Settings::current().server_types.or_else(configuration::server_types).is_some();
    place.is_optional &= has_types || !place.address.is_pinned();
    cache::LIFETIME.as_ref().map_err(Error::clone)?;
    if place.is_optional && ABSENT.lock().contains(&place.address) {
        return Ok(None);
    }
    match Client::connect(&place, server_types, &options.user, &options.password) {
        Err(error) if place.is_optional && Client::found_none(&error) => {
            let retries = configuration::value("SETTINGS", "RETRY_ADS_CONNECTS").is_some_and(|value| value != "0");
            ABSENT.lock().extend((!retries).then_some(place.address));
            Ok(None)
        }
        client => Ok(Some(Link::new(client?, place, Connection::stand_in(options)))),
    }
}

fn is_slash(byte: &u8) -> bool {
    b"/\\".contains(byte)
}

fn first_part(path: &[u8]) -> &[u8] {
    path.split(is_slash).find(|part| !part.is_empty()).unwrap_or_default()
}

/// Oldest first.
fn links() -> impl DoubleEndedIterator<Item = (Handle, Arc<Link>)> {
    let connections = if super::has_servers() { ConnectionHandle::all() } else { Vec::new() };
    connections.into_iter().filter_map(|connection| Some((connection.handle, link_of(connection.handle)?)))
}

/// Among those that were made for this local connection, or without one among the others.
fn newest_in_share(place: &Place, local: Option<Handle>) -> Option<(Handle, Arc<Link>)> {
    links().filter(|(_, link)| link.made_for.get() == local.as_ref()).rfind(|(_, link)| {
        let is_same_share =
            link.has_one_share || first_part(&link.place.path).eq_ignore_ascii_case(first_part(&place.path));
        link.place.address.is_same_server(&place.address) && is_same_share && !link.is_lost()
    })
}

/// For a file that is named with no connection, or with a local one. That leaves only paths that must go to a server.
fn implied_link(name: &[u8], local: Option<Handle>) -> Result<Option<Arc<Link>>> {
    let (settings, is_implied, is_bare) = (Settings::current(), local.is_none(), !name.iter().any(is_slash));
    if is_bare && !is_implied || name.is_empty() {
        return Ok(None);
    }
    let searched = settings.search_path.split(|&byte| byte == b';').map(<[u8]>::trim_ascii);
    let folder = [&settings.default_path[..]].into_iter().chain(searched).find(|folder| is_bare && !folder.is_empty());
    let path = folder.map_or(name.into(), |folder| [folder, b"/", name].concat());
    // The server types say which connections may be made, and not which may be used.
    if is_implied
        && super::has_servers()
        && let Some((_, link)) =
            locate(&path, ADS_REMOTE_SERVER as u16)?.and_then(|place| newest_in_share(&place, None))
    {
        return Ok(Some(link));
    }
    let server_types = if is_implied { settings.wanted_servers() } else { ADS_LOCAL_SERVER as u16 };
    let Some(place) = locate(&path, server_types)? else { return Ok(None) };
    if let Some((_, link)) = newest_in_share(&place, local) {
        return Ok(Some(link));
    } else if place.is_optional && links().count() < ConnectionHandle::all().len() {
        return Ok(None);
    }
    if local.map(ConnectionHandle::from_handle).transpose()?.is_some_and(|own| own.session.transactions().are_on()) {
        let cause =
            "The file is a server's, and a local connection's transactions cannot cover it. Connect to its folder.";
        return Err(Error::new(AE_DIFFERENT_CONNECTIONS, cause));
    }
    let folder = &place.path[..place.path.iter().rposition(is_slash).unwrap_or(0)];
    let folder = [b"tcp://", place.address.host.as_bytes(), folder].concat();
    let Some(link) = dial(place, server_types, ConnectOptions::default())? else { return Ok(None) };
    local.into_iter().for_each(|local| _ = link.made_for.set(local));
    let call = Call { ordinal: export::AdsConnect.ordinal, values: vec![folder[..].into(), Value::Out] };
    checked(link.exchange(export::AdsConnect, Task::Call(call), None)?).map(|_| Some(link))
}

/// The connections through which a local one has opened a server's files.
pub fn companions_of(local: Handle) -> Vec<Handle> {
    links().filter(|(_, link)| link.made_for.get() == Some(&local)).map(|(handle, _)| handle).collect()
}

/// A program that takes its connection for a local one may name its own files on it too.
pub fn names_own_file(link: &Link, export: Export, values: &[Value]) -> Result<bool> {
    let is_search = [export::AdsFindFirstTable, export::AdsFindFirstTable62].contains(&export);
    match values {
        [_, Value::Bytes(name), ..] if export.route == Route::Named && link.place.is_mapped && !is_search => {
            Ok(matches!(name[..], [b'/' | b'\\', ..] | [_, b':', ..])
                && locate(name, ADS_LOCAL_SERVER as u16)?.is_none())
        }
        _ => Ok(false),
    }
}

/// The newest one to that very folder or dictionary, or else to its server. The outer `None` if the path names no server.
pub fn connection_to(path: &[u8], is_exact: bool) -> Result<Option<Option<Handle>>> {
    let Some(place) = locate(path, Settings::current().wanted_servers())? else { return Ok(None) };
    let parts = |path: &[u8]| path.split(is_slash).filter(|part| !part.is_empty()).collect::<Vec<_>>().join(&b'/');
    let found = links().rfind(|(_, link)| {
        let is_same_path = path_within(&parts(&link.place.path), &parts(&place.path)) == Some(b"");
        link.place.address.is_same_server(&place.address) && (is_same_path || !is_exact)
    });
    Ok((found.is_some() || !place.is_optional).then_some(found.map(|found| found.0)))
}

/// Whether a server answers for the path. `None` if a connection to it would be local.
pub fn is_served(path: &[u8]) -> Result<Option<bool>> {
    let server_types = Settings::current().wanted_servers();
    let Some(place) = locate(path, server_types)? else { return Ok(None) };
    Ok(Some(Client::is_listening(&place.address, server_types)).filter(|&answers| answers || !place.is_optional))
}
