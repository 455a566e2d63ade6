//! Parquet and Arrow IPC files, whose columns have types.

use std::fmt::Display;
use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use apace_api::internal::DAYS;
use apace_api::internal::scalar;
use apace_api::{Decimal, Time, Value};
use apace_session::upkeep::Watcher;
use apace_storage::{Cell, FieldDefinition, has_extension};
use apace_value::{Date, FieldType as T, MILLISECONDS_A_DAY, Timestamp};
use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, RecordBatchReader};
use arrow_ipc::reader::FileReader;
use arrow_schema::{DataType as D, Field, FieldRef, Schema, SchemaRef, TimeUnit};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::basic::{Compression, Type as Physical};
use parquet::schema::types::TypePtr;

use super::source::{Column, Source, Texts, Visitor, misfit};
use crate::data::entries_of;
use crate::failure::Failure;
use crate::fields::{DECLARATION_KEY, UNIX_EPOCH_DAY, declared};
use crate::progress::{Bar, check_interrupt};

pub struct Columnar {
    files: Vec<PathBuf>,
    is_parquet: bool,
    rounds: bool,
    schema: SchemaRef,
    columns: Vec<Column>,
}

/// The readers panic on some damage.
fn guarded<R, E: Display>(path: &Path, read: impl FnOnce() -> Result<R, E>) -> Result<R, Failure> {
    let hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(|_| {}));
    let outcome = catch_unwind(AssertUnwindSafe(read));
    std::panic::set_hook(hook);
    let outcome = outcome.map_or(Err("it is damaged".into()), |outcome| outcome.map_err(|error| error.to_string()));
    outcome.map_err(|cause| Failure::Input(format!("Cannot read {}: {cause}", path.display())))
}

/// Has Spark's timestamps read in microseconds. In nanoseconds, those after 2262 wrap around.
fn widened(metadata: ArrowReaderMetadata) -> parquet::errors::Result<ArrowReaderMetadata> {
    let stored = metadata.parquet_schema().root_schema().get_fields();
    let field = |(field, stored): (&FieldRef, &TypePtr)| match field.data_type() {
        D::Timestamp(TimeUnit::Nanosecond, zone) if stored.get_physical_type() == Physical::INT96 => {
            Field::clone(field).with_data_type(D::Timestamp(TimeUnit::Microsecond, zone.clone()))
        }
        _ => Field::clone(field),
    };
    let schema = Schema::new(metadata.schema().fields().iter().zip(stored).map(field).collect::<Vec<_>>());
    ArrowReaderMetadata::try_new(metadata.metadata().clone(), ArrowReaderOptions::new().with_schema(schema.into()))
}

/// With the number of its batches.
fn reader(path: &Path, is_parquet: bool) -> Result<(Box<dyn RecordBatchReader>, u64), Failure> {
    const BATCH_ROWS: u64 = 1024;
    let file = File::open(path).map_err(|error| Failure::Path(path.into(), error))?;
    if !is_parquet {
        let reader = guarded(path, || FileReader::try_new_buffered(file, None))?;
        let batches = reader.num_batches() as u64;
        return Ok((Box::new(reader), batches));
    }
    let metadata = guarded(path, || ArrowReaderMetadata::load(&file, ArrowReaderOptions::new()).and_then(widened))?;
    let mut chunks = metadata.metadata().row_groups().iter().flat_map(|group| group.columns());
    if chunks.any(|chunk| matches!(chunk.compression(), Compression::BROTLI(_) | Compression::LZO)) {
        let advice = "Write it with Snappy, Zstandard, gzip or LZ4";
        return Err(Failure::Input(format!("{} is compressed with Brotli or LZO. {advice}.", path.display())));
    }
    let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(file, metadata);
    let batches = builder.metadata().file_metadata().num_rows().unsigned_abs().div_ceil(BATCH_ROWS);
    Ok((Box::new(guarded(path, || builder.with_batch_size(BATCH_ROWS as usize).build())?), batches))
}

/// A length of 0 leaves it to the values. `None` for a type that no field has.
fn definition(data_type: &D) -> Option<FieldDefinition> {
    let (kind, decimals) = match *data_type {
        D::Dictionary(_, ref values) => return definition(values),
        D::Boolean => (T::Logical, 0),
        D::Decimal32(_, scale) | D::Decimal64(_, scale) | D::Decimal128(_, scale) => {
            (T::Numeric, scale.try_into().ok()?)
        }
        D::Float32 | D::Float64 => (T::Double, 0),
        D::Date32 | D::Date64 => (T::Date, 0),
        D::Time32(_) | D::Time64(_) => (T::Time, 0),
        D::Timestamp(..) => (T::Timestamp, 0),
        D::Null | D::Utf8 | D::LargeUtf8 | D::Utf8View => (T::Char, 0),
        D::Binary | D::LargeBinary | D::BinaryView | D::FixedSizeBinary(_) => (T::Binary, 0),
        ref whole if whole.is_integer() => (T::Numeric, 0),
        _ => return None,
    };
    Some(FieldDefinition::new(b"", kind, 0, decimals))
}

impl Columnar {
    pub fn open(path: &Path, is_parquet: bool, rounds: bool) -> Result<Self, Failure> {
        let mut files = vec![path.to_owned()];
        if path.is_dir() {
            files = entries_of(path)?;
            if files.iter().any(|file| file.is_dir()) {
                return Err(Failure::Input(format!(
                    "{} has folders inside, and a partitioned data set is not read.",
                    path.display()
                )));
            }
            files.retain(|file| has_extension(file, &["parquet"]));
            files.sort();
        }
        let first = files.first().ok_or_else(|| Failure::Input(format!("{} has no Parquet file.", path.display())))?;
        let schema = reader(first, is_parquet)?.0.schema();
        let column = |field: &Field| {
            let (name, data_type) = (field.name().clone(), field.data_type());
            let plain = definition(data_type)
                .ok_or_else(|| Failure::Input(format!("Column {name} has type {data_type}, which no field has.")))?;
            let own = field.metadata().get(DECLARATION_KEY).and_then(|text| declared(text));
            Ok::<_, Failure>(Column { name, declared: own.or(Some(plain)) })
        };
        Ok(Self {
            columns: schema.fields().iter().map(|field| column(field)).collect::<Result<_, _>>()?,
            files,
            is_parquet,
            rounds,
            schema,
        })
    }

    fn milliseconds(&self, count: i64, unit: TimeUnit) -> Result<i64, &'static str> {
        let parts = match unit {
            TimeUnit::Second => return Ok(count.saturating_mul(1000)),
            TimeUnit::Millisecond => 1,
            TimeUnit::Microsecond => 1000,
            TimeUnit::Nanosecond => 1_000_000,
        };
        match count % parts == 0 || self.rounds {
            true => Ok(count.saturating_add(parts / 2).div_euclid(parts)),
            false => Err("the time is finer than milliseconds. --round rounds it"),
        }
    }

    fn value(&self, array: &dyn Array, row: usize) -> Result<Value, &'static str> {
        macro_rules! at {
            ($type:ty) => {
                array.as_primitive::<$type>().value(row)
            };
        }
        let exact = |units: i128, scale: i8| {
            Decimal::new(units, scale as u8).map(Value::Decimal).ok_or("it has over 38 decimals")
        };
        let time = |count: i64, unit| {
            let time = u32::try_from(self.milliseconds(count, unit)?).ok().and_then(Time::new);
            time.map(Value::Time).ok_or("it is no time of day")
        };
        let day = |days: i64| {
            let day = i32::try_from(days + i64::from(UNIX_EPOCH_DAY)).ok().filter(|day| DAYS.contains(day));
            day.map(Date).ok_or("the date is out of range")
        };
        let moment = |count: i64, unit| {
            let time = self.milliseconds(count, unit)?;
            let (date, time) = (day(time.div_euclid(MILLISECONDS_A_DAY))?, time.rem_euclid(MILLISECONDS_A_DAY));
            Ok(scalar(Cell::Timestamp(Timestamp::new(date, time as i32))))
        };
        // NaN is how some programs write NULL.
        let double = |value: f64| match value {
            _ if value.is_nan() => Ok(Value::Null),
            _ if value.is_infinite() => Err("no field holds infinity"),
            _ => Ok(Value::Double(value)),
        };
        match *array.data_type() {
            _ if array.is_null(row) => Ok(Value::Null),
            D::Boolean => Ok(array.as_boolean().value(row).into()),
            D::Int8 => exact(at!(Int8Type).into(), 0),
            D::Int16 => exact(at!(Int16Type).into(), 0),
            D::Int32 => exact(at!(Int32Type).into(), 0),
            D::Int64 => exact(at!(Int64Type).into(), 0),
            D::UInt8 => exact(at!(UInt8Type).into(), 0),
            D::UInt16 => exact(at!(UInt16Type).into(), 0),
            D::UInt32 => exact(at!(UInt32Type).into(), 0),
            D::UInt64 => exact(at!(UInt64Type).into(), 0),
            D::Decimal32(_, scale) => exact(at!(Decimal32Type).into(), scale),
            D::Decimal64(_, scale) => exact(at!(Decimal64Type).into(), scale),
            D::Decimal128(_, scale) => exact(at!(Decimal128Type), scale),
            // By its shortest digits, 0.1 stays 0.1.
            D::Float32 => double(at!(Float32Type).to_string().parse().unwrap_or(f64::NAN)),
            D::Float64 => double(at!(Float64Type)),
            D::Date32 => day(at!(Date32Type).into()).map(|date| scalar(Cell::Date(date))),
            D::Date64 => day(at!(Date64Type).div_euclid(MILLISECONDS_A_DAY)).map(|date| scalar(Cell::Date(date))),
            D::Time32(unit @ TimeUnit::Second) => time(at!(Time32SecondType).into(), unit),
            D::Time32(unit) => time(at!(Time32MillisecondType).into(), unit),
            D::Time64(unit @ TimeUnit::Microsecond) => time(at!(Time64MicrosecondType), unit),
            D::Time64(unit) => time(at!(Time64NanosecondType), unit),
            D::Timestamp(unit @ TimeUnit::Second, _) => moment(at!(TimestampSecondType), unit),
            D::Timestamp(unit @ TimeUnit::Millisecond, _) => moment(at!(TimestampMillisecondType), unit),
            D::Timestamp(unit @ TimeUnit::Microsecond, _) => moment(at!(TimestampMicrosecondType), unit),
            D::Timestamp(unit, _) => moment(at!(TimestampNanosecondType), unit),
            D::Utf8 => Ok(array.as_string::<i32>().value(row).into()),
            D::LargeUtf8 => Ok(array.as_string::<i64>().value(row).into()),
            D::Utf8View => Ok(array.as_string_view().value(row).into()),
            D::Binary => Ok(array.as_binary::<i32>().value(row).to_vec().into()),
            D::LargeBinary => Ok(array.as_binary::<i64>().value(row).to_vec().into()),
            D::BinaryView => Ok(array.as_binary_view().value(row).to_vec().into()),
            D::FixedSizeBinary(_) => Ok(array.as_fixed_size_binary().value(row).to_vec().into()),
            D::Dictionary(..) => {
                let coded = array.as_any_dictionary();
                let Value::Decimal(code) = self.value(coded.keys(), row)? else { return Ok(Value::Null) };
                self.value(coded.values(), code.units() as usize)
            }
            _ => Ok(Value::Null),
        }
    }
}

impl Source for Columnar {
    fn columns(&self) -> &[Column] {
        &self.columns
    }

    fn texts(&self) -> Texts {
        Texts::Themselves
    }

    fn read(&self, bar: &Bar, visit: &mut Visitor) -> Result<(), Failure> {
        let (mut number, mut values) = (0, Vec::new());
        let shape = |schema: &SchemaRef| {
            schema.fields().iter().map(|field| (field.name().clone(), field.data_type().clone())).collect::<Vec<_>>()
        };
        for path in &self.files {
            let (mut batches, count) = reader(path, self.is_parquet)?;
            if shape(&batches.schema()) != shape(&self.schema) {
                return Err(Failure::Input(format!(
                    "{} has other columns than {}.",
                    path.display(),
                    self.files[0].display()
                )));
            }
            bar.plan(count);
            while let Some(batch) = guarded(path, || batches.next().transpose())? {
                check_interrupt()?;
                for row in 0..batch.num_rows() {
                    number += 1;
                    values.clear();
                    for (nth, array) in batch.columns().iter().enumerate() {
                        values.push(self.value(array, row).map_err(|why| misfit(number, &self.columns, nth, why))?);
                    }
                    visit(number, &mut values)?;
                }
                bar.advance(1);
            }
        }
        Ok(())
    }
}
