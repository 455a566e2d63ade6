//! Gathering an order's keys from the column cache, and sorting them.

use std::ops::ControlFlow;
use std::sync::Arc;

use apace_columns::{Source, filter, for_each_in_order, project};
use apace_storage::index::{Definition, Entries, IndexFormat};
use apace_value::{Error, Result, ace};

use super::field_numbers;
use super::key_rules::Keys;
use super::progress::Progress;
use crate::{Compiled, Cursor, ExpressionSettings, Purpose, Table, TableType};

pub(super) fn check_key_length(length: usize, format: IndexFormat) -> Result<()> {
    // An ADI's pages grow to suit its keys.
    let format = if format.is_adi() { IndexFormat::adi_for(length) } else { format };
    if (1..=format.longest_key()).contains(&length) {
        return Ok(());
    }
    let code = if length == 0 { ace::AE_INVALID_EXPRESSION } else { ace::AE_INVALID_KEY_LENGTH };
    Err(Error::new(code, format!("The key has {length} bytes, and may have 1 to {}", format.longest_key())))
}

/// An order whose keys are still to be gathered.
pub(super) struct Plan {
    pub keys: Keys,
    /// As it is stored.
    pub definition: Definition,
    format: IndexFormat,
    pub is_candidate: bool,
}

impl Plan {
    pub fn is_custom(&self) -> bool {
        self.definition.is_custom_or_candidate && (self.format.is_adi() || !self.is_candidate)
    }

    /// From every row of the table, unless the order is a custom one.
    pub fn scan(&self, table: &Table, progress: &mut Progress) -> Result<Entries> {
        if self.is_custom() { Ok(Entries::new(self.keys.format.length())) } else { self.keys.scan(table, progress) }
    }

    pub fn finish(&self, mut entries: Entries) -> Result<(Definition, Entries)> {
        entries.sort(self.format, &self.definition)?;
        if self.is_candidate
            && let Some((one, other)) = entries.first_duplicate()
        {
            let cause =
                format!("Records {one} and {other} have the same key in order {}", self.definition.name.escape_ascii());
            return Err(Error::new(ace::AE_DUPLICATE_KEYS, cause));
        }
        Ok((self.definition.clone(), entries))
    }
}

impl Keys {
    /// From the committed rows.
    pub fn scan(&self, table: &Table, progress: &mut Progress) -> Result<Entries> {
        let (Self { expression, parts, condition, format, .. }, table) = (self, &table.clone().seen_with(None));
        let (mut entries, mut key) = (Entries::new(format.length()), Vec::new());
        // An ADT's deleted rows have no keys.
        let is_live = || Compiled::new(table, b"!DELETED()", Purpose::Condition, &ExpressionSettings::default());
        let is_live = table.layout().is_adt.then(is_live).transpose()?;
        let conditions: Vec<_> = is_live.iter().chain(condition).collect();
        let scan = expression.scan(table, &conditions)?;
        let (rows, numbers) = (scan.rows(), expression.record_number_slot());
        let mut source: Arc<dyn Source> = Arc::new(scan);
        for condition in conditions {
            source = filter(source, condition.expr().clone());
        }
        let mut outputs: Vec<_> = parts.iter().map(|part| part.expr().clone()).enumerate().collect();
        outputs.push((parts.len(), apace_expr::Expr::column(numbers, apace_expr::Type::LONG)));
        progress.report(0, rows.max(1))?;
        let gather = |batch: apace_columns::Batch| {
            let (columns, mut number): (Vec<_>, _) = ((0..=parts.len()).map(|slot| batch.column(slot)).collect(), 0);
            for row in 0..batch.rows {
                format.encode(|nth| Ok(columns[nth].value(row)), &mut key)?;
                number = columns[parts.len()].units(row) as u32;
                entries.push(&key, number)?;
            }
            progress.report(number, rows).map(ControlFlow::Continue)
        };
        for_each_in_order(&project(source, outputs, true), gather).map_err(|error| Purpose::Key.recode(error))?;
        Ok(entries)
    }
}

impl Cursor {
    pub(super) fn plan_order(&self, definition: Definition, format: IndexFormat, is_candidate: bool) -> Result<Plan> {
        let table = self.own_table()?;
        let sample = self.record().map_or_else(|_| table.layout().blank_record(), <[u8]>::to_vec);
        let keys = Keys::design(table, format, &definition, &self.orders.settings, &sample)?;
        let key_length = keys.format.length();
        check_key_length(key_length, format)?;
        let definition = Definition {
            key_length,
            decimals: keys.format.segments[0].decimals(),
            is_nullable: keys.format.is_nullable,
            is_visual_foxpro: table.options().table_type == TableType::Vfp,
            filler: keys.format.filler(),
            has_two_levels: keys.collation.has_two_levels(),
            is_of_other_language: false,
            is_of_unknown_language: false,
            weights: keys.weights(format),
            ..if format.is_adi() { field_numbers::numbered(&definition, table.layout()) } else { definition }
        };
        Ok(Plan { keys, definition, format, is_candidate })
    }
}
