//! Seeks, scopes, and keys and their positions.

use apace_session::{Counted, RawKeyLength, ScopeEnd, Seek, SeekKey};
use apace_value::ace::*;
use apace_value::{Error, Result};

use crate::boundary::{Buffer, InPlace, MaybeEmpty, Out};
use crate::handles::{Index, Order, Table};

fn bad_option(what: &str, number: u16) -> Error {
    Error::new(AE_INVALID_OPTION, format!("{what} {number}."))
}

/// The vendor's engine marks an empty key with a terminator.
fn give_key(buffer: Buffer<u8, u16>, key: &[u8]) -> Result<()> {
    if key.is_empty() { buffer.set_text(key) } else { buffer.set(key) }
}

fn sought(index: &mut Index, MaybeEmpty(bytes): MaybeEmpty, data_type: u16) -> Result<Vec<u8>> {
    match data_type.into() {
        ADS_RAWKEY => index.sought_key(SeekKey::Raw(bytes)),
        ADS_STRINGKEY => index.sought_key(SeekKey::Text(bytes)),
        ADS_WSTRINGKEY => {
            let units: Vec<u16> = bytes.as_chunks().0.iter().map(|&unit| u16::from_le_bytes(unit)).collect();
            let text = index.client_code_page().encode(&String::from_utf16_lossy(&units)).into_owned();
            index.sought_key(SeekKey::Text(&text))
        }
        ADS_DOUBLEKEY => {
            let wrong = |_| Error::new(AE_INVALID_KEY_LENGTH, format!("A double has 8 bytes, not {}.", bytes.len()));
            index.sought_key(SeekKey::Double(f64::from_ne_bytes(bytes.try_into().map_err(wrong)?)))
        }
        _ => Err(bad_option("Key data type", data_type)),
    }
}

pub fn seek(index: Index, key: MaybeEmpty, data_type: u16, seek_type: u16, found: Out<u16>) -> Result<()> {
    let kind = match seek_type.into() {
        ADS_HARDSEEK => Seek::Hard,
        ADS_SOFTSEEK => Seek::Soft,
        ADS_SEEKGT => Seek::Greater,
        _ => return Err(bad_option("Seek type", seek_type)),
    };
    seek_as(index, key, data_type, kind, found)
}

pub fn seek_last(index: Index, key: MaybeEmpty, data_type: u16, found: Out<u16>) -> Result<()> {
    seek_as(index, key, data_type, Seek::Last, found)
}

fn seek_as(mut index: Index, key: MaybeEmpty, data_type: u16, kind: Seek, found: Out<u16>) -> Result<()> {
    let key = sought(&mut index, key, data_type)?;
    found.set(index.moving(|cursor| cursor.rows()?.seek(&key, kind))?)
}

pub fn lookup_key(mut index: Index, key: MaybeEmpty, data_type: u16, found: Out<u16>) -> Result<()> {
    let key = sought(&mut index, key, data_type)?;
    found.set(index.rows()?.has_key(&key)?)
}

pub fn is_found(order: Order, found: Out<u16>) -> Result<()> {
    found.set(order.is_found())
}

pub fn skip_unique(index: Index, keys: i32) -> Result<()> {
    index.moving(|cursor| cursor.rows()?.skip_unique(keys))
}

pub fn set_index_direction(mut index: Index, reverses: u16) -> Result<()> {
    index.rows()?.selected_mut()?.reverse(reverses != 0)
}

fn scope_end(option: u16) -> Result<ScopeEnd> {
    match option.into() {
        ADS_TOP => Ok(ScopeEnd::Top),
        ADS_BOTTOM => Ok(ScopeEnd::Bottom),
        _ => Err(bad_option("Scope option", option)),
    }
}

pub fn set_scope(mut index: Index, option: u16, key: MaybeEmpty, data_type: u16) -> Result<()> {
    let (end, key) = (scope_end(option)?, sought(&mut index, key, data_type)?);
    index.rows()?.selected_mut()?.set_scope(end, Some(key));
    Ok(())
}

pub fn get_scope(index: Index, option: u16, key: Buffer<u8, u16>) -> Result<()> {
    give_key(key, index.selected()?.scope(scope_end(option)?)?)
}

pub fn clear_scope(mut index: Index, option: u16) -> Result<()> {
    let (end, open) = (scope_end(option)?, index.rows()?.selected_mut()?);
    if open.scope(end)?.is_empty() {
        return Err(Error::new(AE_NO_SCOPE, ""));
    }
    open.set_scope(end, None);
    Ok(())
}

pub fn clear_all_scopes(mut table: Table) -> Result<()> {
    table.rows()?.clear_scopes();
    Ok(())
}

pub fn counted(option: u16) -> Result<Counted> {
    match u32::from(option) & !ADS_REFRESHCOUNT {
        ADS_IGNOREFILTERS => Ok(Counted::All),
        ADS_RESPECTSCOPES => Ok(Counted::InScope),
        ADS_RESPECTFILTERS => Ok(Counted::Visible),
        _ => Err(Error::new(AE_INVALID_FILTER_OPTION, format!("The value was {option}."))),
    }
}

pub fn get_key_count(mut index: Index, option: u16, count: Out<u32>) -> Result<()> {
    count.set(index.rows()?.key_count(counted(option)?)?)
}

pub fn get_key_num(mut index: Index, option: u16, number: Out<u32>) -> Result<()> {
    number.set(index.rows()?.key_number(counted(option)?)?)
}

pub fn get_rel_key_pos(mut index: Index, fraction: Out<f64>) -> Result<()> {
    fraction.set(index.rows()?.key_fraction()?)
}

pub fn set_rel_key_pos(index: Index, fraction: f64) -> Result<()> {
    index.moving(|cursor| cursor.rows()?.go_to_key_fraction(fraction))
}

pub fn extract_key(index: Index, key: Buffer<u8, u16>) -> Result<()> {
    key.set(&index.current_key()?)
}

pub fn build_key_from_record(index: Index, record: &[u8], key: Buffer<u8, u16>) -> Result<()> {
    key.set(&index.key_of_record(record)?)
}

pub fn init_raw_key(mut index: Index) -> Result<()> {
    index.rows()?.clear_raw_key()
}

pub fn build_raw_key(index: Index, key: Buffer<u8, u16>) -> Result<()> {
    give_key(key, &index.raw_key(RawKeyLength::Given)?)
}

pub fn build_raw_key100(index: Index, key: Buffer<u8, u16>, options: u32) -> Result<()> {
    give_key(
        key,
        &index.raw_key(match options {
            ADS_GET_DEFAULT_KEY_LENGTH => RawKeyLength::Given,
            ADS_GET_PARTIAL_FULL_KEY_LENGTH => RawKeyLength::WholeFields,
            ADS_GET_FULL_KEY_LENGTH => RawKeyLength::Whole,
            _ => return Err(Error::new(AE_INVALID_OPTION, format!("Raw key options {options}."))),
        })?,
    )
}

pub fn add_custom_key(mut index: Index) -> Result<()> {
    index.rows()?.add_custom_key()
}

pub fn delete_custom_key(mut index: Index) -> Result<()> {
    index.rows()?.delete_custom_key()
}

/// Makes a raw key the next or the previous one of its length. The greatest and the least stay as they are.
pub fn step_index_key(_: Index, (key, length): (InPlace<u8>, u16), direction: i16) -> Result<()> {
    let (last, first) = match direction {
        1 => (u8::MAX, 0),
        -1 => (0, u8::MAX),
        _ => return Err(Error::new(AE_INVALID_OPTION, format!("Direction {direction}."))),
    };
    let mut bytes = key.first(length.into());
    if let Some(at) = bytes.iter().rposition(|&byte| byte != last) {
        bytes[at] = bytes[at].wrapping_add_signed(direction as i8);
        bytes[at + 1..].fill(first);
        key.set(&bytes);
    }
    Ok(())
}
