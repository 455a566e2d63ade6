//! What is wrong with a table that can be read all the same.

use std::cell::RefCell;
use std::collections::HashSet;

use apace_storage::TableFile;
use apace_table::Table;
use apace_value::CodePage;

use crate::output::printable;

pub fn warn_of_faults(table: &Table) {
    if let Err(error) = table.file().check_memo_file() {
        warn_once(format!("{}. Memos are left blank.", error.detail()));
    }
    warn_of_file(table.file());
}

pub fn warn_of_lost_index(file: &TableFile) {
    if !file.layout().is_adt && file.may_have_index() == Ok(true) && file.flagged_index() == Ok(None) {
        warn_once(format!("The header of {} says that it has an index file, which is missing.", file.path().display()));
    }
}

pub fn warn_of_file(file: &TableFile) {
    let path = file.path().display();
    if let Ok(snapshot) = file.snapshot()
        && snapshot.rows < file.stated_rows()
    {
        warn_once(format!("{path} may be cut short: it holds {} of {} rows.", snapshot.rows, file.stated_rows()));
    }
    if let Some(name) = file.named_encoding().filter(|name| CodePage::from_name(name).is_none()) {
        warn_once(format!("The .cpg file of {path} names no known encoding: \"{name}\"."));
    }
}

fn warn_once(warning: String) {
    thread_local!(static GIVEN: RefCell<HashSet<String>> = RefCell::default());
    if GIVEN.with_borrow_mut(|given| given.insert(warning.clone())) {
        crate::report("warning", &printable(&warning));
    }
}
