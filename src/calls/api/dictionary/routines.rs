//! Storing views, procedures and triggers.

use apace_session::dictionary::{Body, Database, Kind, Procedure, Trigger};
use apace_session::from_wide;
use apace_value::Result;

use super::{Text, text};
use crate::boundary::Wide;

pub fn dd_add_view(database: Database, name: &[u8], comment: Text, sql: &[u8]) -> Result<()> {
    database.add_view(name, text(comment), sql)
}

pub fn dd_add_view100(database: Database, name: &[u8], comment: Text, Wide(sql): Wide) -> Result<()> {
    dd_add_view(database, name, comment, &from_wide(&sql)?)
}

pub fn dd_remove_view(database: Database, name: &[u8]) -> Result<()> {
    database.remove_object(Kind::View, name)
}

#[expect(clippy::too_many_arguments)]
pub fn dd_add_procedure(
    database: Database,
    name: &[u8],
    container: &[u8],
    function: Text,
    invocation: u32,
    inputs: Text,
    outputs: Text,
    comment: Text,
) -> Result<()> {
    let body = Body::of_procedure(invocation, container, text(function));
    database.add_procedure(
        name,
        text(comment),
        Procedure { inputs: text(inputs).to_vec(), outputs: text(outputs).to_vec(), body },
    )
}

#[expect(clippy::too_many_arguments)]
pub fn dd_add_procedure100(
    database: Database,
    name: &[u8],
    Wide(container): Wide,
    function: Text,
    invocation: u32,
    inputs: Text,
    outputs: Text,
    comment: Text,
) -> Result<()> {
    dd_add_procedure(database, name, &from_wide(&container)?, function, invocation, inputs, outputs, comment)
}

pub fn dd_remove_procedure(database: Database, name: &[u8]) -> Result<()> {
    database.remove_object(Kind::Procedure, name)
}

#[expect(clippy::too_many_arguments)]
pub fn dd_create_trigger(
    database: Database,
    name: &[u8],
    table: &[u8],
    timing: u32,
    event: u32,
    container_type: u32,
    container: &[u8],
    function: Text,
    priority: u32,
    comment: Text,
    options: u32,
) -> Result<()> {
    let body = Body::of_trigger(container_type, container, text(function));
    database.add_trigger(name, table, text(comment), &Trigger { event, timing, priority, options, body })
}

#[expect(clippy::too_many_arguments)]
pub fn dd_create_trigger100(
    database: Database,
    name: &[u8],
    table: &[u8],
    timing: u32,
    event: u32,
    container_type: u32,
    Wide(container): Wide,
    function: Text,
    priority: u32,
    comment: Text,
    options: u32,
) -> Result<()> {
    dd_create_trigger(
        database,
        name,
        table,
        timing,
        event,
        container_type,
        &from_wide(&container)?,
        function,
        priority,
        comment,
        options,
    )
}

pub fn dd_remove_trigger(database: Database, name: &[u8]) -> Result<()> {
    database.remove_object(Kind::Trigger, name)
}
