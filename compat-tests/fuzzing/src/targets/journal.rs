//! The journal of a writer that died. An input is the number of a crash, a byte of options, and the journal.
//!
//! So that a change reaches the code behind the checksums, an input leaves out the head's unused slots, and the
//! checksums are made anew.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex};
use std::{fs, io};

use apace_session::{Connection, Cursor, FieldChanges, TableOptions, TableType, paths};
use apace_storage::{Interceptor, RawFile, journal_path, with_file_system};
use apace_value::Result;

use crate::damage::damage_file;
use crate::exercise::{self, Tolerate};
use crate::{Scratch, Stage, Target, connect, open};

// As in docs/formats/journal.md.
const HEAD: usize = 8192;
const FLAGS_AT: usize = 16;
const HAS_INTENT: u8 = 1;
const FRAME: usize = 12;
/// The fixed part and three slots.
const KEPT_HEAD: usize = 128;

const EXCLUSIVE: u8 = 1;
const KEEPS_CHECKSUMS: u8 = 2;

type Workload = fn(&Connection, Cursor) -> Result<()>;

const WORKLOADS: [Workload; 6] = [
    |_, mut table| exercise::update(&mut table, 9, 2),
    |_, mut table| exercise::append(&mut table, 44),
    |connection, mut table| {
        connection.transactions().begin_explicitly();
        exercise::update(&mut table, 1, 3).and_then(|()| exercise::append(&mut table, 4))?;
        connection.transactions().commit()
    },
    |_, mut table| table.rows()?.pack(0),
    |_, mut table| table.rows()?.reindex(0),
    |connection, table| {
        let (name, table_type) = (paths::to_client(table.path()), table.options().table_type);
        drop(table);
        let changes = FieldChanges { change: b"AMT,SUM,Numeric,9,2", ..Default::default() };
        connection.restructure_table(&name, TableOptions { table_type, ..Default::default() }, changes)
    },
];

/// Keeps the files as they are before each write.
#[derive(Clone)]
struct Witness {
    folder: PathBuf,
    start: &'static Stage,
    seen: Arc<Mutex<Vec<Stage>>>,
}

impl Interceptor for Witness {
    fn write_at(&self, file: &dyn RawFile, offset: u64, bytes: &[u8]) -> io::Result<usize> {
        self.seen.lock().unwrap().push(Stage::of_folder(&self.folder, &self.start.main, self.start.table_type));
        file.write_at(offset, bytes)
    }
}

fn journal_of(stage: &Stage) -> Option<&Vec<u8>> {
    stage.files.get(journal_path(Path::new(&stage.main)).to_str()?)
}

/// One halfway through the writes that have an intent, and one at their end.
fn crashes_of(start: &'static Stage, workload: Workload) -> [Stage; 2] {
    let scratch = Scratch::empty();
    start.put_in(scratch.path());
    let witness = Box::leak(Box::new(Witness { folder: scratch.path().into(), start, seen: Arc::default() }));
    let connection = connect(scratch.path(), start.table_type, true).unwrap();
    with_file_system(witness, || workload(&connection, open(&connection, start, true)?)).unwrap();
    let mut seen = std::mem::take(&mut *witness.seen.lock().unwrap());
    let has_intent = |journal: &Vec<u8>| journal.get(FLAGS_AT).is_some_and(|flags| flags & HAS_INTENT != 0);
    seen.retain(|stage| journal_of(stage).is_some_and(has_intent));
    [seen.len() / 2, seen.len() - 1].map(|nth| seen[nth].clone())
}

static CRASHES: LazyLock<Vec<Stage>> = LazyLock::new(|| {
    let starts = [TableType::Ntx, TableType::Cdx, TableType::Adt].map(Stage::small);
    WORKLOADS.into_iter().flat_map(|workload| starts.map(|start| crashes_of(start, workload))).flatten().collect()
});

pub static JOURNAL: Target =
    Target { name: "journal", seeds, prepare: || _ = LazyLock::force(&CRASHES), damage: damage_file, body: run };

fn seeds() -> Vec<Vec<u8>> {
    let numbered = CRASHES.iter().map(|stage| journal_of(stage).unwrap()).zip(0..);
    numbered.map(|(bytes, nth)| [&[nth, nth & EXCLUSIVE], &bytes[..KEPT_HEAD], &bytes[HEAD..]].concat()).collect()
}

/// A frame that runs past the end is shortened.
fn seal(mut frames: &mut [u8]) {
    while let Some((frame, rest)) = frames.split_first_chunk_mut::<FRAME>() {
        let length = (u32::from_le_bytes(*frame.first_chunk().unwrap()) as usize).min(rest.len());
        let bytes;
        (bytes, frames) = rest.split_at_mut(length);
        frame[..4].copy_from_slice(&(length as u32).to_le_bytes());
        frame[8..].copy_from_slice(&crc32fast::hash(bytes).to_le_bytes());
    }
}

fn run(scratch: &Scratch, input: &[u8]) {
    let [nth, options, bytes @ ..] = input else { return };
    let Some(stage) = CRASHES.get(usize::from(*nth)) else { return };
    let mut journal = bytes.to_vec();
    if journal.len() > KEPT_HEAD {
        journal.splice(KEPT_HEAD..KEPT_HEAD, [0; HEAD - KEPT_HEAD]);
        if options & KEEPS_CHECKSUMS == 0 {
            seal(&mut journal[HEAD..]);
        }
    }
    stage.put_in(scratch.path());
    fs::write(journal_path(&scratch.path().join(&stage.main)), journal).unwrap();
    let connection = connect(scratch.path(), stage.table_type, false).unwrap();
    let Some(mut table) = open(&connection, stage, options & EXCLUSIVE != 0).tolerate() else { return };
    exercise::read_row(&mut table);
    for id in exercise::orders(&mut table) {
        table.rows().and_then(|rows| rows.select_order(id)).tolerate();
        exercise::walk_both_ways(&mut table);
    }
    table.select_natural_order();
    exercise::update(&mut table, 1, 2).tolerate();
    exercise::append(&mut table, 3).tolerate();
    table.rows().and_then(|rows| rows.reindex(0)).tolerate();
}
