//! What the vendor's engine keeps twice, and reads in place of the objects themselves.

use std::collections::BTreeMap;

use apace_table::TableType;
use apace_value::Result;

use crate::slot::{database, table, view};
use crate::{DATABASE, Id, Kind, Model, Object, Relation, Trigger};

/// The level that has triggers, functions and Visual FoxPro tables, and the first release that reads it.
const HIGHEST_LEVEL: (u32, &[u8]) = (4, b"8.1");
/// The vendor converts its enciphered rights on the way to this level.
const LEVEL_OF_NEW_RIGHTS: u32 = 3;

impl Model {
    /// Brings up to date those that the changes since `before` concern.
    pub(crate) fn summarize(&mut self, before: &Self) -> Result<()> {
        let has_changed = |model: &Self, kind| !model.all(kind).eq(before.all(kind));
        if has_changed(self, Kind::Trigger) {
            self.summarize_triggers()?;
        }
        if has_changed(self, Kind::Relation) {
            self.number_graphs()?;
        }
        let is_recent = |object: &Object| match object.kind {
            Kind::Table => object.table_type() == TableType::Vfp,
            kind => matches!(kind, Kind::Trigger | Kind::Function | Kind::Package),
        };
        let level = self.database().number(database::LEVEL);
        let may_rise = level >= LEVEL_OF_NEW_RIGHTS || self.all(Kind::Permission).next().is_none();
        if level < HIGHEST_LEVEL.0 && may_rise && self.objects.range(before.next_id..).any(|(_, new)| is_recent(new)) {
            self.set_level(HIGHEST_LEVEL)?;
        }
        Ok(())
    }

    pub(crate) fn set_level(&mut self, (level, release): (u32, &[u8])) -> Result<()> {
        let object = self.get_mut(DATABASE)?;
        object.info1 = Some(level as i32);
        object.slots.set_long(database::LEVEL, level);
        object.slots.set_text(database::LEAST_RELEASE, release);
        Ok(())
    }

    fn summarize_triggers(&mut self) -> Result<()> {
        let tables = self.all(Kind::Table).map(|owner| (owner.id, table::TRIGGER_TYPES, table::TRIGGER_OPTIONS));
        let views = self.all(Kind::View).map(|owner| (owner.id, view::TRIGGER_TYPES, view::TRIGGER_OPTIONS));
        for (owner, types_slot, options_slot) in tables.chain(views).collect::<Vec<_>>() {
            let (mut types, mut options) = (0, 0);
            for trigger in self.children(owner, Kind::Trigger).map(Trigger::of) {
                if let Some(bit) = trigger.type_bit() {
                    types |= bit;
                    options |= (trigger.options & 15) << (4 * (trigger.event - 1));
                }
            }
            let slots = &mut self.get_mut(owner)?.slots;
            if types != 0 || slots.has(types_slot) {
                slots.set_long(types_slot, types);
                slots.set_long(options_slot, options);
            }
        }
        Ok(())
    }

    /// Tables that relations connect, and those relations, carry the ID of the newest of the relations.
    fn number_graphs(&mut self) -> Result<()> {
        let relations: Vec<_> = self.all(Kind::Relation).map(|object| (object.id, Relation::of(object))).collect();
        let mut graphs = BTreeMap::<Id, Id>::new();
        for (id, Relation { parent, child, .. }) in &relations {
            let joined = [parent, child].map(|end| graphs.get(end).copied());
            graphs.values_mut().filter(|graph| joined.contains(&Some(**graph))).for_each(|graph| *graph = *id);
            graphs.extend([(*parent, *id), (*child, *id)]);
        }
        for (id, relation) in &relations {
            self.get_mut(*id)?.info1 = Some(graphs[&relation.parent]);
        }
        for object in self.objects.values_mut().filter(|object| object.kind == Kind::Table) {
            let graph = graphs.get(&object.id).map(|graph| graph.to_le_bytes());
            object.slots.set(table::GRAPH, graph.as_ref().map(|graph| &graph[..]));
        }
        Ok(())
    }
}
