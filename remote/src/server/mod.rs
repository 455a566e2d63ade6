//! The server: a thread for each connection, and one that watches over them all.

mod config;
mod logins;
mod management;
mod visit;

use std::collections::BTreeMap;
use std::io;
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use ring::rand::SecureRandom;

pub use self::config::{Config, Limits, Tls, User};
use self::logins::Logins;
pub use self::logins::{hash_password, is_password_hash};
use crate::channel::Channel;
use crate::lock;
use crate::protocol::{self, Reply, Response, Work};
use crate::status::{self, Holdings};

const TICK: Duration = Duration::from_millis(100);
const HEARTBEAT: Duration = Duration::from_secs(1);
const TRIMMING_INTERVAL: Duration = Duration::from_secs(5);
/// For a new connection to say who it is.
const GREETING_TIME: Duration = Duration::from_secs(10);
/// Connections that have yet to do so, beyond the limit of those that have.
const MOST_UNKNOWN: usize = 256;
/// For the calls that are running at a stop.
const STOPPING_TIME: Duration = Duration::from_secs(60);
/// Deeply nested SQL needs it.
const STACK_SIZE: usize = 8 << 20;

/// Does one client's work, on that client's thread. Dropping it rolls back and closes all.
pub trait Service {
    fn work(&mut self, work: Work, progress: Rc<dyn Fn(u16) -> bool>) -> Reply;

    /// From the connection's opening to its closing.
    fn connection(&self) -> Option<Arc<dyn Watched>>;
}

/// A connection, as other threads see it.
pub trait Watched: Send + Sync {
    fn cancel(&self);

    fn holdings(&self) -> Holdings;
}

/// What a [`Service`] starts with. Its thread is confined to the share by then.
pub struct Guest {
    pub most_handles: u32,
}

/// An event, with the names and values of its facts.
pub type Log = Box<dyn Fn(&str, &[(&str, String)]) + Send + Sync>;

pub struct Server {
    listener: TcpListener,
    shared: Arc<Shared>,
}

struct Shared {
    config: Config,
    log: Log,
    start_service: fn(Guest) -> Box<dyn Service>,
    logins: Logins,
    started: Instant,
    visitors: Mutex<BTreeMap<u64, Arc<Visitor>>>,
    most_connections: AtomicU32,
    refused_connections: AtomicU64,
    requests: AtomicU64,
    failed_logins: AtomicU64,
    lost_connections: AtomicU64,
    is_stopping: AtomicBool,
}

struct Visitor {
    id: u64,
    peer: SocketAddr,
    channel: Arc<Channel>,
    came: Instant,
    cancel_key: [u8; 16],
    has_greeted: AtomicBool,
    /// Once it is admitted.
    identity: OnceLock<status::Connection>,
    share: OnceLock<PathBuf>,
    /// The call's ordinal, and when it began.
    running: Mutex<Option<(u16, Instant)>>,
    connection: Mutex<Option<Arc<dyn Watched>>>,
}

fn random_key() -> io::Result<[u8; 16]> {
    let mut key = [0; 16];
    ring::rand::SystemRandom::new()
        .fill(&mut key)
        .map(|()| key)
        .map_err(|_| io::Error::other("the system gives no random bytes"))
}

impl Server {
    pub fn bind(mut config: Config, log: Log, start_service: fn(Guest) -> Box<dyn Service>) -> Result<Self, String> {
        config.check()?;
        let listener =
            TcpListener::bind(config.listen).map_err(|error| format!("cannot listen on {}: {error}", config.listen))?;
        config.listen = listener.local_addr().map_err(|error| error.to_string())?;
        let (logins, visitors, most_connections, is_stopping) = Default::default();
        let [refused_connections, requests, failed_logins, lost_connections] = Default::default();
        let shared = Shared {
            config,
            log,
            start_service,
            logins,
            started: Instant::now(),
            visitors,
            most_connections,
            refused_connections,
            requests,
            failed_logins,
            lost_connections,
            is_stopping,
        };
        Ok(Self { listener, shared: Arc::new(shared) })
    }

    pub fn address(&self) -> io::Result<SocketAddr> {
        self.listener.local_addr()
    }

    /// Until `stop` is set, and the calls that are running then have ended. False if some have not in a minute.
    pub fn run(self, stop: &AtomicBool) -> bool {
        let Self { listener, shared } = self;
        let accepting = shared.clone();
        thread::spawn(move || accepting.accept_all(&listener));
        let [mut beaten, mut trimmed] = [Instant::now(); 2];
        while !stop.load(Relaxed) {
            thread::sleep(TICK);
            if beaten.elapsed() >= HEARTBEAT / 2 {
                beaten = Instant::now();
                shared.visitors().iter().for_each(|visitor| visitor.watch());
            }
            if trimmed.elapsed() >= TRIMMING_INTERVAL {
                trimmed = Instant::now();
                apace_storage::return_free_memory();
            }
        }
        shared.is_stopping.store(true, Relaxed);
        let stopping = Instant::now();
        while let visitors @ [_, ..] = &shared.visitors()[..]
            && stopping.elapsed() < STOPPING_TIME
        {
            visitors.iter().for_each(|visitor| visitor.dismiss());
            thread::sleep(TICK / 5);
        }
        shared.visitors().is_empty()
    }
}

impl Shared {
    fn visitors(&self) -> Vec<Arc<Visitor>> {
        lock(&self.visitors).values().cloned().collect()
    }

    fn accept_all(self: Arc<Self>, listener: &TcpListener) {
        for id in 1.. {
            let admitted = listener.accept().and_then(|(socket, peer)| self.admit(id, socket, peer));
            if self.is_stopping.load(Relaxed) {
                return;
            } else if let Err(error) = admitted {
                (self.log)("accept-failed", &[("cause", error.to_string())]);
                thread::sleep(TICK);
            }
        }
    }

    fn admit(self: &Arc<Self>, id: u64, socket: TcpStream, peer: SocketAddr) -> io::Result<()> {
        let (has_greeted, identity, share, running, connection) = Default::default();
        let (channel, came, cancel_key) = (Channel::new(socket), Instant::now(), random_key()?);
        let visitor = Arc::new(Visitor {
            id,
            peer,
            channel,
            came,
            cancel_key,
            has_greeted,
            identity,
            share,
            running,
            connection,
        });
        let mut visitors = lock(&self.visitors);
        let unknown: Vec<_> = visitors.values().filter(|other| other.identity.get().is_none()).collect();
        // The oldest makes way, so that silent connections cannot keep others out.
        if unknown.len() >= MOST_UNKNOWN {
            unknown
                .iter()
                .find(|other| !other.has_greeted.load(Relaxed))
                .inspect(|oldest| oldest.channel.shut(Shutdown::Both));
        }
        if self.is_stopping.load(Relaxed) || unknown.len() >= 2 * MOST_UNKNOWN {
            self.refused_connections.fetch_add(1, Relaxed);
            return Ok(());
        }
        let (shared, own) = (self.clone(), visitor.clone());
        thread::Builder::new().stack_size(STACK_SIZE).spawn(move || visit::serve(&shared, &own))?;
        visitors.insert(id, visitor);
        Ok(())
    }
}

impl Visitor {
    /// Tells a waiting client that the server lives, which also shows whether the client does.
    fn watch(&self) {
        let is_waiting = || lock(&self.running).is_some_and(|(_, since)| since.elapsed() >= HEARTBEAT / 2);
        if !self.has_greeted.load(Relaxed) && self.came.elapsed() > GREETING_TIME {
            self.channel.shut(Shutdown::Both);
        } else if is_waiting() && self.channel.send_if_idle(&protocol::encode(&Response::Working), is_waiting).is_err()
        {
            self.channel.shut(Shutdown::Both);
            self.cancel();
        }
    }

    fn cancel(&self) {
        lock(&self.connection).clone().inspect(|connection| connection.cancel());
    }

    /// A call that is running still gets its reply.
    fn dismiss(&self) {
        self.channel.shut(if lock(&self.running).is_some() { Shutdown::Read } else { Shutdown::Both });
        self.cancel();
    }
}
