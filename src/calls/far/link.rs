//! One connection's requests, and what their replies do to the client's handles.
//!
//! Locks are taken in this order: the wire, a handle, anything else here.

use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use apace_remote::protocol::{
    self, Ahead, Answer, Bytes, Call, Earlier, Kind, MOST_EARLIER, Opened, Reply, Request, Task, Value, Wishes, Work,
};
use apace_remote::status::Status;
use apace_remote::{Canceller, Client, Place};
use apace_session::{
    Connection, Cursor, OrderId, Settings, has_progress_callback, is_in_callback, paths, settings_revision,
};
use apace_value::{Error, Result, ace};

use super::cache::{self, Cache, Stamp};
use super::{Far, HAS_SERVERS, habits, nonsense, with_cache, with_far};
use crate::export::{self, Export, Route};
use crate::handles::{Handle, Object, OpenStatement};
use crate::lock;

/// Of the values of setters that wait.
const MOST_DEFERRED_BYTES: usize = 512 << 10;

pub struct Link {
    wire: Mutex<Wire>,
    waiting: Mutex<Waiting>,
    /// From the server's to the client's.
    handles: Mutex<HashMap<u32, Handle>>,
    servers_connection: AtomicU32,
    /// That of the settings which the server has.
    told_revision: AtomicU64,
    stand_in: Connection,
    pub(super) place: Place,
    /// The local connection that has named one of the server's files.
    pub(super) made_for: OnceLock<Handle>,
    pub(super) has_one_share: bool,
    pub(super) canceller: Canceller,
}

struct Wire {
    client: Client,
    /// As the server has them, with their revision.
    settings: Option<(protocol::Settings, u64)>,
    structure: u64,
}

/// What the server has yet to hear of.
#[derive(Default)]
struct Waiting {
    deeds: Vec<Deed>,
    bytes: usize,
}

enum Deed {
    /// However many steps the table has taken by the time of the request.
    Steps(Handle),
    Setter(Call),
}

fn size_of_values(call: &Call) -> usize {
    call.values.iter().map(|value| if let Value::Bytes(bytes) = value { bytes.len() + 8 } else { 8 }).sum()
}

impl Link {
    pub(super) fn new(client: Client, place: Place, stand_in: Connection) -> Arc<Self> {
        HAS_SERVERS.store(true, Relaxed);
        let (has_one_share, canceller) = (client.has_one_share(), client.canceller());
        let (wire, (waiting, handles, servers_connection, told_revision)) =
            (Mutex::new(Wire { client, settings: None, structure: 0 }), Default::default());
        Arc::new(Self {
            wire,
            waiting,
            handles,
            servers_connection,
            told_revision,
            stand_in,
            place,
            made_for: OnceLock::new(),
            has_one_share,
            canceller,
        })
    }

    /// 0 for 0.
    pub fn own_handle(&self, servers: u32) -> Handle {
        lock(&self.handles).get(&servers).copied().unwrap_or_default()
    }

    pub(super) fn servers_connection(&self) -> u32 {
        self.servers_connection.load(Relaxed)
    }

    pub(super) fn is_idle(&self) -> bool {
        self.wire.try_lock().is_ok()
    }

    pub(super) fn is_lost(&self) -> bool {
        self.wire.try_lock().is_ok_and(|wire| wire.client.is_lost())
    }

    #[cfg(unix)]
    pub(super) fn close_socket(&self) {
        _ = self.wire.try_lock().map(|mut wire| wire.client.lose(&std::io::ErrorKind::NotConnected.into()));
    }

    pub(super) fn note_step(&self, table: Handle) {
        lock(&self.waiting).deeds.push(Deed::Steps(table));
    }

    pub(super) fn has_room_for(&self, setter: &Call) -> bool {
        let waiting = lock(&self.waiting);
        waiting.deeds.len() < MOST_EARLIER && waiting.bytes.saturating_add(size_of_values(setter)) < MOST_DEFERRED_BYTES
            // The server runs it under the settings that it has, and takes new ones afterwards.
            && self.told_revision.load(Relaxed) == settings_revision()
    }

    pub(super) fn defer(&self, setter: Call) {
        let mut waiting = lock(&self.waiting);
        waiting.bytes += size_of_values(&setter);
        waiting.deeds.push(Deed::Setter(setter));
    }

    fn take_earlier(&self) -> Vec<Earlier> {
        let deeds = std::mem::take(&mut *lock(&self.waiting)).deeds;
        let earlier = deeds.into_iter().filter_map(|deed| match deed {
            Deed::Setter(call) => Some(Earlier::Setter(call)),
            Deed::Steps(table) => {
                let nth = with_cache(table, |cache, _| cache.tell_place())?;
                Some(Earlier::Step { table: with_far(table, |far| far.handle)?, nth })
            }
        });
        earlier.collect()
    }

    fn wire(&self) -> Result<MutexGuard<'_, Wire>> {
        let busy =
            |_| Error::new(ace::AE_INVALID_CONNECTION_HANDLE, "A callback cannot use the connection that calls it.");
        if is_in_callback() { self.wire.try_lock().map_err(busy) } else { Ok(lock(&self.wire)) }
    }

    pub(super) fn status_after(&self, request: &Request) -> Result<Status> {
        self.wire()?.client.status_after(request)
    }

    /// One round trip. `table` is the one that the task is about.
    pub(super) fn exchange(self: &Arc<Self>, export: Export, task: Task, table: Option<Handle>) -> Result<Answer> {
        let mut wire = self.wire()?;
        let (mut stamp, earlier) = (Stamp::now(), self.take_earlier());
        let call = if let Task::Call(call) = &task { table.map(|_| call.clone()) } else { None };
        let for_table = table
            .zip(call.as_ref())
            .and_then(|(table, call)| with_cache(table, |cache, cursor| cache.wishes(cursor, export, call)));
        // A statement's result starts to come at once.
        let for_result = || Wishes {
            ahead: Some(Ahead { order: 0, is_forward: true, rows: habits::FIRST_ROWS }),
            ..Wishes::default()
        };
        let wishes = Wishes { progress: has_progress_callback(), ..for_table.unwrap_or_else(for_result) };
        let settings = wire.changed_settings(matches!(export.route, Route::Connect | Route::Named | Route::Call));
        self.told_revision.store(wire.settings.as_ref().map_or(0, |own| own.1), Relaxed);
        let reply = wire.client.work(Work { settings, earlier, task, wishes });
        let Reply { answer, opened, closed, windows, foreseen, structure } =
            reply.inspect_err(|_| cache::note_write())?;

        if std::mem::replace(&mut wire.structure, structure) != structure {
            cache::note_new_structure();
        }
        let mut tables = windows.iter().map(|window| self.own_handle(window.table));
        // A program may guard other rows and tables by a lock.
        let is_lock = [export::AdsLockRecord, export::AdsLockTable].contains(&export);
        if is_lock
            || matches!(export.route, Route::Write | Route::Call | Route::Both)
            || tables.any(super::has_pending_change)
        {
            stamp.note_own_write();
        }
        let handles: Vec<_> = closed.iter().filter_map(|handle| lock(&self.handles).remove(handle)).collect();
        handles.into_iter().for_each(Handle::close);
        let take_in = || {
            opened.into_iter().try_for_each(|opened| self.adopt(opened))?;
            for window in windows {
                let own = self.own_handle(window.table);
                let cause = call.as_ref().filter(|_| Some(own) == table);
                with_cache(own, |cache, cursor| cache.take_window(cursor, window, cause, stamp)).unwrap_or(Ok(()))?;
            }
            Ok::<_, Error>(())
        };
        // The server would otherwise keep handles, or be on rows, that the client knows nothing of.
        take_in().map_err(|error| wire.client.lose(&std::io::Error::other(error.detail().to_owned())))?;
        if let Some((table, call)) = table.zip(call) {
            with_cache(table, |cache, _| cache.note_answer(export, call, &answer));
        }
        for foreseen in foreseen {
            with_cache(self.own_handle(foreseen.table), |cache, cursor| cache.take_foreseen(cursor, foreseen, stamp));
        }
        Ok(answer)
    }

    fn adopt(self: &Arc<Self>, Opened { handle, owner, kind }: Opened) -> Result<()> {
        let (owner, mut cache) = (self.own_handle(owner), None);
        let object = match kind {
            Kind::Connection => {
                self.servers_connection.store(handle, Relaxed);
                Object::Connection(self.stand_in.clone())
            }
            Kind::Statement => Object::Statement(Box::new(OpenStatement::new(self.stand_in.statement()))),
            Kind::Cursor(shape) => {
                let (is_from_sql, shape) = (shape.is_from_sql, shape.decode().ok_or_else(nonsense)?);
                cache = Some(Cache::new(&shape)?);
                Object::Cursor(Box::new(Cursor::mirror_of(self.stand_in.clone(), shape, is_from_sql)))
            }
            Kind::Index => Object::Index(OrderId::default()),
            Kind::Search => Object::Search(Vec::new()),
        };
        let own = owner.adopt_far(object, Far { link: self.clone(), handle, cache })?;
        lock(&self.handles).insert(handle, own);
        _ = owner.with(|entry| {
            if let Object::Statement(statement) = &mut entry.object {
                statement.last_cursor = own;
            }
        });
        Ok(())
    }
}

impl Wire {
    /// Only calls that may take a path ask for the working folder.
    fn changed_settings(&mut self, takes_path: bool) -> Option<protocol::Settings> {
        let revision = settings_revision();
        if !takes_path && self.settings.as_ref().is_some_and(|own| own.1 == revision) {
            return None;
        }
        let own = Settings::current();
        let settings = protocol::Settings {
            show_deleted: own.show_deleted,
            exact: own.exact,
            respects_rights: own.respects_rights,
            server_types: own.wanted_servers(),
            decimals: own.decimals(),
            epoch: own.date_format.epoch(),
            date_pattern: Bytes::from(own.date_format.pattern()),
            pattern_serial: own.pattern_revision(),
            default_path: own.default_path.into(),
            search_path: own.search_path.into(),
            working_folder: paths::to_client(&std::env::current_dir().unwrap_or_default()).into(),
        };
        let before = self.settings.replace((settings.clone(), revision));
        Some(settings).filter(|settings| before.is_none_or(|before| before.0 != *settings))
    }
}
