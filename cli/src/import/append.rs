//! Imports into a table that exists, in one transaction.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use apace_api::internal::{connection, to_ansi};
use apace_api::{Database, Options, Value};
use apace_session::upkeep::{Subject, tables_at};
use apace_session::{Cursor, Input, OpenRequest, TableOptions, TableType, TextMode};
use apace_storage::{Cell, Field, Memo, Sharing, TableFile, find_path, has_extension, path_to_bytes};
use apace_value::{Charset, CodePage, FieldType};

use super::design::dbf_names;
use super::reading::Typed;
use super::record::Encoder;
use super::source::{Column, Source, misfit};
use super::{Arguments, note};
use crate::data::entries_of;
use crate::failure::Failure;
use crate::indexes::IndexFinder;
use crate::progress::check_interrupt;

/// A transaction holds a row this many times, and at most so many bytes of rows.
const COPIES_IN_A_TRANSACTION: u64 = 4;
const LARGEST_TRANSACTION: u64 = 1 << 30;

/// Gives the number of rows.
pub fn append(source: &dyn Source, path: &Path, arguments: &Arguments) -> Result<u64, Failure> {
    let database = arguments.login.open(path, arguments.table_encoding, Options::default().writable(true))?;
    connection(&database).change_settings(|settings| settings.takes_autoincrements = true);
    let mut cursor = open(&database, path, arguments)?;
    let page = if let Charset::Utf8(page) = *cursor.charset() { page } else { CodePage::WINDOWS_1252 };
    let (layout, columns) = (cursor.layout().clone(), source.columns());
    let places = places(columns, &layout.fields, page)?;
    let fields: Vec<_> = places.iter().map(|&place| &layout.fields[place]).collect();
    let is_given_by_table = |field: &Field| matches!(field.kind, FieldType::RowVersion | FieldType::ModTime);
    for field in fields.iter().filter(|field| is_given_by_table(field)) {
        note(&format!("The table gives {} new values.", page.decode(&field.name)));
    }
    let typed =
        Typed::new(source, &arguments.conventions, Some(&fields.iter().map(|field| field.kind).collect::<Vec<_>>()))?;
    let encoder = Encoder { page, rounds: arguments.round };
    let (mut record, mut rows) = (layout.blank_record(), 0);
    let put = |record: &mut [u8], row, nth: usize, value: &Value| {
        encoder.put(fields[nth], record, value).map_err(|why| misfit(row, columns, nth, &why))
    };
    let counted = fields.iter().position(|field| field.kind == FieldType::AutoInc).filter(|_| !arguments.force);
    let mut numbers = Vec::new();
    typed.read("Checking", &mut |row, values| {
        rows += 1;
        values.iter().enumerate().try_for_each(|(nth, value)| put(&mut record, row, nth, value).map(drop))?;
        if let Some(nth) = counted.filter(|&nth| values[nth] != Value::Null)
            && let Cell::Integer(number) = fields[nth].cell(&record)
        {
            numbers.push((number, row));
        }
        Ok(())
    })?;
    let (bytes, budget) = (rows * layout.record_length as u64, apace_columns::budget() as u64);
    if bytes > LARGEST_TRANSACTION.min(budget / COPIES_IN_A_TRANSACTION) {
        let advice = "Split the file, raise APACE_MEMORY_MB, or import into a new table";
        return Err(Failure::Input(format!("{} MB of rows are too many for one transaction. {advice}.", bytes >> 20)));
    }
    if let Some(nth) = counted
        && let Some((number, row)) = first_taken(&mut cursor, places[nth], numbers)?
    {
        let advice = "Without the column, the table numbers the rows, and --force takes it twice";
        return Err(misfit(row, columns, nth, &format!("the autoincrement value {number} is taken. {advice}")));
    }
    // One lock is far quicker than one for each row, but others may be at work.
    _ = cursor.rows()?.lock_table();
    let transactions = connection(&database).transactions();
    transactions.begin_explicitly();
    let outcome = typed.read("Writing", &mut |row, values| {
        let in_row = |error: apace_value::Error| {
            Failure::Input(format!("Row {row}: {}. Nothing was imported.", error.to_string().trim_end_matches('.')))
        };
        cursor.rows()?.append_record().map_err(in_row)?;
        for (nth, value) in values.iter().enumerate().filter(|(nth, _)| !is_given_by_table(fields[*nth])) {
            let memo = put(&mut record, row, nth, value)?;
            if let Some(input) = input(fields[nth], &record, value, memo.as_ref(), &value.to_string()) {
                cursor.set(places[nth], input).map_err(|error| misfit(row, columns, nth, error.detail()))?;
            }
        }
        cursor.rows()?.write_record().map_err(in_row)
    });
    if outcome.is_err() {
        // There may be no pending row.
        _ = cursor.rows()?.cancel_update();
        transactions.roll_back()?;
    }
    outcome.and_then(|()| Ok(transactions.commit()?)).map(|()| rows)
}

/// Of the numbers with their rows, one that comes twice or that the field has already.
fn first_taken(cursor: &mut Cursor, field: usize, mut numbers: Vec<(i64, u64)>) -> Result<Option<(i64, u64)>, Failure> {
    numbers.sort_unstable();
    let repeated = numbers.windows(2).find(|pair| pair[0].0 == pair[1].0).map(|pair| pair[1]);
    if repeated.is_some() || numbers.is_empty() {
        return Ok(repeated);
    }
    let rows = cursor.rows()?;
    rows.go_top()?;
    while !rows.is_at_eof() {
        check_interrupt()?;
        if let Cell::Integer(number) = rows.cell(field)?
            && let Ok(at) = numbers.binary_search_by_key(&number, |pair| pair.0)
            && !rows.is_deleted()?
        {
            return Ok(Some(numbers[at]));
        }
        rows.skip(1)?;
    }
    Ok(None)
}

/// What sets the field as it is in the record. Without a value it keeps its default.
fn input<'a>(
    field: &Field,
    record: &'a [u8],
    value: &Value,
    memo: Option<&'a Memo>,
    text: &'a str,
) -> Option<Input<'a>> {
    Some(match (memo, field.cell(record)) {
        _ if *value == Value::Null => return field.null_bit.map(|_| Input::Null),
        (Some(Memo { bytes, .. }), _) if field.kind.is_binary() => {
            Input::Binary { kind: field.kind, total: bytes.len() as u32, offset: 0, bytes }
        }
        (Some(Memo { bytes, .. }), _) if field.is_binary && !field.kind.is_unicode() => Input::Field(bytes),
        (Some(_), _) => Input::Field(text.as_bytes()),
        (None, Cell::Bytes(bytes)) => Input::Raw(bytes),
        (None, _) => Input::Raw(field.bytes(record)),
    })
}

fn open(database: &Database, path: &Path, arguments: &Arguments) -> Result<Cursor, Failure> {
    let options = TableOptions { text: TextMode::Utf8(arguments.table_encoding), ..TableOptions::default() };
    match (has_extension(path, &["add"]), &arguments.table) {
        (true, Some(name)) => {
            return Ok(connection(database).open_member(&OpenRequest { name: &to_ansi(name), alias: b"", options })?);
        }
        (false, None) => {}
        _ => return Err(Failure::Input("A dictionary needs --table, and a table's file takes none.".into())),
    }
    let find = |file: &Path| {
        find_path(file).or_else(|| find_path(&path.with_file_name(file))).and_then(|file| file.canonicalize().ok())
    };
    let named = arguments
        .index_files
        .iter()
        .map(|file| find(file).ok_or_else(|| Failure::Input(format!("There is no index file {}.", file.display()))));
    let named = named.collect::<Result<Vec<_>, _>>()?;
    let table_file = TableFile::open(path, Sharing::Shared)?;
    let table_type = match TableType::usual_for(table_file.dialect()) {
        TableType::Cdx if named.iter().any(|file| has_extension(file, &["ntx"])) => TableType::Ntx,
        usual => usual,
    };
    let name = path_to_bytes(&std::path::absolute(path)?);
    let mut cursor = connection(database).open_table(&OpenRequest {
        name: &name,
        alias: b"",
        options: TableOptions { table_type, ..options },
    })?;
    for file in &named {
        cursor.rows()?.open_index(file)?;
    }
    let kept: Vec<_> = cursor.rows()?.paths().iter().filter_map(|file| find(file)).collect();
    if !arguments.force {
        check_no_index_is_left(path, &table_file, |file| find(file).is_some_and(|file| kept.contains(&file)))?;
    }
    Ok(cursor)
}

fn check_no_index_is_left(path: &Path, file: &Arc<TableFile>, is_kept: impl Fn(&Path) -> bool) -> Result<(), Failure> {
    let likely = |table: Subject| [IndexFinder::default().guess(&table, file), table.likely_index_files].concat();
    let left = tables_at(path)?.into_iter().flat_map(likely).filter(|index| !is_kept(index));
    let left: Vec<_> = left.map(|index| index.display().to_string()).collect();
    if !left.is_empty() {
        let advice = "--index FILE keeps one up to date, and --force leaves the others as they are";
        return Err(Failure::Input(format!("These look like indexes of this table: {}. {advice}.", left.join(", "))));
    }
    let stem = |path: &Path| path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let neighbours = entries_of(std::path::absolute(path)?.parent().unwrap_or(path)).unwrap_or_default();
    let is_dbase_index = |index: &&PathBuf| has_extension(index, &["ndx"]) && stem(index).starts_with(&stem(path));
    neighbours.iter().filter(|_| !file.layout().is_adt).find(is_dbase_index).map_or(Ok(()), |index| {
        let advice = "--force leaves it as it is, for its own program to rebuild";
        Err(Failure::Input(format!("{} is an NDX, which Apace cannot keep up to date. {advice}.", index.display())))
    })
}

/// Each column's field: by its name, or without names by its place.
fn places(columns: &[Column], fields: &[Field], page: CodePage) -> Result<Vec<usize>, Failure> {
    if columns.iter().all(|column| column.name.is_empty()) {
        return match columns.len() == fields.len() || columns.is_empty() {
            true => Ok((0..columns.len()).collect()),
            false => Err(Failure::Input(format!(
                "The file has {} columns without names, and the table {} fields.",
                columns.len(),
                fields.len()
            ))),
        };
    }
    let names: Vec<_> = fields.iter().map(|field| page.decode(&field.name).to_lowercase()).collect();
    let mut places = Vec::new();
    for (column, short) in columns.iter().zip(dbf_names(columns)) {
        let own = column.name.to_lowercase();
        // An export tells fields of one name apart by a number.
        let unnumbered = own.rsplit_once('_').filter(|(_, number)| number.parse::<u16>().is_ok()).map(|(name, _)| name);
        let repeated = unnumbered.filter(|wanted| names.iter().filter(|name| name == wanted).count() > 1);
        let short = String::from_utf8_lossy(&short).to_lowercase();
        let is_free = |place: &usize| !places.contains(place);
        let find = |wanted| (0..names.len()).filter(is_free).find(|&place| names[place] == wanted);
        let place = [&*own, &short].into_iter().chain(repeated).find_map(find);
        let lacking = || {
            Failure::Input(match names.contains(&own) {
                true => format!("Two columns name the field \"{}\".", column.name),
                false => {
                    format!("The table has no field for the column \"{}\". It has: {}.", column.name, names.join(", "))
                }
            })
        };
        places.push(place.ok_or_else(lacking)?);
    }
    Ok(places)
}
