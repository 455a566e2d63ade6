//! One firing of a trigger.

use std::rc::Rc;

use apace_expr::Value;
use apace_table::{Catalog, Listing, Table};
use apace_value::{Result, ace};

use super::frames::{Frame, Local};
use super::{failure, stack};
use crate::Options;
use crate::bind::row_identity::RowIds;
use crate::parse::Body;
use crate::script::{self, Stored};

pub struct Firing<'a> {
    pub name: &'a [u8],
    pub script: &'a [u8],
    pub table: &'a Table,
    pub table_name: &'a [u8],
    /// These two are numbered as in the API.
    pub event: u32,
    pub timing: u32,
    pub record_number: u32,
    /// `__old` and `__new`, where the trigger has them.
    pub rows: [Option<Rc<Listing>>; 2],
}

impl Firing<'_> {
    pub fn run(self, catalog: &dyn Catalog, options: &Options) -> Result<()> {
        let rows = [b"__old", b"__new"].into_iter().zip(self.rows);
        let locals = rows
            .filter_map(|(name, row)| Some(Local::new(name, row?).copied_from(self.table)))
            .chain([Local::for_errors()]);
        let facts = vec![
            ("trigname", self.name.to_vec().into()),
            ("trigtablename", self.table_name.to_vec().into()),
            ("trigeventtype", Value::integer(self.event.into())),
            ("trigtype", Value::integer(self.timing.into())),
            ("trigrecno", Value::integer(self.record_number.into())),
            ("trigrowid", RowIds::of(self.table).of_record(self.record_number).into()),
        ];
        let script = Stored { text: self.script, body: Body::Procedure, arguments: Vec::new(), returns: None };
        let frame = Frame { locals: locals.map(Rc::new).collect(), facts };
        let name = String::from_utf8_lossy(self.name);
        stack::measured(|| frame.around(catalog, || script::run_stored(script, catalog, options).map(drop)))
            .inspect_err(|_| script::forget_raised())
            .map_err(|cause| failure(ace::AE_TRIGGER_FAILED, format_args!("Trigger {name}"), cause))
    }
}
