//! The rows to export, as they come from the column chunks.

use std::borrow::Cow;
use std::io;
use std::ops::ControlFlow;
use std::sync::Arc;

use apace_api::Value;
use apace_api::internal::{scalar, without_padding};
use apace_columns::{Batch, Column, Source, for_each_in_order};
use apace_expr::{Slot, Type, Value as Lane};
use apace_session::upkeep::Watcher;
use apace_sql::Stream;
use apace_storage::Cell;
use apace_value::{Charset, CodePage};

use crate::failure::Failure;
use crate::progress::{Bar, check_interrupt};

pub struct Output {
    pub name: String,
    pub slot: Slot,
    pub ty: Type,
    /// Of a table's field.
    pub declaration: Option<String>,
    page: CodePage,
}

pub struct Exported {
    pub outputs: Vec<Output>,
    batches: Arc<dyn Source>,
}

struct Counted(Arc<dyn Source>, Bar);

impl Source for Counted {
    fn parts(&self) -> usize {
        self.0.parts()
    }

    fn run(&self, part: usize, emit: &mut dyn FnMut(Batch) -> apace_value::Result<()>) -> apace_value::Result<()> {
        self.0.run(part, emit).map(|()| self.1.advance(1))
    }

    fn is_bulky(&self) -> bool {
        self.0.is_bulky()
    }
}

impl Exported {
    /// `declarations` has one for each column, or none.
    pub fn new(Stream { columns, charset, batches }: Stream, declarations: Vec<String>, bar: Bar) -> Self {
        let page = if let Charset::Utf8(page) = charset { page } else { CodePage::UTF_8 };
        let mut declarations = declarations.into_iter();
        let output = |(name, slot, ty): (Vec<u8>, Slot, Type)| Output {
            name: page.decode(&name).into_owned(),
            slot,
            ty,
            declaration: declarations.next(),
            page,
        };
        bar.plan(batches.parts() as u64);
        Self { outputs: columns.into_iter().map(output).collect(), batches: Arc::new(Counted(batches, bar)) }
    }

    pub fn names(&self) -> Vec<String> {
        self.outputs.iter().map(|output| output.name.clone()).collect()
    }

    /// The batches have no selection.
    pub fn for_each_batch(&self, mut take: impl FnMut(Batch) -> Result<(), Failure>) -> Result<(), Failure> {
        let mut outcome = Ok(());
        for_each_in_order(&self.batches, |batch| {
            outcome = check_interrupt().and_then(|()| take(batch.compact()));
            Ok(if outcome.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
        })?;
        outcome
    }

    pub fn for_each_row(&self, mut take: impl FnMut(&[Value]) -> io::Result<()>) -> Result<(), Failure> {
        let mut values = Vec::new();
        self.for_each_batch(|batch| {
            (0..batch.rows).try_for_each(|row| {
                values.clear();
                values.extend(self.outputs.iter().map(|output| output.value(batch.column(output.slot), row)));
                Ok(take(&values)?)
            })
        })
    }
}

#[inline]
pub fn is_missing(column: &Column, row: usize) -> bool {
    column.is_null(row) || column.is_blank(row)
}

impl Output {
    /// With any padding.
    #[inline]
    pub fn text<'a>(&self, column: &'a Column, row: usize) -> Cow<'a, str> {
        let stored = column.text(row);
        match str::from_utf8(stored) {
            _ if self.ty.kind.is_unicode() => String::from_utf16_lossy(
                &stored.as_chunks().0.iter().copied().map(u16::from_le_bytes).collect::<Vec<_>>(),
            )
            .into(),
            Ok(text) if text.is_ascii() => text.into(),
            _ => self.page.decode(stored),
        }
    }

    fn value(&self, column: &Column, row: usize) -> Value {
        scalar(match column.value(row) {
            _ if is_missing(column, row) => Cell::Null,
            Lane::Bytes(bytes) if self.ty.kind.is_binary() => return bytes.to_vec().into(),
            Lane::Bytes(_) => return without_padding(&self.text(column, row), self.ty.kind).into(),
            Lane::Logical(value) => Cell::Logical(value),
            Lane::Number(number) => Cell::Number(number),
            Lane::Double(value) => Cell::Double(value),
            Lane::Date(date) => Cell::Date(date),
            Lane::Time(time) => Cell::Time(time),
            Lane::Timestamp(at) => Cell::Timestamp(at),
            Lane::Null => Cell::Null,
        })
    }
}
