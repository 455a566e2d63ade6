//! Queries and expressions.

use apace_columns::Aggregate;
use apace_expr::{Arithmetic, Comparison};

#[derive(Clone, Copy, Debug)]
pub struct Name<'a> {
    pub text: &'a [u8],
    pub at: usize,
}

impl Name<'_> {
    pub fn is(&self, other: &[u8]) -> bool {
        self.text.eq_ignore_ascii_case(other)
    }
}

impl std::fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        String::from_utf8_lossy(self.text).fmt(f)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Query<'a> {
    pub selects: &'a [Select<'a>],
    /// How many of the first selects a UNION without ALL spans.
    pub distinct_selects: usize,
    pub order: &'a [OrderItem<'a>],
    pub limit: Option<Limit>,
}

#[derive(Clone, Copy, Debug)]
pub struct Select<'a> {
    pub at: usize,
    pub is_static: bool,
    pub top: Option<Limit>,
    pub is_distinct: bool,
    pub items: &'a [Item<'a>],
    pub into: Option<Name<'a>>,
    pub from: Option<&'a From<'a>>,
    pub filter: Option<&'a Expr<'a>>,
    pub group: &'a [Expr<'a>],
    pub having: Option<&'a Expr<'a>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    Rows { skip: u64, take: u64 },
    Percent(u64),
}

#[derive(Clone, Copy, Debug)]
pub enum Item<'a> {
    Star { table: Option<Name<'a>>, at: usize },
    Expr { expr: &'a Expr<'a>, alias: Option<Name<'a>> },
}

#[derive(Clone, Copy, Debug)]
pub enum From<'a> {
    Table { name: Name<'a>, alias: Option<Name<'a>> },
    Derived { query: &'a Query<'a>, alias: Name<'a> },
    Call { call: super::Call<'a>, alias: Name<'a> },
    Join { kind: JoinKind, left: &'a From<'a>, right: &'a From<'a>, on: Option<&'a Expr<'a>> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JoinKind {
    Inner,
    Left,
    Right,
    Full,
}

#[derive(Clone, Copy, Debug)]
pub struct OrderItem<'a> {
    pub expr: Expr<'a>,
    pub descending: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Expr<'a> {
    pub kind: Kind<'a>,
    pub at: usize,
    /// Of the tree under it, which bounds the recursion of every later step.
    pub height: usize,
}

#[derive(Clone, Copy, Debug)]
pub enum Kind<'a> {
    Null,
    Logical(bool),
    Number(&'a [u8]),
    Text(&'a [u8]),
    Temporal(Temporal, &'a [u8]),
    Column {
        table: Option<Name<'a>>,
        name: Name<'a>,
    },
    /// From 0.
    Parameter(usize),
    SystemVariable {
        owner: Name<'a>,
        name: Name<'a>,
    },
    Apply(Operator<'a>, &'a [Expr<'a>]),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Temporal {
    Date,
    Time,
    Timestamp,
}

#[derive(Clone, Copy, Debug)]
pub enum Operator<'a> {
    Arithmetic(Arithmetic),
    Negate,
    Compare(Comparison),
    Between,
    /// The value, and then the list.
    In,
    Like {
        escape: Option<u8>,
    },
    IsNull,
    Not,
    And,
    Or,
    /// Without an operand, `COUNT(*)`.
    Aggregate(Aggregate),
    Function(Name<'a>),
    /// The value that each WHEN is compared with, if there is one; WHEN and THEN in turn; and ELSE.
    Case {
        has_value: bool,
    },
    /// With ANY and ALL, the operand is the value that is compared.
    Subquery(Subquery, &'a Query<'a>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subquery {
    Scalar,
    Exists,
    Any(Comparison),
    All(Comparison),
}
