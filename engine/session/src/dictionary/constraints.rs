//! A table's defaults and constraints, compiled for checking records.

use std::cmp::Ordering;

use apace_columns::{cell_value, field_type};
use apace_dictionary::slot::{field as slot, table};
use apace_dictionary::{Id, Kind, Model, Object, shown};
use apace_expr::{Class, Value};
use apace_storage::{Cell, Field, Layout};
use apace_table::{ColumnRule, Compiled, ExpressionSettings, Purpose, Table, store_value};
use apace_value::ace::*;
use apace_value::{DateFormat, Error, FieldType as T, Result};

use crate::Settings;

/// A default or a limit: an xBase expression of the field's type, or else text for the field as a setter takes it.
enum Formula {
    Constant(Value<'static>),
    Expression(Compiled),
}

struct Column {
    field: Field,
    collation: apace_value::Collation,
    default: Option<Formula>,
    /// The minimum and the maximum, each with its text.
    limits: [Option<(Formula, Vec<u8>)>; 2],
    is_required: bool,
    message: Vec<u8>,
}

pub(super) struct Rules {
    /// Only those that have any rule.
    columns: Vec<Column>,
    /// With its message.
    record_rule: Option<(Compiled, Vec<u8>)>,
    blank: Vec<u8>,
}

pub(super) fn value_in<'r>(field: &Field, record: &'r [u8]) -> Result<Value<'r>> {
    Ok(cell_value(field, field_type(field), field.cell(record))?.unwrap_or(Value::Null))
}

fn expression_settings(settings: &Settings) -> ExpressionSettings {
    ExpressionSettings { exact: settings.exact, date_format: settings.date_format, ..Default::default() }
}

impl Formula {
    fn new(table: &Table, field: &Field, text: &[u8], settings: &Settings) -> Result<Self> {
        let wanted = field_type(field);
        let suits = |compiled: &Compiled| match (wanted.class(), compiled.ty()) {
            (_, given) if wanted.is_number() => given.is_number(),
            (Class::Timestamp, given) => matches!(given.class(), Class::Timestamp | Class::Date),
            (class, given) => class == given.class(),
        };
        if text.trim_ascii().eq_ignore_ascii_case(b"NULL") {
            return Ok(Self::Constant(Value::Null));
        }
        let compiled = Compiled::new(table, text, Purpose::Evaluation, &expression_settings(settings));
        if let Some(expression) = compiled.ok().filter(suits) {
            return Ok(Self::Expression(expression));
        }
        let mut record = table.layout().blank_record();
        // The program that stored a date may have had another format than this one.
        let mut store = |dates: &DateFormat| table.store_text(field, &mut record, text, dates);
        store(&settings.date_format).or_else(|error| store(&DateFormat::default()).or(Err(error)))?;
        Ok(Self::Constant(value_in(field, &record)?.into_owned()))
    }

    /// An expression may read the record's other fields.
    fn store(&self, field: &Field, record: &mut [u8]) -> Result<()> {
        let value = match self {
            Self::Constant(value) => value.borrowed(),
            Self::Expression(expression) => expression.evaluate(record, 0)?,
        };
        store_value(field, record, &value).map(drop)
    }
}

impl Column {
    fn new(table: &Table, listed: &Object, settings: &Settings) -> Result<Option<Self>> {
        let has_rule =
            [slot::DEFAULT, slot::NOT_NULL, slot::MINIMUM, slot::MAXIMUM].iter().any(|&slot| listed.slots.has(slot));
        let Some(nth) = table.layout().field_named(&listed.name).filter(|_| has_rule) else { return Ok(None) };
        let field = &table.layout().fields[nth];
        let formula = |slot| {
            let explained = |error: Error| Error::new(error.code(), format!("A rule of {listed}: {}", error.detail()));
            listed
                .slots
                .text(slot)
                .map(|text| Formula::new(table, field, text, settings).map_err(explained))
                .transpose()
        };
        let limit = |slot| formula(slot).map(|limit| limit.map(|limit| (limit, listed.text(slot).to_vec())));
        Ok(Some(Self {
            field: field.clone(),
            collation: table.collation(),
            default: formula(slot::DEFAULT)?,
            limits: [limit(slot::MINIMUM)?, limit(slot::MAXIMUM)?],
            is_required: listed.slots.has(slot::NOT_NULL),
            message: listed.text(slot::MESSAGE).to_vec(),
        }))
    }

    fn broken(&self, code: u32, rule: &str) -> Error {
        Error::new(code, format!("Column {} {rule}. {}", shown(&self.field.name), shown(&self.message)).trim_end())
    }

    fn check_not_null(&self, is_null: bool) -> Result<()> {
        if self.is_required && is_null { Err(self.broken(AE_COLUMN_CANNOT_BE_NULL, "needs a value")) } else { Ok(()) }
    }

    /// NULL is within any limits.
    fn check_limits(&self, record: &[u8]) -> Result<()> {
        let faults = [
            (Ordering::Less, AE_MIN_CONSTRAINT_VIOLATION, "least"),
            (Ordering::Greater, AE_MAX_CONSTRAINT_VIOLATION, "most"),
        ];
        for (limit, (beyond, code, word)) in self.limits.iter().zip(faults) {
            let Some((limit, text)) = limit else { continue };
            let mut bound = record.to_vec();
            limit.store(&self.field, &mut bound)?;
            let [value, bound] = [record, &bound].map(|record| match value_in(&self.field, record) {
                Ok(Value::Bytes(text)) if self.field.kind == T::CiChar => Ok(self.collation.upper(&text).into()),
                value => value,
            });
            let (value, bound) = (value?, bound?);
            let order = match field_type(&self.field).class() {
                Class::Text => self.collation.compare(value.bytes(), bound.bytes()),
                _ => value.compare(&bound),
            };
            if !value.is_null() && !bound.is_null() && order == beyond {
                return Err(self.broken(code, &format!("must be at {word} {}", shown(text))));
            }
        }
        Ok(())
    }
}

impl Rules {
    pub fn new(model: &Model, id: Id, table: &Table, settings: &Settings) -> Result<Self> {
        let (object, columns) = (model.get(id)?, model.fields(id).into_iter());
        let columns = columns.filter_map(|listed| Column::new(table, listed, settings).transpose());
        let compile = |text| match Compiled::new(table, text, Purpose::Evaluation, &expression_settings(settings)) {
            Ok(rule) if rule.ty().class() == Class::Logical => Ok((rule, object.text(table::MESSAGE).to_vec())),
            outcome => {
                let cause = outcome.err().map_or("It is not true or false".into(), |error| error.detail().to_owned());
                Err(Error::new(AE_INVALID_CONSTRAINT, format!("The rule of {object}, {}: {cause}", shown(text))))
            }
        };
        let record_rule = object.slots.text(table::RULE).filter(|text| !text.is_empty()).map(compile).transpose()?;
        Ok(Self { columns: columns.collect::<Result<_>>()?, record_rule, blank: table.layout().blank_record() })
    }

    /// Fails if a default or limit is no value for its field.
    pub fn check_fit(&self) -> Result<()> {
        let mut record = self.blank.clone();
        self.columns.iter().try_for_each(|Column { field, default, limits, .. }| {
            let limits = limits.iter().flatten().map(|limit| &limit.0);
            limits.chain(default).try_for_each(|formula| formula.store(field, &mut record))
        })
    }

    pub fn fill_defaults(&self, record: &mut [u8]) -> Result<()> {
        let mut defaults = self.columns.iter().filter_map(|column| Some((&column.field, column.default.as_ref()?)));
        defaults.try_for_each(|(field, default)| match default.store(field, record) {
            Err(error) if error.code() == AE_DATA_TRUNCATED => Ok(()),
            stored => stored,
        })
    }

    /// A memo is not in the record, and waits for [`Self::check_row`].
    pub fn check_field(&self, field: &Field, record: &[u8]) -> Result<()> {
        let column = self.columns.iter().find(|column| column.field.offset == field.offset);
        let Some(column) = column.filter(|_| !field.kind.is_in_memo_file()) else { return Ok(()) };
        column.check_not_null(column.field.cell(record) == Cell::Null)?;
        column.check_limits(record)
    }

    pub fn limits(&self, field: &Field) -> bool {
        self.columns
            .iter()
            .any(|column| column.field.offset == field.offset && column.limits.iter().any(Option::is_some))
    }

    pub fn check_row(&self, record: &[u8], number: u32, is_null: impl Fn(&Field) -> bool) -> Result<()> {
        for column in &self.columns {
            column.check_not_null(is_null(&column.field))?;
            column.check_limits(record)?;
        }
        match &self.record_rule {
            Some((rule, message)) if !rule.holds(record, number)? => {
                let detail = format!("The record breaks the rule {}. {}", shown(rule.text()), shown(message));
                Err(Error::new(AE_RECORD_CONSTRAINT_VIOLATION, detail.trim_end()))
            }
            _ => Ok(()),
        }
    }
}

/// Puts rules in the model, if their fields can have them.
pub(super) fn store_rules(model: &mut Model, table: Id, layout: &Layout, rules: &[ColumnRule]) -> Result<()> {
    for &ColumnRule { column, property, value } in rules {
        let id = model.find_in(table, Kind::Field, column)?.id;
        let field = layout.field_named(column).map(|nth| &layout.fields[nth]).filter(|_| value.is_some());
        let is_given = |field: &Field| {
            !field.kind.is_in_memo_file() && !matches!(field.kind, T::AutoInc | T::RowVersion | T::ModTime)
        };
        let is_ordered = |field: &Field| !field.kind.is_in_memo_file() && !matches!(field.kind, T::Logical | T::Raw);
        let (slot, is_possible, code) = match property {
            ADS_DD_FIELD_DEFAULT_VALUE => (slot::DEFAULT, field.is_none_or(is_given), AE_INVALID_FIELD_TYPE),
            ADS_DD_FIELD_MIN_VALUE => (slot::MINIMUM, field.is_none_or(is_ordered), AE_INVALID_FIELD_TYPE),
            ADS_DD_FIELD_MAX_VALUE => (slot::MAXIMUM, field.is_none_or(is_ordered), AE_INVALID_FIELD_TYPE),
            ADS_DD_FIELD_CAN_NULL => (slot::NOT_NULL, field.is_none() || !layout.blank_is_null, AE_NOT_IMPLEMENTED),
            _ => (slot::MESSAGE, true, 0),
        };
        if !is_possible {
            return Err(Error::new(code, format!("Column {} is of a type that takes no such rule.", shown(column))));
        }
        let stored = value.map(|text| if slot == slot::NOT_NULL { Vec::new() } else { [text, b"\0"].concat() });
        model.get_mut(id)?.slots.set(slot, stored.as_deref());
    }
    Ok(())
}

pub(super) fn clear_rules(model: &mut Model, id: Id) -> Result<()> {
    for field in model.children(id, Kind::Field).map(|field| field.id).collect::<Vec<_>>() {
        let slots = &mut model.get_mut(field)?.slots;
        [slot::DEFAULT, slot::NOT_NULL, slot::MINIMUM, slot::MAXIMUM]
            .into_iter()
            .for_each(|slot| slots.set(slot, None));
    }
    model.get_mut(id).map(|object| object.slots.set(table::RULE, None))
}
