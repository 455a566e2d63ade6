//! One connection, from its first byte to its last.

use std::cell::RefCell;
use std::io::{self, ErrorKind};
use std::net::Shutdown;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use apace_session::{Caller, Settings, fence};
use apace_value::{Charset, Error, OemTranslation, ace};

use super::config::Resolved;
use super::management::{Rights, no_manager};
use super::{GREETING_TIME, Guest, Service, Shared, User, Visitor};
use crate::channel::{self, Preamble, Receiver};
use crate::protocol::{self, Hello, Mount, Purpose, Request, Response, Task, VERSION, Welcome};
use crate::{lock, status};

const LONGEST_HELLO: u32 = 64 << 10;
/// A client that takes no bytes for this long is lost.
const SENDING_TIME: Duration = Duration::from_secs(60);
/// Each is kept for good.
const MOST_TRANSLATIONS: usize = 256;

enum Ending {
    Lost(io::Error),
    Refused(Error),
}

impl From<io::Error> for Ending {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            ErrorKind::InvalidData => {
                Self::Refused(Error::new(ace::AE_CONNECTION_RESET, format!("The server says: {error}.")))
            }
            _ => Self::Lost(error),
        }
    }
}

fn refused<T>(code: u32, cause: impl Into<String>) -> Result<T, Ending> {
    Err(Ending::Refused(Error::new(code, cause)))
}

fn out_of_turn<T>() -> Result<T, Ending> {
    Err(io::Error::new(ErrorKind::InvalidData, "a request is out of turn").into())
}

struct Visit<'a> {
    server: &'a Shared,
    visitor: &'a Visitor,
    receiver: Rc<RefCell<Receiver>>,
}

pub(super) fn serve(server: &Shared, visitor: &Visitor) {
    let visit = Visit { server, visitor, receiver: Rc::new(RefCell::new(Receiver::new(visitor.channel.clone()))) };
    let ending = catch_unwind(AssertUnwindSafe(|| visit.run()));
    let was_connected = lock(&visitor.connection).take().is_some();
    match ending.unwrap_or_else(|_| refused(ace::AE_UNKNOWN_ERRCODE, "Internal error in the server.")) {
        Err(Ending::Refused(error)) => {
            _ = visit.send(&Response::Refused(error.clone().into()));
            visit.log("refused", &[("code", error.code().to_string()), ("cause", error.detail().into())]);
        }
        Err(Ending::Lost(error)) if was_connected && !server.is_stopping.load(Relaxed) => {
            server.lost_connections.fetch_add(1, Relaxed);
            visit.log(
                "lost",
                &[(
                    "cause",
                    if error.kind() == ErrorKind::UnexpectedEof { "closed".into() } else { error.to_string() },
                )],
            );
        }
        _ if visitor.identity.get().is_some() => visit.log("left", &[]),
        _ => {}
    }
    visitor.channel.shut(Shutdown::Both);
    lock(&server.visitors).remove(&visitor.id);
}

impl Visit<'_> {
    fn log(&self, event: &str, facts: &[(&str, String)]) {
        let own = [("connection", self.visitor.id.to_string()), ("address", self.visitor.peer.to_string())];
        (self.server.log)(event, &[&own, facts].concat());
    }

    fn send(&self, response: &Response) -> io::Result<()> {
        self.visitor.channel.send(&protocol::encode(response))
    }

    fn next_request(&self) -> Result<Request, Ending> {
        let limits = self.server.config.limits;
        match self.receiver.borrow_mut().receive(limits.frame_bytes) {
            Err(error) if error.kind() == ErrorKind::WouldBlock || cfg!(windows) && channel::is_timeout(&error) => {
                refused(
                    ace::AE_CONNECTION_RESET,
                    format!("The connection was idle for {} seconds. Connect again.", limits.idle.as_secs()),
                )
            }
            _ if self.server.is_stopping.load(Relaxed) => Err(Ending::Lost(ErrorKind::UnexpectedEof.into())),
            request => Ok(request?),
        }
    }

    fn run(&self) -> Result<(), Ending> {
        let (config, visitor) = (&self.server.config, self.visitor);
        let uses_tls = self.greet()?;
        let Request::Hello(hello) = self.receiver.borrow_mut().receive(LONGEST_HELLO)? else { return out_of_turn() };
        visitor.has_greeted.store(true, Relaxed);
        let welcome = Response::Welcome(Welcome {
            cancel_key: visitor.cancel_key,
            has_one_share: config.shares.len() + config.folder.iter().len() == 1 && config.folder.is_some(),
        });
        if let Purpose::Cancel(key) = hello.purpose {
            self.server.visitors().iter().filter(|other| other.cancel_key == key).for_each(|other| other.cancel());
            return Ok(self.send(&welcome)?);
        }
        let user = self.admit(&hello, uses_tls)?;
        let is_manager = user.is_none_or(|user| user.is_manager);
        visitor.channel.socket.set_read_timeout(Some(config.limits.idle))?;
        visitor.channel.socket.set_write_timeout(Some(SENDING_TIME))?;
        match &hello.purpose {
            Purpose::Data { path, mounts, oem_translation, pointer_size } => {
                let Some(place) = config.resolve(path).filter(|place| may_use(user, place)) else {
                    return refused(
                        ace::AE_INVALID_PATH,
                        format!("The server has no share for {}, or not for this user.", path.escape_ascii()),
                    );
                };
                let (Some(translation), 4 | 8) = (interned(oem_translation), pointer_size) else {
                    return out_of_turn();
                };
                Charset::translate_on_this_thread(translation);
                let mounts = mounts.iter().flat_map(|mount| self.folders_of(mount, &place)).collect();
                let (settings, working_folder, program) =
                    (Settings::default(), place.root.into(), hello.program.clone().into());
                Caller { settings, mounts, working_folder, program, pointer_size: (*pointer_size).into() }.install();
                fence::confine_to(place.root, &config.secrets);
                self.send(&welcome)?;
                _ = visitor.share.set(place.root.into());
                let rights = if is_manager { Rights::Manager } else { Rights::Neighbour(place.root) };
                self.work_for(&mut *(self.server.start_service)(Guest { most_handles: config.limits.handles }), rights)
            }
            _ if !is_manager => Err(Ending::Refused(no_manager())),
            _ => {
                self.send(&welcome)?;
                loop {
                    self.manage(self.next_request()?, Rights::Manager)?;
                }
            }
        }
    }

    /// Says whether TLS is on.
    fn greet(&self) -> Result<bool, Ending> {
        let (config, channel) = (&self.server.config, &self.visitor.channel);
        channel::tune(&channel.socket, GREETING_TIME)?;
        let silently = |event, facts: &[_]| {
            self.log(event, facts);
            Err(Ending::Lost(ErrorKind::UnexpectedEof.into()))
        };
        let Some(preamble) = Preamble::receive(&channel.socket)? else { return silently("not-a-client", &[]) };
        let is_demanded = !self.visitor.peer.ip().to_canonical().is_loopback() && !config.allows_network_without_tls;
        let tls = config.tls.as_ref().filter(|_| preamble.has_tls || is_demanded);
        Preamble::send(tls.is_some() || is_demanded, &channel.socket)?;
        match tls {
            _ if preamble.version != VERSION => silently("other-version", &[("version", preamble.version.to_string())]),
            Some(tls) if preamble.has_tls => {
                let own = rustls::ServerConnection::new(tls.config.clone()).map_err(io::Error::other);
                own.and_then(|own| channel.secure(own.into()))
                    .map_or_else(|error| silently("tls-failed", &[("cause", error.to_string())]), |()| Ok(true))
            }
            _ if is_demanded || preamble.has_tls => {
                silently("tls-failed", &[("cause", "only one side uses TLS".into())])
            }
            _ => Ok(false),
        }
    }

    fn admit(&self, hello: &Hello, uses_tls: bool) -> Result<Option<&User>, Ending> {
        let (server, visitor) = (self.server, self.visitor);
        let mut logins = hello.logins.each_ref().map(Option::as_ref);
        // The program's login is then meant for the dictionary.
        if matches!(&hello.purpose, Purpose::Data { path, .. } if path.to_ascii_lowercase().ends_with(b".add")) {
            logins.reverse();
        }
        let known = server.logins.check(&server.config, visitor.peer.ip(), logins).map_err(|error| {
            server.failed_logins.fetch_add(1, Relaxed);
            Ending::Refused(error)
        })?;
        let short = |text: &str| text.chars().filter(|letter| !letter.is_control()).take(100).collect::<String>();
        let identity = status::Connection {
            id: visitor.id,
            user: known.map_or("", |known| known.0).into(),
            address: visitor.peer.to_string(),
            uses_tls,
            computer: short(&hello.computer),
            system_user: short(&hello.system_user),
            program: short(&hello.program),
            ..Default::default()
        };
        let facts = [
            ("user", identity.user.clone()),
            ("computer", identity.computer.clone()),
            ("program", identity.program.clone()),
        ];
        let visitors = lock(&server.visitors);
        let (count, limit) = (
            visitors.values().filter(|other| other.identity.get().is_some()).count() as u32,
            server.config.limits.connections,
        );
        // A manager must be able to look at a server that is full.
        let is_manager = known.map_or(matches!(hello.purpose, Purpose::Management), |known| known.1.is_manager);
        if count >= limit.saturating_add(if is_manager { 4 } else { 0 }) {
            server.refused_connections.fetch_add(1, Relaxed);
            return refused(ace::AE_TOO_MANY_CONNECTIONS, format!("The server takes {limit} connections."));
        }
        _ = visitor.identity.set(identity);
        drop(visitors);
        server.most_connections.fetch_max(count + 1, Relaxed);
        self.log("came", &facts);
        Ok(known.map(|known| known.1))
    }

    /// Those in the connection's share. A name for the whole server stands for that share, once its name is added.
    fn folders_of(&self, Mount { spelling, path }: &Mount, own: &Resolved) -> Vec<(Vec<u8>, std::path::PathBuf)> {
        let resolved = self.server.config.resolve(path).filter(|mount| mount.share == own.share);
        let slash: &[u8] = if spelling.contains(&b'/') { b"/" } else { b"\\" };
        let named = own.name.filter(|_| path.iter().all(crate::address::is_slash));
        let named = named.map(|name| ([spelling, slash, name].concat(), own.root.into()));
        named.into_iter().chain(resolved.map(|mount| (spelling.to_vec(), mount.path))).collect()
    }

    fn work_for(&self, service: &mut dyn Service, rights: Rights) -> Result<(), Ending> {
        let (channel, receiver, visitor) = (self.visitor.channel.clone(), self.receiver.clone(), self.visitor);
        let progress: Rc<dyn Fn(u16) -> bool> = Rc::new(move |percent| {
            let sent = channel.send(&protocol::encode(&Response::Progress { percent }));
            match sent.and_then(|()| receiver.borrow_mut().receive(LONGEST_HELLO)) {
                Ok(Request::Resume { cancels }) => cancels,
                _ => {
                    channel.shut(Shutdown::Both);
                    true
                }
            }
        });
        loop {
            let work = match self.next_request()? {
                Request::Work(work) => work,
                other => {
                    self.manage(other, rights)?;
                    continue;
                }
            };
            self.server.requests.fetch_add(1, Relaxed);
            let ordinal = if let Task::Call(call) = &work.task { call.ordinal } else { 0 };
            *lock(&visitor.running) = Some((ordinal, Instant::now()));
            let reply = service.work(work, progress.clone());
            let connection = service.connection();
            let has_ended = connection.is_none();
            *lock(&visitor.connection) = connection;
            let is_bad_login =
                has_ended && reply.answer.failure.as_ref().is_some_and(|failure| failure.code == ace::AE_LOGIN_REFUSED);
            if is_bad_login && !visitor.peer.ip().to_canonical().is_loopback() {
                self.server.logins.note_failure(visitor.peer.ip());
            }
            let sent = self.send(&Response::Reply(reply));
            *lock(&visitor.running) = None;
            if sent.map(|()| has_ended)? {
                return Ok(());
            }
        }
    }

    fn manage(&self, request: Request, rights: Rights) -> Result<(), Ending> {
        if matches!(request, Request::Hello(_) | Request::Work(_) | Request::Resume { .. }) {
            return out_of_turn();
        }
        Ok(self.send(&Response::Status(self.server.manage(request, self.visitor, rights).map_err(Into::into)))?)
    }
}

fn may_use(user: Option<&User>, place: &Resolved) -> bool {
    let listed = user.and_then(|user| user.shares.as_ref());
    listed.is_none_or(|listed| place.share.is_some_and(|share| listed.iter().any(|name| name == share)))
}

fn interned(bytes: &[u8]) -> Option<&'static OemTranslation> {
    static KNOWN: Mutex<Vec<&'static OemTranslation>> = Mutex::new(Vec::new());
    let (&[to_ansi, to_oem], []) = bytes.as_chunks() else { return None };
    let mut known = lock(&KNOWN);
    if !known.contains(&&[to_ansi, to_oem]) && known.len() < MOST_TRANSLATIONS {
        known.push(Box::leak(Box::new([to_ansi, to_oem])));
    }
    known.iter().find(|own| ***own == [to_ansi, to_oem]).copied()
}
