//! Reading and setting the properties that the API and the system tables show.

use std::path::PathBuf;

use apace_value::ace::*;
use apace_value::{Error, Result};

use self::Place::*;
use crate::slot::database as d;
use crate::{Id, Kind, Model, Object, login};

/// In a table's `info2`.
pub(crate) const CACHING: [u32; 2] = [0x2000_0000, 0x4000_0000];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Property {
    /// Without a terminator.
    Text(Vec<u8>),
    Bytes(Vec<u8>),
    Number(u32),
    File(PathBuf),
    Folder(PathBuf),
}

#[derive(Clone, Copy)]
pub(crate) enum Place {
    Comment,
    Text(usize),
    Raw(usize),
    /// The slot, and the value while it is absent.
    Number(usize, Option<u32>),
    Present(usize),
    Absent(usize),
    /// A bit of `info2`.
    Bit(u32),
    /// The name of the object whose ID the slot has.
    NameAt(usize),
    Computed(fn(&Model, &Object) -> Option<Property>),
}

#[derive(Clone, Copy)]
pub struct Definition {
    pub id: u32,
    /// As the `sp_Modify` procedures spell it. Empty if it cannot be set.
    pub name: &'static str,
    /// In bytes, if it is a number.
    pub width: usize,
    /// The vendor takes a number of the wrong length for an error, with these exceptions.
    pub takes_any_buffer: bool,
    /// Reading it needs the right to alter the object.
    pub is_guarded: bool,
    pub(crate) place: Place,
}

pub(crate) fn number(value: impl Into<u32>) -> Option<Property> {
    Some(Property::Number(value.into()))
}

pub(crate) fn name_of(model: &Model, id: Option<Id>) -> Option<Property> {
    Some(Property::Text(model.get(id?).ok()?.name.clone()))
}

impl Kind {
    pub fn property(self, id: u32) -> Result<&'static Definition> {
        self.properties().iter().find(|known| known.id == id).ok_or_else(|| self.lacks(&id.to_string()))
    }

    /// One that can be set.
    pub fn property_named(self, name: &[u8]) -> Result<&'static Definition> {
        let is_named = |known: &&Definition| !name.is_empty() && known.name.as_bytes().eq_ignore_ascii_case(name);
        self.properties().iter().find(is_named).ok_or_else(|| self.lacks(&crate::shown(name)))
    }

    fn lacks(self, property: &str) -> Error {
        Error::new(AE_INVALID_PROPERTY_ID, format!("A {} has no property {property}.", self.noun()))
    }
}

impl Definition {
    /// `None` if it is not set.
    pub fn get(&self, model: &Model, object: &Object) -> Option<Property> {
        match self.place {
            Comment => (!object.comment.is_empty()).then(|| Property::Text(object.comment.clone())),
            Text(slot) => object.slots.text(slot).map(|text| Property::Text(text.to_vec())),
            Raw(slot) => object.slots.get(slot).map(|bytes| Property::Bytes(bytes.to_vec())),
            Number(slot, usual) => number(object.slots.number(slot).or(usual)?),
            Present(slot) => number(object.slots.has(slot)),
            Absent(slot) => number(!object.slots.has(slot)),
            Bit(option) => number(object.has_option(option)),
            NameAt(slot) => name_of(model, Some(object.number(slot) as Id)),
            Computed(compute) => compute(model, object),
        }
    }

    pub fn is_binary(&self) -> bool {
        matches!(self.place, Raw(_))
    }

    pub fn is_flag(&self) -> bool {
        let are_numbered = [ADS_DD_ENABLE_INTERNET, ADS_DD_LOGINS_DISABLED];
        let are_off = [ADS_DD_ENCRYPT_INDEXES];
        matches!(self.place, Present(_) | Absent(_) | Bit(_))
            || [&are_numbered[..], &are_off].concat().contains(&self.id)
    }

    /// `bytes` is text without a terminator, or a binary value; empty removes it. A number comes as `number`.
    pub fn set(&self, model: &mut Model, id: Id, bytes: &[u8], number: u32) -> Result<()> {
        let number = if self.is_flag() { number.min(1) } else { number };
        let out_of_range = || Err(Error::new(AE_INVALID_PROPERTY, format!("{number} is no value for {}.", self.name)));
        let key = match self.id {
            ADS_DD_ADMIN_PASSWORD | ADS_DD_USER_PASSWORD => return model.set_password(id, bytes),
            ADS_DD_TABLE_PRIMARY_KEY | ADS_DD_TABLE_DEFAULT_INDEX if !bytes.is_empty() => {
                Some(model.find_in(id, Kind::Key, bytes)?.id)
            }
            _ => None,
        };
        let object = model.get_mut(id)?;
        match (self.id, self.place) {
            _ if self.name.is_empty() => {
                return Err(Error::new(AE_INVALID_PROPERTY_ID, format!("Property {} cannot be set.", self.id)));
            }
            (ADS_DD_ENCRYPT_NEW_TABLE, Present(slot)) if number == 0 => object.slots.set_present(slot, false),
            (
                ADS_DD_ENCRYPT_TABLE_PASSWORD
                | ADS_DD_ENCRYPT_NEW_TABLE
                | ADS_DD_ENCRYPT_INDEXES
                | ADS_DD_TABLE_ENCRYPTION,
                _,
            ) => {
                if number != 0 || !bytes.is_empty() || object.has_option(ADS_DD_TABLE_ENCRYPTED) {
                    let code = if bytes.is_empty() { AE_NO_TABLE_ENCRYPTION_PASSWORD } else { AE_NOT_IMPLEMENTED };
                    return Err(Error::new(code, "Apace neither encrypts nor decrypts tables."));
                }
            }
            (ADS_DD_LOG_IN_REQUIRED, _) if number == 0 && !object.slots.has(d::ANONYMOUS) => {
                object.slots.set(d::ANONYMOUS, Some(login::ANONYMOUS));
            }
            (ADS_DD_DEFAULT_TABLE_PATH, _) => object.slots.set_text(d::TABLE_PATH, bytes),
            (ADS_DD_TEMP_TABLE_PATH, _) => object.slots.set_text(d::TEMPORARY_PATH, bytes),
            (ADS_DD_TABLE_PRIMARY_KEY, _) => object.set_primary_key(key),
            (ADS_DD_TABLE_PERMISSION_LEVEL, _) if (1..=3).contains(&number) => {
                object.set_option(ADS_DD_TABLE_ALLOW_SEARCH_NRC, number == 1);
                object.set_option(ADS_DD_TABLE_STATIC_CURSOR_ONLY, number == 3);
            }
            (ADS_DD_TABLE_CACHING, _) if number <= 2 => {
                CACHING.into_iter().zip(1..).for_each(|(bit, mode)| object.set_option(bit, mode == number));
            }
            (ADS_DD_VIEW_STMT, _) => object.set_view_sql(bytes),
            (_, Comment) => object.comment = bytes.to_vec(),
            (_, Text(slot)) => object.slots.set_text(slot, bytes),
            (_, Raw(slot)) => object.slots.set(slot, Some(bytes).filter(|bytes| !bytes.is_empty())),
            (_, Number(_, _)) if self.width == 2 && number > u16::MAX.into() => return out_of_range(),
            (_, Number(slot, _)) => object.slots.set(slot, Some(&number.to_le_bytes()[..self.width])),
            (_, Present(slot)) => object.slots.set_present(slot, number != 0),
            (_, Absent(slot)) => object.slots.set_present(slot, number == 0),
            (_, Bit(option)) => object.set_option(option, number != 0),
            (_, NameAt(_) | Computed(_)) => return out_of_range(),
        }
        Ok(())
    }
}
