//! Two processes append to and update one indexed table with memos at once. Both must then find every row in every order.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use compat_tests::{Case, Runner};

const FIRST_ROWS: usize = 40;
const ROUNDS: usize = 300;
/// The writers wait for each other this often, so that neither can run ahead alone.
const ROUNDS_IN_STEP: usize = 20;

#[derive(Clone)]
struct Row {
    id: usize,
    name: String,
    note: String,
}

impl Row {
    /// Names scatter over the order, and differ between any two rows.
    fn new(id: usize, version: usize) -> Self {
        let scattered = (id * 7919 + version * 104_729) % 9973;
        let name = format!("{scattered:04}-{id:04}-{}", "x".repeat(scattered % 30));
        Self { id, name, note: format!("{id}.{version} ").repeat(1 + scattered % 150) + "end" }
    }

    fn append(&self) -> String {
        format!("add $t ID=\"{}\" NAME=\"{}\" NOTE=\"{}\" => 0", self.id, self.name, self.note)
    }
}

fn file_name(kind: &str) -> &'static str {
    if kind == "ADS_ADT" { "t.adt" } else { "t.dbf" }
}

/// Tag, key and options.
const ORDERS: [(&str, &str, &str); 3] = [("id", "ID", "0"), ("name", "NAME", "0"), ("down", "NAME", "ADS_DESCENDING")];

fn create(kind: &str, rows: &[Row]) -> Vec<String> {
    let (file, fields) = (file_name(kind), "ID,N,6,0;NAME,C,40;NOTE,M");
    let mut steps =
        vec![format!("AdsCreateTable $conn \"{file}\" null {kind} ADS_ANSI 1 2 0 \"{fields}\" >h:t => 0 handle")];
    steps.extend(ORDERS.map(|(tag, key, options)| match kind {
        "ADS_NTX" => format!("AdsCreateIndex61 $t \"{tag}.ntx\" null \"{key}\" null null {options} 0 >h:i => 0 handle"),
        _ => {
            let options = if kind == "ADS_ADT" && key == "ID" { "ADS_UNIQUE" } else { options };
            format!("AdsCreateIndex61 $t null \"{tag}\" \"{key}\" null null ADS_COMPOUND|{options} 0 >h:i => 0 handle")
        }
    }));
    steps.extend(rows.iter().map(Row::append));
    steps
}

fn open(kind: &str) -> Vec<String> {
    let file = file_name(kind);
    let mut steps = vec![format!("AdsOpenTable $conn \"{file}\" null {kind} ADS_ANSI 1 2 ADS_SHARED >h:t => 0 handle")];
    steps.extend(ORDERS.map(|(tag, ..)| match kind {
        "ADS_NTX" => format!("AdsOpenIndex $t \"{tag}.ntx\" >h:{tag} >u16=1 => 0 handle 1"),
        _ => format!("AdsGetIndexHandle $t \"{tag}\" >h:{tag} => 0 handle"),
    }));
    steps
}

/// Writer 0 has the even IDs and writer 1 the odd ones. Each finds the rows that it updates by a seek.
fn write(kind: &str, writer: usize, rows: &mut [Row]) -> Vec<String> {
    let mut steps = Vec::new();
    for round in 0..ROUNDS {
        if round % ROUNDS_IN_STEP == 0 {
            steps.push(format!("meet round{round} 2 => 0"));
        }
        let new = FIRST_ROWS + 2 * round + writer;
        let changed = Row::new(round * 7919 % (new / 2) * 2 + writer, round + 1);
        let Row { id, name, note } = &changed;
        steps.extend([
            rows[new].append(),
            format!("AdsSeek $id &f64={id}.0 8 ADS_DOUBLEKEY ADS_HARDSEEK >u16 => 0 1"),
            format!("AdsSetString $t \"NAME\" \"{name}\" {} => 0", name.len()),
            format!("AdsSetString $t \"NOTE\" \"{note}\" {} => 0", note.len()),
            "AdsWriteRecord $t => 0".into(),
        ]);
        // Either writer may then take the deleted row and its memo's blocks.
        if kind == "ADS_ADT" && round % 3 == 0 {
            steps.extend(["AdsDeleteRecord $t => 0".into(), "AdsWriteRecord $t => 0".into(), changed.append()]);
        }
        rows[*id] = changed.clone();
    }
    steps.push("meet end 2 => 0".into());
    steps
}

/// Seeks each row in each order, and reads it. With the count of keys, that leaves room for no other key.
fn find_all(rows: &[Row]) -> Vec<String> {
    let mut steps = vec![format!("AdsGetRecordCount $t ADS_IGNOREFILTERS|ADS_REFRESHCOUNT >u32 => 0 {}", rows.len())];
    for (tag, key, _) in ORDERS {
        steps.push(format!("AdsGetKeyCount ${tag} ADS_IGNOREFILTERS >u32 => 0 {}", rows.len()));
        for Row { id, name, note } in rows {
            let sought = match key {
                "ID" => format!("&f64={id}.0 8 ADS_DOUBLEKEY"),
                _ => format!("\"{name}\" {} ADS_STRINGKEY", name.len()),
            };
            steps.push(format!("AdsSeek ${tag} {sought} ADS_HARDSEEK >u16 => 0 1"));
            steps.push(match key {
                "ID" => {
                    format!("AdsGetString $t \"NOTE\" >text:2000 >u32=2000 ADS_NONE => 0 \"{note}\" {}", note.len())
                }
                _ => format!("AdsGetLong $t \"ID\" >i32 => 0 {id}"),
            });
        }
    }
    steps
}

fn check(library: &Path, folder: &Path, steps: &[String]) -> Result<()> {
    let case = Case::new(&library.display().to_string(), steps);
    let answers = Runner::new(env!("CARGO_BIN_EXE_run-cases"))?.run_process(library, folder, case.steps.iter())?;
    case.first_difference(&answers).map_or(Ok(()), |difference| anyhow::bail!("{difference}"))
}

fn check_together(folder: &Path, first: (&Path, &[String]), second: (&Path, &[String])) -> Result<()> {
    std::thread::scope(|scope| {
        let second = scope.spawn(|| check(second.0, folder, second.1));
        check(first.0, folder, first.1).and(second.join().expect("a check does not panic"))
    })
}

fn write_together(other: &Path) -> Result<()> {
    let own = ace_loader::built_library()?;
    for kind in ["ADS_CDX", "ADS_NTX", "ADS_VFP", "ADS_ADT"] {
        for creator in [&own, other] {
            let folder = tempfile::tempdir()?;
            let mut rows: Vec<_> = (0..FIRST_ROWS + 2 * ROUNDS).map(|id| Row::new(id, 0)).collect();
            check(creator, folder.path(), &create(kind, &rows[..FIRST_ROWS]))?;
            let writes = [0, 1].map(|writer| write(kind, writer, &mut rows));
            let [first, second] = writes.map(|writes| [open(kind), writes, find_all(&rows)].concat());
            check_together(folder.path(), (&own, &first), (other, &second)).context(kind)?;
        }
    }
    Ok(())
}

/// Both offer each key of a unique order at once. Whoever is first, the table must end with one row for each.
fn race_for_unique_keys(other: &Path) -> Result<()> {
    let (folder, own) = (tempfile::tempdir()?, ace_loader::built_library()?);
    check(&own, folder.path(), &create("ADS_ADT", &[]))?;
    let rows: Vec<_> = (0..ROUNDS).map(|id| Row::new(id, 0)).collect();
    let mut steps = open("ADS_ADT");
    for row in &rows {
        steps.extend((row.id % 3 == 0).then(|| format!("meet round{} 2 => 0", row.id)));
        steps.extend([row.append().replace(" => 0", ""), "AdsCancelUpdate $t".into()]);
    }
    let case = Case::new("race", &steps);
    let run =
        |library| Runner::new(env!("CARGO_BIN_EXE_run-cases"))?.run_process(library, folder.path(), case.steps.iter());
    std::thread::scope(|scope| {
        let second = scope.spawn(|| run(other));
        run(&own).and(second.join().expect("a run does not panic"))
    })?;
    let steps = [open("ADS_ADT"), find_all(&rows)].concat();
    check(&own, folder.path(), &steps).and(check(other, folder.path(), &steps))
}

#[test]
fn of_two_writers_only_one_gets_a_unique_key() -> Result<()> {
    race_for_unique_keys(&ace_loader::built_library()?)?;
    ace_loader::vendor_library()?.map_or(Ok(()), |vendor| race_for_unique_keys(&vendor))
}

/// Creates a structural index, or a further tag, while Apace has the table open and has written to it.
fn add_tags_meanwhile(other: &Path) -> Result<()> {
    let (folder, own) = (tempfile::tempdir()?, ace_loader::built_library()?);
    let create = ["AdsCreateTable $conn \"t.dbf\" null ADS_CDX ADS_ANSI 1 2 0 \"ID,N,6,0\" >h:t => 0 handle".into()];
    check(&own, folder.path(), &create)?;
    let open = |sharing| format!("AdsOpenTable $conn \"t.dbf\" null ADS_CDX ADS_ANSI 1 2 {sharing} >h:t => 0 handle");
    let (mut writer, mut indexer) = (vec![open("ADS_SHARED"), "add $t ID=\"9\" => 0".into()], Vec::new());
    for (tag, id) in [("one", 5), ("two", 7)] {
        let [before, after] = ["before", "after"].map(|time| format!("meet {time}-{tag} 2 => 0"));
        let index = format!("AdsCreateIndex61 $t null \"{tag}\" \"ID\" null null ADS_COMPOUND 0 >h:{tag} => 0 handle");
        indexer.extend([before.clone(), open("ADS_EXCLUSIVE"), index, "AdsCloseTable $t => 0".into(), after.clone()]);
        writer.extend([before, after, format!("add $t ID=\"{id}\" => 0")]);
    }
    check_together(folder.path(), (&own, &writer), (other, &indexer))?;
    let mut reader = vec![open("ADS_SHARED")];
    for tag in ["one", "two"] {
        reader.extend([format!("AdsGetIndexHandle $t \"{tag}\" >h:i => 0 handle"), "walk $t $i => [2 3 1]".into()]);
    }
    check(other, folder.path(), &reader)
}

/// Makes a file of two tags again, with the tags in each other's places, while Apace has it open.
fn rebuild_file_meanwhile(other: &Path, kind: &str) -> Result<()> {
    let (folder, own, file) = (tempfile::tempdir()?, ace_loader::built_library()?, file_name(kind));
    let index =
        |tag| format!("AdsCreateIndex61 $t \"x\" \"{tag}\" \"{tag}\" null null ADS_COMPOUND 0 >h:{tag} => 0 handle");
    let create = format!("AdsCreateTable $conn \"{file}\" null {kind} ADS_ANSI 1 2 0 \"A,C,2;B,C,2\" >h:t => 0 handle");
    check(&own, folder.path(), &[create, index("A"), index("B")])?;
    let open = |sharing| {
        vec![
            format!("AdsOpenTable $conn \"{file}\" null {kind} ADS_ANSI 1 2 {sharing} >h:t => 0 handle"),
            "AdsOpenIndex $t \"x\" >hs:2:x >u16=2 => 0 handles 2".into(),
            "AdsGetIndexHandle $t \"A\" >h:A => 0 handle".into(),
            "AdsGetIndexHandle $t \"B\" >h:B => 0 handle".into(),
        ]
    };
    let [before, after] = ["before", "after"].map(|time| format!("meet {time} 2 => 0"));
    let walks = vec!["walk $t $A => [1 2]".to_owned(), "walk $t $B => [2 1]".into()];
    let writes =
        vec!["add $t A=\"a\" B=\"z\" => 0".into(), before.clone(), after.clone(), "add $t A=\"b\" B=\"y\" => 0".into()];
    let rebuild = vec![
        "AdsDeleteIndex $A => 0".into(),
        index("A"),
        "AdsReindex $t => 0".into(),
        "AdsCloseTable $t => 0".into(),
        after,
    ];
    let (writer, indexer) =
        ([open("ADS_SHARED"), writes, walks.clone()], [vec![before], open("ADS_EXCLUSIVE"), rebuild]);
    check_together(folder.path(), (&own, &writer.concat()), (other, &indexer.concat()))?;
    check(other, folder.path(), &[open("ADS_SHARED"), walks].concat())
}

#[test]
#[cfg_attr(windows, ignore)]
fn a_file_that_another_process_rebuilds_is_read_again() -> Result<()> {
    for other in [Some(ace_loader::built_library()?), ace_loader::vendor_library()?].into_iter().flatten() {
        ["ADS_CDX", "ADS_ADT"].into_iter().try_for_each(|kind| rebuild_file_meanwhile(&other, kind).context(kind))?;
    }
    Ok(())
}

/// Windows refuses an exclusive open beside a shared one.
#[test]
#[cfg_attr(windows, ignore)]
fn tags_that_another_process_adds_follow_our_writes() -> Result<()> {
    add_tags_meanwhile(&ace_loader::built_library()?)?;
    ace_loader::vendor_library()?.map_or(Ok(()), |vendor| add_tags_meanwhile(&vendor))
}

#[test]
fn two_apace_processes_write_at_once() -> Result<()> {
    write_together(&ace_loader::built_library()?)
}

#[test]
fn apace_and_the_vendor_write_at_once() -> Result<()> {
    match ace_loader::vendor_library()? {
        Some(vendor) => write_together(&vendor),
        None => Ok(writeln!(std::io::stderr(), "skipped writing beside the vendor: ACE_VENDOR_DIR is not set")?),
    }
}
