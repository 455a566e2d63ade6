//! What the project promises about the whole API, checked against the spec.

use abi_gen::{Function, Spec, Status, coverage};

/// Encryption, full-text search, replication, transactions and management.
fn is_of_a_missing_family(function: &Function) -> bool {
    let words = ["Encryption", "FTS", "Article", "Publication", "Subscription"];
    ["transaction", "management"].contains(&&*function.area) || words.iter().any(|word| function.name.contains(word))
}

#[test]
fn each_export_that_is_documented_or_used_is_built() {
    let spec = Spec::load("../spec").unwrap();
    let wanted = spec.functions.iter().filter(|f| f.status == Status::Documented || !f.used_by.is_empty());
    let missing: Vec<_> = wanted.filter(|f| !f.built && !is_of_a_missing_family(f)).map(|f| &*f.name).collect();
    assert_eq!(missing, [""; 0]);
}

#[test]
fn each_built_export_has_a_case_if_one_can_be_recorded() {
    // The recorded library lacks version 12, and converts no UTF-16 without its Unicode data.
    let takes_wide_text = |f: &Function| f.params.iter().flatten().any(|param| param.ty == abi_gen::Type::WStr);
    let spec = Spec::load("../spec").unwrap();
    let called = coverage::called_by_cases("../compat-tests/cases".as_ref()).unwrap();
    let recordable = spec.functions.iter().filter(|f| f.built && f.status != Status::V12Only && !takes_wide_text(f));
    let untested: Vec<_> = recordable.filter(|f| !called.contains(&f.name)).map(|f| &*f.name).collect();
    assert_eq!(untested, [""; 0]);
}
