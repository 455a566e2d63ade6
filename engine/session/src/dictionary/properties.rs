//! Reading and setting properties, under the user's rights.

use apace_dictionary::slot::key;
use apace_dictionary::{Definition, Kind, Model, Object, Property, User, relative_path};
use apace_storage::{Cell, find_path};
use apace_table::{ColumnRule, Cursor};
use apace_value::ace::*;
use apace_value::{Error, Result};

use super::constraints::{Rules, store_rules};
use super::{Database, Validation, denied};
use crate::{TableOptions, paths};

/// How the API names an object.
#[derive(Clone, Copy)]
pub struct Address<'a> {
    pub kind: Kind,
    /// The table of a field, an index or an index file.
    pub parent: &'a [u8],
    pub name: &'a [u8],
}

impl<'a> Address<'a> {
    pub fn of(kind: Kind, name: &'a [u8]) -> Self {
        Self { kind, parent: b"", name }
    }

    pub(super) fn find<'m>(&self, model: &'m Model) -> Result<&'m Object> {
        match self.kind {
            Kind::Database => Ok(model.database()),
            Kind::Field | Kind::Key | Kind::IndexFile => {
                model.find_in(model.find(Kind::Table, self.parent)?.id, self.kind, self.name)
            }
            Kind::Trigger => model.find_trigger(self.name),
            Kind::Function => model.find_function(self.name),
            kind => model.find(kind, self.name),
        }
    }
}

fn is_password(property: u32) -> bool {
    matches!(property, ADS_DD_ADMIN_PASSWORD | ADS_DD_USER_PASSWORD)
}

fn until_nul(text: &[u8]) -> &[u8] {
    text.split(|&byte| byte == 0).next().unwrap_or_default()
}

impl Database {
    /// `None` if it is not set, and an error if the user may not know it.
    pub(super) fn read_property(
        &self,
        model: &Model,
        object: &Object,
        definition: &Definition,
    ) -> Result<Option<Property>> {
        if definition.is_guarded {
            self.require_alter(model, object)?;
        }
        Ok(definition.get(model, object))
    }

    /// As the API gives it, to a buffer of that size.
    pub fn property(&self, address: Address, id: u32, room: usize) -> Result<Vec<u8>> {
        let model = self.model()?;
        let narrow = narrow_property(id);
        let (object, definition) = (address.find(&model)?, address.kind.property(narrow.unwrap_or(id))?);
        if is_password(id) {
            return Err(Error::new(AE_INVALID_PROPERTY_ID, "A password cannot be read."));
        } else if !self.sees(&model, object) {
            return Err(denied(format_args!("read the properties of {object}")));
        } else if definition.width != 0 && !definition.takes_any_buffer && room != definition.width {
            return Err(wrong_length(definition, room));
        }
        let unset = || Error::new(AE_PROPERTY_NOT_SET, format!("Property {id} of {object}."));
        let text = match self.read_property(&model, object, definition)?.ok_or_else(unset)? {
            Property::Number(number) => return Ok(number.to_le_bytes()[..definition.width].to_vec()),
            Property::Bytes(bytes) => return Ok(bytes),
            Property::Text(text) => text,
            Property::File(path) => paths::to_client(&path),
            Property::Folder(path) => paths::to_client(&path.join("")),
        };
        let text = [&text[..], b"\0"].concat();
        Ok(if narrow.is_some() { to_wide(&text) } else { text })
    }

    /// From the bytes that the API takes. None at all remove the property.
    pub fn set_property(&self, address: Address, id: u32, bytes: &[u8], validation: Validation) -> Result<()> {
        if let Some(narrow) = narrow_property(id) {
            let units: Vec<u16> = bytes.as_chunks().0.iter().map(|&unit| u16::from_le_bytes(unit)).collect();
            return self.set_property(address, narrow, &crate::from_wide(&units)?, validation);
        } else if (address.kind, id) == (Kind::User, ADS_DD_CURRENT_USER_PASSWORD) {
            return self.change_own_password(address.name, until_nul(bytes));
        }
        let definition = address.kind.property(id)?;
        if definition.width == 0 {
            return self.store_property(
                address,
                definition,
                if definition.is_binary() { bytes } else { until_nul(bytes) },
                0,
                validation,
            );
        } else if bytes.len() != definition.width && !bytes.is_empty() && !definition.name.is_empty() {
            return Err(wrong_length(definition, bytes.len()));
        }
        let number = bytes.iter().take(4).rfold(0, |number, &byte| number << 8 | u32::from(byte));
        self.store_property(address, definition, b"", number, validation)
    }

    /// From the texts that the `sp_Modify` procedures take.
    pub(super) fn set_property_named(
        &self,
        address: Address,
        name: &[u8],
        text: &[u8],
        validation: Validation,
    ) -> Result<()> {
        let definition = address.kind.property_named(name)?;
        let unfit =
            |code| Error::new(code, format!("\"{}\" is no value for {}.", text.escape_ascii(), definition.name));
        let number = match &text.trim_ascii().to_ascii_uppercase()[..] {
            _ if definition.width == 0 => return self.store_property(address, definition, text, 0, validation),
            b"TRUE" if definition.is_flag() => 1,
            b"FALSE" | b"" if definition.is_flag() => 0,
            _ if definition.is_flag() => return Err(unfit(AE_INVALID_VALUE)),
            digits => str::from_utf8(digits)
                .ok()
                .and_then(|digits| digits.parse().ok())
                .ok_or_else(|| unfit(AE_SQL_BAD_ASSIGNMENT))?,
        };
        self.store_property(address, definition, b"", number, validation)
    }

    fn store_property(
        &self,
        address: Address,
        definition: &Definition,
        bytes: &[u8],
        number: u32,
        validation: Validation,
    ) -> Result<()> {
        let before = self.model()?;
        let (object, mut bytes) = (address.find(&before)?, bytes.to_vec());
        self.permit_property(&before, object, definition.id)?;
        match definition.id {
            ADS_DD_FIELD_DEFAULT_VALUE..=ADS_DD_FIELD_MAX_VALUE | ADS_DD_TABLE_VALIDATION_EXPR => {
                return self.set_rule(object, definition, &bytes, number, validation);
            }
            ADS_DD_DEFAULT_TABLE_PATH | ADS_DD_TEMP_TABLE_PATH if !bytes.is_empty() => {
                let folder = before.folder().join(paths::from_client(&bytes));
                let missing = || Error::new(AE_INVALID_PATH, format!("There is no folder {}.", folder.display()));
                find_path(&folder).ok_or_else(missing)?;
                if paths::from_client(&bytes).is_absolute() {
                    bytes = relative_path(before.folder(), &folder);
                }
            }
            ADS_DD_TABLE_PRIMARY_KEY => check_primary_key(&before, object, &bytes)?,
            ADS_DD_VIEW_STMT => self.verify_view(&bytes)?,
            _ => {}
        }
        self.change(|model| definition.set(model, object.id, &bytes, number))
    }

    pub(crate) fn set_primary_key(&self, table: &[u8], key: &[u8]) -> Result<()> {
        let name = super::tables::find(&*self.model()?, table)?.name.clone();
        self.set_property(Address::of(Kind::Table, &name), ADS_DD_TABLE_PRIMARY_KEY, key, Validation::default())
    }

    fn permit_property(&self, model: &Model, object: &Object, property: u32) -> Result<()> {
        let is_own = self.login.user == User::Named(object.id);
        match property {
            ADS_DD_ADMIN_PASSWORD if self.login.user != User::Administrator => {
                Err(denied("change the password of ADSSYS"))
            }
            ADS_DD_USER_PASSWORD if is_own && object.slots.has(apace_dictionary::slot::user::WAIVES_OLD_PASSWORD) => {
                Ok(())
            }
            // An administrator's password would be a way to every right.
            ADS_DD_USER_PASSWORD if model.is_administrator(User::Named(object.id)) => {
                self.require_administrator("change an administrator's password")
            }
            _ if object.kind == Kind::Trigger => {
                self.require_alter(model, object).and(self.require_create(model, Kind::Procedure))
            }
            _ => self.require_alter(model, object),
        }
    }

    /// A field's default or constraint, or a table's rule.
    fn set_rule(
        &self,
        object: &Object,
        definition: &Definition,
        text: &[u8],
        number: u32,
        validation: Validation,
    ) -> Result<()> {
        let before = self.model()?;
        let id = if object.kind == Kind::Field { object.parent } else { object.id };
        let table = self.privileged().open_object(&before, before.get(id)?, TableOptions::default())?;
        let is_set = if definition.id == ADS_DD_FIELD_CAN_NULL { number == 0 } else { !text.is_empty() };
        let store = |model: &mut Model| match object.kind {
            Kind::Field => {
                let rule = ColumnRule { column: &object.name, property: definition.id, value: is_set.then_some(text) };
                store_rules(model, id, table.layout(), &[rule])
            }
            _ => definition.set(model, id, text, 0),
        };
        // Only the new rule is tried, and only it judges the rows.
        let mut alone = Model::clone(&before);
        super::constraints::clear_rules(&mut alone, id)?;
        store(&mut alone)?;
        let rules = Rules::new(&alone, id, &table, &self.connection.settings()?)?;
        rules.check_fit()?;
        if is_set && definition.id != ADS_DD_FIELD_DEFAULT_VALUE {
            let is_sound = |record: &[u8], number| match rules
                .check_row(record, number, |field| field.cell(record) == Cell::Null)
            {
                Err(error) if (AE_COLUMN_CANNOT_BE_NULL..=AE_RECORD_CONSTRAINT_VIOLATION).contains(&error.code()) => {
                    Ok(false)
                }
                checked => checked.map(|()| true),
            };
            let mut cursor = Cursor::for_table(table.clone(), false)?;
            self.validate(&before, id, &mut cursor, validation, AE_CONSTRAINT_VALIDATION_ERROR, is_sound)?;
        }
        self.change(store)
    }
}

fn check_primary_key(model: &Model, table: &Object, name: &[u8]) -> Result<()> {
    let new = (!name.is_empty()).then(|| model.find_in(table.id, Kind::Key, name)).transpose()?;
    let distinct = if table.table_type() == apace_table::TableType::Adt { ADS_UNIQUE } else { ADS_CANDIDATE };
    if let Some(key) = new.filter(|key| key.number(key::OPTIONS) & distinct == 0) {
        return Err(Error::new(AE_INVALID_KEY_OPTIONS, format!("The {key} is not unique.")));
    }
    let replaced = table.primary_key().filter(|&old| new.is_none_or(|new| new.id != old));
    replaced.map_or(Ok(()), |old| model.check_unrelated(model.get(old)?))
}

fn wrong_length(definition: &Definition, given: usize) -> Error {
    Error::new(
        AE_INVALID_PROPERTY_LENGTH,
        format!("Property {} has {} bytes, not {given}.", definition.id, definition.width),
    )
}

/// The property of which this is the UTF-16 form.
fn narrow_property(id: u32) -> Option<u32> {
    Some(match id {
        ADS_DD_TABLE_VALIDATION_EXPR_W => ADS_DD_TABLE_VALIDATION_EXPR,
        ADS_DD_FIELD_DEFAULT_VALUE_W => ADS_DD_FIELD_DEFAULT_VALUE,
        ADS_DD_FIELD_MIN_VALUE_W => ADS_DD_FIELD_MIN_VALUE,
        ADS_DD_FIELD_MAX_VALUE_W => ADS_DD_FIELD_MAX_VALUE,
        ADS_DD_VIEW_STMT_W => ADS_DD_VIEW_STMT,
        ADS_DD_PROC_SCRIPT_W => ADS_DD_PROC_SCRIPT,
        ADS_DD_TRIG_CONTAINER_W => ADS_DD_TRIG_CONTAINER,
        _ => return None,
    })
}

pub(super) fn to_wide(text: &[u8]) -> Vec<u8> {
    apace_value::CodePage::WINDOWS_1252.decode(text).encode_utf16().flat_map(u16::to_le_bytes).collect()
}
