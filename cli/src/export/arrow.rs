//! Column chunks as Arrow arrays, and an Arrow IPC file of them.

use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::Arc;

use apace_api::internal::{DAYS, without_padding};
use apace_columns::{Batch, Column};
use apace_expr::{Class, Type};
use apace_value::{FieldType, MILLISECONDS_A_DAY, POWERS_OF_TEN};
use arrow_array::builder::{BinaryBuilder, StringBuilder};
use arrow_array::types::*;
use arrow_array::{ArrayRef, BooleanArray, Float64Array, PrimitiveArray, RecordBatch};
use arrow_ipc::writer::FileWriter;
use arrow_schema::{ArrowError, DataType, Field, Schema, SchemaRef, TimeUnit};

use super::result::{Exported, Output, is_missing};
use crate::failure::Failure;
use crate::fields::{DECLARATION_KEY, UNIX_EPOCH_DAY};

/// Arrow counts the bytes of a column in 32 bits.
const MOST_BYTES: usize = i32::MAX as usize;

fn data_type(ty: Type) -> DataType {
    // Other programs fill a numeric's whole width with digits, and leave its point out.
    let is_short = ty.width + u32::from(ty.scale) + 2 <= 18;
    match (ty.class(), ty.kind) {
        (Class::Exact, FieldType::Integer | FieldType::AutoInc | FieldType::Short) => DataType::Int32,
        (Class::Exact, FieldType::LongLong | FieldType::RowVersion) => DataType::Int64,
        (Class::Exact, _) if ty.scale == 0 && ty.width <= 18 => DataType::Int64,
        (Class::Exact, _) => DataType::Decimal128(if is_short { 18 } else { 38 }, ty.scale as i8),
        (Class::Logical, _) => DataType::Boolean,
        (Class::Double, _) => DataType::Float64,
        (Class::Date, _) => DataType::Date32,
        (Class::Time, _) => DataType::Time32(TimeUnit::Millisecond),
        (Class::Timestamp, _) => DataType::Timestamp(TimeUnit::Millisecond, None),
        (_, kind) if kind.is_binary() => DataType::Binary,
        (Class::Text | Class::Binary, _) => DataType::Utf8,
    }
}

pub fn schema(result: &Exported) -> SchemaRef {
    let field = |output: &Output| {
        let metadata: HashMap<_, _> =
            output.declaration.iter().map(|text| (DECLARATION_KEY.to_owned(), text.clone())).collect();
        Field::new(&output.name, data_type(output.ty), true).with_metadata(metadata)
    };
    Arc::new(Schema::new(result.outputs.iter().map(field).collect::<Vec<_>>()))
}

/// `None` if a value does not fit. A date or a timestamp has `units_a_day`.
fn numbers<T: ArrowPrimitiveType>(
    column: &Column,
    units_a_day: Option<i128>,
    convert: impl Fn(i128) -> Option<T::Native>,
) -> Option<PrimitiveArray<T>> {
    let (mut values, mut are_present) = (Vec::with_capacity(column.rows()), Vec::new());
    let meaningful = units_a_day.map(|day| i128::from(*DAYS.start()) * day..i128::from(DAYS.end() + 1) * day);
    for row in 0..column.rows() {
        let units = column.units(row);
        if is_missing(column, row) || meaningful.as_ref().is_some_and(|range| !range.contains(&units)) {
            are_present.resize(column.rows(), true);
            are_present[row] = false;
            values.push(T::Native::default());
        } else {
            values.push(convert(units)?);
        }
    }
    Some(PrimitiveArray::new(values.into(), (!are_present.is_empty()).then(|| are_present.into())))
}

pub fn array(output: &Output, batch: &Batch) -> Result<ArrayRef, Failure> {
    let column = &**batch.column(output.slot);
    let rows = || (0..batch.rows).map(|row| (!is_missing(column, row)).then_some(row));
    let (first_day, day) = (i128::from(UNIX_EPOCH_DAY), i128::from(MILLISECONDS_A_DAY));
    let build = || -> Option<ArrayRef> {
        Some(match data_type(output.ty) {
            DataType::Int32 => Arc::new(numbers::<Int32Type>(column, None, |units| units.try_into().ok())?),
            DataType::Int64 => Arc::new(numbers::<Int64Type>(column, None, |units| units.try_into().ok())?),
            DataType::Decimal128(digits, scale) => {
                let limit = POWERS_OF_TEN[usize::from(digits)].unsigned_abs();
                let array =
                    numbers::<Decimal128Type>(column, None, |units| (units.unsigned_abs() < limit).then_some(units));
                Arc::new(array?.with_precision_and_scale(digits, scale).ok()?)
            }
            DataType::Date32 => {
                Arc::new(numbers::<Date32Type>(column, Some(1), |units| (units - first_day).try_into().ok())?)
            }
            DataType::Time32(_) => {
                Arc::new(numbers::<Time32MillisecondType>(column, None, |units| units.try_into().ok())?)
            }
            DataType::Timestamp(..) => Arc::new(numbers::<TimestampMillisecondType>(column, Some(day), |units| {
                (units - first_day * day).try_into().ok()
            })?),
            DataType::Boolean => Arc::new(rows().map(|row| Some(column.units(row?) != 0)).collect::<BooleanArray>()),
            DataType::Float64 => {
                Arc::new(rows().map(|row| Some(column.value(row?).double())).collect::<Float64Array>())
            }
            DataType::Utf8 => {
                let mut texts = StringBuilder::with_capacity(batch.rows, 8 * batch.rows);
                for text in rows().map(|row| Some(output.text(column, row?))) {
                    let text = text.as_deref().map(|text| without_padding(text, output.ty.kind));
                    (texts.values_slice().len() + text.map_or(0, str::len) < MOST_BYTES)
                        .then(|| texts.append_option(text))?;
                }
                Arc::new(texts.finish())
            }
            _ => {
                let mut values = BinaryBuilder::new();
                for bytes in rows().map(|row| Some(column.text(row?))) {
                    (values.values_slice().len() + bytes.map_or(0, <[u8]>::len) < MOST_BYTES)
                        .then(|| values.append_option(bytes))?;
                }
                Arc::new(values.finish())
            }
        })
    };
    build().ok_or_else(|| {
        Failure::Input(format!("Column {} has a value that is too large for {}.", output.name, data_type(output.ty)))
    })
}

pub fn write(result: &Exported, output: impl Write) -> Result<(), Failure> {
    let cause = |error| if let ArrowError::IoError(_, cause) = error { cause } else { io::Error::other(error) };
    let schema = schema(result);
    let mut writer = FileWriter::try_new(output, &schema).map_err(cause)?;
    result.for_each_batch(|batch| {
        let arrays = result.outputs.iter().map(|output| array(output, &batch)).collect::<Result<_, _>>()?;
        Ok(RecordBatch::try_new(schema.clone(), arrays).and_then(|batch| writer.write(&batch)).map_err(cause)?)
    })?;
    Ok(writer.finish().map_err(cause)?)
}
