//! A relay on the loopback address that delays each request, and counts them.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::thread;
use std::time::Duration;

const DELAY: Duration = Duration::from_millis(5);

/// For one connection.
pub struct Relay {
    pub address: SocketAddr,
    round_trips: Arc<AtomicU32>,
}

fn pass(mut from: &TcpStream, mut to: &TcpStream, before_sending: impl Fn()) -> io::Result<()> {
    let mut buffer = vec![0; 1 << 20];
    to.set_nodelay(true)?;
    while let count @ 1.. = from.read(&mut buffer)? {
        before_sending();
        to.write_all(&buffer[..count])?;
    }
    to.shutdown(Shutdown::Write)
}

impl Relay {
    pub fn to(server: SocketAddr) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let relay = Self { address: listener.local_addr()?, round_trips: Arc::default() };
        let round_trips = relay.round_trips.clone();
        thread::spawn(move || {
            let (client, server, is_answered) =
                (listener.accept()?.0, TcpStream::connect(server)?, AtomicBool::new(true));
            thread::scope(|scope| {
                scope.spawn(|| pass(&server, &client, || is_answered.store(true, SeqCst)));
                pass(&client, &server, || {
                    if is_answered.swap(false, SeqCst) {
                        round_trips.fetch_add(1, SeqCst);
                        thread::sleep(DELAY);
                    }
                })
            })
        });
        Ok(relay)
    }

    pub fn round_trips(&self) -> u32 {
        self.round_trips.load(SeqCst)
    }
}
