//! An expression as it was written, before its names and types are known.

use crate::{Arithmetic, Comparison};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Arithmetic(Arithmetic),
    Power,
    Compare(Comparison),
    /// `==`
    Identical,
    /// `$`
    Within,
    /// `;`
    Join,
}

/// Names are in upper case.
#[derive(Clone, Debug, PartialEq)]
pub enum Syntax {
    Null,
    Logical(bool),
    Number(String),
    /// With its delimiters.
    Text(Vec<u8>),
    Field {
        alias: Option<Vec<u8>>,
        name: Vec<u8>,
    },
    /// The `*` of `CONTAINS`.
    AllFields,
    Call(String, Vec<Syntax>),
    /// Operators of one rank, applied from the left.
    Chain(Box<Syntax>, Vec<(Operator, Syntax)>),
    Not(Box<Syntax>),
    And(Vec<Syntax>),
    Or(Vec<Syntax>),
}

impl Operator {
    /// The higher binds the tighter.
    pub(super) fn rank(self) -> u8 {
        match self {
            Self::Compare(_) | Self::Identical | Self::Within => 0,
            Self::Join => 1,
            Self::Arithmetic(Arithmetic::Add | Arithmetic::Subtract) => 2,
            Self::Arithmetic(_) => 3,
            Self::Power => 4,
        }
    }
}

impl Syntax {
    /// The expression in a standard form, without blanks or aliases.
    pub fn text(&self) -> Vec<u8> {
        let list = |items: &[Self], separator: &[u8]| items.iter().map(Self::text).collect::<Vec<_>>().join(separator);
        match self {
            Self::Null => b"NULL".into(),
            Self::Logical(value) => if *value { b".T." } else { b".F." }.into(),
            Self::Number(digits) => digits.as_bytes().into(),
            Self::Text(text) | Self::Field { name: text, .. } => text.clone(),
            Self::AllFields => b"*".into(),
            Self::Call(name, arguments) => [name.as_bytes(), b"(", &list(arguments, b","), b")"].concat(),
            Self::Chain(first, rest) => {
                let mut text = first.operand_text(rest[0].0);
                for (operator, operand) in rest {
                    text.extend(operator.symbol().bytes().chain(operand.operand_text(*operator)));
                }
                text
            }
            Self::Not(operand) => [b"!(", &operand.text()[..], b")"].concat(),
            Self::And(terms) => list(terms, b".AND."),
            Self::Or(terms) => [b"(", &list(terms, b".OR.")[..], b")"].concat(),
        }
    }

    fn operand_text(&self, of: Operator) -> Vec<u8> {
        match self {
            Self::Chain(_, rest) if rest[0].0.rank() > of.rank() => self.text(),
            Self::Chain(..) | Self::And(_) => [b"(", &self.text()[..], b")"].concat(),
            _ => self.text(),
        }
    }
}
