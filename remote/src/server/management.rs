//! The requests that look at the server, or act on it.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use apace_session::paths;
use apace_value::{Error, Result, ace};

use super::{Shared, Visitor};
use crate::lock;
use crate::protocol::Request;
use crate::status::{self, Status};

const SERVER_TYPE: u32 = match (cfg!(windows), cfg!(target_pointer_width = "64")) {
    (true, true) => ace::ADS_MGMT_NT_SERVER_64_BIT,
    (true, false) => ace::ADS_MGMT_NT_SERVER,
    (false, true) => ace::ADS_MGMT_LINUX_SERVER_64_BIT,
    (false, false) => ace::ADS_MGMT_LINUX_SERVER,
};

pub(super) fn no_manager() -> Error {
    Error::new(ace::AE_RIGHT_NOT_GRANTED, "The user is no manager of the server.")
}

#[derive(Clone, Copy)]
pub(super) enum Rights<'a> {
    Manager,
    /// May look at the connections to this share, but not at their statements.
    Neighbour(&'a Path),
}

impl Shared {
    pub(super) fn manage(&self, request: Request, asker: &Visitor, rights: Rights) -> Result<Status> {
        let mut path = None;
        match (request, rights) {
            (Request::Status { file }, _) => {
                path = file.map(|name| paths::absolute(&paths::from_client(&name))).transpose()?
            }
            (_, Rights::Neighbour(_)) => return Err(no_manager()),
            (Request::Kill { connection }, _) => {
                let gone = || {
                    Error::new(ace::AE_NO_SUCH_CONNECTED_USER, format!("No connection has the number {connection}."))
                };
                let victim = lock(&self.visitors).get(&connection).cloned().ok_or_else(gone)?;
                (self.log)("kill", &[("connection", asker.id.to_string()), ("killed", connection.to_string())]);
                victim.dismiss();
            }
            (Request::ResetTraffic, _) => [&self.requests, &self.failed_logins, &self.lost_connections]
                .iter()
                .for_each(|count| count.store(0, Relaxed)),
            _ => self
                .connections(rights)
                .iter()
                .for_each(|own| (self.log)("status", &[("connection", format!("{own:?}"))])),
        }
        Ok(Status {
            server_type: Some(SERVER_TYPE as u16),
            port: self.config.listen.port(),
            asker: asker.id,
            uptime_seconds: self.started.elapsed().as_secs(),
            connection_limit: self.config.limits.connections,
            handle_limit: self.config.limits.handles,
            most_connections: self.most_connections.load(Relaxed),
            refused_connections: self.refused_connections.load(Relaxed),
            traffic: status::Traffic {
                requests: self.requests.load(Relaxed),
                failed_logins: self.failed_logins.load(Relaxed),
                lost_connections: self.lost_connections.load(Relaxed),
            },
            connections: self.connections(rights),
            ..Status::of_this_process(path.as_deref())
        })
    }

    fn connections(&self, rights: Rights) -> Vec<status::Connection> {
        let describe = |visitor: &Arc<Visitor>| {
            let (running, connection) = (*lock(&visitor.running), lock(&visitor.connection).clone()?);
            let running = running
                .map(|(ordinal, since)| status::Running { ordinal, milliseconds: since.elapsed().as_millis() as u64 });
            let mut holdings = connection.holdings();
            match rights {
                Rights::Manager => {}
                Rights::Neighbour(share) if visitor.share.get()? == share => holdings.query = None,
                Rights::Neighbour(_) => return None,
            }
            Some(status::Connection { running, holdings, ..visitor.identity.get()?.clone() })
        };
        self.visitors().iter().filter_map(describe).collect()
    }
}
