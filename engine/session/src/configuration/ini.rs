//! The lines of `ads.ini` and `adslocal.cfg`. None is ever judged: the files belong to the vendor's components too.

use std::fs;
use std::path::PathBuf;

use apace_storage::site_file;
use apace_value::ace::AE_BAD_CONFIGURATION_VALUE;
use apace_value::{Error, Result};

/// Empty if the site has no such file.
#[derive(Default)]
pub(super) struct Ini {
    pub path: PathBuf,
    pub text: String,
}

/// A byte order mark decides the encoding. What is no UTF-8 was saved in the system's code page.
fn decoded(bytes: &[u8]) -> String {
    #[cfg(windows)]
    let code_page = apace_storage::ansi_code_page();
    #[cfg(not(windows))]
    let code_page = apace_value::CodePage::WINDOWS_1252;
    match encoding_rs::UTF_8.decode(bytes) {
        (_, encoding, true) if encoding == encoding_rs::UTF_8 => code_page.decode(bytes).into_owned(),
        (text, ..) => text.into_owned(),
    }
}

/// Without its quotes, or else without a comment.
fn bare_value(text: &str) -> &str {
    let quoted = ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.split_once(quote));
    quoted.map_or_else(|| text.split(';').next().unwrap_or(text).trim().trim_matches(['"', '\'']), |(value, _)| value)
}

impl Ini {
    pub fn read(name: &str) -> Result<Self> {
        let Some(path) = site_file(name) else { return Ok(Self::default()) };
        let bytes = fs::read(&path)
            .map_err(|error| Error::new(AE_BAD_CONFIGURATION_VALUE, format!("{}: {error}", path.display())))?;
        Ok(Self { text: decoded(&bytes), path })
    }

    /// The section, key and value of each line that has a value.
    pub fn lines(&self) -> impl Iterator<Item = [&str; 3]> {
        let mut section = "";
        self.text.split(['\n', '\r', '\x1a']).filter_map(move |line| {
            if let Some(heading) = line.split(';').next()?.trim().strip_prefix('[') {
                section = heading.trim_end_matches(']').trim();
                return None;
            }
            let (key, value) = line.split_once('=').filter(|(key, _)| !key.contains(';'))?;
            Some([section, key.trim(), bare_value(value.trim())]).filter(|[.., value]| !value.is_empty())
        })
    }

    /// As `ads.ini` is read: the first in that section.
    pub fn value(&self, section: &str, key: &str) -> Option<&str> {
        let is_it = |[own_section, own_key, _]: &[&str; 3]| {
            own_section.eq_ignore_ascii_case(section) && own_key.eq_ignore_ascii_case(key)
        };
        self.lines().find(is_it).map(|[.., value]| value)
    }

    /// As `adslocal.cfg` is read: the last in any section.
    pub fn last_value(&self, key: &str) -> Option<&str> {
        self.lines().filter(|[_, own, _]| own.eq_ignore_ascii_case(key)).last().map(|[.., value]| value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_may_be_in_the_code_page_and_have_a_semicolon_in_quotes() {
        for bytes in [&b"K = 'B\xfcro;2' ; it's"[..], "K=\"Büro;2\"".as_bytes()] {
            assert_eq!(Ini { path: PathBuf::new(), text: decoded(bytes) }.last_value("k"), Some("Büro;2"));
        }
    }

    #[test]
    fn each_file_has_its_own_rule_for_repeats_and_sections() {
        let text = "K=0\r[ one ]\r\n k = \"1\" ; note\nK=2\n[two]\nK=3\nK=\n;K=4\n\x1a".into();
        let ini = Ini { path: PathBuf::new(), text };
        assert_eq!([ini.value("ONE", "K"), ini.value("three", "K"), ini.last_value("k")], [Some("1"), None, Some("3")]);
    }
}
