//! Index handles, which stand for a table with one of its orders selected, and the relations that they join.

use std::ops::{Deref, DerefMut};

use apace_session::{Cursor, OrderId, Relation};
use apace_value::ace::{AE_CYCLIC_RELATION, AE_INVALID_HANDLE, AE_INVALID_INDEX_HANDLE};
use apace_value::{Error, Result};

use super::{Entry, FromHandle, Handle, Object, Table};

/// The other handles that a table's handle knows.
#[derive(Default)]
pub struct Links {
    /// Those given out so far.
    pub(super) indexes: Vec<(OrderId, Handle)>,
    /// With the child's index.
    pub(super) relations: Vec<(Handle, Relation)>,
}

/// A table, a cursor or an index: what can be moved through.
pub struct Order(Table);

/// As [`Order`], but only an index will do.
pub struct Index(Order);

impl FromHandle for Order {
    #[inline(always)]
    fn from_handle(handle: Handle) -> Result<Self> {
        let invalid = || handle.invalid(AE_INVALID_HANDLE, "table, cursor or index");
        let guard = handle.lock().ok_or_else(invalid)?;
        match *guard {
            Some(Entry { object: Object::Cursor(_), .. }) => Ok(Self(Table(guard))),
            Some(Entry { object: Object::Index(id), .. }) => {
                drop(guard);
                let mut table = handle.owner().and_then(|owner| Table::from_handle(owner).ok()).ok_or_else(invalid)?;
                table.rows()?.select_order(id).map_err(|_| invalid())?;
                Ok(Self(table))
            }
            _ => Err(invalid()),
        }
    }
}

impl FromHandle for Index {
    #[inline]
    fn from_handle(handle: Handle) -> Result<Self> {
        let order = Order::from_handle(handle).ok().filter(|order| order.is_in_index_order());
        order.map(Self).ok_or_else(|| handle.invalid(AE_INVALID_INDEX_HANDLE, "index"))
    }
}

impl Drop for Order {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.select_natural_order();
    }
}

macro_rules! stands_for_cursor {
    ($($name:ident),*) => {$(
        impl Deref for $name {
            type Target = Cursor;

            #[inline(always)]
            fn deref(&self) -> &Cursor {
                &self.0
            }
        }

        impl DerefMut for $name {
            #[inline(always)]
            fn deref_mut(&mut self) -> &mut Cursor {
                &mut self.0
            }
        }
    )*};
}

stands_for_cursor!(Order, Index);

impl Index {
    #[inline]
    pub fn moving<T>(self, action: impl FnOnce(&mut Cursor) -> Result<T>) -> Result<T> {
        self.0.moving(action)
    }
}

impl Order {
    /// Makes a move, which the related tables then follow.
    #[inline(always)]
    pub fn moving<T>(mut self, action: impl FnOnce(&mut Cursor) -> Result<T>) -> Result<T> {
        self.heed_statement_scope();
        let outcome = action(&mut self)?;
        if !self.0.links().relations.is_empty() {
            self.move_children()?;
        }
        Ok(outcome)
    }

    #[cold]
    fn move_children(mut self) -> Result<()> {
        let mut relations = std::mem::take(&mut self.0.links().relations);
        relations.retain(|(child, _)| child.owner().is_some());
        let keys: Result<Vec<_>> =
            relations.iter().map(|(child, relation)| Ok((*child, self.related_key(relation)?))).collect();
        self.0.links().relations = relations;
        drop(self);
        keys?.into_iter().try_for_each(|(child, key)| Index::from_handle(child)?.moving(|child| child.follow(key)))
    }
}

impl Table {
    #[inline(always)]
    pub fn moving<T>(self, action: impl FnOnce(&mut Cursor) -> Result<T>) -> Result<T> {
        Order(self).moving(action)
    }

    pub fn clear_relations(&mut self) {
        self.links().relations.clear();
    }

    #[inline(always)]
    fn links(&mut self) -> &mut Links {
        let Some(entry) = &mut *self.0 else { unreachable!() };
        &mut entry.links
    }
}

impl Handle {
    /// The table of an index, or else this handle.
    pub fn table(self) -> Self {
        let is_index = self.with(|entry| matches!(entry.object, Object::Index(_))).unwrap_or(false);
        self.owner().filter(|_| is_index).unwrap_or(self)
    }

    /// The handle of one of this table's orders: the same one each time.
    pub fn index(self, id: OrderId) -> Result<Self> {
        let known = |table: &mut Table| table.links().indexes.iter().find(|known| known.0 == id).map(|known| known.1);
        if let Some(handle) = known(&mut Table::from_handle(self)?) {
            return Ok(handle);
        }
        let handle = self.adopt(Object::Index(id))?;
        Table::from_handle(self)?.links().indexes.push((id, handle));
        Ok(handle)
    }

    /// Closes the handles of the orders that this table no longer has open.
    pub fn close_stale_indexes(self) -> Result<()> {
        let mut table = Table::from_handle(self)?;
        let open: Vec<_> = table.rows()?.orders().map(|open| open.id).collect();
        let stale: Vec<_> = table.links().indexes.extract_if(.., |(id, _)| !open.contains(id)).collect();
        drop(table);
        stale.into_iter().for_each(|(_, handle)| handle.close());
        Ok(())
    }

    /// Replaces any relation from this table to the child's, and brings the child into line.
    pub fn relate(self, child: Self, expression: &[u8], is_scoped: bool) -> Result<()> {
        Table::from_handle(self)?;
        Index::from_handle(child)?;
        if child.table().leads_to(self) {
            return Err(Error::new(AE_CYCLIC_RELATION, "The child would move its own parent."));
        }
        let mut parent = Table::from_handle(self)?;
        let relation = parent.relation(expression, is_scoped)?;
        parent.links().relations.retain(|(other, _)| other.owner() != child.owner());
        parent.links().relations.push((child, relation));
        parent.moving(|_| Ok(()))
    }

    /// The tables that follow this one's moves.
    pub(crate) fn related_tables(self) -> Vec<Self> {
        self.with(|entry| entry.links.relations.iter().flat_map(|(child, _)| child.owner()).collect())
            .unwrap_or_default()
    }

    fn leads_to(self, other: Self) -> bool {
        self == other || self.related_tables().into_iter().any(|child| child.leads_to(other))
    }
}
