//! What a dictionary knows of its tables' index files, for checks and repairs.

use std::path::Path;

use apace_dictionary::slot::key;
use apace_dictionary::{Dictionary, Model, Object};
use apace_value::Result;
use apace_value::ace::ADS_CUSTOM;

use super::structure::{check_rebuildable, keys_in, make_missing_files};
use super::tables::member_at;

/// The names of an index file's orders, and whether the dictionary has all that it takes to build them.
pub(crate) fn orders_in(model: &Model, file: &Object) -> (Vec<Vec<u8>>, bool) {
    let names: Vec<_> = keys_in(model, file).map(|key| key.name.clone()).collect();
    let is_described = |own: &Object| check_rebuildable(own).is_ok() && own.number(key::OPTIONS) & ADS_CUSTOM == 0;
    let can_build = !names.is_empty() && keys_in(model, file).all(is_described);
    (names, can_build)
}

/// Of the table at that path. Both paths are absolute.
pub(crate) fn build_missing(dictionary: &Path, table: &Path) -> Result<()> {
    let model = Dictionary::open(dictionary)?.read_unguarded()?;
    member_at(&model, table).map_or(Ok(()), |object| make_missing_files(&model, object))
}
