//! Parquet files, whose row groups are encoded side by side.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::thread::{self, Scope, ScopedJoinHandle};

use apace_columns::Batch;
use arrow_schema::{DataType, SchemaRef};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{ArrowColumnChunk, ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;

use super::arrow::{array, schema};
use super::result::Exported;
use crate::failure::Failure;

const GROUP_ROWS: u64 = 1 << 19;
const GROUP_BYTES: usize = 64 << 20;
/// The row groups that are being gathered and encoded take about this share of the memory budget.
const SHARE_OF_BUDGET: usize = 8;

/// Keeps the kind of a failed write, by which a closed pipe is known.
fn cause(error: ParquetError) -> Failure {
    Failure::Output(match error {
        ParquetError::External(error) => error.downcast().map_or_else(io::Error::other, |cause| *cause),
        error => io::Error::other(error),
    })
}

struct File<'scope, W: Write + Send> {
    writer: SerializedFileWriter<W>,
    factory: ArrowRowGroupWriterFactory,
    /// Oldest first.
    encoding: VecDeque<ScopedJoinHandle<'scope, Result<Vec<ArrowColumnChunk>, Failure>>>,
    groups: usize,
    rows: u64,
}

impl<'scope, W: Write + Send> File<'scope, W> {
    fn new(output: W, schema: &SchemaRef) -> Result<Self, Failure> {
        // A dictionary seldom pays for numbers, and trying one takes most of the time.
        let mut properties =
            WriterProperties::builder().set_compression(Compression::SNAPPY).set_dictionary_enabled(false);
        for field in
            schema.fields().iter().filter(|field| matches!(field.data_type(), DataType::Utf8 | DataType::Date32))
        {
            properties = properties.set_column_dictionary_enabled(field.name().as_str().into(), true);
        }
        let writer = ArrowWriter::try_new(output, schema.clone(), Some(properties.build()));
        let (writer, factory) = writer.and_then(ArrowWriter::into_serialized_writer).map_err(cause)?;
        Ok(Self { writer, factory, encoding: VecDeque::new(), groups: 0, rows: 0 })
    }

    fn start_encoding(
        &mut self,
        scope: &'scope Scope<'scope, '_>,
        (result, schema): (&'scope Exported, &'scope SchemaRef),
        batches: Vec<Batch>,
    ) -> Result<(), Failure> {
        self.write_all_but(apace_columns::threads() - 1)?;
        let writers = self.factory.create_column_writers(self.groups).map_err(cause)?;
        self.encoding
            .push_back(thread::Builder::new().spawn_scoped(scope, move || encode(result, schema, writers, &batches))?);
        self.groups += 1;
        Ok(())
    }

    fn write_all_but(&mut self, still_encoding: usize) -> Result<(), Failure> {
        for encoding in self.encoding.drain(..self.encoding.len().saturating_sub(still_encoding)) {
            let chunks = encoding.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            let mut group = self.writer.next_row_group().map_err(cause)?;
            chunks.into_iter().try_for_each(|chunk| chunk.append_to_row_group(&mut group)).map_err(cause)?;
            group.close().map_err(cause)?;
        }
        Ok(())
    }

    fn finish(mut self) -> Result<(), Failure> {
        self.write_all_but(0)?;
        Ok(self.writer.into_inner().map_err(cause)?.flush()?)
    }
}

fn encode(
    result: &Exported,
    schema: &SchemaRef,
    writers: Vec<ArrowColumnWriter>,
    batches: &[Batch],
) -> Result<Vec<ArrowColumnChunk>, Failure> {
    let columns = writers.into_iter().zip(&result.outputs).zip(schema.fields());
    let chunks = columns.map(|((mut writer, output), field)| {
        for batch in batches {
            let leaves = compute_leaves(field, &array(output, batch)?).map_err(cause)?;
            leaves.iter().try_for_each(|leaf| writer.write(leaf)).map_err(cause)?;
        }
        writer.close().map_err(cause)
    });
    chunks.collect()
}

/// `open` gives the nth file. There is at least one.
pub fn write<W: Write + Send>(
    result: &Exported,
    rows_a_file: u64,
    mut open: impl FnMut(usize) -> io::Result<W>,
) -> Result<(), Failure> {
    let (schema, threads) = (&schema(result), apace_columns::threads());
    let group_bytes = GROUP_BYTES.min(apace_columns::budget() / SHARE_OF_BUDGET / (threads + 1));
    thread::scope(|scope| {
        let (mut file, mut files) = (File::new(open(0)?, schema)?, 1);
        let (mut group, mut rows, mut bytes) = (Vec::new(), 0, 0);
        result.for_each_batch(|batch| {
            let mut done = 0;
            while done < batch.rows {
                if file.rows == rows_a_file {
                    std::mem::replace(&mut file, File::new(open(files)?, schema)?).finish()?;
                    files += 1;
                }
                let count = (rows_a_file - file.rows).min((batch.rows - done) as u64);
                let taken = done as u32..(done as u64 + count) as u32;
                let part =
                    if taken.len() == batch.rows { batch.clone() } else { batch.gather(&taken.collect::<Vec<_>>()) };
                (done, rows, bytes, file.rows) =
                    (done + part.rows, rows + count, bytes + part.memory(), file.rows + count);
                group.push(part);
                if rows >= GROUP_ROWS || bytes >= group_bytes || file.rows == rows_a_file {
                    (rows, bytes) = (0, 0);
                    file.start_encoding(scope, (result, schema), std::mem::take(&mut group))?;
                }
            }
            Ok(())
        })?;
        if !group.is_empty() {
            file.start_encoding(scope, (result, schema), group)?;
        }
        file.finish()
    })
}
