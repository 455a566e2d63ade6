//! The index files that a cursor has open. The structural one opens at first need, so a scan never pays for it.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use apace_storage::index::{Content, IndexFile, IndexFormat, Tag};
use apace_storage::{FileId, FileSystem, Files, find_path};
use apace_value::{Error, Result, ace};

use super::table_files::is_readable;
use super::table_files::of_another_table_type;
use super::{IndexOrder, OpenOrder, OrderId};
use crate::recovery::Rebuild;
use crate::{Action, Compiled, Cursor, ExpressionSettings, Purpose, TableType};

/// Counts the tags that this process has added to structural files, which other cursors must then keep up to date.
static STRUCTURAL_CHANGES: AtomicU64 = AtomicU64::new(1);

pub fn structural_changes() -> u64 {
    STRUCTURAL_CHANGES.load(Ordering::Acquire)
}

#[derive(Default)]
pub(crate) struct Orders {
    /// A file's orders lie together.
    pub(super) open: Vec<OpenOrder>,
    /// The one that moves follow, while a call on its handle lasts.
    selected: Option<usize>,
    /// Why the structural index is not among them.
    pub(super) obstacle: Option<Error>,
    loaded_at: u64,
    /// A cancelled append is being written.
    pub(crate) is_abandoning: bool,
    pub(super) is_reindexing: bool,
    pub(crate) takes_duplicates: bool,
    /// A recovery's cursor uses the files that others in this process hold exclusively.
    pub(super) joins_held_files: bool,
    /// Where the journal has these files and settings.
    pub(crate) note: Cell<Option<u32>>,
    /// The files that this cursor made. It may add tags to them even while it shares the table.
    pub(super) made: Vec<FileId>,
    /// The file that was made for a live cursor's ORDER BY.
    pub(super) statement_file: Option<FileId>,
    pub(super) settings: ExpressionSettings,
}

impl Orders {
    #[inline]
    pub fn is_selecting(&self) -> bool {
        self.selected.is_some()
    }

    #[inline]
    pub fn selected(&self) -> Result<&OpenOrder> {
        self.selected.and_then(|nth| self.open.get(nth)).ok_or_else(no_order)
    }

    #[inline]
    pub fn selected_mut(&mut self) -> Result<&mut OpenOrder> {
        self.selected.and_then(|nth| self.open.get_mut(nth)).ok_or_else(no_order)
    }

    pub(crate) fn with_id(&mut self, id: OrderId) -> Option<&mut OpenOrder> {
        self.open.iter_mut().find(|open| open.id == id)
    }

    /// The rows that the selected order comes to next.
    pub fn rows_ahead(&self, is_forward: bool) -> impl Iterator<Item = u32> {
        let ahead = self.selected().ok().map(|open| open.position.records_ahead(open.as_stored(is_forward)));
        ahead.into_iter().flatten().map(|number| number.wrapping_sub(1))
    }

    /// Each once.
    pub(crate) fn files(&self) -> Vec<Arc<IndexFile>> {
        let mut files: Vec<_> = self.open.iter().map(|open| open.order.file.clone()).collect();
        files.dedup_by_key(|file| file.id());
        files
    }

    /// Of all but the structural file.
    pub(crate) fn other_paths(&self) -> Vec<PathBuf> {
        let others = self.open.iter().filter(|open| !open.order.is_structural);
        let mut paths: Vec<_> = others.map(|open| open.order.path().to_owned()).collect();
        paths.dedup();
        paths
    }

    pub(crate) fn structural_file(&self) -> Option<Arc<IndexFile>> {
        self.open.iter().find(|open| open.order.is_structural).map(|open| open.order.file.clone())
    }

    pub(super) fn file_at(&self, path: &Path) -> Option<Arc<IndexFile>> {
        let path = find_path(path)?.canonicalize().ok()?;
        self.files().into_iter().find(|file| file.path().canonicalize().is_ok_and(|own| own == path))
    }

    pub(super) fn close(&mut self, is_closed: impl Fn(&IndexOrder) -> bool) {
        self.selected = None;
        self.note.take();
        self.open.retain(|open| !is_closed(&open.order));
    }

    pub(super) fn add(&mut self, order: impl Into<Arc<IndexOrder>>) -> OrderId {
        let order = order.into();
        self.note.take();
        let last_of_file = self.open.iter().rposition(|open| open.order.file.id() == order.file.id());
        let (at, open) = (last_of_file.map_or(self.open.len(), |last| last + 1), OpenOrder::new(order));
        self.selected = self.selected.map(|nth| nth + usize::from(nth >= at));
        self.open.insert(at, open);
        self.open[at].id
    }

    pub(super) fn note_structural_change(&mut self) {
        STRUCTURAL_CHANGES.fetch_add(1, Ordering::AcqRel);
    }
}

#[cold]
fn no_order() -> Error {
    Error::new(ace::AE_INVALID_INDEX_HANDLE, "The index order is not open")
}

impl Cursor {
    /// For the orders that open from now on.
    pub fn set_key_settings(&mut self, settings: ExpressionSettings) {
        self.orders.settings = settings;
        self.orders.note.take();
    }

    pub(crate) fn key_settings(&self) -> &ExpressionSettings {
        &self.orders.settings
    }

    pub(crate) fn has_structural_index(&self) -> bool {
        self.orders.open.iter().any(|open| open.order.is_structural)
    }

    /// Brings the structural orders up to date with their file. False if there was no need.
    #[inline]
    pub(super) fn load_orders(&mut self) -> bool {
        let changes = STRUCTURAL_CHANGES.load(Ordering::Acquire);
        let is_due = std::mem::replace(&mut self.orders.loaded_at, changes) != changes;
        if is_due {
            self.orders.obstacle = self.load_structural_orders().err();
        }
        is_due
    }

    /// As [`Self::load_orders`], and asks the files whether another process has changed the structural tags.
    pub(super) fn load_orders_for_writing(&mut self) -> Result<bool> {
        let file = self.own_table()?.file();
        if !file.is_held_exclusively() {
            let known: Vec<_> =
                self.orders.open.iter().map(|open| &open.order).filter(|order| order.is_structural).collect();
            let is_known = |tag: &Tag| known.iter().any(|order| tag.is_same(&order.tag));
            let is_current = match known.first() {
                Some(order) => order.file.tags().map(|tags| tags.len() == known.len() && tags.iter().all(is_known))?,
                None => file.flagged_index()?.is_none(),
            };
            if !is_current {
                self.orders.loaded_at = 0;
            }
        }
        Ok(self.load_orders())
    }

    #[cold]
    fn load_structural_orders(&mut self) -> Result<()> {
        let Some(table) = self.table() else { return Ok(()) };
        let file = match self.orders.structural_file() {
            Some(file) => file,
            None => match table.file().flagged_index()? {
                Some(path) if is_readable(&path) => self.open_file(&path)?,
                Some(path) => {
                    return Err(Error::new(
                        ace::AE_NOT_IMPLEMENTED,
                        format!("{} is of a format that Apace lacks", path.display()),
                    ));
                }
                None if table.structural_path().exists() => self.open_file(&table.structural_path())?,
                None => return Ok(()),
            },
        };
        let found = table.orders_of(&file, &self.orders.settings, true)?;
        let is_same = |one: &IndexOrder, other: &IndexOrder| other.is_structural && one.tag.is_same(&other.tag);
        let selected = self.orders.selected().map(|open| open.id);
        self.orders.close(|own| own.is_structural && !found.iter().any(|order| is_same(order, own)));
        for order in found {
            if !self.orders.open.iter().any(|open| is_same(&order, &open.order)) {
                self.orders.add(order);
            }
        }
        _ = selected.map(|id| self.select_order(id));
        Ok(())
    }

    fn open_file(&self, path: &Path) -> Result<Arc<IndexFile>> {
        let table = self.own_table()?;
        match self.orders.joins_held_files {
            true => table.adopt_index_file(IndexFile::join(path, table.sharing())?),
            false => table.open_index_file(path),
        }
    }

    /// In the order of their numbers. A table that is open as NTX keeps a structural CDX up to date without showing it.
    pub fn orders(&mut self) -> impl Iterator<Item = &OpenOrder> {
        self.load_orders();
        let shows_structural = self.table().is_some_and(|table| table.options().table_type != TableType::Ntx);
        let cursor = &*self;
        cursor.orders.open.iter().filter(move |open| {
            open.order.definition().content != Content::FullText
                && !cursor.hides_order(&open.order)
                && (shows_structural || !open.order.is_structural)
        })
    }

    pub fn count_full_text_orders(&mut self) -> usize {
        self.load_orders();
        self.orders.open.iter().filter(|open| open.order.definition().content == Content::FullText).count()
    }

    pub fn order_with_key(&mut self, expression: &[u8], is_descending: bool) -> Result<Option<OrderId>> {
        let wanted = Compiled::new(self.own_table()?, expression, Purpose::Key, &self.orders.settings)?;
        let mut found = self.orders().filter(|open| open.order.has_key_expression(wanted.expr()));
        Ok(found.find(|open| open.order.definition().is_descending == is_descending).map(|open| open.id))
    }

    /// Makes moves and counts follow that order, until [`Self::select_natural_order`].
    #[inline]
    pub fn select_order(&mut self, id: OrderId) -> Result<()> {
        let place = self.orders.open.iter().position(|open| open.id == id);
        // A mirror's orders are all on the server.
        self.orders.selected = Some(place.or_else(|| self.mirror().map(|_| 0)).ok_or_else(no_order)?);
        Ok(())
    }

    #[inline]
    pub fn select_natural_order(&mut self) {
        self.orders.selected = None;
    }

    #[inline]
    pub fn selected(&self) -> Result<&OpenOrder> {
        self.orders.selected()
    }

    #[inline]
    pub fn selected_mut(&mut self) -> Result<&mut OpenOrder> {
        self.orders.selected_mut()
    }

    pub fn clear_scopes(&mut self) {
        self.orders.open.iter_mut().for_each(|open| open.scope = [None, None]);
    }

    /// Gives the file's orders, and whether it was open already.
    pub fn open_index(&mut self, name: &Path) -> Result<(Vec<OrderId>, bool)> {
        self.write_record()?;
        self.load_orders();
        let table = self.own_table()?;
        let is_ntx = table.options().table_type == TableType::Ntx;
        let path = table.index_path(name, table.usual_index_format());
        let known = self.orders.file_at(&path);
        let file = known.clone().map_or_else(|| self.open_file(&find_path(&path).unwrap_or(path)), Ok)?;
        if is_ntx != (file.format() == IndexFormat::Ntx) {
            return Err(of_another_table_type(table, &file));
        }
        if known.is_none() {
            let found = table.orders_of(&file, &self.orders.settings, false)?;
            // An expression that does not compile is refused, as it may be another table's.
            if let Some(error) =
                found.iter().filter_map(|order| order.keys.as_ref().err()).find(|error| error.code() < 4000)
            {
                return Err(error.clone());
            }
            file.watch_tags()?;
            found.into_iter().for_each(|order| _ = self.orders.add(order));
            self.edit.is_checked = false;
        }
        Ok((
            self.orders().filter(|open| open.order.file.id() == file.id()).map(|open| open.id).collect(),
            known.is_some(),
        ))
    }

    /// Opens what another cursor of the same table has open.
    pub fn open_indexes_of(&mut self, other: &Self) -> Result<()> {
        let others = other.orders.open.iter().filter(|open| !open.order.is_structural);
        others.map(|open| open.order.path()).try_for_each(|path| self.open_index(path).map(drop))
    }

    /// Closes the selected order's file.
    pub fn close_index(&mut self) -> Result<()> {
        self.check_no_transaction("close an index")?;
        let order = self.selected()?.order.clone();
        if order.is_structural || self.keeps_index(order.path()) {
            return Err(Error::new(ace::AE_AUTOOPEN_INDEX, order.path().display().to_string()));
        }
        self.write_record()?;
        self.orders.close(|other| other.file.id() == order.file.id());
        Ok(())
    }

    /// All but the structural one, those that a dictionary lists, and that of an ORDER BY.
    pub fn close_indexes(&mut self) -> Result<()> {
        self.check_no_transaction("close an index")?;
        self.write_record()?;
        let is_kept =
            |file: &Arc<IndexFile>| self.orders.statement_file == Some(file.id()) || self.keeps_index(file.path());
        let kept: Vec<_> = self.orders.files().into_iter().filter(is_kept).collect();
        self.orders.close(|order| !order.is_structural && kept.iter().all(|file| file.id() != order.file.id()));
        Ok(())
    }

    /// Deletes the selected order, and its file if it is the last there.
    pub fn delete_order(&mut self) -> Result<()> {
        self.check_no_transaction("delete an order")?;
        let name = self.selected()?.order.name().to_vec();
        self.permit(Action::RemoveOrder(&name))?;
        self.remove_selected_order()?;
        self.note_orders(None)
    }

    fn remove_selected_order(&mut self) -> Result<()> {
        let order = self.selected()?.order.clone();
        self.check_own(&order.file)?;
        if order.file.tags()?.len() > 1 {
            self.rebuilding(Rebuild::of([&order.file]), |_| order.file.remove_tag(order.name()))?;
            self.orders.close(|other| std::ptr::eq(other, &*order));
            if order.is_structural {
                self.orders.note_structural_change();
            }
            return Ok(());
        }
        let (file, is_structural) = (order.file.clone(), order.is_structural);
        drop(order);
        self.delete_file(file, is_structural)
    }

    pub(super) fn delete_file(&mut self, file: Arc<IndexFile>, is_structural: bool) -> Result<()> {
        let path = file.path().to_owned();
        self.orders.close(|other| other.file.id() == file.id());
        drop(file);
        if let Err(error) = Files.remove(&path) {
            self.orders.note_structural_change();
            return Err(Error::new(ace::AE_WRITE_FAILED, format!("Cannot delete {}: {error}", path.display())));
        }
        if is_structural { self.own_table()?.file().set_index_flag(false) } else { Ok(()) }
    }

    /// Others who have the file open would not notice a change of its tags.
    pub(super) fn check_own(&self, file: &IndexFile) -> Result<()> {
        if file.is_held_exclusively() || self.orders.made.contains(&file.id()) {
            return Ok(());
        }
        Err(Error::new(
            ace::AE_INDEX_SHARED,
            format!("Open the table exclusively to change the orders of {}", file.path().display()),
        ))
    }

    pub(crate) fn sync_indexes(&self) -> Result<()> {
        self.orders.files().iter().try_for_each(|file| file.sync())
    }
}
