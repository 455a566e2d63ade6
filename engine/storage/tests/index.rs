//! The B-tree against a sorted list, for each codec; then under damage and a full disk.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::{fs, io};

use apace_storage::index::{Definition, Entries, Freshness, IndexFile, IndexFormat, Tag};
use apace_storage::{Disk, FileSystem, Interceptor, RawFile, Sharing};
use apace_value::{Result, ace};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const FORMATS: [IndexFormat; 6] = [
    IndexFormat::Cdx,
    IndexFormat::Idx,
    IndexFormat::Ntx,
    IndexFormat::ADI,
    IndexFormat::Adi { page_size: 777 },
    IndexFormat::Adi { page_size: 4096 },
];

type Model = Vec<(Vec<u8>, u32)>;

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default() }
}

/// Keys share starts, end in blanks and repeat.
fn key(seed: u8, length: usize) -> Vec<u8> {
    let used = usize::from(seed % 5) * length / 4;
    (0..length).map(|at| if at < used { seed >> (6 - 2 * at.min(3)) } else { b' ' }).collect()
}

fn definition(key_length: usize, is_descending: bool) -> Definition {
    let (name, expression) = (b"TAG".to_vec(), b"KEY".to_vec());
    Definition { name, expression, key_length, is_descending, filler: b' ', ..Definition::default() }
}

fn build(
    system: &dyn FileSystem,
    path: &Path,
    format: IndexFormat,
    definition: Definition,
    model: &Model,
) -> (IndexFile, Tag) {
    let mut entries = Entries::new(definition.key_length);
    model.iter().for_each(|(key, record)| entries.push(key, *record).unwrap());
    entries.sort(format, &definition).unwrap();
    let file = IndexFile::create(system, path, Sharing::Shared, format, (definition, entries)).unwrap();
    let tag = file.tags().unwrap().remove(0);
    (file, tag)
}

fn walk(file: &IndexFile, tag: &Tag, is_forward: bool) -> Result<Model> {
    file.read(tag, Freshness::Latest, |tree| {
        let (mut position, mut entries) = (tree.gap(), Vec::new());
        loop {
            tree.step(&mut position, is_forward)?;
            let Some((key, record)) = position.entry() else { return Ok(entries) };
            entries.push((key.to_vec(), record));
        }
    })
}

fn sort(model: &mut Model, tag: &Tag) {
    model.sort_by(|one, other| {
        tag.compare(&one.0, &other.0).then_with(|| (one.1.cmp(&other.1) as i8 * i8::from(tag.orders_ties())).cmp(&0))
    });
}

/// The count of entries along the chain of leaves, which other engines follow and Apace does not.
fn count_along_leaf_links(bytes: &[u8], tag: &Tag) -> usize {
    let word = |at: usize| <[u8; 4]>::try_from(&bytes[at..at + 4]).unwrap();
    let at = |page: u32| page as usize * if tag.format.is_adi() { tag.format.page_size() } else { 1 };
    let (mut page, mut left, mut count) = (u32::from_le_bytes(word(at(tag.header))), u32::MAX, 0);
    while bytes[at(page)] & 2 == 0 {
        page = u32::from_be_bytes(word(at(page) + 16 + tag.definition.key_length));
    }
    while page != u32::MAX {
        assert_eq!(u32::from_le_bytes(word(at(page) + 4)), left);
        count += (u32::from_le_bytes(word(at(page))) >> 16) as usize;
        (left, page) = (page, u32::from_le_bytes(word(at(page) + 8)));
    }
    count
}

proptest! {
    #![proptest_config(seeded(70))]

    #[test]
    fn a_tree_matches_a_sorted_list(
        format in prop::sample::select(&FORMATS),
        length in prop::sample::select(&[1, 8, 30, 110, 240, 2000]),
        is_descending: bool,
        loaded in prop::collection::vec(any::<u8>(), 0..300),
        changes in prop::collection::vec(any::<(u8, u16)>(), 0..500),
        inserts_in_ten in 2u16..9,
    ) {
        let folder = tempfile::tempdir().unwrap();
        let (path, length) = (folder.path().join("index"), format.longest_key().min(length));
        let mut model: Model = loaded.iter().map(|&seed| key(seed, length)).zip(1..).collect();
        let (file, tag) = build(&Disk, &path, format, definition(length, is_descending), &model);
        // A second open has its own cache, which must notice each change.
        let other = IndexFile::open(&Disk, &path, Sharing::Shared).unwrap();
        sort(&mut model, &tag);
        for (nth, (seed, choice)) in (1000..).zip(changes) {
            let (writer, probe) = (if choice % 7 == 0 { &other } else { &file }, key(seed, length));
            if choice % 10 < inserts_in_ten || model.is_empty() {
                // Wide record numbers make a leaf repack.
                let record = nth + u32::from(choice % 3) * u32::from(choice) * 2048;
                writer.edit(|edit| edit.insert(&tag, &probe, record)).unwrap();
                model.push((probe.clone(), record));
                sort(&mut model, &tag);
            } else {
                let (key, record) = model.remove(usize::from(choice) % model.len());
                prop_assert!(writer.edit(|edit| edit.remove(&tag, &key, record)).unwrap());
                prop_assert!(!writer.edit(|edit| edit.remove(&tag, &key, record)).unwrap());
            }
            let prefix = &probe[..usize::from(choice) % (length + 1)];
            let found = file.read(&tag, Freshness::Latest, |tree| tree.seek(prefix, false)).unwrap();
            let expected = model.iter().find(|(key, _)| tag.compare(key, prefix).is_ge());
            prop_assert_eq!(found.record(), expected.map(|entry| entry.1));
        }
        let reopened = IndexFile::open(&Disk, &path, Sharing::Shared).unwrap();
        prop_assert_eq!(&walk(&reopened, &tag, true).unwrap(), &model);
        model.reverse();
        prop_assert_eq!(&walk(&other, &tag, false).unwrap(), &model);
        if format != IndexFormat::Ntx {
            prop_assert_eq!(count_along_leaf_links(&fs::read(&path).unwrap(), &tag), model.len());
        }
    }
}

fn sample(length: usize) -> Model {
    (0..=255).map(|seed| key(seed, length)).zip(1..).collect()
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn damage_ends_in_an_answer_or_an_error(
        format in prop::sample::select(&FORMATS),
        damage in prop::collection::vec((any::<usize>(), 0usize..48, any::<u8>()), 1..12),
    ) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("index");
        drop(build(&Disk, &path, format, definition(30, false), &sample(30)));
        let mut bytes = fs::read(&path).unwrap();
        for (page, at, value) in damage {
            let at = page % (bytes.len() / format.page_size()) * format.page_size() + at;
            bytes[at] = value;
        }
        fs::write(&path, bytes).unwrap();
        let use_all = || -> Result<()> {
            let file = IndexFile::open(&Disk, &path, Sharing::Shared)?;
            for tag in file.tags()? {
                for (key, record) in sample(tag.definition.key_length).into_iter().step_by(9) {
                    _ = file.edit(|edit| edit.remove(&tag, &key, record).and_then(|_| edit.insert(&tag, &key, 999)));
                }
                walk(&file, &tag, true).and(walk(&file, &tag, false))?;
            }
            Ok(())
        };
        prop_assert!(use_all().err().is_none_or(|error| [ace::AE_DAMAGED_INDEX, ace::AE_UNKNOWN_ADI_VERSION].contains(&error.code())));
    }
}

#[test]
fn a_page_that_is_its_own_child_is_damage() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("index");
    let (_, tag) = build(&Disk, &path, IndexFormat::Idx, definition(30, false), &sample(30));
    let mut bytes = fs::read(&path).unwrap();
    bytes[1024 + 46..][..4].copy_from_slice(&1024u32.to_be_bytes());
    fs::write(&path, bytes).unwrap();
    let file = IndexFile::open(&Disk, &path, Sharing::Shared).unwrap();
    for is_forward in [true, false] {
        assert_eq!(walk(&file, &tag, is_forward).unwrap_err().code(), ace::AE_DAMAGED_INDEX);
    }
}

#[test]
fn long_keys_at_any_one_place_keep_the_tree_shallow() {
    for place in [[b'a'; 2], [b'm'; 2], [b'z'; 2]] {
        for is_rising in [true, false] {
            let folder = tempfile::tempdir().unwrap();
            let model = vec![(vec![b'f'; 240], 1), (vec![b's'; 240], 2)];
            let (file, tag) = build(&Disk, &folder.path().join("i"), IndexFormat::Idx, definition(240, false), &model);
            for nth in 0..600u16 {
                let key = [place, if is_rising { nth } else { !nth }.to_be_bytes()].concat().repeat(60);
                file.edit(|edit| edit.insert(&tag, &key, 3 + u32::from(nth))).unwrap();
            }
            assert!(fs::metadata(file.path()).unwrap().len() < 600 * 4 * 512);
        }
    }
}

/// Lets so many writes through, cuts the next one short, and refuses the one after it.
#[derive(Clone)]
struct FailingDisk(Arc<AtomicI64>);

impl Interceptor for FailingDisk {
    fn write_at(&self, file: &dyn RawFile, offset: u64, bytes: &[u8]) -> io::Result<usize> {
        match self.0.fetch_sub(1, Ordering::Relaxed) {
            0 => file.write_at(offset, &bytes[..bytes.len() / 2]),
            -1 => Err(io::ErrorKind::StorageFull.into()),
            _ => file.write_at(offset, bytes),
        }
    }
}

#[test]
fn a_failed_write_leaves_the_file_as_it_was() {
    for format in FORMATS {
        let (folder, disk) = (tempfile::tempdir().unwrap(), FailingDisk(Arc::new(AtomicI64::new(i64::MAX))));
        let (file, tag) = build(&disk, &folder.path().join("index"), format, definition(110, false), &Vec::new());
        let mut model: Model = sample(110).into_iter().step_by(5).collect();
        for (key, record) in &model {
            let before = fs::read(file.path()).unwrap();
            for writes in 0.. {
                disk.0.store(writes, Ordering::Relaxed);
                let Err(error) = file.edit(|edit| edit.insert(&tag, key, *record)) else { break };
                assert_eq!(error.code(), ace::AE_WRITE_FAILED);
                assert!(fs::read(file.path()).unwrap() == before);
            }
        }
        sort(&mut model, &tag);
        assert_eq!(walk(&file, &tag, true).unwrap(), model);
    }
}

/// The writer is not this process, and the change leaves the file's size and first bytes as they were.
#[test]
fn an_adi_that_changes_in_place_is_read_again() {
    let folder = tempfile::tempdir().unwrap();
    let made = |name, seed| {
        let model = vec![(key(seed, 8), 1)];
        (build(&Disk, &folder.path().join(name), IndexFormat::ADI, definition(8, false), &model), model)
    };
    let ((file, tag), _) = made("own", 4);
    for seed in [9, 14, 249] {
        walk(&file, &tag, true).unwrap();
        let ((other, _), model) = made("other", seed);
        fs::write(file.path(), fs::read(other.path()).unwrap()).unwrap();
        assert_eq!(walk(&file, &tag, true).unwrap(), model);
    }
}

#[test]
fn an_adi_takes_256_tags() {
    let folder = tempfile::tempdir().unwrap();
    let (file, _) = build(&Disk, &folder.path().join("index"), IndexFormat::ADI, definition(8, false), &Vec::new());
    let add = |nth: u32| {
        let name = format!("T{}", nth.wrapping_mul(2_654_435_761)).repeat(9).into();
        file.add_tag(Definition { name, ..definition(8, false) }, Entries::new(8))
    };
    let added: Vec<_> = (1..256).map(|nth| add(nth).unwrap()).collect();
    assert_eq!(add(256).unwrap_err().code(), ace::AE_TOO_MANY_TAGS);
    assert_eq!(file.tags().unwrap()[1..], added);
}

#[test]
fn pages_that_an_earlier_open_left_are_used_only_while_the_file_is_unchanged() {
    let folder = tempfile::tempdir().unwrap();
    let [path, other] = ["a.cdx", "b.cdx"].map(|name| folder.path().join(name));
    let [before, after]: [Model; 2] = [b"AAAA", b"BBBB"].map(|key| vec![(key.to_vec(), 1)]);
    build(&Disk, &path, IndexFormat::Cdx, definition(4, false), &before);
    build(&Disk, &other, IndexFormat::Cdx, definition(4, false), &after);
    let entries = || {
        let file = IndexFile::open(&Disk, &path, Sharing::Shared).unwrap();
        walk(&file, &file.tags().unwrap()[0], true).unwrap()
    };
    // Until its stamp is trusted.
    std::thread::sleep(std::time::Duration::from_millis(2100));
    assert_eq!([entries(), entries()], [before.clone(), before]);
    // The same size, and the same change counter.
    fs::write(&path, fs::read(&other).unwrap()).unwrap();
    assert_eq!(entries(), after);
}
