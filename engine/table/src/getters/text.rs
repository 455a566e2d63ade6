//! Fields as text.

use std::io::Write;

use apace_storage::{Cell, CellFormat, Dialect, write_number};
use apace_value::{Charset, CodePage, Date, DateFormat, Decimal, FieldType as T, Result, Timestamp, write_time};
use base64::Engine;

use super::scalars::has_date;
use super::wrong_type;
use crate::Cursor;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Trim {
    #[default]
    None,
    Left,
    Right,
    Both,
}

impl Trim {
    /// From `ADS_NONE`, `ADS_LTRIM`, `ADS_RTRIM` or `ADS_TRIM`.
    pub fn from_option(option: u16) -> Option<Self> {
        [Self::None, Self::Left, Self::Right, Self::Both].get(usize::from(option)).copied()
    }

    #[inline]
    pub fn apply<Unit: Copy + Into<u16>>(self, mut text: &[Unit]) -> &[Unit] {
        let is_space = |unit: &&Unit| matches!((**unit).into(), 9..=13 | 32);
        if matches!(self, Self::Right | Self::Both) {
            text = &text[..text.len() - text.iter().rev().take_while(is_space).count()];
        }
        if matches!(self, Self::Left | Self::Both) {
            text = &text[text.iter().take_while(is_space).count()..];
        }
        text
    }
}

/// What `AdsGetField` gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldText<'c> {
    /// The caller gets a terminator after it.
    Text(&'c [u8]),
    /// The caller gets these bytes alone.
    Binary(&'c [u8]),
}

impl Cursor {
    /// `AdsGetField`, which takes every type. It trims only the types that it leaves to [`Self::get_string`].
    #[inline]
    pub fn get_field(&mut self, field: usize, trim: Trim, dates: &DateFormat) -> Result<FieldText<'_>> {
        let text = match self.layout.fields[field].kind {
            T::Binary | T::Image => return self.memo_bytes(field).map(FieldText::Binary),
            T::Raw | T::Varbinary => return self.binary_in_record(field).map(FieldText::Binary),
            T::Date | T::CompactDate => self.get_date(field, dates)?,
            T::Time => self.get_time(field)?,
            T::Timestamp | T::ModTime => {
                let value = if let Cell::Timestamp(value) = self.cell(field)? { value } else { Timestamp(0) };
                self.compose(|text| dates.write_timestamp(value, text))
            }
            T::Double | T::CurDouble => self.double_text(field)?,
            T::Integer | T::Short | T::AutoInc | T::LongLong | T::RowVersion => {
                let value = Decimal::new(self.get_long_long(field)?.into(), 0);
                self.compose(|text| push_number(value, text))
            }
            T::Money => {
                let value = Decimal::new(self.get_money(field)?.into(), 4);
                self.compose(|text| {
                    push_number(value, text);
                    if value.units.abs() < 10_000 {
                        // Money has no zero before its point.
                        text.remove(usize::from(value.units < 0));
                    }
                })
            }
            _ => self.get_string(field, trim)?,
        };
        Ok(FieldText::Text(text))
    }

    /// `AdsGetString`: text; numerics, logicals and dates as a DBF stores them; binary values in Base64.
    #[inline]
    pub fn get_string(&mut self, field: usize, trim: Trim) -> Result<&[u8]> {
        let description = &self.layout.fields[field];
        let text = match description.kind {
            T::Char | T::CiChar | T::Varchar | T::Memo => self.client_text(field)?,
            T::Numeric => self.numeric_text(field)?,
            T::Logical => self.stored_text(field)?,
            T::Date => {
                let digits = self.date_digits(field)?;
                self.compose(|text| text.extend_from_slice(&digits))
            }
            T::Binary | T::Image | T::Raw => {
                self.text = base64::engine::general_purpose::STANDARD.encode(self.get_binary(field, 0)?).into_bytes();
                &self.text
            }
            T::NChar | T::NVarchar | T::NMemo => {
                let unicode = String::from_utf16_lossy(self.unicode_text(field)?);
                self.text = self.client_code_page().encode(&unicode).into_owned();
                &self.text
            }
            _ => return Err(wrong_type(description, "a string")),
        };
        Ok(trim.apply(text))
    }

    /// `AdsGetFieldW`.
    pub fn get_field_wide(&mut self, field: usize, trim: Trim, dates: &DateFormat) -> Result<&[u16]> {
        if matches!(self.layout.fields[field].kind, T::Binary | T::Image | T::Raw | T::Varbinary) {
            return Err(wrong_type(&self.layout.fields[field], "Unicode text"));
        }
        self.widen(field, trim, |cursor| {
            cursor.get_field(field, trim, dates).map(|(FieldText::Text(text) | FieldText::Binary(text))| text)
        })
    }

    /// `AdsGetStringW`.
    pub fn get_string_wide(&mut self, field: usize, trim: Trim) -> Result<&[u16]> {
        self.widen(field, trim, |cursor| cursor.get_string(field, trim))
    }

    /// `CCYY-MM-DD`, and for a timestamp the separator and `HH:MM:SS`. `None` for a field of another type.
    pub fn get_iso_date(&mut self, field: usize, separator: char) -> Result<Option<&[u8]>> {
        let kind = self.layout.fields[field].kind;
        if !has_date(kind) {
            return Ok(None);
        }
        let digits = self.date_digits(field)?;
        let is_timestamp = matches!(kind, T::Timestamp | T::ModTime);
        let seconds = is_timestamp.then(|| self.get_milliseconds(field)).transpose()?.map(|time| time / 1000);
        Ok(Some(self.compose(|text| {
            text.extend([&digits[..4], &digits[4..6], &digits[6..]].join(&b'-'));
            if let Some(seconds) = seconds {
                // Writing to memory cannot fail.
                let _ = write!(text, "{separator}{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
            }
        })))
    }

    /// `None` unless the field is Unicode.
    pub fn get_utf8(&mut self, field: usize, trim: Trim) -> Result<Option<&[u8]>> {
        if !self.layout.fields[field].kind.is_unicode() {
            return Ok(None);
        }
        self.text = String::from_utf16_lossy(trim.apply(self.unicode_text(field)?)).into_bytes();
        Ok(Some(&self.text))
    }

    /// `AdsGetDate`.
    pub fn get_date(&mut self, field: usize, dates: &DateFormat) -> Result<&[u8]> {
        let digits = self.date_digits(field)?;
        Ok(self.compose(|text| dates.write_digits(&digits, text)))
    }

    /// `AdsGetTime`.
    pub fn get_time(&mut self, field: usize) -> Result<&[u8]> {
        let milliseconds = self.get_milliseconds(field)?;
        Ok(self.compose(|text| write_time(milliseconds, text)))
    }

    fn compose(&mut self, write: impl FnOnce(&mut Vec<u8>)) -> &[u8] {
        self.text.clear();
        write(&mut self.text);
        &self.text
    }

    /// The field's bytes, or blanks for a NULL.
    #[inline]
    fn stored_text(&mut self, field: usize) -> Result<&[u8]> {
        let description = &self.layout.fields[field];
        let width = description.width;
        self.record()?;
        if description.is_nullable && matches!(description.cell(&self.record), Cell::Null) {
            return Ok(self.compose(|text| text.resize(width, b' ')));
        }
        Ok(self.get_raw(field))
    }

    /// As stored, but with a point for a decimal comma and blanks for NUL padding.
    fn numeric_text(&mut self, field: usize) -> Result<&[u8]> {
        let description = &self.layout.fields[field];
        let stored = description.bytes(&self.record);
        let is_untidy = description.format == CellFormat::Number && stored.iter().any(|byte| matches!(byte, b',' | 0));
        if !is_untidy || matches!(self.cell(field)?, Cell::Null | Cell::Invalid) {
            return self.stored_text(field);
        }
        self.text.clear();
        self.text.extend(stored.iter().map(|&byte| match byte {
            b',' => b'.',
            0 => b' ',
            _ => byte,
        }));
        Ok(&self.text)
    }

    #[inline]
    fn client_text(&mut self, field: usize) -> Result<&[u8]> {
        if self.layout.fields[field].kind == T::Memo && self.memo_data_type(field)? != T::Memo {
            return Err(wrong_type(&self.layout.fields[field], "text while it holds a binary value"));
        }
        self.record()?;
        let description = &self.layout.fields[field];
        let stored = match (description.kind, description.cell(&self.record)) {
            (T::Memo, _) => &self.memo.1.bytes,
            (_, Cell::Bytes(bytes)) => bytes,
            (kind, _) => {
                self.text.clear();
                self.text.resize(if kind == T::Varchar { 0 } else { description.width }, b' ');
                return Ok(&self.text);
            }
        };
        if self.charset == Charset::Ansi || self.charset == Charset::Oem && description.is_binary {
            return Ok(stored);
        }
        self.text.clear();
        self.charset.append_client_text(stored, &mut self.text);
        Ok(&self.text)
    }

    fn double_text(&mut self, field: usize) -> Result<&[u8]> {
        let (value, decimals) = (self.get_double(field)?, usize::from(self.layout.fields[field].decimals));
        Ok(self.compose(|text| {
            // Writing to memory cannot fail.
            let _ = write!(text, "{}", apace_value::FixedPoint(value, decimals));
            if text.starts_with(b"-") && text.iter().all(|byte| b"-0.".contains(byte)) {
                text.remove(0);
            }
        }))
    }

    /// A DBF's own digits, even if they are no date.
    fn date_digits(&self, field: usize) -> Result<[u8; 8]> {
        let is_stored_as_digits = self.layout.fields[field].format == CellFormat::Date8;
        Ok(match (self.typed_cell(field, "a date", has_date)?, self.get_raw(field).try_into()) {
            (Cell::Null, _) => Date::BLANK.digits(),
            (_, Ok(digits)) if is_stored_as_digits => digits,
            (Cell::Date(date), _) => date.digits(),
            (Cell::Timestamp(timestamp), _) => timestamp.date().digits(),
            _ => Date::BLANK.digits(),
        })
    }

    fn unicode_text(&mut self, field: usize) -> Result<&[u16]> {
        let mut units = std::mem::take(&mut self.wide_text);
        let (kind, length) = (self.layout.fields[field].kind, self.layout.fields[field].length);
        let stored = if kind == T::NMemo { self.memo_bytes(field)? } else { self.binary_in_record(field)? };
        units.clear();
        units.extend(stored.as_chunks().0.iter().copied().map(u16::from_le_bytes));
        if kind == T::NChar {
            units.resize(length as usize, b' '.into());
        }
        self.wide_text = units;
        Ok(&self.wide_text)
    }

    fn widen(&mut self, field: usize, trim: Trim, narrow: impl FnOnce(&mut Self) -> Result<&[u8]>) -> Result<&[u16]> {
        if self.layout.fields[field].kind.is_unicode() {
            return Ok(trim.apply(self.unicode_text(field)?));
        }
        let (mut units, page) = (std::mem::take(&mut self.wide_text), self.client_code_page());
        units.clear();
        units.extend(page.decode(narrow(self)?).encode_utf16());
        self.wide_text = units;
        Ok(&self.wide_text)
    }

    /// The code page of the text that the narrow getters give.
    pub fn client_code_page(&self) -> CodePage {
        let file = self.table().map(|table| table.file()).filter(|file| file.dialect() == Dialect::VisualFoxPro);
        match self.charset {
            _ if let Some(mirror) = self.mirror() => mirror.shape.code_page,
            Charset::Utf8(_) => CodePage::UTF_8,
            Charset::Ansi => file.and_then(|file| file.code_page()).unwrap_or(CodePage::WINDOWS_1252),
            Charset::Oem => CodePage::WINDOWS_1252,
        }
    }
}

fn push_number(value: Decimal, text: &mut Vec<u8>) {
    // Room for any 64-bit number with a sign and a point.
    let mut digits = [0; 24];
    let start = write_number(value, &mut digits).unwrap_or(digits.len());
    text.extend_from_slice(&digits[start..]);
}
