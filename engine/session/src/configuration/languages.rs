//! The languages that `ANSI_CHAR_SET` and `OEM_CHAR_SET` name, from the site's `ansi.chr` and `extend.chr`.

use apace_storage::site_file;
use apace_value::ace::{AE_BAD_LANGUAGE_FILE, AE_NO_LANGUAGE_FILE};
use apace_value::{Collation, Error, Language, Result};

use super::ini::Ini;

/// A file starts with a directory. Each entry has a 1, a name, and the offset of four tables of 256 bytes.
struct LanguageFile {
    key: &'static str,
    name: &'static str,
    entry_length: usize,
    /// Those that are byte order, and so need no file.
    plain: &'static [&'static str],
}

const ANSI: LanguageFile = LanguageFile {
    key: "ANSI_CHAR_SET",
    name: "ansi.chr",
    entry_length: 16,
    plain: &["ASCII", "Engl(Amer)", "Engl(Can)", "Engl(UK)"],
};
const OEM: LanguageFile = LanguageFile { key: "OEM_CHAR_SET", name: "extend.chr", entry_length: 14, plain: &["USA"] };

pub(super) fn apply(local: &Ini) -> Result<()> {
    let ansi = ANSI.chosen_by(local)?.unwrap_or_else(system_language);
    let oem = OEM.chosen_by(local)?.unwrap_or(Language::ASCII);
    Collation::set_site(Collation::of_language(ansi), Collation::of_language(oem));
    _ = apace_table::collations::LANGUAGE_NAMES
        .set([ANSI.key, OEM.key].map(|key| local.last_value(key).map(Into::into)));
    #[cfg(windows)]
    {
        let [to_ansi, to_oem] = apace_storage::system_oem_translation();
        apace_value::Charset::set_oem_translation(to_ansi, to_oem);
    }
    Ok(())
}

#[cfg(windows)]
use apace_storage::system_language;

#[cfg(not(windows))]
fn system_language() -> Language {
    Language::ASCII
}

impl LanguageFile {
    fn chosen_by(&self, local: &Ini) -> Result<Option<Language>> {
        let Some(wanted) = local.last_value(self.key) else { return Ok(None) };
        if self.plain.iter().any(|plain| plain.eq_ignore_ascii_case(wanted)) {
            return Ok(Some(Language::ASCII));
        }
        let refuse = |code, why: String| {
            Error::new(code, format!("{} in {} is \"{wanted}\", but {why}.", self.key, local.path.display()))
        };
        let path = site_file(self.name)
            .ok_or_else(|| refuse(AE_NO_LANGUAGE_FILE, format!("there is no {} beside it", self.name)))?;
        let unusable = |why: String| refuse(AE_BAD_LANGUAGE_FILE, format!("{} {why}", path.display()));
        let bytes = std::fs::read(&path).map_err(|error| unusable(format!("cannot be read: {error}")))?;
        self.find(&bytes, wanted).map(Some).map_err(unusable)
    }

    fn find(&self, bytes: &[u8], wanted: &str) -> std::result::Result<Language, String> {
        let (mut names, mut directory_end) = (Vec::new(), bytes.len());
        for (nth, entry) in bytes.chunks_exact(self.entry_length).enumerate() {
            let Some(([1, name @ ..], offset)) =
                entry.split_last_chunk().filter(|_| nth * self.entry_length < directory_end)
            else {
                continue;
            };
            let name = String::from_utf8_lossy(name.split(|&byte| byte == 0).next().unwrap_or(name));
            let offset = u32::from_le_bytes(*offset) as usize;
            if name.eq_ignore_ascii_case(wanted) {
                return match *bytes.get(offset..).unwrap_or_default().as_chunks().0 {
                    [weights, characters, upper, lower, ..] => Ok(Language { weights, characters, upper, lower }),
                    _ => Err(format!("is cut short (offset {offset})")),
                };
            }
            directory_end = directory_end.min(offset);
            names.push(name);
        }
        Err(if names.is_empty() { "has no languages".into() } else { format!("has only {}", names.join(", ")) })
    }
}
