//! Making the orders of a file again.

use std::sync::Arc;

use apace_storage::index::{Content, Definition, IndexFile, IndexFormat};
use apace_value::{Error, Result, ace};

use super::plan::Plan;
use super::progress::Progress;
use super::renames::renamed;
use super::{IndexOrder, field_numbers};
use crate::Cursor;
use crate::recovery::Rebuild;

/// An order that was built under another language is built again under the site's.
pub(super) fn is_cured_by_reindex(error: &Error) -> bool {
    error.code() == ace::AE_INDEX_COLLATION_MISMATCH
}

impl Cursor {
    /// Rebuilds the selected order's file, or else every open one. An ADI takes the page size, unless that is 0.
    pub fn reindex(&mut self, page_size: u32) -> Result<()> {
        let format = (self.layout.is_adt && page_size != 0).then(|| IndexFormat::adi(page_size)).transpose()?;
        self.orders.is_reindexing = true;
        let held = self.exclusive_file();
        (self.orders.is_reindexing, self.edit.is_checked) = (false, false);
        held?;
        let files = self.selected().map_or_else(|_| self.orders.files(), |open| vec![open.order.file.clone()]);
        let rebuild = Rebuild { cures_orders: files.len() == self.orders.files().len(), ..Rebuild::of(&files) };
        self.rebuilding(rebuild, |cursor| {
            files.iter().try_for_each(|file| cursor.rebuild_file(file, format.unwrap_or(file.format()), true))
        })
    }

    /// Gives an ADI larger pages if a new order's keys need them.
    pub(super) fn make_room_for_keys(&mut self, file: &Arc<IndexFile>, key_length: usize) -> Result<()> {
        if key_length <= file.format().longest_key() {
            return Ok(());
        }
        let loses_keys =
            self.orders.open.iter().any(|open| open.order.file.id() == file.id() && open.order.is_custom());
        if loses_keys || !file.is_held_exclusively() {
            let cause = format!(
                "Keys of {key_length} bytes need larger pages than {} has. It is shared, or has a custom order",
                file.path().display()
            );
            return Err(Error::new(ace::AE_KEY_EXCEEDS_PAGE_SIZE, cause));
        }
        self.rebuild_file(file, IndexFormat::adi_for(key_length), true)
    }

    /// After all rows were rewritten. A cancelled build would leave an order wrong, so the callback cannot cancel.
    pub(crate) fn rebuild_keys(&mut self) -> Result<()> {
        self.orders.files().iter().map(|file| self.rebuild_file(file, file.format(), false)).fold(Ok(()), Result::and)
    }

    /// After the table's fields have changed. An order that cannot be built is deleted, and the first is reported.
    pub(crate) fn rebuild_structural_index(&mut self, renames: &super::Renames) -> Result<()> {
        self.own_table()?.file().set_index_flag(true)?;
        self.load_orders();
        self.orders.obstacle.clone().filter(crate::recovery::is_io_fault).map_or(Ok(()), Err)?;
        let Some(file) = self.orders.files().pop() else { return Ok(()) };
        let table = self.own_table()?.clone();
        for open in &mut self.orders.open {
            let mut tag = open.order.tag.clone();
            if tag.format.is_adi() {
                let new_names: Vec<_> = renames.iter().map(|(_, new)| new.as_deref()).collect();
                tag.definition = field_numbers::renumbered(&tag.definition, &new_names, table.layout());
            } else {
                for text in [&mut tag.definition.expression, &mut tag.definition.condition] {
                    *text = renamed(text, renames).unwrap_or_else(|| text.clone());
                }
            }
            open.order = Arc::new(IndexOrder::bind(&table, file.clone(), tag, &self.orders.settings, true));
        }
        let failure = |order: &IndexOrder| {
            let plan = self.plan_again(order);
            // Shortened fields can make a candidate order's keys collide.
            let scan = |plan: Plan| plan.finish(plan.scan(&table, &mut Progress::new(false))?).map(drop);
            let error = plan.and_then(|plan| if plan.is_candidate { scan(plan) } else { Ok(()) }).err()?;
            let cause =
                format!("The table is changed, but lost order {}. {}", order.name().escape_ascii(), error.detail());
            Some(Error::new(error.code(), cause))
        };
        // Refused appends leave blank deleted rows, which must not cost the table its key.
        let spared = |open: &super::OpenOrder| {
            let mut tag = open.order.tag.clone();
            if tag.format.is_adi() || !tag.definition.condition.is_empty() {
                return None;
            }
            failure(&open.order).filter(|error| error.code() == ace::AE_DUPLICATE_KEYS)?;
            tag.definition.condition = b"!Deleted()".into();
            Some(Arc::new(IndexOrder::bind(&table, file.clone(), tag, &self.orders.settings, true)))
        };
        let orders: Vec<_> =
            self.orders.open.iter().map(|open| (open.id, spared(open).unwrap_or_else(|| open.order.clone()))).collect();
        let lost: Vec<_> = orders.iter().filter_map(|(id, order)| Some((*id, failure(order)?))).collect();
        self.orders.open.iter_mut().zip(orders).for_each(|(open, (_, order))| open.order = order);
        self.orders.open.retain(|open| lost.iter().all(|(id, _)| *id != open.id));
        match self.orders.open.is_empty() {
            true => self.delete_file(file, true),
            false => self.rebuild_file(&file, file.format(), false),
        }?;
        lost.into_iter().next().map_or(Ok(()), |(_, error)| Err(error))
    }

    fn plan_again(&self, order: &IndexOrder) -> Result<Plan> {
        if order.marks_deleted_rows() {
            // An ordinary order gives the same answers.
            let definition = Definition { content: Content::Keys, ..order.definition().clone() };
            return self.plan_order(definition, order.format(), false);
        }
        if let Err(error) = order.check_keys()
            && (order.definition().content != Content::Keys || error.code() == ace::AE_INDEX_OF_ANOTHER_COLLATION)
        {
            return Err(error);
        }
        self.plan_order(order.definition().clone(), order.format(), order.is_candidate())
    }

    fn rebuild_file(&mut self, file: &Arc<IndexFile>, format: IndexFormat, may_cancel: bool) -> Result<()> {
        let table = self.own_table()?.clone();
        let is_own = |order: &IndexOrder| order.file.id() == file.id();
        file.rewrite(
            format,
            self.orders.open.iter().filter(|open| is_own(&open.order)).map(|open| {
                let (plan, mut progress) = (self.plan_again(&open.order)?, Progress::new(may_cancel));
                let built = plan.finish(plan.scan(&table, &mut progress)?)?;
                progress.report(1, 1).map(|()| built)
            }),
        )?;
        let settings = self.orders.settings.clone();
        for (open, mut tag) in self.orders.open.iter_mut().filter(|open| is_own(&open.order)).zip(file.tags()?) {
            tag.definition.name = open.order.name().to_vec();
            open.order = Arc::new(IndexOrder::bind(&table, file.clone(), tag, &settings, open.order.is_structural));
            open.position = Default::default();
        }
        Ok(())
    }
}
