//! A client's end of a connection. Nothing is ever sent twice: after a fault, every request fails.

use std::io::{self, ErrorKind};
use std::net::{TcpStream, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use apace_session::{configuration, report_progress};
use apace_value::{Charset, Error, Result, ace};

use crate::channel::{self, Channel, Preamble, Receiver};
use crate::protocol::{self, Bytes, Hello, Login, Purpose, Reply, Request, Response, VERSION, Welcome, Work};
use crate::status::{self, Status};
use crate::{Address, Place, trust};

const DEFAULT_TIMEOUT_SECONDS: usize = 15;
/// For a server that need not be there, as the files will do.
const GLANCE: Duration = Duration::from_secs(2);
const LONGEST_RESPONSE: u32 = 1 << 30;

/// How to reach a server.
#[derive(Clone)]
struct Route {
    address: Address,
    server_types: u16,
    timeout: Duration,
}

pub struct Client {
    route: Route,
    /// Or why it has ended.
    line: Result<(Arc<Channel>, Receiver)>,
    welcome: Welcome,
}

/// Cancels a connection's statement from another thread.
#[derive(Clone)]
pub struct Canceller(Route, [u8; 16]);

impl Route {
    fn new(address: &Address, server_types: u16) -> Result<Self> {
        let seconds = configuration::number("TIMEOUT_SECONDS", 2, 86_400)?.unwrap_or(DEFAULT_TIMEOUT_SECONDS);
        Ok(Self { address: address.clone(), server_types, timeout: Duration::from_secs(seconds as u64) })
    }

    /// A socket on which an Apace has answered.
    fn dial(&self, wants_tls: bool, patience: Duration) -> Result<(TcpStream, Preamble)> {
        let greet = |endpoint| {
            let socket = TcpStream::connect_timeout(&endpoint, patience)?;
            channel::tune(&socket, patience)?;
            Preamble::send(wants_tls, &socket)?;
            let preamble =
                Preamble::receive(&socket)?.ok_or_else(|| io::Error::other("what answers is no Apace server"))?;
            channel::tune(&socket, self.timeout).map(|()| (socket, preamble))
        };
        let mut causes = Vec::new();
        for (host, port) in self.address.endpoints(self.server_types)? {
            let found = (&*host, port).to_socket_addrs().map(|endpoints| endpoints.map(greet));
            let outcome = found.and_then(|mut attempts| {
                let first = attempts.next().unwrap_or_else(|| Err(ErrorKind::NotFound.into()));
                first.or_else(|error| attempts.find_map(io::Result::ok).ok_or(error))
            });
            match outcome {
                Ok(greeted) => return Ok(greeted),
                Err(error) if channel::is_timeout(&error) => causes.push(format!("{host}:{port}: no answer")),
                Err(error) => causes.push(format!("{host}:{port}: {error}")),
            }
        }
        let code = if self.address.is_pinned() { ace::AE_BAD_SERVER_ADDRESS } else { ace::AE_SERVER_NOT_FOUND };
        Err(Error::new(code, causes.join("; ")))
    }

    fn open(self, purpose: Purpose, login: Option<Login>, patience: Option<Duration>) -> Result<Client> {
        let address = &self.address;
        let tls = address.wants_tls().then(|| trust::client_for(address));
        let (socket, preamble) = self.dial(tls.is_some(), patience.unwrap_or(self.timeout))?;
        if preamble.version != VERSION {
            let cause = format!(
                "{address} speaks version {} of the protocol, and this library version {VERSION}.",
                preamble.version
            );
            return Err(Error::new(ace::AE_PROTOCOL_MISMATCH, cause));
        }
        let channel = Channel::new(socket);
        let untrusted =
            |cause: &dyn std::fmt::Display| Error::new(ace::AE_UNTRUSTED_SERVER, format!("{address}: {cause}."));
        match (tls.transpose()?, preamble.has_tls) {
            (Some(tls), true) => channel.secure(tls).map_err(|error| untrusted(&error))?,
            (Some(_), false) => return Err(untrusted(&"the server has no certificate")),
            (None, true) => {
                let cause = format!(
                    "Set FINGERPRINT or CA_FILE under [{}] in ads.ini, and use tls:// or a UNC path.",
                    address.host
                );
                return Err(Error::new(ace::AE_TLS_REQUIRED, cause));
            }
            (None, false) => {}
        }
        let [computer, system_user, program] = status::this_program();
        let hello = Hello { purpose, logins: [login, address.stored_login()], computer, system_user, program };
        let mut client =
            Client { route: self, line: Ok((channel.clone(), Receiver::new(channel))), welcome: Welcome::default() };
        match client.exchange(&Request::Hello(hello))? {
            Response::Welcome(welcome) => Ok(Client { welcome, ..client }),
            _ => Err(client.lose(&ErrorKind::InvalidData.into())),
        }
    }
}

fn login(user: &[u8], password: &[u8]) -> Option<Login> {
    (!user.is_empty()).then(|| Login { user: Bytes::from(user), password: Bytes::from(password) })
}

impl Client {
    /// An empty user is none.
    pub fn connect(place: &Place, server_types: u16, user: &[u8], password: &[u8]) -> Result<Self> {
        let purpose = Purpose::Data {
            path: Bytes::from(&place.path[..]),
            mounts: place.mounts.clone(),
            oem_translation: Bytes::from(Charset::oem_translation().as_flattened()),
            pointer_size: size_of::<usize>() as u8,
        };
        Route::new(&place.address, server_types)?.open(
            purpose,
            login(user, password),
            place.is_optional.then_some(GLANCE),
        )
    }

    pub fn manage(address: &Address, server_types: u16, user: &[u8], password: &[u8]) -> Result<Self> {
        Route::new(address, server_types)?.open(Purpose::Management, login(user, password), None)
    }

    pub fn is_listening(address: &Address, server_types: u16) -> bool {
        Route::new(address, server_types).and_then(|route| route.dial(false, GLANCE)).is_ok()
    }

    /// Whether the error says that no Apace server has answered.
    pub fn found_none(error: &Error) -> bool {
        [ace::AE_BAD_SERVER_ADDRESS, ace::AE_SERVER_NOT_FOUND].contains(&error.code())
    }

    pub fn has_one_share(&self) -> bool {
        self.welcome.has_one_share
    }

    pub fn canceller(&self) -> Canceller {
        Canceller(self.route.clone(), self.welcome.cancel_key)
    }

    pub fn work(&mut self, work: Work) -> Result<Reply> {
        match self.exchange(&Request::Work(work))? {
            Response::Reply(reply) => Ok(reply),
            _ => Err(self.lose(&ErrorKind::InvalidData.into())),
        }
    }

    /// `Status`, or one of the requests after it.
    pub fn status_after(&mut self, request: &Request) -> Result<Status> {
        match self.exchange(request)? {
            Response::Status(status) => Ok(status?),
            _ => Err(self.lose(&ErrorKind::InvalidData.into())),
        }
    }

    pub fn is_lost(&self) -> bool {
        self.line.is_err()
    }

    /// Ends the connection, and gives the error of all later requests. A forked child leaves its parent's connection so.
    pub fn lose(&mut self, fault: &io::Error) -> Error {
        let (address, seconds) = (&self.route.address, self.route.timeout.as_secs());
        let (code, cause) = match fault.kind() {
            _ if channel::is_timeout(fault) => {
                (ace::AE_SERVER_SILENT, format!("nothing has come for {seconds} seconds"))
            }
            ErrorKind::UnexpectedEof => (ace::AE_CONNECTION_RESET, "it has closed the connection".into()),
            _ => (ace::AE_CONNECTION_RESET, fault.to_string()),
        };
        let error = Error::new(
            code,
            format!("{address}: {cause}. The last call may or may not have been done. Connect again."),
        );
        self.line = Err(error.clone());
        error
    }

    fn exchange(&mut self, request: &Request) -> Result<Response> {
        let (channel, receiver) = self.line.as_mut().map_err(|error| error.clone())?;
        let mut talk = || {
            // A server that refuses says why before it closes.
            let sent = channel.send(&protocol::encode(request));
            if sent.as_ref().is_err_and(channel::is_timeout) {
                return Err(ErrorKind::TimedOut.into());
            }
            loop {
                match receiver.receive(LONGEST_RESPONSE)? {
                    Response::Working => {}
                    Response::Progress { percent } => {
                        channel.send(&protocol::encode(&Request::Resume { cancels: report_progress(percent) }))?
                    }
                    response => return Ok(response),
                }
            }
        };
        match talk() {
            Ok(Response::Refused(failure)) => {
                self.line = Err(failure.clone().into());
                Err(failure.into())
            }
            Ok(response) => Ok(response),
            Err(fault) => Err(self.lose(&fault)),
        }
    }
}

impl Canceller {
    pub fn cancel(&self) -> Result<()> {
        self.0.clone().open(Purpose::Cancel(self.1), None, None).map(drop)
    }
}
