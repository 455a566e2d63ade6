//! A client's side of a connection to a server. Each of the server's handles has one here, with an object that stands in
//! for the real one: for a cursor, a mirror of its row.

mod cache;
mod connect;
mod habits;
mod link;
mod session;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use apace_remote::protocol::{Answer, Call, Request, Task, Value};
use apace_remote::status::Status;
use apace_session::{Cursor, Memo};
use apace_value::{Error, FieldType, Result, ace};

use self::cache::Cache;
pub use self::connect::{companions_of, connect_by_string, connection_to, is_served, link_by_path, names_own_file};
pub use self::link::Link;
pub use self::session::{ServerRows, ServerSession};
use crate::export::{self, Export, Route};
use crate::handles::{Entry, Handle, Object, ledger};

static HAS_SERVERS: AtomicBool = AtomicBool::new(false);

/// Whether the process has ever connected to one.
#[inline(always)]
pub fn has_servers() -> bool {
    HAS_SERVERS.load(Relaxed)
}

pub struct Far {
    link: Arc<Link>,
    /// The server's.
    handle: u32,
    /// A cursor's.
    cache: Option<Cache>,
}

pub fn nonsense() -> Error {
    Error::new(ace::AE_PROTOCOL_MISMATCH, "The server's reply makes no sense.")
}

fn with_far<T>(handle: Handle, action: impl FnOnce(&Far) -> T) -> Option<T> {
    has_servers().then(|| handle.with(|entry| entry.far.as_deref().map(action)).ok()?).flatten()
}

pub fn link_of(handle: Handle) -> Option<Arc<Link>> {
    with_far(handle, |far| far.link.clone())
}

fn with_cache<T>(table: Handle, action: impl FnOnce(&mut Cache, &mut Cursor) -> T) -> Option<T> {
    let parts = |entry: &mut Entry| match (&mut entry.object, &mut entry.far) {
        (Object::Cursor(cursor), Some(far)) => far.cache.as_mut().map(|cache| action(cache, cursor)),
        _ => None,
    };
    table.with(parts).ok()?
}

/// A skip among the rows that were read ahead. False if it takes a request, or the handle is local.
#[inline]
pub fn step(order: Handle, rows: i64) -> bool {
    let on_table = |table: Handle, entry: &mut Entry, walked: u32| match (&mut entry.object, entry.far.as_deref_mut()) {
        (Object::Cursor(cursor), Some(Far { link, cache: Some(cache), .. })) => {
            cache.step(cursor, walked, rows, || link.note_step(table))
        }
        _ => false,
    };
    let of_index = order.with(|entry| match (entry.far.as_ref().map(|far| far.handle), &entry.object) {
        (Some(walked), Object::Index(_)) => Ok(walked),
        (walked, _) => Err(walked.is_some_and(|walked| on_table(order, entry, walked))),
    });
    match of_index {
        Ok(Ok(walked)) => {
            order.owner().is_some_and(|table| table.with(|entry| on_table(table, entry, walked)) == Ok(true))
        }
        Ok(Err(has_stepped)) => has_stepped,
        Err(_) => false,
    }
}

/// From what the client knows, or else from the server. The values have the client's handles.
/// `fits` says whether the program's outputs can take an answer, and `set_here` runs a setter on the mirror.
pub fn answer(
    link: &Arc<Link>,
    export: Export,
    values: &[Value],
    fits: &dyn Fn(&Answer) -> bool,
    set_here: &dyn Fn() -> bool,
) -> Result<Answer> {
    let first = if let [Value::Handle(first), ..] = *values { Handle(first as usize) } else { Handle::ROOT };
    let translated = values.iter().enumerate().map(|(nth, value)| match *value {
        Value::Handle(handle) => {
            servers_handle(link, Handle(handle as usize), nth == 0 && export.route == Route::Named).map(Value::Handle)
        }
        _ => Ok(value.clone()),
    });
    let call = Call { ordinal: export.ordinal, values: translated.collect::<Result<_>>()? };
    let Some(table) = Some(first.table()).filter(|&table| with_cache(table, |_, _| ()).is_some()) else {
        return link.exchange(export, Task::Call(call), None);
    };
    match export.route {
        Route::Set if first == table && link.has_room_for(&call) && set_here() => {
            link.defer(call);
            Ok(Answer::default())
        }
        route if route == Route::Fixed || route.is_question() => {
            if let Some(question) = cache::as_question(export, &call) {
                let known = with_cache(table, |cache, cursor| cache.recall(cursor, export, &question)).flatten();
                let answer = known.map_or_else(|| link.exchange(export, Task::Call(question), Some(table)), Ok)?;
                if fits(&answer) {
                    return Ok(answer);
                }
            }
            link.exchange(Export { route: Route::Look, ..export }, Task::Call(call), Some(table))
        }
        _ => link.exchange(export, Task::Call(call), Some(table)),
    }
}

fn servers_handle(link: &Arc<Link>, handle: Handle, may_be_implied: bool) -> Result<u32> {
    match with_far(handle, |far| Arc::ptr_eq(&far.link, link).then_some(far.handle)).flatten() {
        Some(handle) => Ok(handle),
        None if may_be_implied => Ok(link.servers_connection()),
        None if handle.owner().is_none() => Ok(ledger::INVALID),
        None => Err(Error::new(ace::AE_DIFFERENT_CONNECTIONS, "With a server, both must be on one connection.")),
    }
}

/// After a getter has failed with `NOT_MIRRORED`.
pub fn fetch_missed_memo(table: Handle) -> Result<()> {
    let field = with_cache(table, |_, cursor| cursor.plain_rows().mirror_mut()?.missed.take()).flatten();
    let Some(((link, handle), field)) = with_far(table, |far| (far.link.clone(), far.handle)).zip(field) else {
        return Ok(());
    };
    let task = Task::Memo { table: handle, field: field as u32 };
    let answer = checked(link.exchange(Export { route: Route::Look, ..export::AdsGetField }, task, Some(table))?)?;
    let Ok([mark, value]) = <[_; 2]>::try_from(answer.writes) else { return Err(nonsense()) };
    let marked_as = mark.bytes.first().and_then(|&mark| FieldType::from_number(mark.into()));
    with_cache(table, |cache, cursor| cache.add_memo(cursor, field, Memo { bytes: value.bytes.into_vec(), marked_as }));
    Ok(())
}

fn checked(answer: Answer) -> Result<Answer> {
    answer.failure.clone().map_or(Ok(answer), |failure| Err(failure.into()))
}

/// A handle on a server, for the functions that send their own calls.
pub struct Remote(Handle, Arc<Link>);

impl Remote {
    pub fn of(handle: Handle) -> Option<Self> {
        link_of(handle).map(|link| Self(handle, link))
    }

    /// `rest` are the values after the handle.
    pub fn call(&self, export: Export, rest: &[Value]) -> Result<Answer> {
        let values = [&[Value::Handle(self.0.0 as u32)], rest].concat();
        checked(answer(&self.1, export, &values, &|_| true, &|| false)?)
    }

    /// The same for a call whose last parameter is its one output.
    pub fn number(&self, export: Export, rest: &[Value]) -> Result<u32> {
        let answer = self.call(export, &[rest, &[Value::Out]].concat())?;
        let write = answer.writes.last().ok_or_else(nonsense)?;
        Ok(write.bytes.iter().rev().fold(0, |number, &byte| number << 8 | u32::from(byte)))
    }

    pub fn new_handle(&self, export: Export, rest: &[Value]) -> Result<Handle> {
        self.number(export, rest).map(|handle| self.1.own_handle(handle))
    }

    pub fn skip(&self, rows: i32) -> Result<()> {
        if step(self.0, rows.into()) {
            Ok(())
        } else {
            self.call(export::AdsSkip, &[Value::Number(rows.into())]).map(drop)
        }
    }

    /// The handle ends here even if the server is lost. That is an error only if it could cost a change.
    pub fn close(&self, export: Export) -> Result<()> {
        let was_lost = self.1.is_lost() && !self.0.cursors().into_iter().chain([self.0]).any(has_pending_change);
        let outcome = if was_lost { Ok(()) } else { self.call(export, &[]).map(drop) };
        if self.1.is_lost() {
            self.0.close();
        }
        outcome
    }

    pub fn status_after(&self, request: &Request) -> Result<Status> {
        self.1.status_after(request)
    }

    pub fn cancel(&self) -> Result<()> {
        self.1.canceller.cancel()
    }

    /// With 0 or 1, no more.
    pub fn read_ahead_at_least(&self, rows: u16) {
        with_cache(self.0, |cache, _| cache.habits.least_rows = Some(rows.into()));
    }
}

pub fn has_pending_change(table: Handle) -> bool {
    with_cache(table, |_, cursor| cursor.mirror().is_some_and(|mirror| mirror.has_pending_change)) == Some(true)
}

/// At exit. It waits for no handle or connection that is in use.
pub fn write_if_idle(table: Handle) {
    let link = table.try_with(|entry| entry.far.as_ref().map(|far| far.link.clone())).flatten();
    if let Some(link) = link.filter(|link| link.is_idle() && has_pending_change(table)) {
        _ = Remote(table, link).call(export::AdsWriteRecord, &[]);
    }
}

/// In a forked child, which must not keep the socket open. False for a local connection.
#[cfg(unix)]
pub fn leave_to_parent(connection: Handle) -> bool {
    connection.try_with(|entry| entry.far.as_ref().inspect(|far| far.link.close_socket()).is_some()) == Some(true)
}
