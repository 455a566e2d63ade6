//! The typed expression tree. Whoever builds one has checked the operands' types.

use std::fmt::Debug;
use std::sync::Arc;

use apace_value::{Collation, Result};

use crate::{Arithmetic, Comparison, Pattern, Type, Value, ValueSet};

/// Names a column among those that flow through one query.
pub type Slot = usize;

#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    pub node: Node,
    pub ty: Type,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Node {
    Constant(Value<'static>),
    Column(Slot),
    Call(Op, Vec<Expr>),
    /// Three-valued, from the left, and no further than decides the answer. So is `Or`.
    And(Vec<Expr>),
    Or(Vec<Expr>),
    /// Conditions and results in turn, and last the result if no condition is true. Only one result is evaluated.
    /// The results are of the expression's own type.
    Case(Vec<Expr>),
}

/// An operation whose operands are all evaluated first. A NULL among them gives NULL, unless it [`Op::takes_null`].
#[derive(Clone, Debug, PartialEq)]
pub enum Op {
    Arithmetic(Arithmetic),
    Negate,
    /// To the expression's own type.
    Convert,
    Concatenate,
    /// Text goes by its bytes.
    Compare(Comparison),
    /// Of two texts. [`crate::collate::comparison`] chooses between this and `Compare`.
    Collated(Comparison, Collation),
    /// The value and its two bounds, which are not NULL.
    Between,
    In(Arc<ValueSet>),
    Like(Arc<Pattern>),
    Not,
    IsNull,
    IsEmpty,
    Function(Arc<dyn Function>),
}

pub trait Function: std::any::Any + Debug + Send + Sync {
    /// Functions of one name do the same.
    fn name(&self) -> &str;

    fn apply<'a>(&self, operands: &[Value<'a>], ty: Type) -> Result<Value<'a>>;

    fn takes_null(&self) -> bool {
        false
    }

    /// Whether it may change something, and so must run just once for each row that needs it.
    fn has_effects(&self) -> bool {
        false
    }

    /// A way from many first operands to their results, both as [`Value::units`], if the other operands are constant.
    fn map_units(&self) -> Option<&MapLanes<i64>> {
        None
    }

    fn map_doubles(&self) -> Option<&MapLanes<f64>> {
        None
    }
}

/// Replaces each operand by its result. Gives false if any has none, which leaves them all to [`Function::apply`].
pub type MapLanes<T> = dyn Fn(&mut [T]) -> bool + Send + Sync;

/// A function that needs nothing but its operands and its result's type.
#[derive(Clone, Copy, Debug)]
pub struct Builtin {
    pub name: &'static str,
    pub apply: for<'a> fn(&[Value<'a>], Type) -> Result<Value<'a>>,
    pub takes_null: bool,
}

impl Builtin {
    pub fn call(self, operands: Vec<Expr>, ty: Type) -> Expr {
        Expr::call(Op::Function(Arc::new(self)), operands, ty)
    }
}

impl Function for Builtin {
    fn name(&self) -> &str {
        self.name
    }

    fn apply<'a>(&self, operands: &[Value<'a>], ty: Type) -> Result<Value<'a>> {
        (self.apply)(operands, ty)
    }

    fn takes_null(&self) -> bool {
        self.takes_null
    }
}

impl PartialEq for dyn Function {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl Op {
    pub fn has_effects(&self) -> bool {
        matches!(self, Self::Function(function) if function.has_effects())
    }

    pub fn takes_null(&self) -> bool {
        match self {
            Self::IsNull | Self::IsEmpty => true,
            Self::Function(function) => function.takes_null(),
            _ => false,
        }
    }
}

impl Expr {
    pub fn constant(value: Value<'static>, ty: Type) -> Self {
        Self { node: Node::Constant(value), ty }
    }

    pub fn column(slot: Slot, ty: Type) -> Self {
        Self { node: Node::Column(slot), ty }
    }

    pub fn call(op: Op, operands: Vec<Self>, ty: Type) -> Self {
        Self { node: Node::Call(op, operands), ty }
    }

    /// The conjunction of the terms; `None` of none.
    pub fn all(mut terms: Vec<Self>) -> Option<Self> {
        if terms.len() > 1 { Some(Self { node: Node::And(terms), ty: Type::LOGICAL }) } else { terms.pop() }
    }

    pub fn as_constant(&self) -> Option<&Value<'static>> {
        if let Node::Constant(value) = &self.node { Some(value) } else { None }
    }

    pub fn as_column(&self) -> Option<Slot> {
        if let Node::Column(slot) = self.node { Some(slot) } else { None }
    }

    pub fn operands(&self) -> &[Self] {
        match &self.node {
            Node::Constant(_) | Node::Column(_) => &[],
            Node::Call(_, operands) | Node::And(operands) | Node::Or(operands) | Node::Case(operands) => operands,
        }
    }

    pub fn operands_mut(&mut self) -> &mut [Self] {
        match &mut self.node {
            Node::Constant(_) | Node::Column(_) => &mut [],
            Node::Call(_, operands) | Node::And(operands) | Node::Or(operands) | Node::Case(operands) => operands,
        }
    }

    /// Replaces each expression for which there is a replacement, from the outside in.
    pub fn replace(&mut self, replacement: &impl Fn(&Self) -> Option<Self>) {
        match replacement(self) {
            Some(other) => *self = other,
            None => self.operands_mut().iter_mut().for_each(|operand| operand.replace(replacement)),
        }
    }

    /// Adds the terms of a conjunction, or else the expression itself.
    pub fn into_terms(self, terms: &mut Vec<Self>) {
        match self.node {
            Node::And(inner) => inner.into_iter().for_each(|term| term.into_terms(terms)),
            _ => terms.push(self),
        }
    }

    /// The count of its nodes.
    pub fn size(&self) -> usize {
        1 + self.operands().iter().map(Self::size).sum::<usize>()
    }

    /// Whether this or any expression inside it passes the test.
    pub fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.operands().iter().any(|operand| operand.any(test))
    }

    /// Adds the slots that this reads and the list lacks.
    pub fn list_slots(&self, slots: &mut Vec<Slot>) {
        slots.extend(self.as_column().filter(|slot| !slots.contains(slot)));
        self.operands().iter().for_each(|operand| operand.list_slots(slots));
    }
}
