//! `SHOW PLAN FOR`: the steps that were chosen, as a table with the vendor's columns.

use std::sync::Arc;

use apace_columns::{Batch, Column, Spool};
use apace_expr::{Expr, Node, Op, Slot, Type, Value};
use apace_table::{Cursor, IndexOrder};
use apace_value::{Charset, FieldType, Result};

use crate::bind::{self, Context};
use crate::execute::first_by_index;
use crate::plan::{Answer, Output, Plan};
use crate::result::cursor_over;
use crate::syntax::{Action, Block, Limit, Statement};

const WORD: Type = Type::sized(FieldType::Char, 30);
const COLUMNS: [(&str, Type); 9] = [
    ("NodeID", Type::sized(FieldType::AutoInc, 10)),
    ("ParentID", Type::INTEGER),
    ("RowType", WORD),
    ("StatementText", Type::MEMO),
    ("StatementID", Type::INTEGER),
    ("Operator", WORD),
    ("Arguments", Type::MEMO),
    ("EstimatedExecution", Type::INTEGER),
    ("Warning", Type::MEMO),
];

#[derive(Default)]
struct Lines {
    rows: Vec<[Value<'static>; COLUMNS.len()]>,
    statement: i64,
    /// The fields' names, by slot.
    names: Vec<(Slot, String)>,
}

/// Binds the block's queries, and runs nothing.
pub fn show_plan(block: Block, context: &Context) -> Result<Cursor> {
    let mut lines = Lines::default();
    for step in block {
        lines.statement += 1;
        let keyword =
            step.text.split(|byte| !byte.is_ascii_alphabetic()).next().unwrap_or_default().to_ascii_uppercase();
        let root = lines.add(0, &keyword, step.text, "", "", "");
        let Action::Run(Statement::Query(query)) = step.action else { continue };
        let (kind, plan) = match bind::query(query, context)? {
            Answer::Live { rows, .. } => ("LIVE CURSOR", rows.map(|(plan, slot)| plan.prepared(vec![slot]))),
            Answer::Static { plan, outputs, .. } => {
                ("STATIC CURSOR", Some(plan.prepared(outputs.iter().map(|output| output.slot).collect())))
            }
        };
        let cursor = lines.add(root, b"PLAN", b"", kind, "", "");
        if let Some(plan) = plan {
            lines.names.clear();
            lines.learn_names(&plan);
            lines.describe(cursor, &plan, None)?;
        }
    }
    let (mut batch, mut spool, mut outputs) = (Batch::new(lines.rows.len()), Spool::default(), Vec::new());
    for (slot, (name, ty)) in COLUMNS.into_iter().enumerate() {
        batch.set(slot, Arc::new(Column::from_values(ty, lines.rows.iter().map(|row| row[slot].borrowed()))));
        outputs.push(Output { name: name.into(), slot, ty });
    }
    spool.push(batch)?;
    cursor_over(spool, &outputs, Charset::Ansi)
}

impl Lines {
    fn add(&mut self, parent: i64, kind: &[u8], text: &[u8], operator: &str, arguments: &str, warning: &str) -> i64 {
        let (id, number) = (self.rows.len() as i64 + 1, Value::integer);
        let text_or_null = |bytes: &[u8]| if bytes.is_empty() { Value::Null } else { bytes.to_vec().into() };
        let [kind, text, operator, arguments, warning] =
            [kind, text, operator.as_bytes(), arguments.as_bytes(), warning.as_bytes()].map(text_or_null);
        self.rows.push([
            number(id),
            number(parent),
            kind,
            text,
            number(self.statement),
            operator,
            arguments,
            number(1),
            warning,
        ]);
        id
    }

    fn learn_names(&mut self, plan: &Plan) {
        plan.inputs().iter().for_each(|input| self.learn_names(input));
        let named: Vec<_> = match plan {
            Plan::Scan(scan) => {
                let name = |field: usize| String::from_utf8_lossy(&scan.table.layout().fields[field].name).into_owned();
                scan.inputs.iter().map(|(slot, input)| (*slot, input.field().map_or("RECNO".into(), name))).collect()
            }
            Plan::Project(_, outputs) => outputs.iter().map(|(slot, expr)| (*slot, self.text(expr))).collect(),
            Plan::Group(_, grouping) => {
                let measures = grouping.measures.iter().map(|(slot, measure)| {
                    (
                        *slot,
                        format!(
                            "{:?}({})",
                            measure.aggregate,
                            measure.argument.as_ref().map_or("*".into(), |argument| self.text(argument))
                        ),
                    )
                });
                grouping.keys.iter().map(|(slot, key, _)| (*slot, self.text(key))).chain(measures).collect()
            }
            _ => Vec::new(),
        };
        self.names.extend(named);
    }

    fn name(&self, slot: Slot) -> String {
        let name = self.names.iter().find(|known| known.0 == slot).map_or("?", |known| &known.1);
        name.chars().take(200).collect()
    }

    fn list(&self, slots: impl Iterator<Item = Slot>) -> String {
        slots.map(|slot| self.name(slot)).collect::<Vec<_>>().join(", ")
    }

    fn text(&self, expr: &Expr) -> String {
        let operands = |separator: &str| {
            expr.operands().iter().map(|operand| self.text(operand)).collect::<Vec<_>>().join(separator)
        };
        match &expr.node {
            Node::Column(slot) => self.name(*slot),
            Node::Constant(Value::Bytes(text)) => format!("'{}'", text.escape_ascii()),
            Node::Constant(Value::Number(number)) => number.to_string(),
            Node::Constant(Value::Date(date)) => date.digits().escape_ascii().to_string(),
            Node::Constant(value) => format!("{value:?}"),
            Node::And(_) => format!("({})", operands(" AND ")),
            Node::Or(_) => format!("({})", operands(" OR ")),
            Node::Case(_) => format!("Case({})", operands(", ")),
            Node::Call(Op::Arithmetic(operator), _) => format!("{operator:?}({})", operands(", ")),
            Node::Call(Op::Compare(how) | Op::Collated(how, _), _) => format!("{how:?}({})", operands(", ")),
            Node::Call(Op::Function(function), _) => format!("{}({})", function.name(), operands(", ")),
            Node::Call(Op::In(set), _) => format!("In({}, {} values)", operands(""), set.values().len()),
            Node::Call(Op::Like(_), _) => format!("Like({})", operands("")),
            Node::Call(op, _) => format!("{op:?}({})", operands(", ")),
        }
    }

    /// `index` is the order through which the step's table is read.
    fn describe<'a>(&mut self, parent: i64, plan: &'a Plan, mut index: Option<&'a IndexOrder>) -> Result<()> {
        match (plan, plan.inputs()) {
            (Plan::Filter(_, condition), [Plan::Scan(scan)]) if index.is_none() => {
                index = scan.pick(condition)?.map(|picked| picked.order)
            }
            (&Plan::Limit(_, Limit::Rows { skip, take }), [Plan::Sort(input, order)]) => {
                index = first_by_index(input, order, skip.saturating_add(take))?.map(|(order, _)| order);
            }
            _ => {}
        }
        let slots = || self.list(plan.slots().into_iter().map(|(slot, _)| slot));
        let mut warning = "";
        let (operator, arguments) = match plan {
            Plan::Scan(_) if let Some(order) = index => (
                "INDEX SCAN",
                format!(
                    "{} of {}: {}",
                    order.name().escape_ascii(),
                    order.path().file_name().unwrap_or_default().display(),
                    slots()
                ),
            ),
            Plan::Scan(scan) => (
                "TABLE SCAN",
                format!("{}: {}", scan.table.file().path().file_name().unwrap_or_default().display(), slots()),
            ),
            Plan::Given(..) => ("PROCEDURE", String::new()),
            Plan::Numbered(..) => ("NUMBER ROWS", String::new()),
            Plan::OneRow(_) => ("ONE ROW", String::new()),
            Plan::Filter(_, condition) => ("FILTER", self.text(condition)),
            Plan::Project(..) => ("EVALUATE", slots()),
            Plan::Group(..) => ("GROUP BY", slots()),
            Plan::Sort(_, order) => ("SORT", self.list(order.keys.iter().map(|&(slot, ..)| slot))),
            Plan::Limit(_, Limit::Rows { skip, take }) => ("TOP", format!("{take} after {skip}")),
            Plan::Limit(_, Limit::Percent(percent)) => ("TOP", format!("{percent} percent")),
            Plan::Chain(_) => ("UNION ALL", String::new()),
            Plan::Product(_) | Plan::LeftJoin(..) => ("JOIN", String::new()),
            Plan::Join(_, join) => {
                let keys = join.keys.iter().map(|key| format!("{} = {}", self.text(&key.probe), self.text(&key.build)));
                warning =
                    if join.keys.is_empty() { "No equality joins these rows, so every pair is tried" } else { "" };
                let terms: Vec<_> = keys.chain(join.residual.iter().map(|residual| self.text(residual))).collect();
                (if join.is_outer { "LEFT HASH JOIN" } else { "HASH JOIN" }, terms.join(" AND "))
            }
        };
        let id = self.add(parent, b"PLAN", b"", operator, &arguments, warning);
        plan.inputs().iter().try_for_each(|input| self.describe(id, input, index))
    }
}
