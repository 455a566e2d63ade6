//! The messages of version 1. The order of variants and fields is the format: see `docs/formats/protocol.md`.

use std::fmt;
use std::marker::PhantomData;

use apace_value::Error;
use serde::de::{self, SeqAccess};
use serde::{Deserialize, Deserializer, Serialize};
pub use serde_bytes::ByteBuf as Bytes;

pub use crate::shape::Shape;
use crate::status::Status;

pub const VERSION: u8 = 1;
/// The setters that one request may bring along.
pub const MOST_EARLIER: usize = 4096;
pub const MOST_QUESTIONS: usize = 32;
pub const MOST_MEMO_FIELDS: usize = 256;
const MOST_VALUES: usize = 16;
const MOST_MOUNTS: usize = 256;

/// A handle of the server's.
pub type Handle = u32;

#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    Hello(Hello),
    Work(Work),
    /// The answer to [`Response::Progress`].
    Resume {
        cancels: bool,
    },
    Status {
        /// As the program names it.
        file: Option<Bytes>,
    },
    Kill {
        connection: u64,
    },
    ResetTraffic,
    LogStatus,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Response {
    Welcome(Welcome),
    Refused(Failure),
    /// Sent every second during long work.
    Working,
    Progress {
        percent: u16,
    },
    Reply(Reply),
    Status(Result<Status, Failure>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub code: u32,
    pub detail: String,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { code: error.code(), detail: error.detail().into() }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self::new(failure.code, failure.detail)
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Hello {
    pub purpose: Purpose,
    /// The program's, and that of `ads.ini`.
    pub logins: [Option<Login>; 2],
    pub computer: String,
    pub system_user: String,
    pub program: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Purpose {
    Data {
        /// From the server's root, as in `/share/folder`.
        path: Bytes,
        #[serde(deserialize_with = "at_most::<MOST_MOUNTS, _, _>")]
        mounts: Vec<Mount>,
        /// 256 bytes for OEM text to ANSI, and 256 for the other way.
        oem_translation: Bytes,
        pointer_size: u8,
    },
    Management,
    /// Cancels the statement that another connection is running. It needs no login.
    Cancel([u8; 16]),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Login {
    pub user: Bytes,
    pub password: Bytes,
}

impl fmt::Debug for Login {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.user.escape_ascii())
    }
}

/// One of the client's names for a folder of the server.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mount {
    pub spelling: Bytes,
    pub path: Bytes,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Welcome {
    pub cancel_key: [u8; 16],
    pub has_one_share: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Work {
    /// If they have changed.
    pub settings: Option<Settings>,
    /// What the client has done by itself since its last request.
    #[serde(deserialize_with = "at_most::<{ 2 * MOST_EARLIER }, _, _>")]
    pub earlier: Vec<Earlier>,
    pub task: Task,
    pub wishes: Wishes,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Task {
    Call(Call),
    /// Answered with one write of the mark, and one of the bytes.
    Memo {
        table: Handle,
        field: u32,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub show_deleted: bool,
    pub exact: bool,
    pub respects_rights: bool,
    pub server_types: u16,
    pub decimals: u16,
    pub epoch: u16,
    pub date_pattern: Bytes,
    /// Changes whenever the program sets the pattern, which replaces a connection's own.
    pub pattern_serial: u64,
    pub default_path: Bytes,
    pub search_path: Bytes,
    pub working_folder: Bytes,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Earlier {
    Step { table: Handle, nth: u32 },
    Setter(Call),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Call {
    pub ordinal: u16,
    /// One for each parameter. A buffer and its length are one.
    #[serde(deserialize_with = "at_most::<MOST_VALUES, _, _>")]
    pub values: Vec<Value>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Value {
    /// A null pointer, and the length that came with it.
    Null(u32),
    /// For a double, its bits.
    Number(i64),
    Handle(Handle),
    /// Without a terminator.
    Bytes(Bytes),
    /// A place for one result.
    Out,
    /// A place for several. `capacity` is `None` if the pointer to the length is null.
    Buffer {
        exists: bool,
        capacity: Option<u32>,
    },
}

impl From<&[u8]> for Value {
    fn from(bytes: &[u8]) -> Self {
        Self::Bytes(Bytes::from(bytes))
    }
}

/// What the client would like with the reply, for the call's table or the cursor that it opens.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Wishes {
    pub ahead: Option<Ahead>,
    #[serde(deserialize_with = "at_most::<MOST_QUESTIONS, _, _>")]
    pub questions: Vec<Call>,
    #[serde(deserialize_with = "at_most::<MOST_MEMO_FIELDS, _, _>")]
    pub memo_fields: Vec<u32>,
    pub progress: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ahead {
    /// The table, or one of its indexes.
    pub order: Handle,
    pub is_forward: bool,
    pub rows: u32,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Reply {
    pub answer: Answer,
    /// Owners first.
    pub opened: Vec<Opened>,
    pub closed: Vec<Handle>,
    pub windows: Vec<Window>,
    pub foreseen: Vec<Foreseen>,
    /// Changes when some table gains or loses a structural order.
    pub structure: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    pub failure: Option<Failure>,
    pub writes: Vec<Write>,
}

/// What a call has put in one of its outputs. Handles have 4 bytes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Write {
    /// From 0.
    pub value: u8,
    /// Whether it is for a buffer's length.
    pub is_length: bool,
    pub offset: u32,
    pub bytes: Bytes,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Opened {
    pub handle: Handle,
    /// 0 for the connection.
    pub owner: Handle,
    pub kind: Kind,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Kind {
    Connection,
    Statement,
    Cursor(Shape),
    Index,
    Search,
}

/// A cursor's current row, and those that skips by one would come to.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Window {
    pub table: Handle,
    /// With the number of rows that follow the current one.
    pub ahead: Option<Ahead>,
    /// 16 bytes for each row.
    pub spots: Bytes,
    pub records: Bytes,
    /// In the order of their rows.
    pub memos: Vec<Memo>,
    pub has_pending_change: bool,
    /// The fields that the pending change has given a memo, and whether that is empty.
    pub unwritten_memos: Vec<(u32, bool)>,
    /// For each field, or empty: whether its setters may wait for the next request.
    pub settable: Vec<bool>,
    pub is_every_row_settable: bool,
    pub may_refuse_null: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Memo {
    pub nth: u32,
    pub field: u32,
    /// A field type's number, or 0.
    pub mark: u16,
    pub bytes: Bytes,
}

/// Answers to a question that the program is likely to ask.
#[derive(Debug, Serialize, Deserialize)]
pub struct Foreseen {
    pub table: Handle,
    pub question: Call,
    /// One for each row of the window from the first, or one for all.
    pub answers: Vec<Option<Answer>>,
}

/// A short item takes much more room in memory than on the wire.
fn at_most<'de, const MOST: usize, D: Deserializer<'de>, T: Deserialize<'de>>(input: D) -> Result<Vec<T>, D::Error> {
    struct List<const MOST: usize, T>(PhantomData<T>);
    impl<'de, const MOST: usize, T: Deserialize<'de>> de::Visitor<'de> for List<MOST, T> {
        type Value = Vec<T>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            write!(f, "at most {MOST} items")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut input: A) -> Result<Vec<T>, A::Error> {
            let items = std::iter::from_fn(|| input.next_element().transpose())
                .take(MOST + 1)
                .collect::<Result<Vec<T>, _>>()?;
            if items.len() > MOST { Err(de::Error::invalid_length(items.len(), &self)) } else { Ok(items) }
        }
    }
    input.deserialize_seq(List::<MOST, T>(PhantomData))
}

/// A whole frame, with its length.
pub fn encode(message: &impl Serialize) -> Vec<u8> {
    let mut frame = postcard::to_extend(message, vec![0; 4]).expect("every message has a length that is known");
    let length = u32::try_from(frame.len() - 4).unwrap_or(u32::MAX);
    frame[..4].copy_from_slice(&length.to_le_bytes());
    frame
}

/// From a frame without its length.
pub fn decode<T: de::DeserializeOwned>(body: &[u8]) -> Option<T> {
    postcard::take_from_bytes(body).ok().filter(|(_, rest)| rest.is_empty()).map(|(message, _)| message)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn work(values: Vec<Value>) -> Request {
        let (earlier, task) = (vec![Earlier::Step { table: 7, nth: 300 }], Task::Call(Call { ordinal: 200, values }));
        Request::Work(Work { settings: None, earlier, task, wishes: Wishes::default() })
    }

    #[test]
    fn a_request_of_version_1_has_these_bytes() {
        let values = vec![Value::Handle(7), Value::Number(-1), b"ab"[..].into(), Value::Out];
        assert_eq!(
            encode(&work(values)),
            b"\x18\0\0\0\x01\0\x01\0\x07\xac\x02\0\xc8\x01\x04\x02\x07\x01\x01\x03\x02ab\x04\0\0\0\0"
        );
    }

    #[test]
    fn a_frame_that_is_cut_short_padded_or_crowded_is_refused() {
        let body = |values| encode(&work(vec![Value::Out; values])).split_off(4);
        let whole = body(MOST_VALUES);
        assert!(decode::<Request>(&whole).is_some());
        assert!((0..whole.len()).all(|length| decode::<Request>(&whole[..length]).is_none()));
        assert!(decode::<Request>(&[&whole[..], &[0]].concat()).is_none());
        assert!(decode::<Request>(&body(MOST_VALUES + 1)).is_none());
    }
}
