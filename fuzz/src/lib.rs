//! Runs a target under libFuzzer. A panic does not end the run: the first input that causes it is kept as an artifact.

use std::backtrace::Backtrace;
use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{env, fs, panic};

use apace_fuzzing::Target;

#[macro_export]
macro_rules! fuzz {
    ($target:expr) => {
        libfuzzer_sys::fuzz_target!(init: $crate::start(&$target), |input: &[u8]| $crate::run(&$target, input));
        libfuzzer_sys::fuzz_mutator!(|buffer: &mut [u8], length: usize, most: usize, seed: u32| {
            $crate::mutate(&$target, buffer, length, most, seed)
        });
    };
}

/// The place, the message and the calls of a run's first panic.
static PANIC: Mutex<Option<(String, String, Backtrace)>> = Mutex::new(None);
static KNOWN_PLACES: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

fn folder(kind: &str, target: &Target) -> PathBuf {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(kind).join(target.name);
    fs::create_dir_all(&folder).unwrap();
    folder
}

/// Given files in place of a corpus, libFuzzer runs just those.
fn is_replay() -> bool {
    env::args_os().skip(1).any(|argument| Path::new(&argument).is_file())
}

pub fn start(target: &Target) {
    assert!(apace_fuzzing::can_confine(), "Fuzzed input may name any path, so fuzzing needs Landlock (Linux 6.2).");
    (target.prepare)();
    let corpus = folder("corpus", target);
    if !is_replay() && corpus.read_dir().unwrap().next().is_none() {
        for (nth, seed) in (target.seeds)().iter().enumerate() {
            fs::write(corpus.join(format!("seed-{nth}")), seed).unwrap();
        }
    }
    panic::set_hook(Box::new(|panic| {
        let place = panic.location().map(ToString::to_string).unwrap_or_default();
        PANIC.lock().unwrap().get_or_insert_with(|| (place, panic.to_string(), Backtrace::force_capture()));
    }));
}

pub fn run(target: &Target, input: &[u8]) {
    _ = target.run(input);
    let Some((place, message, calls)) = PANIC.lock().unwrap().take() else { return };
    if is_replay() {
        eprintln!("{message}\n{calls}");
        std::process::abort();
    } else if KNOWN_PLACES.lock().unwrap().insert(place.clone()) {
        let mut hasher = DefaultHasher::new();
        place.hash(&mut hasher);
        let artifact = folder("artifacts", target).join(format!("panic-{:016x}", hasher.finish()));
        fs::write(&artifact, input).unwrap();
        eprintln!("FIND {}: {message}\n{calls}", artifact.display());
    }
}

/// The target's own damage and libFuzzer's take turns.
pub fn mutate(target: &Target, buffer: &mut [u8], length: usize, most: usize, seed: u32) -> usize {
    let own = seed.is_multiple_of(2).then(|| target.damaged(&buffer[..length], seed.into()));
    match own.filter(|own| (1..=most).contains(&own.len())) {
        Some(own) => {
            buffer[..own.len()].copy_from_slice(&own);
            own.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(buffer, length, most),
    }
}
