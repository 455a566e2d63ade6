//! What a check of a table finds.

use std::fmt;
use std::path::{Path, PathBuf};

/// Of one kind in one file or order. The rest are only counted.
pub const MOST_LISTED: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Problem {
    Header,
    /// The header's count, or the file's end.
    Size,
    DeletionFlag,
    Cell,
    FreeList,
    MemoFile,
    MemoAddress,
    MemoCutShort,
    MemoOverlap,
    Journal,
    IndexFile,
    /// A dictionary lists it.
    MissingOrder,
    Tree,
    MissingKey,
    ExtraKey,
    WrongKey,
    DuplicateKey,
    /// Something could not be checked.
    Unchecked,
    /// A repair could not be made.
    Refused,
    /// Bytes after a DBF's end mark. Old programs leave them.
    Padding,
    /// Asterisks, which xBase programs write for a number that is too wide.
    Overflow,
    /// Anything else that a sound table may have.
    Remark,
}

impl Problem {
    pub fn is_fault(self) -> bool {
        !matches!(self, Self::Unchecked | Self::Refused | Self::Padding | Self::Overflow | Self::Remark)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub problem: Problem,
    pub file: PathBuf,
    pub order: Option<String>,
    /// Counted from 1.
    pub record: Option<u32>,
    /// In `file`.
    pub offset: Option<u64>,
    pub what: String,
    /// How many more of its kind follow, and are not listed.
    pub more: u64,
}

impl Finding {
    pub fn new(problem: Problem, file: &Path, what: impl Into<String>) -> Self {
        Self { problem, file: file.into(), order: None, record: None, offset: None, what: what.into(), more: 0 }
    }

    pub fn at(self, offset: u64) -> Self {
        Self { offset: Some(offset), ..self }
    }

    pub fn of_record(self, number: u32) -> Self {
        Self { record: Some(number), ..self }
    }

    fn is_like(&self, other: &Self) -> bool {
        self.problem == other.problem && self.file.as_os_str() == other.file.as_os_str() && self.order == other.order
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.file.display())?;
        self.order.iter().try_for_each(|order| write!(f, ", order {order}"))?;
        self.record.iter().try_for_each(|record| write!(f, ", record {record}"))?;
        self.offset.iter().try_for_each(|offset| write!(f, ", offset {offset}"))?;
        write!(f, ": {}", self.what.trim_end_matches('.'))?;
        if self.more > 0 { write!(f, " (and {} more of this kind)", self.more) } else { Ok(()) }
    }
}

/// A list that no flood makes long.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Findings(pub Vec<Finding>);

impl Findings {
    pub fn add(&mut self, finding: Finding) {
        match self.0.iter_mut().filter(|own| own.is_like(&finding)).nth(MOST_LISTED - 1) {
            Some(last) => last.more += 1 + finding.more,
            None => self.0.push(finding),
        }
    }

    /// With those that are not listed.
    pub fn count(&self, is_counted: impl Fn(Problem) -> bool) -> u64 {
        self.0.iter().filter(|own| is_counted(own.problem)).map(|own| 1 + own.more).sum()
    }

    pub fn faults(&self) -> u64 {
        self.count(Problem::is_fault)
    }

    /// Drops the faults that an earlier look did not show: they were a writer's work in progress.
    pub fn keep_those_in(&mut self, earlier: &Self) {
        let was_seen = |own: &Finding| {
            earlier.0.iter().any(|old| old.is_like(own) && (old.record, &old.what) == (own.record, &own.what))
        };
        self.0.retain(|own| !own.problem.is_fault() || was_seen(own));
    }
}

/// Some stored bytes, for a message.
pub fn quoted(bytes: &[u8]) -> String {
    const MOST_SHOWN: usize = 40;
    let bytes = if bytes.len() > MOST_SHOWN { bytes.trim_ascii_end() } else { bytes };
    let rest = if bytes.len() > MOST_SHOWN { "..." } else { "" };
    format!("\"{}\"{rest}", bytes[..bytes.len().min(MOST_SHOWN)].escape_ascii())
}
