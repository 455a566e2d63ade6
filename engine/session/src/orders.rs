//! Index calls that take a program's names and text.

use apace_expr::Value;
use apace_table::{Compiled, IndexOptions, NewIndex, OrderId, Purpose, SeekKey, collations};
use apace_value::ace::AE_INVALID_OPTION;
use apace_value::{Charset, Error, Result};

use crate::collations::without_locale;
use crate::{Cursor, paths};

/// As `AdsCreateIndex` takes them. Any but the expression may be empty.
#[derive(Clone, Copy, Debug)]
pub struct IndexRequest<'a> {
    pub file: &'a [u8],
    pub tag: &'a [u8],
    pub expression: &'a [u8],
    pub condition: &'a [u8],
    pub while_true: &'a [u8],
    pub collation: &'a [u8],
    pub options: IndexOptions,
}

/// How a parent table's record leads to a child's.
pub struct Relation {
    expression: Compiled,
    is_scoped: bool,
}

/// Where a child goes after its parent has moved.
pub struct RelatedKey {
    /// `None` while the parent is on no record.
    value: Option<Value<'static>>,
    charset: Charset,
    is_scoped: bool,
}

impl Cursor {
    pub fn create_index(&mut self, request: &IndexRequest) -> Result<OrderId> {
        let IndexRequest { file, tag, expression, condition, while_true, collation, options } = *request;
        let options = IndexOptions { collation: collations::for_order(without_locale(collation))?, ..options };
        if self.is_from_sql() && file.is_empty() {
            return Err(Error::new(AE_INVALID_OPTION, "An index on an SQL cursor needs a file name."));
        }
        self.need_table()?;
        let file = &paths::of_index(file)?;
        self.rows()?.create_index(&NewIndex { file, tag, expression, condition, while_true, options })
    }

    /// Gives the file's orders, and whether it was open already.
    pub fn open_index(&mut self, name: &[u8]) -> Result<(Vec<OrderId>, bool)> {
        self.rows()?.open_index(&paths::of_index(name)?)
    }

    pub fn index_file_name(&self, part: u16) -> Result<Vec<u8>> {
        self.part_of_name(self.selected()?.order.path(), part)
    }

    /// What the selected order's keys start with that the program means by this.
    pub fn sought_key(&mut self, given: SeekKey) -> Result<Vec<u8>> {
        self.rows()?;
        self.selected()?.order.start_of_sought(given, &self.date_format)
    }

    pub fn relation(&mut self, expression: &[u8], is_scoped: bool) -> Result<Relation> {
        let settings = self.expression_settings()?;
        let table = &self.need_table()?;
        self.hooks().map_or(Ok(()), |hooks| hooks.permit(apace_table::Action::ReadAll))?;
        Ok(Relation { expression: Compiled::new(table, expression, Purpose::Evaluation, &settings)?, is_scoped })
    }

    pub fn related_key(&self, relation: &Relation) -> Result<RelatedKey> {
        let value = self.record().ok().map(|record| relation.expression.evaluate(record, self.record_number()));
        Ok(RelatedKey { value: value.transpose()?, charset: *self.charset(), is_scoped: relation.is_scoped })
    }

    pub fn follow(&mut self, RelatedKey { mut value, charset, is_scoped }: RelatedKey) -> Result<()> {
        if let Some(Value::Bytes(text)) = &mut value
            && charset != *self.charset()
        {
            *text = self.charset().to_stored(&charset.to_client(text)).into_owned().into();
        }
        self.rows()?.follow(value.as_ref(), is_scoped)
    }
}
