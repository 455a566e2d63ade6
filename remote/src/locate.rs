//! Whether a path is a server's, and what else the program may call that server's folders.

use std::path::PathBuf;
use std::sync::LazyLock;

use apace_session::{configuration, fence, path_within, paths};
use apace_storage::{find_path, path_to_bytes};
use apace_value::{Error, Result, ace};

use crate::Address;
use crate::address::{Named, is_slash};
use crate::protocol::{Bytes, Mount};

pub struct Place {
    pub address: Address,
    /// From the server's root.
    pub path: Vec<u8>,
    pub mounts: Vec<Mount>,
    /// Whether the files themselves will do if no server is there.
    pub is_optional: bool,
    /// Whether the program takes it for a local path.
    pub is_mapped: bool,
}

/// A folder whose files are to be reached only through a server.
struct Mapping {
    /// As the program is shown it, as the site has spelt it, and as this machine does.
    spellings: [Vec<u8>; 3],
    address: Address,
    path: Vec<u8>,
}

static MAPPINGS: LazyLock<Result<Vec<Mapping>>> = LazyLock::new(|| {
    let variable = std::env::var("APACE_SERVERS").unwrap_or_default();
    let of_variable = variable.split(';').filter(|entry| !entry.trim().is_empty());
    let of_variable = of_variable.map(|entry| entry.split_once('=').unwrap_or((entry, "")));
    let entries = of_variable.chain(configuration::section("APACE_SERVERS").map(|[folder, target]| (folder, target)));
    let (folders, mappings): (Vec<_>, _) = entries.map(Mapping::new).collect::<Result<_>>()?;
    // Looking at a share that is gone could take long.
    fence::bar(folders.into_iter().filter(|folder: &PathBuf| !path_to_bytes(folder).starts_with(br"\\")));
    Ok(mappings)
});

impl Mapping {
    fn new((folder, target): (&str, &str)) -> Result<(PathBuf, Self)> {
        let bad =
            |cause| Error::new(ace::AE_BAD_CONFIGURATION_VALUE, format!("APACE_SERVERS maps \"{folder}\", {cause}."));
        let (folder, target) = (&path_to_bytes(folder.trim().as_ref())[..], target.trim().as_bytes());
        if !matches!(folder, [b'/' | b'\\', ..] | [_, b':', ..]) {
            return Err(bad("which is no full path"));
        }
        let Named { address, path, .. } =
            Named::parse(target)?.ok_or_else(|| bad("but not to a path such as tcp://host/share"))?;
        let with_slash = if folder.ends_with(b":") { [folder, b"\\"].concat() } else { folder.into() };
        let local = local_path(&with_slash)?;
        let is_here = cfg!(windows) || folder.starts_with(b"/") && !folder.starts_with(b"//");
        let shown = if is_here { paths::to_client(&local) } else { folder.into() };
        let spellings = [shown, folder.into(), path_to_bytes(&local)];
        Ok((local, Self { spellings, address, path: path.into() }))
    }
}

fn local_path(name: &[u8]) -> Result<PathBuf> {
    paths::absolute(&paths::from_client(name)).map(|path| fence::without_dots(&path))
}

fn mount(spelling: &[u8], path: &[u8]) -> Mount {
    Mount { spelling: Bytes::from(spelling), path: Bytes::from(path) }
}

/// `None` for this machine's files.
pub fn locate(name: &[u8], server_types: u16) -> Result<Option<Place>> {
    let (mappings, named) = (MAPPINGS.as_ref().map_err(Error::clone)?, Named::parse(name)?);
    let place = |address: &Address, path: &[u8], mut mounts: Vec<Mount>, is_optional| {
        for mapping in mappings.iter().filter(|mapping| mapping.address.is_same_server(address)) {
            mounts.extend(mapping.spellings.iter().map(|spelling| mount(spelling, &mapping.path)));
        }
        for start in ["//", "tcp://", "tls://"] {
            let ports = [format!(":{}", address.port.unwrap_or(crate::DEFAULT_PORT)), String::new()];
            mounts.extend(ports.map(|port| mount(format!("{start}{}{port}", address.host).as_bytes(), b"")));
        }
        Ok(Some(Place { address: address.clone(), path: path.into(), mounts, is_optional, is_mapped: false }))
    };
    if let Some(Named { address, spelling, path }) = named.as_ref().filter(|named| named.address.uses_tls.is_some()) {
        return place(address, path, vec![mount(spelling, b"")], false);
    }
    if !mappings.is_empty() {
        let local = path_to_bytes(&local_path(name)?);
        let within = |mapping: &Mapping| {
            let given =
                path_within(name, &mapping.spellings[1]).filter(|rest| !rest.windows(2).any(|pair| pair == b".."));
            path_within(&local, &mapping.spellings[2]).or(given)
        };
        let fitting = mappings.iter().filter_map(|mapping| Some((mapping, within(mapping)?)));
        if let Some((mapping, rest)) = fitting.min_by_key(|(_, rest)| rest.len()) {
            let first = mount(&mapping.spellings[0], &mapping.path);
            let place = place(&mapping.address, &[&mapping.path, &b"/"[..], rest].concat(), vec![first], false)?;
            return Ok(place.map(|place| Place { is_mapped: true, ..place }));
        }
    }
    let allows = |types| u32::from(server_types) & types != 0;
    if !allows(ace::ADS_REMOTE_SERVER | ace::ADS_AIS_SERVER) {
        return Ok(None);
    }
    let drive = named.is_none().then(|| on_network_drive(name)).flatten();
    let whole = drive.as_ref().map(|(_, share, rest)| [&share[..], b"/", rest].concat());
    let Some(Named { address, spelling, path }) = Named::parse(whole.as_deref().unwrap_or(name))? else {
        return Ok(None);
    };
    let is_optional = allows(ace::ADS_LOCAL_SERVER) && address.port.is_none();
    if is_optional && is_own_folder(&address, path) {
        return Ok(None);
    }
    let drive = drive.map(|(letter, share, _)| mount(&letter, share.get(spelling.len()..).unwrap_or_default()));
    place(&address, path, [mount(spelling, b"")].into_iter().chain(drive).collect(), is_optional)
}

/// On Linux, programs are shown their own files as `//host/folder`.
fn is_own_folder(address: &Address, path: &[u8]) -> bool {
    let first = path.split(is_slash).find(|part| !part.is_empty()).unwrap_or_default();
    cfg!(unix)
        && [paths::host_name(), "localhost"].iter().any(|own| own.eq_ignore_ascii_case(&address.host))
        && find_path(&paths::from_client(&[b"/", first].concat())).is_some()
}

/// The drive, the UNC path that it stands for, and the rest.
fn on_network_drive(name: &[u8]) -> Option<(Vec<u8>, Vec<u8>, Vec<u8>)> {
    let whole = match name {
        [_, b':', ..] => name.into(),
        _ if cfg!(windows) => path_to_bytes(&local_path(name).ok()?),
        _ => return None,
    };
    let [letter, b':', rest @ ..] = &whole[..] else { return None };
    let drive = vec![*letter, b':'];
    let of_windows = || {
        let root = path_to_bytes(&PathBuf::from(format!("{}:\\", char::from(*letter))).canonicalize().ok()?);
        Some([br"\\", root.strip_prefix(br"\\?\UNC\")?].concat())
    };
    let share = paths::through_drive(&drive).or_else(|| cfg!(windows).then(of_windows).flatten())?;
    Some((drive, share, rest.into()))
}
