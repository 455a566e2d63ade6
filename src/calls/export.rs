//! The exports that are built, and the way that each takes on a connection to a server.
#![allow(non_upper_case_globals)]

#[derive(Clone, Copy, Debug)]
pub struct Export {
    pub name: &'static str,
    pub ordinal: u16,
    pub route: Route,
}

impl PartialEq for Export {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.ordinal == other.ordinal
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// It needs nothing but the client's own handles and rows.
    Here,
    /// The same, once the client has the memo.
    Memo,
    /// Its function runs on the client, and sends the call by itself.
    Both,
    /// Its path says where it goes.
    Connect,
    /// Likewise, unless its connection does.
    Named,
    /// It runs on the client's row if it can, and leaves with the next request.
    Set,
    /// It changes where its cursor is, or what that sees or holds.
    Move,
    /// It changes a row.
    Write,
    /// It may change anything.
    Call,
    /// It changes no row, cursor or order.
    Look,
    /// Its answer holds until the table's orders change.
    Fixed,
    /// Its answer holds on any row, for as long as rows that were read ahead do.
    Count,
    /// Its answer is for one row, and grows along the order.
    Rank,
    /// Its answer is for one row.
    Place,
}

impl Route {
    pub fn is_question(self) -> bool {
        matches!(self, Self::Count | Self::Rank | Self::Place)
    }

    pub fn leaves_cursor(self) -> bool {
        self.is_question() || matches!(self, Self::Look | Self::Fixed)
    }
}

include!(concat!(env!("OUT_DIR"), "/export.rs"));
