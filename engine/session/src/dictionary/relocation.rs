//! Renaming and moving the files of tables and indexes.

use std::path::{Path, PathBuf};

use apace_dictionary::slot::{index, table as slot};
use apace_dictionary::{DATABASE, Id, Kind, Model, Object, relative_path};
use apace_storage::{find_path, path_from_bytes};
use apace_table::Cursor;
use apace_value::ace::*;
use apace_value::{Error, Result};

use super::tables::{exclusively, file_name, mark_as_member, open_bare};
use super::{Address, Database, objects};
use crate::paths;

impl Database {
    /// The table's file, its memos and its structural index, once it is known that nobody has them open.
    fn own_files(&self, model: &Model, table: &Object) -> Result<Vec<PathBuf>> {
        self.require(model, table, ADS_PERMISSION_ALTER)?;
        Ok(Cursor::for_table(open_bare(model, table, exclusively())?, true)?.paths())
    }

    pub(super) fn rename_with_files(&self, name: &[u8], new_name: &[u8]) -> Result<()> {
        let model = self.model()?;
        let table = model.find(Kind::Table, name)?;
        if !table.is_named(new_name) {
            model.free_name(DATABASE, Kind::Table, new_name)?;
        }
        if new_name.iter().any(|byte| br#"/\:*?"<>|"#.contains(byte)) {
            return Err(Error::new(
                AE_INVALID_OBJECT_NAME,
                "No file can have that name. Pass ADS_KEEP_TABLE_FILE_NAME.",
            ));
        }
        let renamed = |path: &Path| {
            path.with_file_name(path_from_bytes(new_name)).with_added_extension(path.extension().unwrap_or_default())
        };
        let moves =
            self.own_files(&model, table)?.into_iter().map(|path| (renamed(&path), path)).map(|(to, from)| (from, to));
        self.relocate(table.id, moves.collect(), |model| model.rename(table.id, new_name))
    }

    /// `index_files` go with a table, and `parent` is the table of an index file.
    pub fn move_files(
        &self,
        object_type: u32,
        name: &[u8],
        folder: &[u8],
        index_files: &[u8],
        parent: &[u8],
    ) -> Result<()> {
        let model = self.model()?;
        let kind = Kind::from_number(object_type).filter(|kind| matches!(kind, Kind::Table | Kind::IndexFile));
        let object =
            Address { kind: kind.ok_or_else(|| objects::bad_type(object_type))?, parent, name }.find(&model)?;
        let table = if object.kind == Kind::Table { object } else { model.get(object.parent)? };
        let (own, mut files) = (self.own_files(&model, table)?, Vec::new());
        let listed = index_files.split(|&byte| byte == b';').map(<[u8]>::trim_ascii).filter(|name| !name.is_empty());
        for name in if object.kind == Kind::Table { listed.collect() } else { vec![name] } {
            let path = model.file_of(model.find_in(table.id, Kind::IndexFile, name)?);
            files.push(find_path(&path).unwrap_or(path));
        }
        match object.kind {
            Kind::Table => files = files.into_iter().filter(|path| !own.contains(path)).chain(own.clone()).collect(),
            _ if own.contains(&files[0]) => return Err(Error::new(AE_AUTOOPEN_INDEX, "It must lie beside its table.")),
            _ => {}
        }
        let folder = model.folder().join(paths::from_client(folder));
        let folder = find_path(&folder)
            .ok_or_else(|| Error::new(AE_INVALID_PATH, format!("There is no folder {}.", folder.display())))?;
        let moves = files.into_iter().map(|path| (path.clone(), folder.join(path.file_name().unwrap_or_default())));
        self.relocate(table.id, moves.collect(), |_| Ok(()))
    }

    /// Moves each file, and points the dictionary at it. After a failure all are where they were.
    fn relocate(
        &self,
        table: Id,
        mut moves: Vec<(PathBuf, PathBuf)>,
        also: impl FnOnce(&mut Model) -> Result<()>,
    ) -> Result<()> {
        moves.retain(|(from, to)| find_path(to).as_ref() != Some(from));
        let mut done = 0;
        let moved = self.change(|model| {
            also(model)?;
            for (from, to) in &moves {
                let failed = |why: &dyn std::fmt::Display| {
                    Error::new(
                        AE_DD_REQUEST_NOT_COMPLETED,
                        format!("Cannot move {} to {}: {why}.", from.display(), to.display()),
                    )
                };
                if find_path(to).is_some() {
                    return Err(failed(&"there is such a file"));
                }
                let listed = model.children(table, Kind::IndexFile).chain(model.get(table));
                let listed = listed.into_iter().find(|object| find_path(&model.file_of(object)).as_ref() == Some(from));
                let (listed, stored) = (listed.map(|object| object.id), relative_path(model.folder(), to));
                crate::files::rename(from, to).map_err(|error| failed(&error))?;
                done += 1;
                match listed {
                    Some(id) if id == table => model.get_mut(id)?.slots.set_text(slot::PATH, &stored),
                    Some(id) => {
                        model.rename(id, &file_name(to))?;
                        model.get_mut(id)?.slots.set_text(index::PATH, &stored);
                    }
                    None => {}
                }
            }
            Ok(())
        });
        moved.inspect_err(|_| moves[..done].iter().for_each(|(from, to)| _ = crate::files::rename(to, from)))?;
        let model = self.model()?;
        mark_as_member(&model, table, open_bare(&model, model.get(table)?, Default::default())?.file())
    }
}
