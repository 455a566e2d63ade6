//! Each fuzz target on its seeds, on seeded damage to them, and on all that the fuzzer has found.
#![cfg(unix)]

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;
use std::{fs, io};

use apace_fuzzing::targets::*;
use apace_fuzzing::{Scratch, Target, can_confine};
use apace_storage::{Interceptor, RawFile, with_file_system};
use fastrand::Rng;

fn survives(target: &Target, sound: usize, rounds: usize) {
    let (mut seeds, mut random) = ((target.seeds)(), Rng::with_seed(7));
    random.shuffle(&mut seeds);
    for (nth, seed) in seeds.iter().take(sound).enumerate() {
        assert!(target.run(seed).is_ok(), "seed {nth}");
    }
    for round in 0..rounds {
        assert!(target.run(&target.damaged(&seeds[round % seeds.len()], round as u64)).is_ok(), "round {round}");
    }
}

#[test]
fn tables() {
    survives(&TABLES, 12, 120);
}

#[test]
fn memos() {
    survives(&MEMOS, 8, 40);
}

#[test]
fn indexes() {
    survives(&INDEXES, 9, 90);
}

#[test]
fn dictionary() {
    survives(&DICTIONARY, 10, 90);
}

#[test]
fn expressions() {
    survives(&EXPRESSIONS, 100, 100);
}

#[test]
fn sql() {
    survives(&SQL, 60, 60);
}

#[test]
fn journal() {
    survives(&JOURNAL, 12, 72);
}

#[test]
fn frames() {
    survives(&FRAMES, 100, 100);
}

/// Each is named for its target, and then for its fault.
#[test]
fn finds() {
    for find in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("finds")).unwrap().map(Result::unwrap) {
        let name = find.file_name().into_string().unwrap();
        let target = ALL.iter().find(|target| name.starts_with(target.name)).expect(&name);
        assert!(target.run(&fs::read(find.path()).unwrap()).is_ok(), "{name}");
    }
}

#[test]
fn a_statement_makes_no_file_outside_its_folder() {
    let outside = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    SQL.run(format!("\0CREATE TABLE \"{}/t\" (n INTEGER)", outside.path().display()).as_bytes()).unwrap();
    assert_eq!(outside.path().join("t.adt").exists(), !can_confine());
}

/// Cuts the file of one read to half its size, just before that read.
#[derive(Clone)]
struct Cutter(Arc<AtomicI64>);

impl Interceptor for Cutter {
    fn read_at(&self, file: &dyn RawFile, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        if self.0.fetch_sub(1, Relaxed) == 0 {
            file.set_size(file.status()?.size / 2)?;
        }
        file.read_at(offset, buffer)
    }
}

#[test]
fn a_file_may_be_cut_short_in_the_middle_of_any_call() {
    let cutter: &'static Cutter = Box::leak(Box::new(Cutter(Arc::default())));
    let (seeds, mut random) = ((TABLES.seeds)(), Rng::with_seed(7));
    // Those of the four tables that have memos and orders.
    for seed in seeds.iter().filter(|seed| seed[0] < 4) {
        let reads_left = |sound_reads| {
            cutter.0.store(sound_reads, Relaxed);
            with_file_system(cutter, || (TABLES.body)(&Scratch::empty(), seed));
            cutter.0.load(Relaxed)
        };
        let reads = i64::MAX - reads_left(i64::MAX);
        // The last reads are those of the queries.
        for sound_reads in [random.i64(0..10), random.i64(0..reads), random.i64(0..reads), reads - random.i64(1..12)] {
            reads_left(sound_reads);
        }
    }
}
