//! The `system.` tables. They show what the user may know, and NULL for the rest.

use apace_dictionary::{Id, Kind, Model, Object, Property, ROLES, Rights, Target, User};
use apace_expr::{Type, Value};
use apace_table::Listing;
use apace_value::ace::*;
use apace_value::{FieldType, Result};

use super::Database;
use super::grants::CREATABLE;
use super::properties::to_wide;
use super::system_columns::{Column, Source, TABLES};

const RIGHTS: [(&str, u32); 10] = [
    ("Select", ADS_PERMISSION_READ),
    ("Update", ADS_PERMISSION_UPDATE),
    ("Insert", ADS_PERMISSION_INSERT),
    ("Delete", ADS_PERMISSION_DELETE),
    ("Execute", ADS_PERMISSION_EXECUTE),
    ("Access", ADS_PERMISSION_LINK_ACCESS),
    ("Inherit", ADS_PERMISSION_INHERIT),
    ("Create", ADS_PERMISSION_CREATE),
    ("Alter", ADS_PERMISSION_ALTER),
    ("Drop", ADS_PERMISSION_DROP),
];

/// The rows of `system.objects`: each table, its parent, its order and its key.
const DIRECTORY: [[&str; 4]; 21] = [
    ["dictionary", "", "", ""],
    ["tables", "", "Name", "Name"],
    ["columns", "tables", "Parent,Field_Num", "Parent,Name"],
    ["users", "", "Name", "Name"],
    ["usergroups", "", "Name", "Name"],
    ["usergroupmembers", "", "User_Name", "Group_Name,User_Name"],
    ["indexfiles", "tables", "Name", "Parent,Name"],
    ["indexes", "tables", "Name", "Parent,Index_File_Name,Name"],
    ["permissions", "", "Object_Type,Name", "Grantee,Parent,Name"],
    ["relations", "", "Name", "Name"],
    ["views", "", "Name", "Name"],
    ["storedprocedures", "", "Name", "Name"],
    ["links", "", "Name", "Name"],
    ["triggers", "tables", "Name", "Trig_TableName,Name"],
    ["fts", "", "", ""],
    ["effectivepermissions", "", "Object_Type,Name", "Grantee,Parent,Name"],
    ["publications", "", "Name", "Name"],
    ["publicationarticles", "publications", "Parent,Name", "Parent,Name"],
    ["subscriptions", "", "Name", "Name"],
    ["functions", "packages", "Package,Name", "Package,Name"],
    ["packages", "", "Name", "Name"],
];

pub(super) const fn chars(width: u32) -> Type {
    Type::sized(FieldType::CiChar, width)
}

/// Empty text is NULL.
pub(super) fn text(text: &[u8]) -> Value<'static> {
    if text.is_empty() { Value::Null } else { text.to_vec().into() }
}

fn parent_name<'m>(model: &'m Model, object: &Object) -> &'m [u8] {
    model.get(object.parent).ok().filter(|parent| parent.kind != Kind::Database).map_or(&[], |parent| &parent.name)
}

impl Database {
    /// By the name after `system.`.
    pub(crate) fn system_table(&self, name: &[u8]) -> Result<Option<Listing>> {
        let (model, name) = (self.model()?, name.to_ascii_lowercase());
        Ok(match &name[..] {
            b"permissions" => Some(self.permission_rows(&model, false)),
            b"effectivepermissions" => Some(self.permission_rows(&model, true)),
            b"usergroupmembers" => Some(self.member_rows(&model)),
            b"objects" => Some(Listing::new(
                &["System_Table", "Parent_Table", "Order_By", "Primary_Key"].map(|column| (column, chars(200))),
                DIRECTORY.iter().map(|row| row.map(|word| text(word.as_bytes())).into()).collect(),
            )),
            _ => TABLES
                .iter()
                .find(|table| table.0.as_bytes() == name)
                .map(|table| self.object_rows(&model, table.1, table.2)),
        })
    }

    /// The parts of a table follow the order of the tables.
    fn listed<'m>(&self, model: &'m Model, kind: Kind) -> Vec<&'m Object> {
        let mut objects: Vec<_> =
            if kind == Kind::Database { vec![model.database()] } else { model.all(kind).collect() };
        objects.retain(|object| self.sees(model, object));
        match kind {
            Kind::Field | Kind::Key => {
                objects.sort_by_key(|part| (part.parent, part.info1.filter(|_| kind == Kind::Field)))
            }
            Kind::IndexFile | Kind::Function | Kind::Trigger => objects.sort_by_key(|part| part.parent),
            _ => {}
        }
        objects
    }

    fn object_rows(&self, model: &Model, kind: Option<Kind>, columns: &[Column]) -> Listing {
        let objects = kind.map_or(Vec::new(), |kind| self.listed(model, kind));
        let row = |object| columns.iter().map(|column| self.cell(model, object, column)).collect();
        let mut rows: Vec<Vec<_>> = objects.into_iter().map(row).collect();
        if kind == Some(Kind::Group) {
            rows.extend(ROLES.map(|(_, role)| vec![text(role.as_bytes()), Value::Null, Value::Null]));
        }
        Listing::new(&columns.iter().map(|&(name, ty, _)| (name, ty)).collect::<Vec<_>>(), rows)
    }

    fn cell(&self, model: &Model, object: &Object, &(_, ty, source): &Column) -> Value<'static> {
        let read = |id| self.read_property(model, object, object.kind.property(id).ok()?).ok()?;
        let value = match source {
            Source::Name => text(&object.name),
            Source::Parent => text(parent_name(model, object)),
            Source::Zero => Value::integer(0),
            Source::Nothing => Value::Null,
            Source::Property(id) => match read(id) {
                Some(Property::Number(flag)) if ty == Type::LOGICAL => Value::Logical(flag != 0),
                Some(Property::Number(number)) if ty == Type::SHORT => {
                    Value::integer((number as i16).max(-i16::MAX).into())
                }
                Some(Property::Number(number)) => Value::integer((number as i32).into()),
                Some(Property::Text(text)) if ty.kind == FieldType::NMemo => to_wide(&text).into(),
                Some(Property::Text(bytes) | Property::Bytes(bytes)) => bytes.into(),
                Some(Property::File(_) | Property::Folder(_)) | None => Value::Null,
            },
        };
        match value {
            Value::Bytes(long) if ty.kind == FieldType::CiChar && long.len() > ty.width as usize => {
                text(&long[..ty.width as usize])
            }
            value => value,
        }
    }

    fn member_rows(&self, model: &Model) -> Listing {
        let users = self.listed(model, Kind::User);
        let rows = model.groups().flat_map(|(group, name)| {
            users
                .iter()
                .filter(move |user| model.is_member(user.id, group))
                .map(move |user| vec![text(&user.name), text(name)])
        });
        Listing::new(&[("User_Name", chars(50)), ("Group_Name", chars(100))], rows.collect())
    }

    /// A row for each user or group and each thing that has rights: 0 for a right that it lacks, 1 for one that it
    /// has, 2 for one that it may pass on, and NULL for one that does not apply.
    fn permission_rows(&self, model: &Model, is_effective: bool) -> Listing {
        let kinds = [
            Kind::Table,
            Kind::Field,
            Kind::View,
            Kind::Procedure,
            Kind::Function,
            Kind::Package,
            Kind::Link,
            Kind::User,
            Kind::Group,
        ];
        let described = |object: &Object| {
            (Target::Object(object.id), object.kind as u32, text(&object.name), text(parent_name(model, object)))
        };
        let mut targets: Vec<_> = kinds.into_iter().flat_map(|kind| self.listed(model, kind)).map(described).collect();
        targets.extend(
            ROLES.map(|(id, name)| (Target::Object(id), Kind::Group as u32, text(name.as_bytes()), Value::Null)),
        );
        targets.push(described(model.database()));
        targets.extend(CREATABLE.map(|(kind, name)| (Target::New(kind), kind, text(name.as_bytes()), Value::Null)));
        let users = self.listed(model, Kind::User).into_iter().map(|user| (user.id, &user.name[..], true));
        let mut rows = Vec::new();
        for (holder, grantee, is_user) in users.chain(model.groups().map(|(id, name)| (id, name, false))) {
            for (target, kind, name, parent) in &targets {
                let inherits = is_user && *kind != Kind::Field as u32;
                let possible = model.possible_rights(*target) | if inherits { ADS_PERMISSION_INHERIT } else { 0 };
                let rights = shown_rights(model, holder, *target, is_user && is_effective);
                let level = |(_, bit): (_, u32)| match possible & bit {
                    0 => Value::Null,
                    _ => Value::integer(i64::from(rights.held & bit != 0) + i64::from(rights.grantable & bit != 0)),
                };
                let head = [name.clone(), Value::integer((*kind).into()), parent.clone(), text(grantee)];
                rows.push(head.into_iter().chain(RIGHTS.map(level)).collect());
            }
        }
        let head =
            [("Name", chars(200)), ("Object_Type", Type::INTEGER), ("Parent", chars(200)), ("Grantee", chars(100))];
        Listing::new(&[&head[..], &RIGHTS.map(|(name, _)| (name, Type::INTEGER))].concat(), rows)
    }
}

fn shown_rights(model: &Model, holder: Id, target: Target, with_groups: bool) -> Rights {
    match target {
        // Nobody is granted anything on a role.
        Target::Object(..0) if holder != apace_dictionary::ADMINS => Rights::default(),
        _ if with_groups => model.rights(User::Named(holder), target),
        _ => model.granted_rights(holder, target),
    }
}
