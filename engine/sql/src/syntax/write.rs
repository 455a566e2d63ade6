//! The statements that change tables.

use apace_table::{ColumnRule, Definition, Event, Grant, NewDatabase, Placement, RoutineName};

use super::{Expr, From, Name, Query, TypeName};

#[derive(Clone, Copy, Debug)]
pub enum Write<'a> {
    Insert(Name<'a>, Insert<'a>),
    /// DELETE is an update that sets nothing but the mark.
    Update {
        table: Name<'a>,
        change: Change<'a>,
        from: Option<&'a From<'a>>,
        filter: Option<&'a Expr<'a>>,
    },
    Merge(Merge<'a>),
    SelectInto(Name<'a>, Query<'a>),
    CreateTable(Name<'a>, Design<'a>),
    AlterTable(Name<'a>, Design<'a>),
    DropTable(Name<'a>),
    /// `DROP TABLE ... FROM DATABASE`, with whether its files go.
    RemoveTable(Name<'a>, bool),
    Define(&'a Definition<'a>),
    DropRoutine(RoutineName<'a>),
    Grant(Grant<'a>),
    CreateDatabase(NewDatabase<'a>),
    CreateIndex(Name<'a>, Index<'a>),
    DropIndex {
        table: Name<'a>,
        index: Name<'a>,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct Insert<'a> {
    /// `WITH DELETE`.
    pub is_deleted: bool,
    /// Empty for all.
    pub columns: &'a [Name<'a>],
    pub rows: NewRows<'a>,
}

#[derive(Clone, Copy, Debug)]
pub enum NewRows<'a> {
    Default,
    /// `None` is DEFAULT.
    Values(&'a [&'a [Option<Expr<'a>>]]),
    Query(&'a Query<'a>),
}

#[derive(Clone, Copy, Debug)]
pub struct Change<'a> {
    /// `WITH DELETE` or `WITH RECALL`.
    pub is_deleted: Option<bool>,
    pub settings: &'a [Setting<'a>],
}

impl Change<'_> {
    pub fn event(&self) -> Event {
        if self.is_deleted == Some(true) && self.settings.is_empty() { Event::Delete } else { Event::Update }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Setting<'a> {
    pub table: Option<Name<'a>>,
    pub column: Name<'a>,
    pub value: Expr<'a>,
}

#[derive(Clone, Copy, Debug)]
pub struct Merge<'a> {
    pub table: Name<'a>,
    pub alias: Option<Name<'a>>,
    pub source: Option<&'a From<'a>>,
    pub on: &'a Expr<'a>,
    pub matched: Option<Change<'a>>,
    pub unmatched: Option<Insert<'a>>,
}

/// What CREATE TABLE or ALTER TABLE asks for.
pub type Design<'a> = &'a [Part<'a>];

#[derive(Clone, Copy, Debug)]
pub enum Part<'a> {
    /// With the column that it replaces, if any.
    Column(Option<Name<'a>>, ColumnDesign<'a>),
    DropColumn(Name<'a>),
    PrimaryKey(Option<Name<'a>>, &'a [Name<'a>]),
    DropPrimaryKey(Option<Name<'a>>),
    MemoSize(u64),
    Rule(ColumnRule<'a>),
    Place(Placement),
    TransactionFree,
}

#[derive(Clone, Copy, Debug)]
pub struct ColumnDesign<'a> {
    pub name: Name<'a>,
    pub ty: TypeName<'a>,
    pub is_nullable: Option<bool>,
    /// `NOCPTRANS`.
    pub is_binary: bool,
    pub position: Option<u64>,
}

#[derive(Clone, Copy, Debug)]
pub struct Index<'a> {
    pub name: Name<'a>,
    /// Each with whether it is DESC.
    pub columns: &'a [(Name<'a>, bool)],
    pub is_unique: bool,
    pub is_candidate: bool,
    /// `IN FILE`.
    pub file: Option<Name<'a>>,
    pub omits_deleted: bool,
    /// 0 if none is given.
    pub page_size: u32,
}

/// `EXECUTE PROCEDURE`.
#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    pub name: Name<'a>,
    pub arguments: &'a [Expr<'a>],
}
