//! What handles stand for, and which closes with which: a connection owns its tables and statements, and a statement
//! its cursor. No function here holds one handle's lock while it waits for another's.

pub(crate) mod ledger;
mod leftovers;
mod orders;
mod quick;
mod slots;
mod typed;

use apace_session::{Connection, Cursor, OrderId};
use apace_value::ace::{AE_INVALID_HANDLE, AE_TOO_MANY_WORK_AREAS};
use apace_value::{Error, Result};
#[cfg(unix)]
pub use leftovers::leave_parents_work;
pub use leftovers::write_idle_tables;
use orders::Links;
pub use orders::{Index, Order};
pub use quick::{Glance, Unlocked};
pub(crate) use slots::CAPACITY;
use slots::{Guard, Slots};
pub use typed::{FromHandle, Statement, Table};

use crate::boundary::floats;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Handle(pub usize);

impl From<Handle> for usize {
    fn from(handle: Handle) -> Self {
        handle.0
    }
}

pub enum Object {
    Connection(Connection),
    Statement(Box<OpenStatement>),
    /// A table, or the result of a statement.
    Cursor(Box<Cursor>),
    /// An order of the table that owns the handle.
    Index(OrderId),
    /// The names that `AdsFindNextTable` has yet to give, the next one last.
    Search(Vec<Vec<u8>>),
}

pub struct OpenStatement {
    pub statement: apace_session::Statement,
    /// The last cursor that it made, which may be closed by now.
    pub last_cursor: Handle,
    pub fetched: crate::api::dbcapi::Fetched,
}

impl OpenStatement {
    pub fn new(statement: apace_session::Statement) -> Self {
        Self { statement, last_cursor: Handle::default(), fetched: Default::default() }
    }

    pub fn open_cursor(&self) -> Option<Handle> {
        self.last_cursor.owner().map(|_| self.last_cursor)
    }
}

pub struct Entry {
    pub object: Object,
    /// For `AdsSetHandleLong`.
    pub user_value: u32,
    links: Links,
    /// If the object only stands for one on a server.
    pub(crate) far: Option<Box<crate::far::Far>>,
    /// The thread that opened it.
    #[cfg(unix)]
    maker: usize,
}

static SLOTS: Slots<Entry> = Slots::new();

impl Entry {
    /// Whoever is not on the quick path calls this first.
    #[inline(always)]
    fn ready(&mut self) -> &mut Self {
        if let Object::Cursor(cursor) = &mut self.object
            && cursor.is_record_due()
        {
            floats::guarded(|| cursor.plain_rows().build_record());
        }
        self
    }
}

impl Handle {
    /// The owner of the connections.
    pub const ROOT: Self = Self(0);

    /// Gives `object` a handle that closes with this one.
    pub fn adopt(self, object: Object) -> Result<Self> {
        self.adopt_with(object, None)
    }

    pub(crate) fn adopt_far(self, stand_in: Object, far: crate::far::Far) -> Result<Self> {
        self.adopt_with(stand_in, Some(Box::new(far)))
    }

    fn adopt_with(self, object: Object, far: Option<Box<crate::far::Far>>) -> Result<Self> {
        ledger::check_room()?;
        let full = || Error::new(AE_TOO_MANY_WORK_AREAS, format!("{CAPACITY} handles are open."));
        let entry = Entry {
            object,
            user_value: 0,
            links: Links::default(),
            far,
            #[cfg(unix)]
            maker: leftovers::this_thread(),
        };
        let child = Self(SLOTS.insert(self.0, entry).ok_or_else(full)?);
        ledger::note_opened(child);
        // Another thread may have closed the owner while the object was being made.
        if self != Self::ROOT && self.owner().is_none() {
            child.close();
            return Err(self.invalid(AE_INVALID_HANDLE, "handle"));
        }
        Ok(child)
    }

    /// `None` unless the handle is open.
    pub fn owner(self) -> Option<Self> {
        SLOTS.owner(self.0).map(Self)
    }

    pub fn connection(self) -> Result<Self> {
        match self.owner().ok_or_else(|| self.invalid(AE_INVALID_HANDLE, "handle"))? {
            Self::ROOT => Ok(self),
            owner => owner.connection(),
        }
    }

    pub fn children(self) -> Vec<Self> {
        SLOTS.owned_by(self.0).into_iter().map(Self).collect()
    }

    /// Its tables and cursors, at any depth.
    pub fn cursors(self) -> Vec<Self> {
        let is_cursor = |child: Self| child.with(|entry| matches!(entry.object, Object::Cursor(_))).unwrap_or(false);
        self.children()
            .into_iter()
            .flat_map(|child| if is_cursor(child) { vec![child] } else { child.cursors() })
            .collect()
    }

    #[inline(always)]
    fn lock(self) -> Option<Guard<'static, Entry>> {
        let mut guard = SLOTS.lock(self.0)?;
        guard.as_mut()?.ready();
        Some(guard)
    }

    #[inline]
    pub fn with<T>(self, action: impl FnOnce(&mut Entry) -> T) -> Result<T> {
        let mut guard = self.lock();
        let entry = guard.as_mut().and_then(|guard| guard.as_mut());
        entry.map(action).ok_or_else(|| self.invalid(AE_INVALID_HANDLE, "handle"))
    }

    /// As [`Self::with`], but `None` while the handle is in use.
    pub(crate) fn try_with<T>(self, action: impl FnOnce(&mut Entry) -> T) -> Option<T> {
        SLOTS.try_lock(self.0)?.as_mut().map(Entry::ready).map(action)
    }

    /// Closes it, and all that it owns.
    pub fn close(self) {
        let Some(Entry { object, links, .. }) = SLOTS.remove(self.0) else { return };
        ledger::note_closed(self);
        match object {
            Object::Connection(_) => self.close_children(),
            Object::Statement(statement) => statement.last_cursor.close(),
            Object::Cursor(_) => links.indexes.into_iter().for_each(|(_, index)| index.close()),
            Object::Index(_) | Object::Search(_) => {}
        }
    }

    pub fn close_children(self) {
        self.children().into_iter().for_each(Self::close);
    }

    #[cold]
    fn invalid(self, code: u32, kind: &str) -> Error {
        Error::new(code, format!("{} is no open {kind}.", self.0))
    }
}

/// An open connection, as an argument.
pub struct ConnectionHandle {
    pub handle: Handle,
    pub session: Connection,
}

impl ConnectionHandle {
    /// Oldest first.
    pub fn all() -> Vec<Self> {
        let mut all: Vec<_> = Handle::ROOT.children().into_iter().flat_map(Self::from_handle).collect();
        all.sort_by_key(|connection| connection.session.serial());
        all
    }
}
