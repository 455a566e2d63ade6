//! Frames over TCP or TLS. One thread receives, and any may send.

use std::io::{self, BufReader, ErrorKind, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use socket2::{SockRef, TcpKeepalive};

use crate::{lock, protocol};

/// Each side's first bytes, before any TLS: these, the version, and the flags.
const SIGNATURE: &[u8; 6] = b"APACE\n";
/// A receiver keeps a buffer of up to this size.
const KEPT_BUFFER: usize = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Preamble {
    pub version: u8,
    /// From a client, whether it wants TLS. From a server, whether it uses it.
    pub has_tls: bool,
}

impl Preamble {
    pub fn send(has_tls: bool, mut socket: &TcpStream) -> io::Result<()> {
        socket.write_all(&[&SIGNATURE[..], &[protocol::VERSION, has_tls.into()]].concat())
    }

    /// `None` if the other side is no Apace.
    pub fn receive(mut socket: &TcpStream) -> io::Result<Option<Self>> {
        let mut bytes = [0; 8];
        socket.read_exact(&mut bytes)?;
        Ok(bytes.starts_with(SIGNATURE).then_some(Self { version: bytes[6], has_tls: bytes[7] & 1 != 0 }))
    }
}

pub fn tune(socket: &TcpStream, timeout: Duration) -> io::Result<()> {
    // These probes find a machine that has vanished, in about a minute.
    let probes = TcpKeepalive::new().with_time(Duration::from_secs(20)).with_interval(Duration::from_secs(4));
    _ = SockRef::from(socket).set_tcp_keepalive(&probes);
    socket.set_nodelay(true)?;
    socket.set_read_timeout(Some(timeout)).and(socket.set_write_timeout(Some(timeout)))
}

pub fn is_timeout(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut)
}

pub struct Channel {
    pub socket: TcpStream,
    /// Its lock also keeps frames whole.
    tls: Mutex<Option<rustls::Connection>>,
}

impl Channel {
    pub fn new(socket: TcpStream) -> Arc<Self> {
        Arc::new(Self { socket, tls: Mutex::new(None) })
    }

    /// Runs the handshake.
    pub fn secure(&self, mut tls: rustls::Connection) -> io::Result<()> {
        tls.set_buffer_limit(None);
        while tls.is_handshaking() {
            self.flush(&mut tls)?;
            if !self.take_records(&mut tls)? {
                return Err(ErrorKind::UnexpectedEof.into());
            }
        }
        self.flush(&mut tls).map(|()| *lock(&self.tls) = Some(tls))
    }

    pub fn send(&self, frame: &[u8]) -> io::Result<()> {
        self.send_through(&mut lock(&self.tls), frame)
    }

    /// Does nothing while another thread is sending, and does not wait for a peer that takes no bytes.
    pub fn send_if_idle(&self, frame: &[u8], is_still_due: impl Fn() -> bool) -> io::Result<()> {
        match self.tls.try_lock() {
            Ok(mut tls) if is_still_due() => {
                let usual = self.socket.write_timeout()?;
                self.socket.set_write_timeout(Some(Duration::from_millis(100)))?;
                self.send_through(&mut tls, frame).and_then(|()| self.socket.set_write_timeout(usual))
            }
            _ => Ok(()),
        }
    }

    fn send_through(&self, tls: &mut Option<rustls::Connection>, frame: &[u8]) -> io::Result<()> {
        match tls {
            Some(tls) => frame
                .chunks(KEPT_BUFFER)
                .try_for_each(|piece| tls.writer().write_all(piece).and_then(|()| self.flush(tls))),
            None => (&self.socket).write_all(frame),
        }
    }

    /// Through a buffer, because a vectored write could raise SIGPIPE in the program.
    fn flush(&self, tls: &mut rustls::Connection) -> io::Result<()> {
        let mut records = Vec::new();
        while tls.wants_write() {
            tls.write_tls(&mut records)?;
        }
        (&self.socket).write_all(&records)
    }

    /// False at the end of the stream.
    fn take_records(&self, tls: &mut rustls::Connection) -> io::Result<bool> {
        match tls.read_tls(&mut &self.socket) {
            Err(error) if error.kind() == ErrorKind::Interrupted => return Ok(true),
            Ok(0) => return Ok(false),
            read => read?,
        };
        let fault = tls.process_new_packets().err();
        let flushed = self.flush(tls);
        fault.map_or(flushed.map(|()| true), |fault| Err(io::Error::new(ErrorKind::InvalidData, fault)))
    }

    /// Wakes the thread that is receiving.
    pub fn shut(&self, how: Shutdown) {
        _ = self.socket.shutdown(how);
    }
}

struct Plaintext(Arc<Channel>);

impl Read for Plaintext {
    /// Each signal starts the socket's timeout anew.
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let started = Instant::now();
        loop {
            match self.read_once(buffer) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                read => return read,
            }
            if self.0.socket.read_timeout()?.is_some_and(|timeout| started.elapsed() > timeout) {
                return Err(ErrorKind::WouldBlock.into());
            }
        }
    }
}

impl Plaintext {
    fn read_once(&self, buffer: &mut [u8]) -> io::Result<usize> {
        let channel = &*self.0;
        loop {
            let decrypted = lock(&channel.tls).as_mut().map(|tls| tls.reader().read(buffer));
            match decrypted {
                None => return (&channel.socket).read(buffer),
                Some(Err(error)) if error.kind() == ErrorKind::WouldBlock => {}
                Some(read) => return read,
            }
            // Waits without the lock.
            channel.socket.peek(&mut [0])?;
            if !lock(&channel.tls).as_mut().map_or(Ok(false), |tls| channel.take_records(tls))? {
                return Ok(0);
            }
        }
    }
}

pub struct Receiver {
    input: BufReader<Plaintext>,
    body: Vec<u8>,
}

impl Receiver {
    pub fn new(channel: Arc<Channel>) -> Self {
        Self { input: BufReader::new(Plaintext(channel)), body: Vec::new() }
    }

    pub fn receive<T: DeserializeOwned>(&mut self, longest: u32) -> io::Result<T> {
        let message = read_frame(&mut self.input, longest, &mut self.body);
        if self.body.capacity() > KEPT_BUFFER {
            self.body = Vec::new();
        }
        message
    }
}

/// Memory grows only as the bytes arrive.
pub fn read_frame<T: DeserializeOwned>(input: &mut impl Read, longest: u32, body: &mut Vec<u8>) -> io::Result<T> {
    const TRUSTED: u32 = 2 << 20;
    let mut length = [0; 4];
    input.read_exact(&mut length)?;
    let length = u32::from_le_bytes(length);
    if length > longest {
        let cause = format!("a frame has {length} bytes, and the limit is {longest}");
        return Err(io::Error::new(ErrorKind::InvalidData, cause));
    }
    body.clear();
    body.try_reserve(length.min(TRUSTED) as usize)?;
    if input.take(length.into()).read_to_end(body)? < length as usize {
        return Err(ErrorKind::UnexpectedEof.into());
    }
    protocol::decode(body).ok_or_else(|| io::Error::new(ErrorKind::InvalidData, "a frame is malformed"))
}
