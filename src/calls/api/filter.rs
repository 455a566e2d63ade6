//! Filters, and optimized filters (AOFs).

use apace_session::{AofOptions, Customization, Membership};
use apace_value::ace::*;
use apace_value::{Charset, CodePage, Error, Result};

use crate::boundary::{Buffer, Out, Unmeasured};
use crate::handles::Table;

const ENCODINGS: u32 = ADS_ENCODE_UTF8 | ADS_ENCODE_UTF16;
/// The limit that the vendor's manual gives.
pub(crate) const MOST_CUSTOMIZED: u32 = 16_383;

fn bad_options(options: u32) -> Error {
    Error::new(AE_INVALID_OPTION, format!("Filter options {options}."))
}

/// The code page of the caller's text, unless that is UTF-8.
fn client_page(table: &Table) -> Option<CodePage> {
    (!matches!(table.charset(), Charset::Utf8(_))).then_some(CodePage::WINDOWS_1252)
}

/// Text in the encoding that the options name, as the caller's ordinary text.
fn decoded(table: &Table, text: Unmeasured<u8>, options: u32) -> Result<Vec<u8>> {
    let unicode = match options & ENCODINGS {
        0 => return Ok(text.terminated()),
        ADS_ENCODE_UTF8 => String::from_utf8_lossy(&text.terminated()).into_owned(),
        ADS_ENCODE_UTF16 => String::from_utf16_lossy(&text.wide().terminated()),
        _ => return Err(bad_options(options)),
    };
    let Some(page) = client_page(table) else { return Ok(unicode.into()) };
    let encoded = page.encode(&unicode);
    if page.decode(&encoded) != unicode {
        return Err(Error::new(AE_UNICODE_CONVERSION, "The filter has a character that the code page lacks."));
    }
    Ok(encoded.into())
}

fn set_encoded(table: &Table, text: &[u8], buffer: Buffer<u8, u32>, options: u32) -> Result<()> {
    let unicode = client_page(table).map_or_else(|| String::from_utf8_lossy(text), |page| page.decode(text));
    match options {
        0 => buffer.set_text(text),
        ADS_ENCODE_UTF8 => buffer.set_text(unicode.as_bytes()),
        ADS_ENCODE_UTF16 => buffer.wide().set_text(&unicode.encode_utf16().collect::<Vec<_>>()),
        _ => Err(bad_options(options)),
    }
}

fn aof_options(options: u32) -> Result<AofOptions> {
    let resolves_now = match options & !(ADS_KEYSET_AOF | ADS_FIXED_AOF | ADS_KEEP_AOF_PLAN) {
        ADS_RESOLVE_IMMEDIATE => true,
        ADS_RESOLVE_DYNAMIC => false,
        _ => return Err(bad_options(options)),
    };
    let membership = match options & (ADS_KEYSET_AOF | ADS_FIXED_AOF) {
        ADS_DYNAMIC_AOF => Membership::Dynamic,
        ADS_KEYSET_AOF => Membership::Keyset,
        _ => Membership::Fixed,
    };
    Ok(AofOptions { resolves_now, membership })
}

pub fn set_filter(mut table: Table, text: &[u8]) -> Result<()> {
    table.set_filter(text)
}

pub fn set_filter100(mut table: Table, text: Unmeasured<u8>, options: u32) -> Result<()> {
    let text = decoded(&table, text, options)?;
    table.set_filter(&text)
}

pub fn get_filter(table: Table, text: Buffer<u8, u16>) -> Result<()> {
    text.set_text(table.filter_text()?)
}

pub fn clear_filter(mut table: Table) -> Result<()> {
    table.rows()?.clear_filter()
}

pub fn set_aof(mut table: Table, text: &[u8], options: u16) -> Result<()> {
    table.set_aof(text, aof_options(options.into())?)
}

pub fn set_aof100(mut table: Table, text: Unmeasured<u8>, options: u32) -> Result<()> {
    let text = decoded(&table, text, options)?;
    table.set_aof(&text, aof_options(options & !ENCODINGS)?)
}

pub fn eval_aof(mut table: Table, text: &[u8], level: Out<u16>) -> Result<()> {
    level.set(table.level_of_aof(text)? as u16)
}

pub fn eval_aof100(mut table: Table, text: Unmeasured<u8>, options: u32, level: Out<u16>) -> Result<()> {
    let text = decoded(&table, text, options)?;
    level.set(table.level_of_aof(&text)? as u16)
}

pub fn get_aof(table: Table, text: Buffer<u8, u16>) -> Result<()> {
    text.set_text(table.aof_text()?)
}

pub fn get_aof100(table: Table, options: u32, text: Buffer<u8, u32>) -> Result<()> {
    set_encoded(&table, table.aof_text()?, text, options)
}

pub fn get_aof_opt_level(table: Table, level: Out<u16>, remainder: Option<Buffer<u8, u16>>) -> Result<()> {
    let (found, text) = table.aof_level()?;
    level.set(found as u16)?;
    remainder.filter(Buffer::exists).map_or(Ok(()), |remainder| remainder.set_text(text))
}

pub fn get_aof_opt_level100(
    table: Table,
    level: Out<u16>,
    remainder: Option<Buffer<u8, u32>>,
    options: u32,
) -> Result<()> {
    let (found, text) = table.aof_level()?;
    level.set(found as u16)?;
    remainder.filter(Buffer::exists).map_or(Ok(()), |remainder| set_encoded(&table, text, remainder, options))
}

pub fn clear_aof(mut table: Table) -> Result<()> {
    table.rows()?.clear_aof()
}

pub fn refresh_aof(mut table: Table) -> Result<()> {
    table.rows()?.refresh_aof()
}

pub fn is_record_in_aof(mut table: Table, number: u32, answer: Out<u16>) -> Result<()> {
    answer.set(table.rows()?.is_in_aof(number)?)
}

pub fn customize_aof(mut table: Table, count: u32, numbers: Unmeasured<u32>, option: u16) -> Result<()> {
    let how = match option.into() {
        ADS_AOF_ADD_RECORD => Customization::Add,
        ADS_AOF_REMOVE_RECORD => Customization::Remove,
        ADS_AOF_TOGGLE_RECORD => Customization::Toggle,
        _ => return Err(Error::new(AE_INVALID_FILTER_OPTION, format!("Customizing option {option}."))),
    };
    if count > MOST_CUSTOMIZED {
        return Err(Error::new(AE_INVALID_VALUE, format!("One call takes at most {MOST_CUSTOMIZED} records.")));
    }
    table.rows()?.customize_aof(&numbers.first(count as usize), how)
}
