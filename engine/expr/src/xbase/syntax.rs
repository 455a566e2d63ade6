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
    Call(String, Vec<Syntax>),
    /// Operators of one rank, applied from the left.
    Chain(Box<Syntax>, Vec<(Operator, Syntax)>),
    /// In an optimized filter, an operand of NOT, AND or OR with its text: in upper case, and without blanks.
    Written(Box<Syntax>, Vec<u8>),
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
