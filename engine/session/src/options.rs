//! How tables are to be opened, and the checks on the numbers that programs pass for that.

use apace_storage::Sharing;
use apace_table::{OpenOptions, TableType, TextMode, collations};
use apace_value::ace::*;
use apace_value::{Collation, Error, Result};

use crate::collations::{OnMismatch, is_named, without_locale};

#[derive(Clone, Copy, Debug)]
pub struct TableOptions {
    pub table_type: TableType,
    pub text: TextMode,
    /// A named one, in place of the site's.
    pub collation: Option<Collation>,
    pub on_mismatch: OnMismatch,
    pub read_only: bool,
    pub exclusive: bool,
    /// Local connections take the same locks either way.
    pub proprietary_locking: bool,
    pub checks_rights: bool,
    /// Open a table whose memo file is missing. Reading a memo then fails.
    pub allow_missing_memo: bool,
    /// `ADS_CLIPPER_MEMOS`.
    pub drops_soft_returns: bool,
    /// The handle comes from making the table.
    pub is_created: bool,
    /// In SQL, a name without an extension also finds a table of the other format, DBF or ADT.
    pub finds_either_format: bool,
}

impl Default for TableOptions {
    fn default() -> Self {
        Self {
            table_type: TableType::Adt,
            text: TextMode::Ansi,
            collation: None,
            on_mismatch: OnMismatch::Report,
            read_only: false,
            exclusive: false,
            proprietary_locking: true,
            checks_rights: false,
            allow_missing_memo: false,
            drops_soft_returns: false,
            is_created: false,
            finds_either_format: false,
        }
    }
}

impl TableOptions {
    pub fn set_table_type(&mut self, number: u16) -> Result<()> {
        self.table_type = TableType::from_number(number).ok_or_else(|| unknown(AE_INVALID_TABLETYPE, number))?;
        Ok(())
    }

    pub fn set_char_type(&mut self, number: u16) -> Result<()> {
        self.text = match number.into() {
            ADS_ANSI => TextMode::Ansi,
            ADS_OEM => TextMode::Oem,
            _ if is_collation_number(number) => {
                self.collation = Some(collations::numbered(number)?);
                TextMode::Ansi
            }
            _ => return Err(unknown(AE_INVALID_CHARSETTYPE, number)),
        };
        Ok(())
    }

    /// An empty name changes nothing.
    pub fn set_collation(&mut self, name: &[u8]) -> Result<()> {
        match &without_locale(name).to_ascii_lowercase()[..] {
            b"" => {}
            b"ansi" => (self.text, self.collation) = (TextMode::Ansi, None),
            b"oem" => (self.text, self.collation) = (TextMode::Oem, None),
            _ => self.collation = Some(collations::named(without_locale(name))?),
        }
        Ok(())
    }

    /// Takes the two arguments that a call has for one table, whose type is set.
    pub fn set_text_of_table(&mut self, char_type: u16, collation: &[u8]) -> Result<()> {
        match (is_collation_number(char_type), is_named(collation)) {
            (true, true) => {
                return Err(Error::new(
                    AE_INVALID_CHARSETTYPE,
                    "The character type is a collation, and another is named.",
                ));
            }
            (false, false) => {}
            _ => self.table_type.check_takes_collation()?,
        }
        self.set_char_type(char_type)?;
        self.set_collation(collation)
    }

    /// By which text compares that is of no table.
    pub(crate) fn collation_of_text(&self) -> Collation {
        self.collation.unwrap_or_else(if self.text == TextMode::Oem {
            Collation::site_oem
        } else {
            Collation::site_ansi
        })
    }

    pub fn set_lock_type(&mut self, number: u16) -> Result<()> {
        self.proprietary_locking = match number.into() {
            ADS_PROPRIETARY_LOCKING => true,
            ADS_COMPATIBLE_LOCKING => false,
            _ => return Err(unknown(AE_INVALID_LOCKTYPE, number)),
        };
        Ok(())
    }

    pub fn set_rights(&mut self, number: u16) -> Result<()> {
        self.checks_rights = match number.into() {
            ADS_CHECKRIGHTS => true,
            ADS_IGNORERIGHTS => false,
            _ => return Err(unknown(AE_INVALID_RIGHTSOPTION, number)),
        };
        Ok(())
    }

    /// Takes the option bits of `AdsOpenTable`.
    pub fn set_mode(&mut self, bits: u32) -> Result<()> {
        if bits & ADS_EXCLUSIVE != 0 && bits & ADS_SHARED != 0 {
            return Err(Error::new(AE_INVALID_OPTION, "A table cannot be both shared and exclusive."));
        }
        (self.read_only, self.exclusive) = (bits & ADS_READONLY != 0, bits & ADS_EXCLUSIVE != 0);
        self.on_mismatch = match bits {
            _ if bits & ADS_REINDEX_ON_COLLATION_MISMATCH != 0 => OnMismatch::Reindex,
            _ if bits & (ADS_IGNORE_COLLATION_MISMATCH | ADS_ALLOW_MULTIPLE_COLLATION) != 0 => OnMismatch::Ignore,
            _ => OnMismatch::Report,
        };
        self.drops_soft_returns = bits & ADS_CLIPPER_MEMOS != 0;
        Ok(())
    }

    /// The option bits as `AdsGetTableOpenOptions` reports them.
    pub fn mode(&self) -> u32 {
        /// The vendor sets it for every table that it opens outside a dictionary.
        const FREE_TABLE: u32 = 0x1_0000;
        const CHANGES: u32 = ADS_TABLE_PERM_UPDATE | ADS_TABLE_PERM_INSERT | ADS_TABLE_PERM_DELETE;
        let access = if self.read_only { ADS_READONLY } else { CHANGES };
        let origin = if self.is_created { 0 } else { FREE_TABLE };
        origin | ADS_TABLE_PERM_READ | access | if self.exclusive { ADS_EXCLUSIVE } else { 0 }
    }

    pub(crate) fn for_open(&self) -> OpenOptions {
        OpenOptions {
            table_type: self.table_type,
            text: self.text,
            collation: self.collation,
            sharing: if self.exclusive { Sharing::Exclusive } else { Sharing::Shared },
            read_only: self.read_only,
            allow_missing_memo: self.allow_missing_memo,
            drops_soft_returns: self.drops_soft_returns || crate::configuration::forces_clipper_memos(),
        }
    }
}

pub(crate) fn is_collation_number(char_type: u16) -> bool {
    (CZECH_VFP_CI_AS_1250..=ADS_MAX_CHAR_SETS).contains(&char_type.into())
}

pub fn check_server_types(types: u16) -> Result<()> {
    let all = ADS_LOCAL_SERVER | ADS_REMOTE_SERVER | ADS_AIS_SERVER;
    if (1..=all).contains(&types.into()) { Ok(()) } else { Err(unknown(AE_INVALID_OPTION, types)) }
}

fn unknown(code: u32, number: u16) -> Error {
    Error::new(code, format!("The value was {number}."))
}
