//! Imports into a new table, whose files get their names only once they are whole.

use std::fs;
use std::path::{Path, PathBuf};

use apace_storage::{Dialect, Draft, Files, find_path, has_extension, journal_path};
use apace_table::{OpenOptions, TableType, design_table};
use apace_value::{CodePage, FieldType};

use super::design::{Needs, design};
use super::reading::Typed;
use super::record::Encoder;
use super::source::{Source, misfit};
use super::{Arguments, note};
use crate::data::entries_of;
use crate::export::destination::work_folder;
use crate::failure::Failure;
use crate::fields::shown_type;

/// Gives the number of rows.
pub fn create(source: &dyn Source, path: &Path, arguments: &Arguments) -> Result<u64, Failure> {
    let (is_adt, columns) = (has_extension(path, &["adt"]), source.columns());
    check_place(path, is_adt)?;
    if columns.is_empty() {
        return Err(Failure::Input("The file has no columns.".into()));
    }
    let typed = Typed::new(source, &arguments.conventions, None)?;
    let (mut page, mut needs) =
        (arguments.table_encoding.unwrap_or(CodePage::WINDOWS_1252), vec![Needs::default(); columns.len()]);
    typed.read("Measuring", &mut |_, values| {
        needs.iter_mut().zip(&*values).for_each(|(needs, value)| needs.take(value, page));
        Ok(())
    })?;
    let is_narrow = |nth: usize| columns[nth].declared.as_ref().is_none_or(|field| !field.kind.is_unicode());
    if !is_adt
        && arguments.table_encoding.is_none()
        && (0..needs.len()).any(|nth| needs[nth].is_foreign && is_narrow(nth))
    {
        note("Windows-1252 lacks some characters, so the table is in UTF-8. See --table-encoding.");
        page = CodePage::UTF_8;
    }
    let (dialect, fields) = design(columns, &needs, is_adt, page);
    let options = OpenOptions { table_type: TableType::usual_for(dialect), ..OpenOptions::default() };
    let mut design = design_table(options, fields, 0)?;
    // Programs take the byte of UTF-8 for an unknown one, so a .cpg file says it.
    let mark = (1..=u8::MAX)
        .find(|&mark| CodePage::from_mark(mark) == Some(page))
        .filter(|_| page != CodePage::UTF_8 && dialect != Dialect::Adt);
    design.code_page_mark = mark.unwrap_or(0);

    let folder = work_folder(path)?;
    let drafted = folder.path().join(path.file_name().unwrap_or_default());
    let mut draft = Draft::create(&Files, &drafted, &design)?;
    let (layout, encoder, mut rows) = (draft.layout().clone(), Encoder { page, rounds: arguments.round }, 0);
    let mut record = layout.blank_record();
    typed.read("Writing", &mut |row, values| {
        for (nth, (field, value)) in layout.fields.iter().zip(&*values).enumerate() {
            if let Some(memo) = encoder.put(field, &mut record, value).map_err(|why| misfit(row, columns, nth, &why))? {
                draft.push_memo(field, &mut record, &memo)?;
            }
        }
        rows += 1;
        Ok(draft.push(&record)?)
    })?;
    for (nth, (field, needs)) in layout.fields.iter().zip(&needs).enumerate() {
        match field.kind {
            FieldType::AutoInc => draft.set_counter(nth, (needs.largest_whole + 1).try_into().unwrap_or(i32::MAX))?,
            FieldType::RowVersion => draft.set_row_version(needs.largest_whole as i64)?,
            _ => {}
        }
    }
    drop(draft.finish()?);
    if mark.is_none() && page != CodePage::WINDOWS_1252 {
        if let Some(namesake) = find_path(&path.with_extension(if is_adt { "dbf" } else { "adt" })) {
            let cause = format!("The table needs a .cpg file, which {} would take for its own", namesake.display());
            return Err(Failure::Input(format!("{cause}. Choose another name.")));
        }
        fs::write(
            drafted.with_extension("cpg"),
            if page == CodePage::UTF_8 { "UTF-8".into() } else { page.number().to_string() },
        )?;
    }
    check_place(path, is_adt)?;
    move_into_place(entries_of(folder.path())?, path).map_err(|error| Failure::Path(path.into(), error))?;
    for (field, column) in layout.fields.iter().zip(columns) {
        let name = CodePage::WINDOWS_1252.decode(&field.name);
        let origin = if column.name.is_empty() || name.to_lowercase() == column.name.to_lowercase() {
            String::new()
        } else {
            format!(", from {}", column.name)
        };
        crate::report("field", &crate::output::printable(&format!("{name} {}{origin}", shown_type(field))));
    }
    Ok(rows)
}

/// A file that an earlier table has left would be taken for the new one's.
fn check_place(path: &Path, is_adt: bool) -> Result<(), Failure> {
    if !is_adt && !has_extension(path, &["dbf"]) {
        return Err(Failure::Input(format!("{} does not end in .dbf or .adt, and does not exist.", path.display())));
    }
    let extensions: &[&str] = if is_adt { &["adm", "adi", "cpg"] } else { &["fpt", "dbt", "cdx", "cpg"] };
    let companions =
        extensions.iter().map(|extension| path.with_extension(extension)).chain([journal_path(path), path.into()]);
    match companions.filter_map(|file| find_path(&file)).next() {
        Some(file) => Err(Failure::Input(format!("{} is in the way of the new table. Move it away.", file.display()))),
        None => Ok(()),
    }
}

/// The table itself goes last.
fn move_into_place(mut files: Vec<PathBuf>, path: &Path) -> std::io::Result<()> {
    files.sort_by_key(|file| has_extension(file, &["dbf", "adt"]));
    for file in files {
        fs::File::options().write(true).open(&file)?.sync_all()?;
        fs::rename(&file, path.with_file_name(file.file_name().unwrap_or_default()))?;
    }
    Ok(())
}
