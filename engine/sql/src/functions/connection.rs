//! What the connection knows.

use apace_expr::{Expr, Type, Value};
use apace_value::{FieldType, Result};

use super::Cursor::Static;
use super::{Definition, varchar};

/// Their text is the client's.
pub const FUNCTIONS: &[Definition] = &[
    ("APPLICATIONID", "", Static, |call| Ok(Expr::constant(call.catalog.application_id().into(), Type::MEMO))),
    ("DATABASE", "", Static, |call| text(call.catalog.folder(), 255)),
    ("USER", "", Static, |call| {
        let of_system = || std::env::var(if cfg!(windows) { "USERNAME" } else { "USER" }).unwrap_or_default().into();
        text(call.catalog.user().unwrap_or_else(of_system), 0)
    }),
    ("LASTROWID", "", Static, |call| text(call.catalog.last_row_id(), 19)),
    ("LASTROWVERSION", "", Static, |call| {
        let last = call.catalog.last_row_version().map_or(Value::Null, Value::integer);
        Ok(Expr::constant(last, Type { kind: FieldType::RowVersion, ..Type::LONG }))
    }),
    ("LASTAUTOINC", "c", Static, |mut call| {
        let of_connection = call.take_keyword(0, &[("CONNECTION", true), ("STATEMENT", false)])?;
        let last = call.catalog.last_autoincrement(of_connection);
        Ok(Expr::constant(if last == 0 { Value::Null } else { Value::integer(last.into()) }, Type::INTEGER))
    }),
];

fn text(text: Vec<u8>, least_width: u32) -> Result<Expr> {
    let ty = varchar(least_width.max(text.len() as u32));
    Ok(Expr::constant(text.into(), ty))
}
