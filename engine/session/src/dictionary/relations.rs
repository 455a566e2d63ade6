//! Making and removing integrity rules.

use apace_dictionary::slot::key;
use apace_dictionary::{DATABASE, Id, Kind, Model, Relation, Rule, shown};
use apace_table::{Cursor, FieldEdits, TableType};
use apace_value::ace::*;
use apace_value::{Error, FieldType, Result};

use super::integrity::Side;
use super::tables::exclusively;
use super::{Database, Validation};

/// As `AdsDDCreateRefIntegrity62` takes them.
pub struct NewRelation<'a> {
    pub name: &'a [u8],
    /// Where orphans go. If it is empty, they are an error.
    pub fail_table: &'a [u8],
    pub parent: &'a [u8],
    /// Empty for the primary key.
    pub parent_key: &'a [u8],
    pub child: &'a [u8],
    pub child_key: &'a [u8],
    pub on_update: u32,
    pub on_delete: u32,
    pub orphan_message: &'a [u8],
    pub cascade_message: &'a [u8],
}

fn unfit(why: &str) -> Error {
    Error::new(AE_RI_FAILED, why)
}

impl Database {
    pub fn create_relation(&self, new: &NewRelation) -> Result<()> {
        let model = self.model()?;
        let relation = self.resolve(&model, new)?;
        let open = |id| Cursor::for_table(self.privileged().open_object(&model, model.get(id)?, exclusively())?, true);
        let mut children = open(relation.child)?;
        let mut parents = (relation.parent != relation.child).then(|| open(relation.parent)).transpose()?;
        let parent = Side::new(&model, relation.parent_key, parents.as_mut().unwrap_or(&mut children))?;
        let child = Side::new(&model, relation.child_key, &mut children)?;
        let shapes = |side: &Side| -> Vec<_> {
            let family = |kind| if kind == FieldType::AutoInc { FieldType::Integer } else { kind };
            side.fields.iter().map(|(_, field)| (family(field.kind), field.length)).collect()
        };
        if shapes(&parent) != shapes(&child) || parent.fields.is_empty() {
            return Err(unfit("The two keys need fields of the same types and lengths."));
        }
        let is_sound =
            |record: &[u8], _| parent.probe(&child, record)?.map_or(Ok(true), |probe| parent.holds(&probe, None));
        let option = if new.fail_table.is_empty() { ADS_VALIDATE_RETURN_ERROR } else { ADS_VALIDATE_WRITE_FAIL };
        let validation = Validation { option, fail_table: new.fail_table };
        self.validate(&model, relation.child, &mut children, validation, AE_NO_PRIMARY_KEY_EXISTS, is_sound)?;
        self.change(|model| model.add_relation(&relation))
    }

    fn resolve(&self, model: &Model, new: &NewRelation) -> Result<Relation> {
        let (on_update, on_delete) = (Rule::from_number(new.on_update)?, Rule::from_number(new.on_delete)?);
        let (parent, child) = (model.find(Kind::Table, new.parent)?, model.find(Kind::Table, new.child)?);
        for table in [parent, child] {
            self.require(model, table, ADS_PERMISSION_ALTER)?;
            if !matches!(table.table_type(), TableType::Adt | TableType::Vfp) {
                return Err(Error::new(AE_INVALID_TABLETYPE, format!("The {table} is neither ADT nor Visual FoxPro.")));
            }
        }
        let no_key = || Error::new(AE_PROPERTY_NOT_SET, format!("The {parent} has no primary key."));
        let parent_key = parent.primary_key().ok_or_else(no_key)?;
        if !new.parent_key.is_empty() && model.find_in(parent.id, Kind::Key, new.parent_key)?.id != parent_key {
            return Err(unfit(&format!("{} is not the primary key of {parent}.", shown(new.parent_key))));
        }
        let child_key = model.find_in(child.id, Kind::Key, new.child_key)?;
        if child_key.number(key::OPTIONS) & ADS_CUSTOM != 0 {
            return Err(unfit("A custom index is no foreign key."));
        }
        Ok(Relation {
            name: model.free_name(DATABASE, Kind::Relation, new.name)?,
            parent: parent.id,
            parent_key,
            child: child.id,
            child_key: child_key.id,
            on_update,
            on_delete,
            orphan_message: new.orphan_message.to_vec(),
            cascade_message: new.cascade_message.to_vec(),
        })
    }

    /// A field of a related key may get another name or place, but no other shape.
    pub(super) fn check_related_fields_stay(
        &self,
        model: &Model,
        table: Id,
        cursor: &mut Cursor,
        edits: &FieldEdits,
    ) -> Result<()> {
        let ends = model.relations().flat_map(|rule| [(rule.parent, rule.parent_key), (rule.child, rule.child_key)]);
        for (_, key) in ends.filter(|end| end.0 == table) {
            for (name, (new, _)) in &edits.change {
                let Some(old) = cursor.layout().field_named(name).map(|nth| &cursor.layout().fields[nth]) else {
                    continue;
                };
                let is_keyed =
                    apace_table::renamed(model.get(key)?.text(key::EXPRESSION), &vec![(old.name.clone(), None)])
                        .is_none();
                if is_keyed && (new.kind != old.kind || new.length != 0 && new.length != old.length) {
                    let detail = format!("An integrity rule needs field {} as it is.", shown(name));
                    return Err(Error::new(AE_RESTRUCTURE_FAILED, detail));
                }
            }
        }
        Ok(())
    }
}
