//! A server's side of a connection: runs a client's calls, and tells it what has become of its handles and rows.

mod foresight;
mod holdings;
mod windows;

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use apace_remote::protocol::{
    self, Answer, Bytes, Call, Earlier, Kind, Opened, Reply, Shape, Task, Value, Work, Write,
};
use apace_remote::server::{Guest, Service, Watched};
use apace_session::{Caller, Settings, fence, paths, set_progress_callback, structural_changes};
use apace_value::{Error, Result};

use self::holdings::Connected;
pub use self::holdings::holdings;
use self::windows::Kept;
pub(crate) use self::windows::LONGEST_MEMO_AHEAD;
use crate::boundary::{self, Failure, Sent, malformed};
use crate::export::{self, Export, Route};
use crate::handles::{ConnectionHandle, FromHandle, Handle, Object, Table, ledger};

include!(concat!(env!("OUT_DIR"), "/dispatch.rs"));

/// Beside the setters, these start a change of the current row.
const ROW_WRITES: [Export; 3] = [export::AdsDeleteRecord, export::AdsRecallRecord, export::AdsSetRecord];

#[derive(Default)]
struct Session {
    connected: Option<Arc<Connected>>,
    /// What the client has of each cursor.
    windows: HashMap<usize, Kept>,
    /// Their size in memory.
    kept_bytes: usize,
    pattern_serial: u64,
    /// The client's, if it lies in the share.
    has_working_folder: bool,
    rollbacks: u64,
}

pub fn start(guest: Guest) -> Box<dyn Service> {
    ledger::start(guest.most_handles);
    Box::<Session>::default()
}

fn answer_with(name: &'static str, body: impl FnOnce() -> std::result::Result<(), Failure>) -> Answer {
    let failure = boundary::stop_panics(name, body).err().map(|failure| match failure {
        Failure::Error(error) => error.into(),
        Failure::Unrecorded(code) => Error::new(code, "").into(),
    });
    Answer { failure, writes: boundary::take_writes() }
}

fn run(call: &Call) -> Answer {
    answer_with(export::by_ordinal(call.ordinal).map_or("", |export| export.name), || {
        dispatch(call.ordinal, &Sent(&call.values))
    })
}

fn route_of(call: &Call) -> Route {
    export::by_ordinal(call.ordinal).map_or(Route::Here, |export| export.route)
}

/// Its handles, with an index's table in place of the index.
fn subjects(call: &Call) -> impl Iterator<Item = Handle> {
    let handles =
        call.values.iter().filter_map(|value| if let Value::Handle(handle) = *value { Some(handle) } else { None });
    handles.map(|handle| ledger::own_or_invalid(handle).table())
}

fn read_memo(table: Handle, field: usize) -> Answer {
    let mut writes = Vec::new();
    let answer = answer_with("a memo's request", || {
        let mut table = Table::from_handle(table)?;
        let field = table.field_numbered(field.wrapping_add(1))?;
        let memo = table.rows()?.marked_memo(field)?;
        let parts = [vec![memo.marked_as.map_or(0, |mark| mark as u8)], memo.bytes.clone()];
        writes.extend(parts.map(|bytes| Write { value: 0, is_length: false, offset: 0, bytes: Bytes::from(bytes) }));
        Ok(())
    });
    Answer { writes, ..answer }
}

impl Service for Session {
    fn work(&mut self, Work { settings, earlier, task, wishes }: Work, progress: Rc<dyn Fn(u16) -> bool>) -> Reply {
        let (mut reply, mut changed) = (Reply::default(), Vec::new());
        let failed_setters: Vec<_> =
            earlier.iter().filter_map(|earlier| self.catch_up(earlier, &mut changed)).collect();
        let adopted = settings.map_or(Ok(()), |settings| self.adopt(settings));
        let (subject, route) = match &task {
            Task::Call(call) => (subjects(call).next().unwrap_or_default(), route_of(call)),
            Task::Memo { table, .. } => (ledger::own_or_invalid(*table), Route::Memo),
        };
        set_progress_callback(wishes.progress.then_some(progress));
        let uses_row = match &task {
            Task::Call(call) => route == Route::Set || ROW_WRITES.iter().any(|export| export.ordinal == call.ordinal),
            Task::Memo { .. } => true,
        };
        let ready = adopted.and_then(|()| if uses_row { self.renew_outdated_row(subject, route) } else { Ok(()) });
        let obstacle = failed_setters.into_iter().next().or(ready.err().map(Into::into));
        let asked = if let (Task::Call(call), None) = (&task, &obstacle) { Some(call) } else { None };
        reply.answer = match &task {
            _ if obstacle.is_some() => Answer { failure: obstacle, writes: Vec::new() },
            Task::Memo { field, .. } => read_memo(subject, *field as usize),
            Task::Call(_) if (route == Route::Connect) == self.connected.is_some() => {
                answer_with("", || Err(malformed()))
            }
            Task::Call(call) => self
                .connected
                .as_ref()
                .map_or_else(|| run(call), |connected| connected.noting_query(call, || run(call))),
        };
        set_progress_callback(None);

        let new_cursor = self.tell_handles(&mut reply);
        let own = new_cursor.unwrap_or(subject);
        if let Some(call) = asked.filter(|_| !route.leaves_cursor()) {
            changed.extend(subjects(call));
        }
        self.tell_rows(own, new_cursor.is_some(), changed, &wishes, &mut reply);
        if let Some(table) = new_cursor {
            foresight::describe(table, &mut reply.foreseen);
            self.tell_handles(&mut reply);
        }
        let asked = asked.filter(|_| route.is_question()).map(|call| (call, &reply.answer));
        let foreseen = self.foresee(own, &wishes, asked);
        reply.foreseen.extend(foreseen);
        self.look_at_other_cursors(subject, route, &mut reply);
        Reply { structure: structural_changes(), ..reply }
    }

    fn connection(&self) -> Option<Arc<dyn Watched>> {
        self.connected.clone().map(|connected| connected as _)
    }
}

impl Session {
    /// A setter that has worked on the client's row should work here. If it does not, the request fails.
    fn catch_up(&mut self, earlier: &Earlier, changed: &mut Vec<Handle>) -> Option<protocol::Failure> {
        match earlier {
            Earlier::Step { table, nth } => {
                self.step_to(ledger::own_or_invalid(*table), *nth as usize);
                None
            }
            Earlier::Setter(call) => {
                let answer =
                    if route_of(call) == Route::Set { run(call) } else { answer_with("", || Err(malformed())) };
                let failure = answer.failure?;
                changed.extend(subjects(call));
                Some(protocol::Failure {
                    detail: format!("An earlier setter has failed. {}", failure.detail),
                    ..failure
                })
            }
        }
    }

    fn adopt(&mut self, sent: protocol::Settings) -> Result<()> {
        let mut own = Settings::default();
        (own.show_deleted, own.exact, own.respects_rights) = (sent.show_deleted, sent.exact, sent.respects_rights);
        (own.default_path, own.search_path) = (sent.default_path.into_vec(), sent.search_path.into_vec());
        own.server_types = Some(sent.server_types);
        own.set_decimals(sent.decimals)?;
        own.date_format.set_epoch(sent.epoch)?;
        own.date_format.set_pattern(&sent.date_pattern)?;
        own.adopt_for_caller(std::mem::replace(&mut self.pattern_serial, sent.pattern_serial) != sent.pattern_serial);
        let folder = Caller::with(|caller| caller.mounted(&sent.working_folder))
            .flatten()
            .filter(|folder| fence::check(folder).is_ok());
        self.has_working_folder = folder.is_some();
        self.work_in(folder);
        Ok(())
    }

    /// Without a folder, in the connection's.
    fn work_in(&self, folder: Option<std::path::PathBuf>) {
        let folder = folder.or_else(|| self.connected.as_ref().map(|connected| connected.session.folder().to_owned()));
        folder
            .into_iter()
            .flat_map(|folder| paths::absolute(&folder))
            .for_each(|folder| _ = Caller::with(|caller| caller.working_folder = folder));
    }

    /// Gives the cursor that is among the new handles.
    fn tell_handles(&mut self, reply: &mut Reply) -> Option<Handle> {
        for closed in ledger::take_closed() {
            self.forget_window(Handle(closed as usize));
            self.connected.take_if(|connected| connected.handle.0 == closed as usize);
            reply.closed.push(closed);
        }
        let mut new_cursor = None;
        for handle in ledger::take_opened() {
            let kind = handle.with(|entry| match &entry.object {
                Object::Connection(_) => Kind::Connection,
                Object::Statement(_) => Kind::Statement,
                Object::Cursor(cursor) => Kind::Cursor(Shape::of(&cursor.shape(), cursor.is_from_sql())),
                Object::Index(_) => Kind::Index,
                Object::Search(_) => Kind::Search,
            });
            let Ok(kind) = kind else { continue };
            new_cursor = new_cursor.or(matches!(kind, Kind::Cursor(_)).then_some(handle));
            if let Ok(connection) = ConnectionHandle::from_handle(handle) {
                self.connected = Some(Arc::new(Connected::new(connection)));
                if !self.has_working_folder {
                    self.work_in(None);
                }
            }
            reply.opened.push(Opened {
                handle: handle.0 as u32,
                owner: handle.owner().unwrap_or_default().0 as u32,
                kind,
            });
        }
        new_cursor
    }

    /// A commit writes their pending changes, and a rollback drops them.
    fn look_at_other_cursors(&mut self, subject: Handle, route: Route, reply: &mut Reply) {
        let Some(connected) = &self.connected else { return };
        let rollbacks = connected.session.transactions().rollbacks();
        let is_on_connection = subject == connected.handle && matches!(route, Route::Both | Route::Call);
        if std::mem::replace(&mut self.rollbacks, rollbacks) != rollbacks || is_on_connection {
            for table in self.windows.keys().copied().map(Handle).collect::<Vec<_>>() {
                if reply.windows.iter().all(|told| told.table as usize != table.0) && !self.is_as_told(table) {
                    reply.windows.extend(self.new_window(table, None, &[]));
                }
            }
        }
    }
}

impl Drop for Session {
    /// The client is lost, so what it has not written is not wanted.
    fn drop(&mut self) {
        let Some(connected) = self.connected.take() else { return };
        for mut table in connected.handle.cursors().into_iter().flat_map(Table::from_handle) {
            if table.has_pending_change() {
                _ = table.rows().and_then(|rows| rows.cancel_update());
            }
        }
        connected.handle.close();
        _ = connected.session.transactions().reset();
    }
}
