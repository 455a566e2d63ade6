//! What the column cache decodes from other programs' tables must be what a cursor reads from them.

use std::path::Path;

use apace_storage::Cell;
use apace_table::{Catalog, Cursor};
use apace_value::FieldType;

use crate::support::{Folder, show};

#[test]
fn static_results_equal_the_tables() {
    let Ok(folders) = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/real-files").read_dir() else {
        return eprintln!("skipped: there is no ../shared/real-files");
    };
    let files = folders.flat_map(|folder| folder.unwrap().path().read_dir()).flatten().map(|file| file.unwrap().path());
    let mut cells = 0;
    for path in files.filter(|path| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("dbf"))) {
        let (mut folder, name) = (Folder::at(path.parent().unwrap()), path.file_name().unwrap().to_str().unwrap());
        folder.open.allow_missing_memo = true;
        let table = folder.open_table(name.as_bytes()).unwrap();
        if table.file().check_memo_file().is_err() {
            continue;
        }
        let mut stored = Cursor::for_table(table, false).unwrap();
        let mut result = folder
            .run(&format!("SELECT {{static}} * FROM [{name}]"))
            .unwrap_or_else(|error| panic!("{path:?}: {error}"));
        while !stored.is_at_eof() {
            for (index, field) in stored.layout().fields.clone().iter().enumerate() {
                let has_no_value = matches!(stored.cell(index).unwrap(), Cell::Blank | Cell::Invalid);
                let [expected, got] = [&mut stored, &mut result].map(|cursor| match field.kind {
                    FieldType::Numeric => cursor.get_double(index).unwrap().to_string(),
                    _ => show(cursor, index).replace('\0', ""),
                });
                assert!(
                    has_no_value || expected == got,
                    "{path:?} {} {index}: {expected:?} {got:?}",
                    stored.record_number()
                );
                cells += 1;
            }
            stored.skip(1).unwrap();
            result.skip(1).unwrap();
        }
        assert!(result.is_at_eof(), "{path:?}");
    }
    assert!(cells > 0);
}
