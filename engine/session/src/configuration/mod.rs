//! The settings of the whole process, from the environment, `ads.ini` and `adslocal.cfg`. They are read once.

mod ini;
mod languages;

use std::env;
use std::sync::{LazyLock, OnceLock};

use apace_columns::Limits;
use apace_storage::LockScheme;
use apace_value::ace::AE_BAD_CONFIGURATION_VALUE;
use apace_value::{Error, Result};

use self::ini::Ini;

const MAX_THREADS: usize = 1024;
const MEGABYTE: usize = 1 << 20;

static HAS_TRANSACTIONS: OnceLock<bool> = OnceLock::new();

/// Whether local connections have them. It holds after [`apply`].
pub fn has_transactions() -> bool {
    HAS_TRANSACTIONS.get() == Some(&true)
}

static SOURCES: LazyLock<Result<Sources>> = LazyLock::new(Sources::of_this_process);

/// At the first connection. A fault makes each one fail.
pub fn apply() -> Result<()> {
    static OUTCOME: OnceLock<Result<()>> = OnceLock::new();
    let _delay = apace_storage::forks::delay();
    OUTCOME
        .get_or_init(|| {
            let sources = SOURCES.as_ref().map_err(Error::clone)?;
            sources.low_lock_offsets().into_iter().for_each(LockScheme::use_low_offsets_for_adt);
            if cfg!(unix) && sources.local.last_value("LOWERCASE_ALL_PATHS").is_some_and(is_on) {
                apace_storage::make_new_names_lower_case();
            }
            languages::apply(&sources.local)?;
            _ = HAS_TRANSACTIONS.set(sources.number("TRANSACTIONS", 0, 1)? == Some(1));
            sources.limits().map(apace_columns::configure)
        })
        .clone()
}

/// From `ads.ini`.
pub fn value(section: &str, key: &str) -> Option<&'static str> {
    SOURCES.as_ref().ok()?.ini.value(section, key)
}

/// The keys and values of a section of `ads.ini`.
pub fn section(name: &str) -> impl Iterator<Item = [&'static str; 2]> {
    let lines = SOURCES.as_ref().into_iter().flat_map(|sources| sources.ini.lines());
    lines.filter(move |[section, ..]| section.eq_ignore_ascii_case(name)).map(|[_, key, value]| [key, value])
}

/// From `APACE_KEY`, or else `[APACE]` in `ads.ini`.
pub fn number(key: &str, least: usize, most: usize) -> Result<Option<usize>> {
    SOURCES.as_ref().map_err(Error::clone)?.number(key, least, most)
}

/// The names of the ANSI and the OEM one.
pub fn languages() -> [String; 2] {
    let named = |key| SOURCES.as_ref().ok()?.local.last_value(key);
    [("ANSI_CHAR_SET", "Engl(Amer)"), ("OEM_CHAR_SET", "USA")].map(|(key, usual)| named(key).unwrap_or(usual).into())
}

/// For the programs that set none.
pub fn server_types() -> Option<u16> {
    static TYPES: LazyLock<Option<u16>> =
        LazyLock::new(|| leading_number(value("SETTINGS", "ADS_SERVER_TYPE")?)?.try_into().ok());
    TYPES.filter(|&types| crate::check_server_types(types).is_ok())
}

pub fn forces_clipper_memos() -> bool {
    static FORCES: LazyLock<bool> = LazyLock::new(|| value("SETTINGS", "ADS_FORCE_CLIPPER_MEMOS").is_some_and(is_on));
    *FORCES
}

/// The vendor's engine ignores what follows it.
fn leading_number(value: &str) -> Option<i64> {
    (1..=value.len()).rev().find_map(|end| value.get(..end)?.parse().ok())
}

/// What is not a number counts as 0.
fn is_on(value: &str) -> bool {
    leading_number(value).is_some_and(|number| number != 0)
}

struct Sources {
    environment: fn(&str) -> Option<String>,
    ini: Ini,
    /// `adslocal.cfg`.
    local: Ini,
}

impl Sources {
    fn of_this_process() -> Result<Self> {
        let environment = |name: &str| env::var_os(name).map(|value| value.to_string_lossy().into_owned());
        Ok(Self { environment, ini: Ini::read("ads.ini")?, local: Ini::read("adslocal.cfg")? })
    }

    fn low_lock_offsets(&self) -> Option<bool> {
        const KEY: &str = "USE_LOW_LOCK_OFFSETS";
        self.local.last_value(KEY).or_else(|| self.ini.value("SETTINGS", KEY)).map(is_on)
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
            None => match self.ini.value("APACE", key) {
                Some(text) => (text.into(), format!("{key} in {}", self.ini.path.display())),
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

#[cfg(test)]
mod tests {
    use super::*;

    fn limits(environment: fn(&str) -> Option<String>, ini: &str) -> Result<Limits> {
        Sources { environment, ini: Ini { path: "ads.ini".into(), text: ini.into() }, local: Ini::default() }.limits()
    }

    #[test]
    fn a_switch_may_have_words_after_its_number() {
        assert_eq!(["1 # on", "0 # 1", "-2", "on"].map(is_on), [true, false, true, false]);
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
            let [local, ini] = [local, ini].map(|line| Ini { text: format!("[SETTINGS]\n{line}"), ..Ini::default() });
            Sources { environment: |_| None, ini, local }.low_lock_offsets()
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
