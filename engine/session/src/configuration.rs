//! The process-wide limits and lock offsets, from the environment, `ads.ini` and `adslocal.cfg`.
//! They are read once, at the first connection.

use std::path::PathBuf;
use std::sync::OnceLock;
use std::{env, fs};

use apace_columns::Limits;
use apace_storage::LockScheme;
use apace_value::ace::AE_BAD_CONFIGURATION_VALUE;
use apace_value::{Error, Result};

const MAX_THREADS: usize = 1024;
const MEGABYTE: usize = 1 << 20;

pub fn apply() -> Result<()> {
    static OUTCOME: OnceLock<Result<()>> = OnceLock::new();
    OUTCOME
        .get_or_init(|| {
            let sources = Sources::of_this_process()?;
            sources.low_lock_offsets().into_iter().for_each(LockScheme::use_low_offsets_for_adt);
            sources.limits().map(apace_columns::configure)
        })
        .clone()
}

struct Sources {
    environment: fn(&str) -> Option<String>,
    ini_path: PathBuf,
    ini: String,
    /// The text of `adslocal.cfg`.
    local: String,
}

impl Sources {
    fn of_this_process() -> Result<Self> {
        let environment = |name: &str| env::var_os(name).map(|value| value.to_string_lossy().into_owned());
        let ((ini_path, ini), (_, local)) = (read_first("ads.ini")?, read_first("adslocal.cfg")?);
        Ok(Self { environment, ini_path, ini, local })
    }

    /// What is not a number counts as 0.
    fn low_lock_offsets(&self) -> Option<bool> {
        let value =
            [&self.local, &self.ini].into_iter().find_map(|text| ini_value(text, "SETTINGS", "USE_LOW_LOCK_OFFSETS"));
        value.filter(|value| !value.is_empty()).map(|value| value.parse::<i64>().is_ok_and(|number| number != 0))
    }

    fn limits(&self) -> Result<Limits> {
        Ok(Limits {
            memory_budget: self.number("MEMORY_MB", 1, usize::MAX / MEGABYTE)?.map(|megabytes| megabytes * MEGABYTE),
            threads: self.number("THREADS", 1, MAX_THREADS)?,
            trust_file_stamps: self.number("TRUST_FILE_STAMPS", 0, 1)? != Some(0),
        })
    }

    fn number(&self, key: &str, least: usize, most: usize) -> Result<Option<usize>> {
        let variable = format!("APACE_{key}");
        let (text, place) = match (self.environment)(&variable).filter(|text| !text.is_empty()) {
            Some(text) => (text, variable),
            None => match ini_value(&self.ini, "APACE", key).filter(|text| !text.is_empty()) {
                Some(text) => (text.into(), format!("{key} in {}", self.ini_path.display())),
                None => return Ok(None),
            },
        };
        let number = text.trim().parse().ok().filter(|number| (least..=most).contains(number));
        number.map(Some).ok_or_else(|| {
            let detail = format!("{place} is \"{text}\"; it must be a whole number from {least} to {most}.");
            Error::new(AE_BAD_CONFIGURATION_VALUE, detail)
        })
    }
}

/// The path and text of the first such file. Both are empty if there is none.
fn read_first(name: &str) -> Result<(PathBuf, String)> {
    let Some(path) = places(name).into_iter().find(|path| path.is_file()) else { return Ok(Default::default()) };
    let bytes = fs::read(&path)
        .map_err(|error| Error::new(AE_BAD_CONFIGURATION_VALUE, format!("{}: {error}", path.display())))?;
    Ok((path, String::from_utf8_lossy(&bytes).into_owned()))
}

/// Where the vendor looks, in its order.
fn places(name: &str) -> Vec<PathBuf> {
    let folders = |variable| env::var_os(variable).map_or(vec![], |list| env::split_paths(&list).collect());
    let in_folders = |variable| folders(variable).into_iter().map(|folder| folder.join(name));
    let beside_program = env::current_exe().map(|program| program.with_file_name(name));
    if cfg!(windows) {
        let system = folders("SystemRoot").into_iter().map(|folder| folder.join("System32").join(name));
        let first = in_folders("adsini_path").chain(beside_program);
        first.chain(in_folders("SystemRoot")).chain(system).chain(in_folders("PATH")).collect()
    } else {
        let home = env::home_dir().map(|home| home.join(format!(".{name}")));
        beside_program
            .into_iter()
            .chain(in_folders("ADSPATH"))
            .chain(home)
            .chain([PathBuf::from("/etc").join(name)])
            .collect()
    }
}

/// Lines of other sections are never judged: the file belongs to the vendor's components too.
fn ini_value<'a>(ini: &'a str, section: &str, key: &str) -> Option<&'a str> {
    let mut in_section = false;
    for line in ini.trim_start_matches('\u{feff}').lines() {
        let line = line.split(';').next().unwrap_or_default().trim();
        if let Some(heading) = line.strip_prefix('[') {
            in_section = heading.trim_end_matches(']').trim().eq_ignore_ascii_case(section);
        } else if let Some((name, value)) = line.split_once('=')
            && in_section
            && name.trim().eq_ignore_ascii_case(key)
        {
            return Some(value.trim());
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limits(environment: fn(&str) -> Option<String>, ini: &str) -> Result<Limits> {
        Sources { environment, ini_path: "ads.ini".into(), ini: ini.into(), local: String::new() }.limits()
    }

    #[test]
    fn the_environment_overrides_the_apace_section() {
        let ini = "[SETTINGS]\r\nMEMORY_MB=x\r\n[apace]\r\nmemory_mb = 64 ; small\r\nTHREADS=8\r\nTRUST_FILE_STAMPS=0";
        let limits = limits(|name| (name == "APACE_THREADS").then(|| "3".into()), ini).unwrap();
        assert_eq!((limits.memory_budget, limits.threads, limits.trust_file_stamps), (Some(64 << 20), Some(3), false));
    }

    #[test]
    fn adslocal_cfg_decides_the_lock_offsets_before_ads_ini() {
        let low = |local: &str, ini: &str| {
            let [local, ini] = [local, ini].map(|line| format!("[SETTINGS]\n{line}"));
            Sources { environment: |_| None, ini_path: PathBuf::new(), ini, local }.low_lock_offsets()
        };
        assert_eq!(low("USE_LOW_LOCK_OFFSETS=0", "USE_LOW_LOCK_OFFSETS=1"), Some(false));
        assert_eq!(low(";USE_LOW_LOCK_OFFSETS=0", "use_low_lock_offsets = 1"), Some(true));
        assert_eq!(low("", ""), None);
    }

    #[test]
    fn nothing_set_leaves_the_defaults() {
        let limits = limits(|_| Some(String::new()), "[APACE]\n;THREADS=2").unwrap();
        assert_eq!((limits.memory_budget, limits.threads, limits.trust_file_stamps), (None, None, true));
    }

    #[test]
    fn a_bad_value_is_named_with_its_place() {
        let error = limits(|_| None, "[APACE]\nTHREADS=0").err().unwrap();
        assert_eq!(error.detail(), "THREADS in ads.ini is \"0\"; it must be a whole number from 1 to 1024.");
        let error = limits(|_| Some("1GB".into()), "").err().unwrap();
        assert!(error.detail().starts_with("APACE_MEMORY_MB is \"1GB\""));
    }
}
