//! Spells paths from `{dir}`, the data folder, so that a trace replays on a copy of that.

use std::collections::HashSet;
use std::env;
use std::path::{Component, Path, PathBuf};

use apace_session::paths::{absolute, from_client, to_client};

use super::text::{Units, quoted, replaced, units};

#[derive(Default)]
pub struct Folders {
    /// `APACE_TRACE_DATA`, or else the first folder that the program names. Then the ways to spell it.
    root: Option<(PathBuf, [Units; 3])>,
    working_folder: Units,
    made: HashSet<Units>,
    /// Lines that must come before the present call's.
    pub preparations: String,
}

fn is_separator(unit: &u16) -> bool {
    [b'/', b'\\'].map(u16::from).contains(unit)
}

/// Without `..`.
fn resolved(path: &Path) -> PathBuf {
    let mut result = PathBuf::new();
    for part in absolute(path).unwrap_or_default().components() {
        if part == Component::ParentDir {
            result.pop();
        } else {
            result.push(part);
        }
    }
    result
}

fn own_spelling(path: &Path) -> Units {
    let client = to_client(path);
    let host = if cfg!(windows) { 0 } else { to_client(Path::new("")).len() };
    units(&client[host..])
}

impl Folders {
    fn choose_root(&mut self, named: &Path) {
        let folder = if named.is_dir() { named } else { named.parent().unwrap_or(named) };
        let root = env::var_os("APACE_TRACE_DATA").map_or(folder.into(), |given| resolved(given.as_ref()));
        // Nobody copies a whole disk.
        if root.parent().is_some() || cfg!(windows) && root.as_os_str().len() > "C:\\".len() {
            let mut spellings =
                [units(to_client(&root)), own_spelling(&root), root.to_string_lossy().encode_utf16().collect()];
            spellings.iter_mut().for_each(|spelling| _ = spelling.pop_if(|last| is_separator(last)));
            self.preparations += &format!("# {{dir}} was {}\n", quoted(&spellings[1], false));
            self.root = Some((root, spellings));
        }
    }

    /// `{dir}` for the data folder wherever the text names it. An answer keeps the host's name before it.
    pub fn named(&self, text: &[u16], is_answer: bool) -> Units {
        let Some((_, spellings)) = &self.root else { return text.into() };
        let is_alike = |(a, b): (&u16, &u16)| {
            a == b
                || is_separator(a) && is_separator(b)
                || a.max(b) < &0x80 && (*a as u8).eq_ignore_ascii_case(&(*b as u8))
        };
        let is_in_name =
            |unit: &u16| *unit > 0x7f || (*unit as u8).is_ascii_alphanumeric() || b"_-.".contains(&(*unit as u8));
        replaced(text, |at| {
            let starts = is_answer || !text[..at].last().is_some_and(is_in_name);
            let is_here =
                |root: &&Units| text[at..].get(..root.len()).is_some_and(|part| part.iter().zip(*root).all(is_alike));
            let length = spellings[usize::from(is_answer)..].iter().find(is_here).filter(|_| starts)?.len();
            match text.get(at + length) {
                Some(next) if is_separator(next) => Some((length + 1, units("{dir}/"))),
                next => (!next.is_some_and(is_in_name)).then(|| (length, units("{dir}"))),
            }
        })
    }

    fn inside(&self, path: &Path) -> Option<Units> {
        Some(self.named(&own_spelling(path), false)).filter(|name| name.starts_with(&units("{dir}")))
    }

    /// A path outside the data folder goes below `{dir}/elsewhere`.
    fn elsewhere(&mut self, path: &Path) -> Units {
        let spell = |path: &Path| {
            let parts = own_spelling(path).into_iter().filter(|&unit| unit != b':'.into());
            let parts = parts.map(|unit| if is_separator(&unit) { b'/'.into() } else { unit });
            units("{dir}/elsewhere/").into_iter().chain(parts.skip_while(is_separator)).collect::<Units>()
        };
        let folder = path.ancestors().take(2).find(|folder| folder.is_dir()).map(spell);
        if let Some(folder) = folder.filter(|folder| self.made.insert(folder.clone())) {
            self.preparations += &format!("mkdir {} => 0\n", quoted(&folder, false));
        }
        spell(path)
    }

    /// One name of a file, or of what a connection is made to.
    pub fn path(&mut self, name: &[u16], is_wide: bool, is_folder: bool) -> Units {
        if name.is_empty() && !is_folder {
            return Units::new();
        }
        let bytes: Vec<u8> = name.iter().map(|&unit| unit as u8).collect();
        let given = if is_wide { String::from_utf16_lossy(name).into() } else { from_client(bytes.trim_ascii()) };
        let (whole, here) = (resolved(&given), resolved(Path::new(".")));
        let is_relative = !given.has_root() && !matches!(given.components().next(), Some(Component::Prefix(_)));
        if self.root.is_none() {
            self.choose_root(if is_relative && !is_folder && whole.starts_with(&here) { &here } else { &whole });
        }
        let working_folder = self.inside(&here);
        let is_reproduced = working_folder.is_some() && self.inside(&whole).is_some();
        let working_folder = working_folder.unwrap_or(units("{dir}"));
        if working_folder != self.working_folder {
            self.preparations += &format!("cd {} => 0\n", quoted(&working_folder, false));
            self.working_folder = working_folder;
        }
        // A bare name may be a dictionary's, or be found by the default path.
        if is_relative && (is_reproduced || !is_folder && !name.iter().any(is_separator)) {
            return name.into();
        }
        let mut spelt = self.inside(&whole).unwrap_or_else(|| self.elsewhere(&whole));
        spelt.extend(name.last().filter(|last| is_separator(last)).map(|_| u16::from(b'/')));
        spelt
    }
}
