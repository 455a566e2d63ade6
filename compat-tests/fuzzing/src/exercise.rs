//! What a program does with a table. Any call may fail, and the next is made all the same.

use std::path::Path;

use apace_session::{
    AofOptions, ConnectOptions, Connection, Counted, Cursor, Input, Membership, OpenRequest, OrderId, ScopeEnd, Seek,
    TableOptions, TableType, Trim, paths,
};
use apace_value::ace::*;
use apace_value::{FieldType, Result};

use crate::Stage;

/// No file of a run has this many rows or keys.
const ENDLESS: u32 = 100_000;
/// The fields are read in so many rows of a walk.
const ROWS_READ: u32 = 16;
const DAMAGE: [u32; 8] = [
    AE_READ_FAILED,
    AE_NOT_A_DBF,
    AE_DAMAGED_TABLE,
    AE_DAMAGED_MEMO_FILE,
    AE_DAMAGED_INDEX,
    AE_DAMAGED_NTX,
    AE_CANNOT_OPEN_DICTIONARY,
    AE_UNKNOWN_ADI_VERSION,
];
/// These have a code of damage, and no damage.
const SOUND_FILES: [&str; 2] = ["Another program has rebuilt", "failed halfway"];

pub(crate) trait Tolerate<T> {
    /// Panics if an error tells of damage without the file and the offset.
    fn tolerate(self) -> Option<T>;
}

impl<T> Tolerate<T> for Result<T> {
    #[track_caller]
    fn tolerate(self) -> Option<T> {
        if let Err(error) = &self
            && DAMAGE.contains(&error.code())
            && !SOUND_FILES.iter().any(|cause| error.detail().contains(cause))
        {
            let detail = error.detail();
            assert!(detail.contains(std::path::MAIN_SEPARATOR) && detail.contains("offset "), "no place in: {error}");
        }
        self.ok()
    }
}

/// To a folder, or as the administrator to a dictionary.
pub fn connect(path: &Path, table_type: TableType, has_transactions: bool) -> Result<Connection> {
    let user = if path.is_dir() { Vec::new() } else { b"ADSSYS".to_vec() };
    let (path, tables) = (paths::to_client(path), TableOptions { table_type, ..Default::default() });
    Connection::open(ConnectOptions { path, user, tables, has_transactions, ..Default::default() })
}

/// The stage's table, with those of its index files that open.
pub fn open(connection: &Connection, stage: &Stage, exclusive: bool) -> Result<Cursor> {
    let name = paths::to_client(&connection.folder().join(&stage.main));
    let options = TableOptions { table_type: stage.table_type, exclusive, ..Default::default() };
    let mut table = connection.open_table(&OpenRequest { name: &name, alias: b"", options })?;
    for index in stage.files.keys().filter(|name| name.ends_with(".ntx") || name.ends_with(".idx")) {
        table.open_index(index.as_bytes()).tolerate();
    }
    Ok(table)
}

pub fn run_sql(connection: &Connection, text: &[u8]) -> Result<Option<Cursor>> {
    let mut statement = connection.statement();
    statement.prepare(text)?;
    (1..=statement.parameter_count()).try_for_each(|number| statement.set_parameter(number, Input::Integer(2)))?;
    statement.execute()
}

/// Runs a statement, and reads the first rows of its result.
pub(crate) fn query(connection: &Connection, text: &[u8]) {
    let Some(mut result) = run_sql(connection, text).tolerate().flatten() else { return };
    for _ in 0..4 {
        read_row(&mut result);
        if result.rows().and_then(|rows| rows.skip(1)).tolerate().is_none() || result.is_at_eof() {
            break;
        }
    }
}

pub(crate) fn read_row(table: &mut Cursor) {
    for field in 0..table.layout().fields.len().min(40) {
        table.get_field(field, Trim::Both).tolerate();
        table.get_field_wide(field, Trim::None).tolerate();
        let Some(rows) = table.rows().tolerate() else { return };
        rows.get_double(field).tolerate();
        rows.get_long(field).tolerate();
        rows.get_julian(field).tolerate();
        rows.is_empty(field).tolerate();
        rows.data_length(field).tolerate();
        rows.get_binary(field, 1).tolerate();
    }
}

/// From the current row to the end that lies that way.
pub(crate) fn walk(table: &mut Cursor, step: i32, visit: fn(&mut Cursor)) -> Result<()> {
    for steps in 0..ENDLESS {
        if if step > 0 { table.is_at_eof() } else { table.is_at_bof() } {
            return Ok(());
        } else if steps < ROWS_READ {
            visit(table);
        }
        table.rows()?.skip(step)?;
    }
    panic!("a walk has no end");
}

pub(crate) fn walk_both_ways(table: &mut Cursor) {
    table.rows().and_then(|rows| rows.go_top()).and_then(|()| walk(table, 1, |_| ())).tolerate();
    table.rows().and_then(|rows| rows.go_bottom()).and_then(|()| walk(table, -1, |_| ())).tolerate();
}

pub(crate) fn read_all(table: &mut Cursor) {
    table.select_natural_order();
    table.rows().and_then(|rows| rows.go_top()).and_then(|()| walk(table, 1, read_row)).tolerate();
    table.rows().and_then(|rows| rows.visible_record_count()).tolerate();
}

pub(crate) fn orders(table: &mut Cursor) -> Vec<OrderId> {
    table.rows().map_or(Vec::new(), |rows| rows.orders().map(|open| open.id).take(6).collect())
}

pub(crate) fn use_orders(table: &mut Cursor) {
    orders(table).into_iter().for_each(|id| _ = use_order(table, id).tolerate());
    table.select_natural_order();
}

fn use_order(table: &mut Cursor, id: OrderId) -> Result<()> {
    table.rows()?.select_order(id)?;
    walk_both_ways(table);
    let rows = table.rows()?;
    rows.key_count(Counted::Visible).tolerate();
    rows.go_to_key_fraction(0.5).and_then(|()| rows.key_number(Counted::All)).tolerate();
    rows.skip_unique(2).and_then(|()| rows.key_fraction()).tolerate();
    rows.go_to_record(1)?;
    let key = rows.current_key()?;
    for kind in [Seek::Hard, Seek::Soft, Seek::Greater, Seek::Last] {
        rows.seek(&key, kind).and_then(|_| rows.skip(-1)).tolerate();
    }
    rows.selected_mut()?.set_scope(ScopeEnd::Top, Some(key));
    walk_both_ways(table);
    table.rows()?.key_count(Counted::InScope).tolerate();
    table.rows().map(|rows| rows.clear_scopes())
}

pub(crate) fn filter(table: &mut Cursor, condition: &[u8]) {
    table.set_aof(condition, AofOptions { resolves_now: true, membership: Membership::Dynamic }).tolerate();
    walk_both_ways(table);
}

fn fill(table: &mut Cursor, length: usize) {
    let text = format!("{length} ").repeat(length);
    for field in 0..table.layout().fields.len().min(40) {
        let own = table.field(field);
        let input = match own.kind {
            FieldType::Logical => Input::Logical(true),
            FieldType::Date | FieldType::CompactDate => Input::Julian(2_450_000 + length as i32),
            FieldType::Memo | FieldType::NMemo | FieldType::Binary => Input::Field(text.as_bytes()),
            FieldType::Char | FieldType::NChar => Input::Field(&text.as_bytes()[..text.len().min(own.length as usize)]),
            _ => Input::Field(b"7"),
        };
        table.set(field, input).tolerate();
    }
}

fn finish(table: &mut Cursor) -> Result<()> {
    let rows = table.rows()?;
    rows.write_record().inspect_err(|_| _ = rows.cancel_update().tolerate())
}

pub(crate) fn update(table: &mut Cursor, number: u32, length: usize) -> Result<()> {
    table.rows()?.go_to_record(number)?;
    fill(table, length);
    finish(table)
}

pub(crate) fn append(table: &mut Cursor, length: usize) -> Result<()> {
    table.rows()?.append_record()?;
    fill(table, length);
    finish(table)
}

pub(crate) fn set_deleted(table: &mut Cursor, number: u32, is_deleted: bool) -> Result<()> {
    table.rows()?.go_to_record(number)?;
    table.rows()?.set_deleted(is_deleted).and_then(|()| finish(table))
}

/// Values grow and shrink, pages split and empty, and a free row is taken.
pub(crate) fn write(table: &mut Cursor) {
    table.select_natural_order();
    for (number, length) in [(1, 200), (9, 2), (2, 41), (3, 42), (4, 43)] {
        update(table, number, length).tolerate();
    }
    set_deleted(table, 1, true).tolerate();
    set_deleted(table, 5, false).tolerate();
    [44, 1].into_iter().for_each(|length| _ = append(table, length).tolerate());
}
