//! A field's flags in a record that the program holds, and an image's way to the clipboard.

use apace_session::{Cell, CellFormat};
use apace_value::ace::*;
use apace_value::{Error, Result};

use super::index;
use crate::boundary::{Field, InOut, InPlace, desktop};
use crate::handles::Table;

/// Reads or changes whether a field is NULL, or whether a Visual FoxPro varchar fills its field.
pub fn access_vfp_system_field(
    table: Table,
    field: Field,
    record: InPlace<u8>,
    option: u32,
    InOut(given, flag): InOut<u16>,
) -> Result<()> {
    let (field, mut bytes) = (table.field(index(&table, field)?), record.first(table.layout().record_length));
    let short_bit = if let CellFormat::FoxVarying(bit) = field.format { bit } else { None };
    match option {
        ADS_RETRIEVE_NULL_FLAG if table.layout().blank_is_null => {
            return flag.set(field.bytes(&bytes).iter().all(|&byte| byte == b' '));
        }
        ADS_RETRIEVE_NULL_FLAG => return flag.set(field.cell(&bytes) == Cell::Null),
        ADS_RETRIEVE_FULL_FLAG => return flag.set(!short_bit.is_some_and(|bit| bit.is_set(&bytes))),
        // The vendor's engine does so to an ADT's field, whatever the flag.
        ADS_UPDATE_NULL_FLAG if field.has_reserved_null() => field.store(&mut bytes, &Cell::Null)?,
        ADS_UPDATE_NULL_FLAG => field.set_null(&mut bytes, given != 0),
        ADS_UPDATE_FULL_FLAG => short_bit.into_iter().for_each(|bit| bit.set(&mut bytes, given == 0)),
        _ => return Err(Error::new(AE_INVALID_PROPERTY_ID, format!("Option {option}."))),
    }
    record.set(&bytes);
    Ok(())
}

pub fn image_to_clipboard(mut table: Table, field: Field) -> Result<()> {
    const FILE_HEADER: usize = 14;
    desktop::require()?;
    let field = index(&table, field)?;
    match table.rows()?.get_binary(field, 0)? {
        image if image.starts_with(b"BM") && image.len() > FILE_HEADER => desktop::copy_bitmap(&image[FILE_HEADER..]),
        _ => Err(Error::new(AE_INVALID_IMAGE, "The field holds no BMP image.")),
    }
}
