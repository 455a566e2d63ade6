//! What a connection has open and is doing, for the management calls. They run on other threads, and never wait long.

use std::sync::Mutex;
use std::time::Duration;

use apace_remote::protocol::{Call, Value};
use apace_remote::server::Watched;
use apace_remote::status::{Holdings, OpenIndex, OpenTable};
use apace_session::{Connection, Cursor, IndexOrder};

use crate::handles::{ConnectionHandle, FromHandle, Handle, Object, Statement};
use crate::{export, lock};

const LONGEST_QUERY: usize = 1000;
/// Most calls hold a handle for microseconds.
const TRIES: usize = 10;

pub(super) struct Connected {
    pub handle: Handle,
    pub session: Connection,
    query: Mutex<Option<String>>,
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

impl Connected {
    pub fn new(ConnectionHandle { handle, session }: ConnectionHandle) -> Self {
        Self { handle, session, query: Mutex::new(None) }
    }

    pub fn noting_query<T>(&self, call: &Call, run: impl FnOnce() -> T) -> T {
        let start = |sql: &[u8]| text(&sql[..sql.len().min(LONGEST_QUERY)]).replace('\0', "");
        let query = match &call.values[..] {
            [_, Value::Bytes(sql), _]
                if [export::AdsExecuteSQLDirect.ordinal, export::AdsExecuteSQLDirectW.ordinal]
                    .contains(&call.ordinal) =>
            {
                Some(start(sql))
            }
            _ if call.ordinal == export::AdsExecuteSQL.ordinal => {
                super::subjects(call).flat_map(Statement::from_handle).map(|open| start(open.statement.text())).next()
            }
            _ => return run(),
        };
        *lock(&self.query) = query;
        let outcome = run();
        *lock(&self.query) = None;
        outcome
    }
}

impl Watched for Connected {
    fn cancel(&self) {
        self.session.cancel();
    }

    fn holdings(&self) -> Holdings {
        let shown = |query: String| {
            let is_secret = ["password", "sp_createuser", "sp_createlink", "sp_modifylink"]
                .iter()
                .any(|word| query.to_lowercase().contains(word));
            if is_secret { "(a statement that may hold a password)".into() } else { query }
        };
        let query = lock(&self.query).clone().map(shown);
        Holdings { query, ..holdings(self.handle, &self.session) }
    }
}

pub fn holdings(connection: Handle, session: &Connection) -> Holdings {
    let look = |handle: Handle| {
        let mut tries = (0..TRIES).take_while(|_| handle.owner().is_some()).map(|nth| {
            std::thread::sleep(Duration::from_micros(100 * nth as u64));
            handle.try_with(|entry| if let Object::Cursor(cursor) = &entry.object { open_table(cursor) } else { None })
        });
        tries.find_map(|table| table).flatten()
    };
    Holdings {
        path: session.path().display().to_string(),
        dictionary_user: if session.database().is_ok() { text(&session.credentials()[0]) } else { String::new() },
        is_in_transaction: session.transactions().is_active(),
        query: None,
        tables: connection.descendants().into_iter().filter_map(look).collect(),
    }
}

fn open_table(cursor: &Cursor) -> Option<OpenTable> {
    let index = |order: &IndexOrder| OpenIndex {
        path: order.path().display().to_string(),
        tag: text(order.name()),
        expression: text(&order.definition().expression),
    };
    (!cursor.is_static()).then(|| OpenTable {
        path: cursor.path().display().to_string(),
        table_type: cursor.options().table_type as u16,
        is_exclusive: cursor.options().exclusive,
        has_proprietary_locking: cursor.options().proprietary_locking,
        is_locked: cursor.is_table_locked(),
        locked_records: cursor.held_records(),
        indexes: cursor.open_orders().map(|order| index(order)).collect(),
    })
}
