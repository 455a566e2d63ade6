//! Texts from the recorded cases.

use std::collections::BTreeSet;
use std::fs;

use crate::stage::compat_tests;

/// The text of each file of cases, in the order of their paths.
pub fn files() -> Vec<String> {
    let list = |folder| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let paths = list(compat_tests().join("cases")).filter(|area| area.is_dir()).flat_map(list);
    let paths: BTreeSet<_> = paths.filter(|path| path.extension().is_some_and(|own| own == "cases")).collect();
    paths.iter().map(|path| fs::read_to_string(path).unwrap()).collect()
}

/// The first string of a step that starts with one of these. An escape stands for the character after its backslash.
pub fn text_of(step: &str, starts: &[&str]) -> Option<Vec<u8>> {
    let (call, rest) = step.trim_start().split_once('"')?;
    let (mut bytes, mut text) = (starts.iter().any(|start| call.starts_with(start)).then(|| rest.bytes())?, Vec::new());
    loop {
        match bytes.next()? {
            b'"' => return Some(text),
            b'\\' => text.push(bytes.next().map(|byte| if byte == b'n' { b'\n' } else { byte })?),
            byte => text.push(byte),
        }
    }
}
