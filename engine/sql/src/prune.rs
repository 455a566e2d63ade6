//! Drops from a plan the columns that no later step reads, so that they are never decoded or copied.

use apace_expr::{Expr, Slot};

use crate::plan::Plan;

fn with_inputs<'a>(mut needed: Vec<Slot>, exprs: impl IntoIterator<Item = &'a Expr>) -> Vec<Slot> {
    exprs.into_iter().for_each(|expr| expr.list_slots(&mut needed));
    needed
}

impl Plan {
    pub fn prune(&mut self, mut needed: Vec<Slot>) {
        match self {
            Self::Scan(scan) => {
                scan.inputs.retain(|(slot, _)| needed.contains(slot));
                scan.opened = Default::default();
            }
            Self::OneRow(_) | Self::Given(..) => {}
            Self::Filter(input, condition) => input.prune(with_inputs(needed, [&*condition])),
            Self::Project(input, outputs) => {
                outputs.retain(|(slot, _)| needed.contains(slot));
                input.prune(with_inputs(Vec::new(), outputs.iter().map(|(_, expr)| expr)));
            }
            Self::Group(input, grouping) => {
                let arguments = grouping.measures.iter().filter_map(|(_, measure)| measure.argument.as_ref());
                input.prune(with_inputs(Vec::new(), grouping.keys.iter().map(|(_, key, _)| key).chain(arguments)));
            }
            Self::Sort(input, order) => {
                needed.extend(order.keys.iter().map(|&(slot, ..)| slot));
                input.prune(needed);
            }
            Self::Limit(input, _) | Self::Numbered(input, _) => input.prune(needed),
            Self::Join(sides, join) => {
                join.probe_slots.retain(|slot| needed.contains(slot));
                join.build_slots.retain(|(slot, _)| needed.contains(slot));
                let needed = with_inputs(
                    needed,
                    join.keys.iter().flat_map(|key| [&key.probe, &key.build]).chain(&join.residual),
                );
                sides.iter_mut().for_each(|side| side.prune(needed.clone()));
            }
            Self::LeftJoin(..) | Self::Product(_) => unreachable!("joins are planned before they are pruned"),
            Self::Chain(inputs) => inputs.iter_mut().for_each(|input| input.prune(needed.clone())),
        }
    }
}
