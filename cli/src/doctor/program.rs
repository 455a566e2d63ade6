//! Which ACE functions a program may call, and which of them Apace lacks.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use super::imports::{Imports, Wanted, is_ace_name};
use super::{Report, has_extension};

struct Export {
    name: &'static str,
    ordinal: u16,
    /// What Apace leaves out of it.
    lack: Option<&'static str>,
}

static EXPORTS: &[Export] = include!(concat!(env!("OUT_DIR"), "/exports.rs"));

const LARGEST_PROGRAM: u64 = 1 << 30;
const SONAME: &str = "libace.so.11.10";
/// How the names of ACE's own files start.
const ENGINE_FILES: [&str; 7] = ["ace32", "ace64", "adsloc", "axcws", "libace", "libadsloc", "apace"];

/// Among the files of a folder.
pub fn may_be_client(path: &Path) -> bool {
    let (name, mut magic) = (path.file_name().unwrap_or_default().to_string_lossy().to_lowercase(), [0; 4]);
    let is_elf = || File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok() && magic == *b"\x7fELF";
    !ENGINE_FILES.iter().any(|start| name.starts_with(start))
        && (has_extension(path, &["exe", "dll", "bpl", "ocx"]) || { is_elf }())
}

/// The exports whose names stand in the file as ASCII or UTF-16.
fn named_in(bytes: &[u8]) -> Vec<&'static Export> {
    let by_name: BTreeMap<_, _> = EXPORTS.iter().map(|export| (export.name, export)).collect();
    let mut found = BTreeMap::new();
    for start in (0..bytes.len()).filter(|&at| bytes[at].eq_ignore_ascii_case(&b'a')) {
        let step = if bytes.get(start + 1) == Some(&0) { 2 } else { 1 };
        let letters =
            bytes[start..].iter().step_by(step).take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_');
        if bytes.get(start + step) == Some(&b'd') {
            let word: String = letters.take(64).map(|&byte| char::from(byte)).collect();
            found.extend(
                by_name.get_key_value(&*word).filter(|_| is_ace_name(&word)).map(|(name, export)| (*name, *export)),
            );
        }
    }
    found.into_values().collect()
}

/// A program that does not use ACE is passed over in silence, unless the user named it.
pub fn check(report: &mut Report, path: &Path, lists_all: bool, is_named: bool) -> Result<(), String> {
    let unreadable = |error| format!("It cannot be read: {error}");
    if path.metadata().map_err(unreadable)?.len() > LARGEST_PROGRAM {
        return Err("It is too large for a program: the limit is 1 GB.".into());
    }
    let bytes = fs::read(path).map_err(unreadable)?;
    let Some(imports) = Imports::of(&bytes).map_err(|error| format!("Its imports cannot be read: {error}."))? else {
        return if is_named { Err("It is no Windows or Linux program, table or dictionary.".into()) } else { Ok(()) };
    };
    let (mut used, mut absent) = (BTreeMap::new(), Vec::new());
    for (wanted, is_delayed) in &imports.functions {
        let (export, how, label) = match wanted {
            Wanted::Name(name) => (EXPORTS.iter().find(|export| export.name == name), "imported by name", name.clone()),
            Wanted::Ordinal(number) => (
                EXPORTS.iter().find(|export| export.ordinal == *number),
                "imported by ordinal",
                format!("ordinal {number}"),
            ),
        };
        match export {
            Some(export) => _ = used.insert(export.name, (export, if *is_delayed { "delay-loaded" } else { how })),
            None => absent.push((label, if *is_delayed { "will fail if it calls that" } else { "will not start" })),
        }
    }
    let how = if imports.is_managed { "named, as for P/Invoke" } else { "named, as for loading at run time" };
    named_in(&bytes).into_iter().for_each(|export| _ = used.entry(export.name).or_insert((export, how)));
    if used.is_empty() && absent.is_empty() && imports.libraries.is_empty() {
        if is_named {
            let advice = "It may be compressed, or reach ACE through a library or a driver: check its whole folder.";
            report.note(path, format!("{}, with no sign of ACE. {advice}", imports.kind));
        }
        return Ok(());
    }
    report.programs += 1;
    match imports.archive {
        Some(archive) => report.note(path, format!("{}: take the archive {archive}", imports.kind)),
        None => report.problem(path, format!("There is no archive for a {}.", imports.kind)),
    }
    for library in &imports.libraries {
        let needs_link = library.starts_with("libace.so.") && library != SONAME;
        report.note(
            path,
            format!(
                "loads {library}{}",
                if needs_link { format!(": make that a link to {SONAME}") } else { String::new() }
            ),
        );
    }
    let mut counts = BTreeMap::<_, usize>::new();
    used.values().for_each(|(_, how)| *counts.entry(how).or_default() += 1);
    counts.iter().for_each(|(how, count)| report.note(path, format!("functions {how}: {count}")));
    for (label, outcome) in absent {
        report.problem(path, format!("Apace does not export {label}, so the program {outcome}."));
    }
    for (name, (export, how)) in used {
        match export.lack {
            Some(lack) => {
                report.problem(path, format!("{name} ({how}): {lack}. This matters only if the program calls it."))
            }
            None if lists_all => report.note(path, format!("{name} ({how})")),
            None => {}
        }
    }
    Ok(())
}
