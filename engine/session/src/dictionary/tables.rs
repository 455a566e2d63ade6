//! Opening a dictionary's tables by name, and adding and removing them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use apace_dictionary::slot::{database, table as slot};
use apace_dictionary::{DATABASE, Id, Kind, Model, Object, relative_path, resolved_path, shown};
use apace_storage::{FieldDefinition, Membership, Sharing, TableFile, find_path, path_to_bytes};
use apace_table::{ColumnRule, Cursor, Event, Placement, Table, TableType, TextMode, design_table};
use apace_value::ace::*;
use apace_value::{CodePage, Error, Result};

use super::hooks::TableHooks;
use super::{Database, constraints, structure};
use crate::catalog::open_any_file;
use crate::{TableOptions, files, paths};

/// As `AdsDDAddTable` takes them.
pub struct AddedTable<'a> {
    /// Empty for the file's.
    pub name: &'a [u8],
    pub path: &'a [u8],
    pub options: TableOptions,
    /// Separated by semicolons.
    pub index_files: &'a [u8],
    pub comment: &'a [u8],
}

/// A name may come with the extension of a table.
pub(super) fn find<'m>(model: &'m Model, name: &[u8]) -> Result<&'m Object> {
    model.table_or_view(name).or_else(|missing| model.table_or_view(without_extension(name)).or(Err(missing)))
}

fn without_extension(name: &[u8]) -> &[u8] {
    match name.split_last_chunk::<4>() {
        Some((stem, last)) if [b".adt", b".dbf"].iter().any(|known| last.eq_ignore_ascii_case(*known)) => stem,
        _ => name,
    }
}

/// What a table is called that is made under this file name.
fn name_for(file: &[u8]) -> &[u8] {
    without_extension(file.rsplit(|byte| b"/\\".contains(byte)).next().unwrap_or(file))
}

/// The dictionary decides the type and the character set.
pub(super) fn options_of(object: &Object, wanted: TableOptions) -> TableOptions {
    let text = match (wanted.text, object.has_option(ADS_DD_TABLE_IS_OEM)) {
        (TextMode::Utf8(None), true) => TextMode::Utf8(CodePage::from_name("cp437")),
        (TextMode::Utf8(page), _) => TextMode::Utf8(page),
        (_, true) => TextMode::Oem,
        (_, false) => TextMode::Ansi,
    };
    TableOptions { table_type: object.table_type(), text, ..wanted }
}

pub(super) fn exclusively() -> TableOptions {
    TableOptions { exclusive: true, ..Default::default() }
}

/// Without rights, rules, or the index files besides the structural one.
pub(super) fn open_bare(model: &Model, object: &Object, wanted: TableOptions) -> Result<Table> {
    if object.has_option(ADS_DD_TABLE_ENCRYPTED) {
        return Err(Error::new(AE_TABLE_ENCRYPTED, format!("The {object} is encrypted, and Apace does not decrypt.")));
    }
    open_any_file(&model.file_of(object), &options_of(object, wanted))
}

pub(super) fn mark_as_member(model: &Model, id: Id, file: &TableFile) -> Result<()> {
    let dictionary = relative_path(file.path().parent().unwrap_or(file.path()), model.path());
    file.set_membership(Some(&Membership { dictionary, id: id as u32 }))
}

/// The table whose file this is.
pub(super) fn member_at<'m>(model: &'m Model, path: &Path) -> Option<&'m Object> {
    let real = |path: &Path| find_path(path)?.canonicalize().ok();
    let path = real(path)?;
    let is_alike =
        |own: &PathBuf| own.file_name().zip(path.file_name()).is_some_and(|(own, name)| own.eq_ignore_ascii_case(name));
    model
        .all(Kind::Table)
        .find(|table| Some(model.file_of(table)).filter(is_alike).and_then(|own| real(&own)).as_ref() == Some(&path))
}

/// Takes an ADT out of a dictionary that is no longer there.
pub fn free_table(name: &[u8]) -> Result<()> {
    let path = TableType::Adt.complete(&paths::absolute(&paths::from_client(name))?);
    let freed = TableFile::open(&path, Sharing::Exclusive).and_then(|file| file.set_membership(None));
    freed.map_err(|error| Error::new(AE_FREETABLEFAILED, error.detail()))
}

impl Database {
    pub(crate) fn has_view(&self, name: &[u8]) -> Result<bool> {
        Ok(self.model()?.find(Kind::View, name).is_ok())
    }

    pub(crate) fn has_table(&self, name: &[u8]) -> Result<bool> {
        Ok(find(&*self.model()?, name).is_ok())
    }

    /// Those that the user may know of.
    pub(crate) fn table_names(&self) -> Result<Vec<Vec<u8>>> {
        let model = self.model()?;
        Ok(self.visible(&model, Kind::Table).map(|table| table.name.clone()).collect())
    }

    /// For reading, or with an event for a statement that only needs to write.
    pub(crate) fn open_table(&self, name: &[u8], wanted: TableOptions, event: Option<Event>) -> Result<Table> {
        let model = self.model()?;
        let object = find(&model, name)?;
        self.require_access(&model, object, event)?;
        if event.is_none()
            && let Some(table) = self.held_by_trigger(&model, object)
        {
            return Ok(table);
        }
        self.open_object(&model, object, wanted)
    }

    pub(super) fn require_access(&self, model: &Model, object: &Object, event: Option<Event>) -> Result<()> {
        let (right, code, verb) = match event {
            None => (ADS_PERMISSION_READ, AE_NO_READ_RIGHT, "read"),
            Some(Event::Insert) => (ADS_PERMISSION_INSERT, AE_RIGHT_NOT_GRANTED, "insert into"),
            Some(Event::Update) => (ADS_PERMISSION_UPDATE, AE_RIGHT_NOT_GRANTED, "update"),
            Some(Event::Delete) => (ADS_PERMISSION_DELETE, AE_RIGHT_NOT_GRANTED, "delete from"),
        };
        if self.held(model, object.id) & right == 0 {
            return Err(Error::new(code, format!("The user lacks the right to {verb} {object}.")));
        }
        Ok(())
    }

    /// For `AdsOpenTable`.
    pub(crate) fn open_directly(&self, name: &[u8], wanted: TableOptions) -> Result<Table> {
        let model = self.model()?;
        let object = find(&model, name)?;
        let is_bound = model.verifies_rights() && !model.is_administrator(self.user());
        if is_bound && object.has_option(ADS_DD_TABLE_STATIC_CURSOR_ONLY) {
            return Err(Error::new(AE_TABLE_IS_SQL_ONLY, format!("The {object} has permission level 3.")));
        }
        self.open_table(name, wanted, None)
    }

    /// Exclusively, for a user who may alter it, or with `may_only_use` has any right on it.
    pub(crate) fn open_whole(&self, name: &[u8], wanted: TableOptions, may_only_use: bool) -> Result<Table> {
        let model = self.model()?;
        let object = find(&model, name)?;
        if !may_only_use || self.held(&model, object.id) == 0 {
            self.require(&model, object, ADS_PERMISSION_ALTER)?;
        }
        let opener = if may_only_use { self.clone() } else { self.privileged() };
        opener.open_object(&model, object, TableOptions { exclusive: true, ..wanted })
    }

    pub(super) fn open_object(&self, model: &Arc<Model>, object: &Object, wanted: TableOptions) -> Result<Table> {
        if object.kind == Kind::View {
            return Err(Error::new(AE_SQL_NOT_ALLOWED_ON_VIEW, format!("The {object} is no table.")));
        }
        let missing = || {
            let mut files = model.children(object.id, Kind::IndexFile).chain([object]).map(|file| model.file_of(file));
            files.find(|path| find_path(path).is_none())
        };
        if !object.slots.has(slot::NO_AUTO_CREATE) && missing().is_some() {
            // Under the dictionary's lock, so that two programs do not both make them.
            self.change(|model| structure::make_missing_files(model, model.get(object.id)?))?;
        }
        let table = self.connection.transactions().join(open_bare(model, object, wanted)?);
        // Writes would pass an absent index by, and with it any unique key.
        if let Some(path) = missing() {
            let detail = format!("{}, an index file of {object}, is missing.", path.display());
            return Err(Error::new(AE_NO_SUCH_FILE, detail));
        }
        let hooks = TableHooks::new(self, model, object, &table);
        Ok(table.with_hooks(Some(Arc::new(hooks))))
    }

    /// A DBF has no mark of its dictionary, and its path must be no way around the rights on it.
    pub(crate) fn check_free(&self, table: &Table) -> Result<()> {
        let model = self.model()?;
        let is_bound = model.verifies_rights() && !model.is_administrator(self.user());
        match is_bound.then(|| member_at(&model, table.file().path())).flatten() {
            Some(member) => Err(Error::new(AE_CANNOT_OPEN_DATABASE_TABLE, format!("Open {member} by its name."))),
            None => Ok(()),
        }
    }

    /// Whether a new table goes into the dictionary. As in the vendor's engine, a user who may add none gets a free one.
    pub(crate) fn takes_table(&self, placement: Placement) -> Result<bool> {
        let model = self.model()?;
        match placement {
            Placement::Free | Placement::Strict => Ok(false),
            Placement::InDatabase => self.require_create(&model, Kind::Table).map(|()| true),
            Placement::Usual => Ok(model.is_administrator(self.user())),
        }
    }

    pub(crate) fn place_for(&self, file: &[u8], table_type: TableType) -> Result<PathBuf> {
        let model = self.model()?;
        let folder = resolved_path(model.folder(), model.database().text(database::TABLE_PATH));
        Ok(table_type.complete(&folder.join(paths::from_client(file))))
    }

    /// Fails if a new file there would replace a table of the dictionary.
    pub(crate) fn check_vacant(&self, path: &Path) -> Result<()> {
        member_at(&*self.model()?, path).map_or(Ok(()), |member| {
            Err(Error::new(AE_INVALID_OBJECT_NAME, format!("{} is the file of {member}.", path.display())))
        })
    }

    /// Gives the table's name, which is `name` unless that is empty. The table is closed.
    pub(crate) fn create_table(
        &self,
        [file, name]: [&[u8]; 2],
        options: TableOptions,
        (fields, memo_size): (Vec<FieldDefinition>, u16),
        rules: &[ColumnRule],
    ) -> Result<Vec<u8>> {
        let (name, path) =
            (if name.is_empty() { name_for(file) } else { name }, self.place_for(file, options.table_type)?);
        let design = design_table(options.for_open(), fields, memo_size)?;
        self.check_vacant(&path)?;
        let mut made = Vec::new();
        let enlisted = self.change(|model| {
            self.require_create(model, Kind::Table)?;
            model.free_name(DATABASE, Kind::Table, name)?;
            let table = Table::create(&path, &design, options.for_open())?;
            made = table.file().paths();
            let id = self.enlist(model, name, &mut Cursor::for_table(table.clone(), true)?)?;
            if memo_size != 0 {
                model.get_mut(id)?.slots.set_short(slot::MEMO_SIZE, memo_size);
            }
            constraints::store_rules(model, id, table.layout(), rules)?;
            constraints::Rules::new(model, id, &table, &self.connection.settings()?)?.check_fit()?;
            mark_as_member(model, id, table.file())
        });
        enlisted.map(|()| name.to_vec()).inspect_err(|_| made.iter().for_each(|path| _ = files::delete(path)))
    }

    fn enlist(&self, model: &mut Model, name: &[u8], cursor: &mut Cursor) -> Result<Id> {
        if model.database().slots.has(database::ENCRYPTS_NEW_TABLES) {
            let detail = "The dictionary encrypts new tables, which Apace does not. Set ENCRYPT_NEW_TABLE to FALSE.";
            return Err(Error::new(AE_NOT_IMPLEMENTED, detail));
        }
        let table = cursor.own_table()?.clone();
        let path = relative_path(model.folder(), table.file().path());
        let object = model.add_table(name, table.options().table_type, &path)?;
        object.set_option(ADS_DD_TABLE_IS_OEM, table.options().text == TextMode::Oem);
        let id = object.id;
        self.take_ownership(model, id);
        structure::record_fields(model, id, table.layout())?;
        structure::record_orders(model, id, &cursor.all_orders()?).map(|()| id)
    }

    pub fn add_table(&self, added: &AddedTable) -> Result<()> {
        let name = if added.name.is_empty() { name_for(added.path) } else { added.name };
        let options = TableOptions { exclusive: added.options.table_type == TableType::Adt, ..added.options };
        let (table, id) = self.change(|model| {
            self.require_create(model, Kind::Table)?;
            model.free_name(DATABASE, Kind::Table, name)?;
            let table = open_any_file(&model.folder().join(paths::from_client(added.path)), &options)?;
            if table.file().membership()?.is_some() || member_at(model, table.file().path()).is_some() {
                let detail = format!("{} is in a data dictionary already.", shown(added.path));
                return Err(Error::new(AE_DD_REQUEST_NOT_COMPLETED, detail));
            }
            let mut cursor = Cursor::for_table(table.clone(), true)?;
            for file in added.index_files.split(|&byte| byte == b';').filter(|file| !file.trim_ascii().is_empty()) {
                cursor.open_index(&index_path(model, file.trim_ascii()))?;
            }
            let id = self.enlist(model, name, &mut cursor)?;
            model.get_mut(id)?.comment = added.comment.to_vec();
            Ok((table, id))
        })?;
        mark_as_member(&*self.model()?, id, table.file()).inspect_err(|_| _ = self.forget(id))
    }

    fn forget(&self, id: Id) -> Result<()> {
        self.change(|model| {
            model.remove(id);
            Ok(())
        })
    }

    /// Fails unless the table could be removed, were it closed.
    pub fn check_removable(&self, name: &[u8]) -> Result<()> {
        let model = self.model()?;
        let object = model.find(Kind::Table, &find(&model, name)?.name)?;
        self.require(&model, object, ADS_PERMISSION_DROP).and_then(|()| model.check_unrelated(object))
    }

    pub fn remove_table(&self, name: &[u8], deletes_files: bool) -> Result<()> {
        self.check_removable(name)?;
        let model = self.model()?;
        let object = find(&model, name)?;
        let mut paths: Vec<_> = model.children(object.id, Kind::IndexFile).map(|file| model.file_of(file)).collect();
        match open_bare(&model, object, TableOptions { allow_missing_memo: true, ..exclusively() }) {
            Err(error) if error.code() == AE_NO_SUCH_FILE => self.forget(object.id)?,
            opened => {
                let mut cursor = Cursor::for_table(opened?, true)?;
                paths.extend(cursor.paths());
                // A free table that the dictionary still lists opens either way, so the mark goes first.
                let file = cursor.own_table()?.file();
                file.set_membership(None)?;
                self.forget(object.id).inspect_err(|_| _ = mark_as_member(&model, object.id, file))?;
            }
        }
        paths
            .iter()
            .filter(|_| deletes_files)
            .filter_map(|path| find_path(path))
            .try_for_each(|path| files::delete(&path))
    }
}

/// A bare name stays one, and so lies beside the table.
pub(super) fn index_path(model: &Model, name: &[u8]) -> PathBuf {
    let path = paths::from_client(name);
    if path.components().count() > 1 { model.folder().join(path) } else { path }
}

pub(super) fn file_name(path: &Path) -> Vec<u8> {
    path_to_bytes(path.file_name().unwrap_or_default().as_ref())
}
