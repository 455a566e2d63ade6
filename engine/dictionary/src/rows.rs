//! Objects as the rows of the `.add` table, written through the one write path so that the `.ai` index follows.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use apace_storage::{Cell, Field, FileSystem, Files, Sharing, TableDesign, TableFile, find_path};
use apace_table::{
    Cursor, Durability, IndexOptions, IndexOrder, Input, NewIndex, OpenOptions, Table, TableType, Transaction,
    design_table, parse_fields, without_commits,
};
use apace_value::{DateFormat, Error, FieldType, Result, ace};

use crate::replication::Replication;
use crate::slots::Slots;
use crate::{DATABASE, Id, Kind, Model, Object};

const FIELDS: &[u8] = b"Object ID,AutoInc;Parent ID,Integer;Object Type,Char,10;Object Name,Char,200;Property,Raw,275;\
    More Property,Binary;Info1,Integer;Info2,Integer;Comment,Memo";
const ID: usize = 0;
const PARENT: usize = 1;
const KIND: usize = 2;
const NAME: usize = 3;
const SLOTS: usize = 4;
const MORE_SLOTS: usize = 5;
const INFO1: usize = 6;
const INFO2: usize = 7;
const COMMENT: usize = 8;

/// Name, key, condition, and whether it is unique.
const TAGS: [(&str, &str, &str, bool); 7] = [
    ("OBJECTID", "Object ID", "", false),
    ("OBJECTTYPE", "Object Type", "", false),
    ("OBJECTNAME", "UPPER(Object Name)", "", false),
    ("INFO1", "Info1;Object Type;Parent ID", "", false),
    ("INFO2", "Info2;Object Type;Parent ID", "", false),
    ("UNIQUETAG", "Parent ID;Object Type;UPPER(Object Name)", "", true),
    ("DBOBJECTNAMES", "UPPER(Object Name)", "Parent ID = 1", true),
];
const PAGE_SIZE: u32 = 1024;
const LOCK_PATIENCE: Duration = Duration::from_secs(10);
const LOCK_PAUSE: Duration = Duration::from_millis(2);
/// A read that races a change can find it half done.
const READ_ATTEMPTS: usize = 20;

/// Record numbers by object.
type Places = HashMap<Id, u32>;

fn options() -> OpenOptions {
    OpenOptions { table_type: TableType::Adt, ..Default::default() }
}

fn damaged(path: &Path, offset: u64, why: &str) -> Error {
    Error::new(ace::AE_CANNOT_OPEN_DICTIONARY, format!("{} {why} (offset {offset}).", path.display()))
}

pub(crate) fn open(path: &Path) -> Result<Arc<TableFile>> {
    let file = TableFile::open(path, Sharing::Shared).map_err(|error| match error.code() {
        ace::AE_NOT_A_DBF | ace::AE_DAMAGED_TABLE => Error::new(
            ace::AE_CANNOT_OPEN_DICTIONARY,
            format!("The file is damaged, or is no data dictionary. {}", error.detail()),
        ),
        code => Error::new(code, format!("Cannot open the data dictionary. {}", error.detail())),
    })?;
    let wanted = parse_fields(FIELDS)?;
    let kinds = file.layout().fields.iter().map(|field| field.kind).take(wanted.len());
    if !file.is_dictionary() || !kinds.eq(wanted.iter().map(|field| field.kind)) {
        return Err(damaged(path, 0, "is no data dictionary"));
    }
    file.check_memo_file().map(|()| file)
}

/// No change is half seen.
pub(crate) fn read(file: &Arc<TableFile>, path: &Path) -> Result<(Model, Places)> {
    without_commits(|| {
        apace_table::recover(file)?;
        Table::over(file.clone(), options())?.hold_still().and_then(|()| read_steadily(file, path))
    })
}

fn read_steadily(file: &TableFile, path: &Path) -> Result<(Model, Places)> {
    let records = || {
        let (size, mut bytes) =
            ((file.snapshot()?.rows as usize).saturating_mul(file.layout().record_length), Vec::new());
        let too_big = |_| Error::new(ace::AE_ALLOCATION_FAILED, format!("No memory to read {}.", path.display()));
        bytes.try_reserve_exact(size).map_err(too_big)?;
        bytes.resize(size, 0);
        file.read_records(0, &mut bytes).map(|()| bytes)
    };
    let mut seen = records()?;
    for _ in 0..READ_ATTEMPTS {
        let (parsed, again) = (parse(file, path, &seen), records()?);
        if again == seen {
            return parsed;
        }
        std::thread::sleep(LOCK_PAUSE);
        seen = again;
    }
    let _quiet = locked(Cursor::for_table(Table::open(path, options())?, true)?)?;
    parse(file, path, &records()?)
}

fn parse(file: &TableFile, path: &Path, records: &[u8]) -> Result<(Model, Places)> {
    let (layout, mut objects, mut places) = (file.layout(), Vec::new(), Places::new());
    let (mut replication, mut unread) = (Replication::default(), file.memo_file_size()?);
    for (record, number) in records.chunks(layout.record_length).zip(1..).filter(|row| !layout.is_deleted(row.0)) {
        let integer =
            |field| if let Cell::Integer(value) = layout.cell(field, record) { Some(value as i32) } else { None };
        let bytes = |field: usize| layout.fields[field].bytes(record);
        let memo = |field: usize| layout.fields[field].memo(record).map_or(Ok(Vec::new()), |memo| file.read_memo(memo));
        let broken = || damaged(path, file.offset_of(number - 1), &format!("is damaged in record {number}"));
        let object = Object {
            id: integer(ID).ok_or_else(broken)?,
            parent: integer(PARENT).unwrap_or(0),
            kind: Kind::from_stored(bytes(KIND).trim_ascii_end()),
            name: until_nul(bytes(NAME)).trim_ascii_end().to_vec(),
            slots: Slots::parse(&[bytes(SLOTS), &memo(MORE_SLOTS)?].concat()).ok_or_else(broken)?,
            info1: integer(INFO1),
            info2: integer(INFO2),
            comment: until_nul(&memo(COMMENT)?).to_vec(),
        };
        // Records that share their memos could fill the memory from a small file.
        let memos = [MORE_SLOTS, COMMENT].into_iter().filter_map(|field| layout.fields[field].memo(record));
        unread = unread.checked_sub(memos.map(|memo| u64::from(memo.length)).sum()).ok_or_else(broken)?;
        if places.insert(object.id, number).is_some() {
            return Err(broken());
        }
        replication.note(bytes(KIND).trim_ascii_end(), &object);
        objects.push(object);
    }
    if !objects.iter().any(|object| (object.id, object.kind) == (DATABASE, Kind::Database)) {
        return Err(damaged(path, file.offset_of(0), "is damaged: it lacks the database's own record"));
    }
    let after_last = places.keys().max().map_or(DATABASE, |last| last.saturating_add(1));
    let next_id = file.counter(ID)?.map_or(after_last, |counter| counter.next.max(after_last));
    let mut model = Model::new(path, objects, next_id);
    model.replication = replication;
    Ok((model, places))
}

fn until_nul(text: &[u8]) -> &[u8] {
    text.split(|&byte| byte == 0).next().unwrap_or_default()
}

fn changed<'a>(model: &'a Model, before: &'a Model) -> impl Iterator<Item = &'a Object> {
    model.objects.values().filter(|object| before.objects.get(&object.id) != Some(object))
}

/// Fails if a row could not be written, before any is.
pub(crate) fn check_fit(model: &Model, before: &Model) -> Result<()> {
    changed(model, before).try_for_each(|object| object.slots.to_bytes().map(drop))
}

fn locked(mut rows: Cursor) -> Result<Cursor> {
    let since = Instant::now();
    loop {
        match rows.lock_table() {
            Err(error) if error.code() == ace::AE_LOCK_FAILED && since.elapsed() < LOCK_PATIENCE => {
                std::thread::sleep(LOCK_PAUSE);
            }
            outcome => return outcome.map(|()| rows),
        }
    }
}

/// Holds the whole table, so no other program changes it.
pub(crate) struct Writer {
    rows: Cursor,
    transaction: Arc<Transaction>,
    places: Places,
    index: PathBuf,
}

impl Writer {
    pub fn create(path: &Path) -> Result<Self> {
        let design = TableDesign { is_dictionary: true, ..design_table(options(), parse_fields(FIELDS)?, 0)? };
        let transaction = Arc::<Transaction>::default();
        let rows = Cursor::for_table(transaction.join(Table::create(path, &design, options())?), true)?;
        let index = path.with_extension("ai");
        // One that an earlier dictionary left would pass for this one's.
        find_path(&index).inspect(|stale| _ = Files.remove(stale));
        Ok(Self { rows, transaction, places: Places::new(), index })
    }

    /// Also gives the objects as they are under the lock.
    pub fn lock(file: &Arc<TableFile>, path: &Path) -> Result<(Self, Model)> {
        let transaction = Arc::<Transaction>::default();
        let rows = locked(Cursor::for_table(transaction.join(Table::over(file.clone(), options())?), true)?)?;
        let (model, places) = read(file, path)?;
        Ok((Self { rows, transaction, places, index: path.with_extension("ai") }, model))
    }

    pub fn remove_files(mut self) {
        let paths = self.rows.paths();
        drop(self);
        paths.iter().for_each(|path| _ = Files.remove(path));
    }

    /// An index that is missing, or that cannot be kept up to date, is made anew.
    fn open_index(&mut self) -> Result<()> {
        if let Some(found) = find_path(&self.index) {
            let is_usable = |orders: Vec<Arc<IndexOrder>>| {
                orders.len() >= TAGS.len() && orders.iter().all(|order| order.key_type().is_ok())
            };
            // A cursor of its own looks, so that the writer's has not opened a file that must go.
            if Cursor::for_table(self.rows.own_table()?.clone(), true)?.all_orders().is_ok_and(is_usable) {
                return Ok(());
            }
            let stuck =
                |error| Error::new(ace::AE_WRITE_FAILED, format!("Cannot replace {}: {error}", found.display()));
            Files.remove(&found).map_err(stuck)?;
        }
        let built = TAGS.iter().try_for_each(|&(tag, key, condition, is_unique)| {
            let options = IndexOptions { is_compound: true, is_unique, page_size: PAGE_SIZE, ..Default::default() };
            let [tag, expression, condition] = [tag, key, condition].map(str::as_bytes);
            let new = NewIndex { file: &self.index, tag, expression, condition, while_true: b"", options };
            self.rows.create_index(&new).map(drop)
        });
        built.inspect_err(|_| _ = Files.remove(&self.index))
    }

    /// All or nothing.
    pub fn write(&mut self, before: &Model, model: &Model) -> Result<()> {
        if before.objects == model.objects {
            return Ok(());
        }
        self.open_index()?;
        self.rows.set_takes_autoincrements(true);
        self.transaction.begin(Durability::SurvivesPowerLoss);
        self.write_rows(before, model).inspect_err(|_| _ = self.transaction.roll_back())?;
        self.transaction.commit()
    }

    fn write_rows(&mut self, before: &Model, model: &Model) -> Result<()> {
        for id in before.objects.keys().filter(|id| !model.objects.contains_key(id)) {
            self.rows.go_to_record(self.places[id])?;
            self.finish(|rows| rows.set_deleted(true))?;
        }
        for object in changed(model, before) {
            match self.places.get(&object.id) {
                Some(&number) => self.rows.go_to_record(number)?,
                None => self.rows.append_record()?,
            }
            self.finish(|rows| store(rows, object, before.objects.get(&object.id)))?;
        }
        Ok(())
    }

    fn finish(&mut self, change: impl FnOnce(&mut Cursor) -> Result<()>) -> Result<()> {
        change(&mut self.rows).and_then(|()| self.rows.write_record()).inspect_err(|_| _ = self.rows.cancel_update())
    }
}

fn store(rows: &mut Cursor, object: &Object, old: Option<&Object>) -> Result<()> {
    let Field { width, .. } = rows.layout().fields[SLOTS];
    let mut slots = object.slots.to_bytes()?;
    slots.resize(slots.len().max(width), 0xff);
    let (first, more) = slots.split_at(width);
    let integer = |value: Option<i32>| value.map_or(Input::Null, |value| Input::Integer(value.into()));
    let mut set = |field, input| rows.set(field, input, &DateFormat::default());
    if old.is_none() {
        set(ID, integer(Some(object.id)))?;
        set(PARENT, integer(Some(object.parent)))?;
        set(KIND, Input::String(object.kind.stored().as_bytes()))?;
    }
    set(NAME, Input::String(&object.name))?;
    set(SLOTS, Input::Raw(first))?;
    set(MORE_SLOTS, Input::Binary { kind: FieldType::Binary, total: more.len() as u32, offset: 0, bytes: more })?;
    set(INFO1, integer(object.info1))?;
    set(INFO2, integer(object.info2))?;
    if old.is_none_or(|old| old.comment != object.comment) {
        set(COMMENT, Input::String(&object.comment))?;
    }
    Ok(())
}
