//! What an order says about itself.

use apace_session::{IndexOrder, Layout, TableType};
use apace_value::ace::*;
use apace_value::{Error, Result};

use crate::boundary::{Buffer, InPlace, Out};
use crate::handles::Index;

fn order(index: &Index) -> Result<&IndexOrder> {
    Ok(&index.selected()?.order)
}

/// For the questions that only some table types have an answer to.
fn order_if(index: &Index, is_asked_of: impl Fn(TableType) -> bool) -> Result<&IndexOrder> {
    match index.options().table_type {
        table_type if is_asked_of(table_type) => order(index),
        table_type => {
            Err(Error::new(AE_INVALID_INDEX_TYPE, format!("A table of type {table_type:?} has no such orders.")))
        }
    }
}

pub fn get_index_name(index: Index, name: Buffer<u8, u16>) -> Result<()> {
    name.set_text(order(&index)?.name())
}

pub fn get_index_filename(index: Index, part: u16, name: Buffer<u8, u16>) -> Result<()> {
    name.set_text(&index.index_file_name(part)?)
}

pub fn get_index_expr(index: Index, text: Buffer<u8, u16>) -> Result<()> {
    text.set_text(&index.charset().to_client(&order(&index)?.definition().expression))
}

pub fn get_index_condition(index: Index, text: Buffer<u8, u16>) -> Result<()> {
    text.set_text(&index.charset().to_client(&order(&index)?.definition().condition))
}

pub fn get_index_collation(index: Index, name: Buffer<u8, u16>) -> Result<()> {
    name.set_text(order(&index)?.collation_name())
}

pub fn get_index_page_size(index: Index, size: Out<u32>) -> Result<()> {
    size.set(order(&index)?.format().page_size() as u32)
}

pub fn get_index_flags(index: Index, flags: Out<u32>) -> Result<()> {
    let order = order(&index)?;
    let options = [
        (ADS_UNIQUE, order.definition().is_unique),
        (ADS_COMPOUND, order.format().is_compound()),
        (ADS_CUSTOM, order.is_custom()),
        (ADS_DESCENDING, index.selected()?.is_descending()),
        (ADS_CANDIDATE, order.is_candidate()),
    ];
    flags.set(options.iter().filter(|option| option.1).map(|option| option.0).sum::<u32>())
}

pub fn get_key_length(index: Index, length: Out<u16>) -> Result<()> {
    length.set(order(&index)?.definition().key_length as u16)
}

pub fn get_key_type(index: Index, kind: Out<u16>) -> Result<()> {
    kind.set(order(&index)?.key_type()? as u16)
}

/// The table's fields, of which an SQL cursor may show only some.
fn layout(index: &Index) -> &Layout {
    index.table().map_or(index.layout(), |table| table.layout())
}

fn segments(index: &Index) -> Result<Vec<usize>> {
    order(index)?.segment_fields(layout(index))
}

pub fn get_num_segments(index: Index, count: Out<u16>) -> Result<()> {
    count.set(segments(&index)?.len() as u16)
}

/// The field of a segment. Segments count from 0.
fn segment(index: &Index, number: u16) -> Result<usize> {
    let field = segments(index)?.get(usize::from(number)).copied();
    field.ok_or_else(|| Error::new(AE_INVALID_FIELDNUMBER, format!("The key has no segment {number}.")))
}

pub fn get_segment_fieldname(index: Index, number: u16, name: Buffer<u8, u16>) -> Result<()> {
    let field = segment(&index, number)?;
    name.set_text(&layout(&index).fields[field].name)
}

/// The vendor's engine gives the number back.
pub fn get_segment_offset(index: Index, number: u16, offset: Out<u16>) -> Result<()> {
    offset.set(0u16)?;
    segment(&index, number).and_then(|_| offset.set(number))
}

pub fn is_segment_descending(index: Index, number: u16, answer: Out<u16>) -> Result<()> {
    answer.set(order(&index)?.descends_by(segment(&index, number)?)?)
}

pub fn get_segment_field_numbers(index: Index, count: Out<u16>, numbers: InPlace<u16>) -> Result<()> {
    let fields: Vec<u16> = segments(&index)?.into_iter().map(|field| field as u16 + 1).collect();
    numbers.set(&fields);
    count.set(fields.len() as u16)
}

pub fn is_index_compound(index: Index, answer: Out<u16>) -> Result<()> {
    answer.set(order(&index)?.format().is_compound())
}

pub fn is_index_unique(index: Index, answer: Out<u16>) -> Result<()> {
    answer.set(order(&index)?.definition().is_unique)
}

pub fn is_index_descending(index: Index, answer: Out<u16>) -> Result<()> {
    answer.set(index.selected()?.is_descending())
}

pub fn is_index_custom(index: Index, answer: Out<u16>) -> Result<()> {
    answer.set(order_if(&index, |table_type| table_type != TableType::Ntx)?.is_custom())
}

pub fn is_index_candidate(index: Index, answer: Out<u16>) -> Result<()> {
    answer.set(order_if(&index, |table_type| matches!(table_type, TableType::Vfp | TableType::Adt))?.is_candidate())
}

pub fn is_index_nullable(index: Index, answer: Out<u16>) -> Result<()> {
    answer.set(order_if(&index, |table_type| table_type == TableType::Vfp)?.definition().is_nullable)
}

/// Only a dictionary's table has one.
pub fn is_index_primary_key(index: Index, answer: Out<u16>) -> Result<()> {
    let (primary, name) = (index.hooks().map_or(Ok(None), |hooks| hooks.primary_key())?, order(&index)?.name());
    answer.set(primary.is_some_and(|primary| primary.eq_ignore_ascii_case(name)))
}

/// A full-text index gets no handle.
pub fn is_index_fts(_: Index, answer: Out<u16>) -> Result<()> {
    answer.set(false)
}

/// Every key comes from an expression.
pub fn is_index_user_defined(_: Index, answer: Out<u16>) -> Result<()> {
    answer.set(false)
}
