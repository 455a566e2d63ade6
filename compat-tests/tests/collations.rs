//! Collations from small files that these tests make, so that they need none of the vendor's.

use std::fs;

use anyhow::Result;
use compat_tests::{Case, Runner};
use tempfile::TempDir;

const TABLE: &str = "ADS_ANSI ADS_PROPRIETARY_LOCKING ADS_IGNORERIGHTS";
const BACKWARDS: [&str; 2] =
    [r#"site adslocal.cfg "[SETTINGS]\nANSI_CHAR_SET=Backwards\n" => 0"#, "site ansi.chr => 0"];
const BYTE_ORDER: &str = r#"site adslocal.cfg "[SETTINGS]\nANSI_CHAR_SET=ASCII\n" => 0"#;

/// A runner whose fixtures hold an `ansi.chr` with one language, in which the small letters run from z to a.
fn runner() -> Result<(Runner, TempDir)> {
    let weights: Vec<u8> =
        (0..=255).map(|byte: u8| if byte.is_ascii_lowercase() { b'z' - byte + b'a' } else { byte }).collect();
    let all: Vec<u8> = (0..=255).collect();
    let mut upper = all.to_ascii_uppercase();
    upper[0xe4] = 0xc4;
    let file = [&b"\x01Backwards\0\0\x10\0\0\0"[..], &weights, &weights, &upper, &all.to_ascii_lowercase()].concat();
    let (mut runner, folder) = (Runner::new(env!("CARGO_BIN_EXE_run-cases"))?, TempDir::new()?);
    fs::write(folder.path().join("ansi.chr"), file)?;
    runner.fixtures.insert(0, folder.path().into());
    Ok((runner, folder))
}

/// A step without an answer must give one that starts with 0. The others must give just the first line that they show.
fn check(runner: &Runner, steps: &[&[&str]]) -> Result<()> {
    let case = Case::new("collation", steps.concat());
    for (step, answer) in case.steps.iter().zip(runner.run(&case, &ace_loader::built_library()?)?) {
        match step.answer.first() {
            Some(expected) if step.text.starts_with("sql") => {
                assert_eq!(&answer[2..].join(" "), expected, "{}", step.text)
            }
            Some(expected) => assert_eq!(&answer[0], expected, "{}", step.text),
            None => assert!(step.is_restart() || answer[0].starts_with('0'), "{}: {answer:?}", step.text),
        }
    }
    Ok(())
}

fn create(kind: &str) -> String {
    format!(r#"AdsCreateTable $conn "t" null {kind} {TABLE} 0 "c,C,4;n,N,2,0" >h:t"#)
}

fn open(kind: &str, options: &str) -> String {
    format!(r#"AdsOpenTable $conn "t" null {kind} {TABLE} {options} >h:t"#)
}

const ROWS: [&str; 3] = [r#"add $t C="a""#, r#"add $t C="c""#, r#"add $t C="b""#];

#[test]
fn a_language_orders_keys_filters_and_queries() -> Result<()> {
    let (runner, _folder) = runner()?;
    for (kind, options) in [("ADS_NTX", "0"), ("ADS_CDX", "ADS_COMPOUND"), ("ADS_VFP", "0"), ("ADS_ADT", "0")] {
        let index = format!(r#"AdsCreateIndex $t "i" "c" "c" null null {options} >h:c"#);
        let table_type = format!("AdsStmtSetTableType $stmt {kind}");
        let steps = [
            r#"add $t C="d""#,
            "walk $t $c => [4 2 3 1]",
            r#"AdsSeek $c "b" 1 ADS_STRINGKEY ADS_HARDSEEK >u16 => 0 1"#,
            r#"AdsSetAOF $t "c >= 'c' .AND. c <= 'b'" ADS_RESOLVE_IMMEDIATE"#,
            "walk $t => [2 3]",
            "AdsCloseTable $t",
            &table_type,
            r#"sql "SELECT TOP 2 c FROM t WHERE c < 'a' ORDER BY c" => "d" "c""#,
            r#"sql "SELECT c FROM t GROUP BY c" => "d" "c" "b" "a""#,
            r#"sql "SELECT MIN(c), UPPER('\xe4') FROM t" => "d" "\xc4""#,
        ];
        check(&runner, &[&BACKWARDS, &[&create(kind)], &ROWS, &[&index], &steps])?;
    }
    Ok(())
}

#[test]
fn keys_of_another_language_refuse_writes_until_they_are_rebuilt() -> Result<()> {
    let (runner, _folder) = runner()?;
    let kinds = [("ADS_NTX", "c", 7091), ("ADS_CDX", "c", 7091), ("ADS_VFP", "c;n", 7091), ("ADS_ADT", "c", 5072)];
    for (kind, key, refusal) in kinds {
        let index = format!(r#"AdsCreateIndex $t "i" "c" "{key}" null null 0 >h:c"#);
        let open_index = format!(
            r#"AdsOpenIndex $t "i{}" >h:c >u16=1"#,
            if matches!(kind, "ADS_CDX" | "ADS_VFP") { ".idx" } else { "" }
        );
        let refused = [
            &open(kind, "ADS_EXCLUSIVE")[..],
            &open_index,
            &format!("AdsAppendRecord $t => {refusal}"),
            "AdsGetRecordCount $t ADS_IGNOREFILTERS|ADS_REFRESHCOUNT >u32 => 0 3",
            "walk $t $c => [2 3 1]",
            "AdsReindex $t",
            r#"add $t C="d""#,
            "walk $t $c => [1 3 2 4]",
        ];
        check(&runner, &[&BACKWARDS, &[&create(kind)], &ROWS, &[&index, "restart", BYTE_ORDER], &refused])?;
    }
    Ok(())
}

#[test]
fn a_language_that_cannot_be_loaded_fails_the_connection() -> Result<()> {
    let (runner, _folder) = runner()?;
    let connect = |code| format!(r#"AdsConnect60 "{{dir}}" ADS_LOCAL_SERVER null null 0 >h:c => {code}"#);
    check(&runner, &[&[BACKWARDS[0], &connect(7048)]])?;
    check(&runner, &[&[BACKWARDS[0], r#"site ansi.chr "\x01Backwards\0\0\x10\0\0\0short""#, &connect(7049)]])?;
    check(&runner, &[&[r#"site adslocal.cfg "ANSI_CHAR_SET=Forwards""#, BACKWARDS[1], &connect(7049)]])
}

/// Letters ignore their case, `\xe4` is an `a` with an accent, `\xdf` sorts as `ss`, and `ch` between `h` and `i`.
fn elements() -> String {
    let element = |byte: u8| match byte.to_ascii_lowercase() {
        0xe4 => [byte, 0x60, 4, 1, 0, 0, 0, 0],
        0xdf => [byte, 0x84, 0x84, 1, 1, 0, 0, 0],
        letter @ b'a'..=b'z' => [byte, 0x60 + 2 * (letter - b'a'), 0, u8::from(letter == b'a'), 0, 0, 0, 0],
        _ => [byte, 0x10 + u8::from(byte == b' '), 0, 0, 0, 0, 0, 0],
    };
    escaped((0..=255).flat_map(element))
}

fn escaped(bytes: impl Iterator<Item = u8>) -> String {
    bytes.map(|byte| format!("\\x{byte:02x}")).collect()
}

#[test]
fn a_named_collation_has_accents_expansions_and_contractions() -> Result<()> {
    let (runner, _folder) = runner()?;
    let fields = "Name,cichar,99;ShortName,cichar,8;Desc,M;Version,I;Codepage,I;FoxCompat,L;CE,binary;Contractions,binary;Upper,binary;Lower,binary";
    let blob =
        |name, bytes: String| format!(r#"AdsSetBinary $t "{name}" ADS_BINARY {0} 0 "{bytes}" {0}"#, bytes.len() / 4);
    let repository = [
        BYTE_ORDER,
        &format!(r#"AdsCreateTable $conn ".site/adscollate" null ADS_ADT {TABLE} 0 "{fields}" >h:t"#),
        r#"add $t Name="Broken" ShortName="B" Version="1" Codepage="1252""#,
        r#"add $t Name="Small_1252" ShortName="SMALL" Version="1" Codepage="1252" FoxCompat="T""#,
        &blob("CE", elements()),
        &blob("Contractions", escaped(b"ch\x6f\0".iter().copied())),
        &blob("Upper", escaped((0..=255).map(|byte: u8| byte.to_ascii_uppercase()))),
        &blob("Lower", escaped((0..=255).map(|byte: u8| byte.to_ascii_lowercase()))),
        "AdsCloseTable $t",
        "restart",
        r#"AdsSetCollation $conn "Broken" => 7150"#,
        r#"AdsSetCollation $conn "Other" => 7147"#,
        r#"AdsSetCollation $conn "small_1252""#,
    ];
    let rows = ["ab", "\\xe4b", "ch", "AB", "\\xdf", "d", "ac", "st"].map(|text| format!(r#"add $t C="{text}""#));
    for kind in ["ADS_ADT", "ADS_VFP"] {
        let table_type = format!("AdsStmtSetTableType $stmt {kind}");
        let steps = [
            r#"AdsCreateIndex $t null "c" "c" null null ADS_COMPOUND >h:c"#,
            "walk $t $c => [1 4 2 7 6 3 5 8]",
            r#"AdsSeek $c "SS" 2 ADS_STRINGKEY ADS_HARDSEEK >u16 => 0 1"#,
            r#"AdsExtractKey $c >bytes:9 >u16=9 => 0 "\x84\x84\x00\x00\x00\x00\x00\x00" 8"#,
            "AdsCloseTable $t",
            &table_type,
            r#"sql "SELECT c FROM t WHERE c IN ('aB', 'ss') OR c > 'h' ORDER BY c" => "ab" "AB" "ch" "\xdf" "st""#,
            r#"sql "SELECT COUNT(*), COUNT(DISTINCT a.c) FROM t a, t b WHERE a.c = b.c" => "10" "7""#,
        ];
        check(&runner, &[&repository, &[&create(kind)], &rows.each_ref().map(String::as_str), &steps])?;
    }
    Ok(())
}

#[test]
#[cfg(unix)]
fn new_files_can_have_lower_case_names() -> Result<()> {
    let steps = [
        r#"site adslocal.cfg "[SETTINGS]\nLOWERCASE_ALL_PATHS=1\n""#,
        &format!(r#"AdsCreateTable $conn "UP" null ADS_CDX {TABLE} 0 "c,C,4;m,M" >h:t"#),
        r#"AdsCreateIndex $t null "c" "c" null null ADS_COMPOUND >h:c"#,
        "files => up.cdx up.dbf up.fpt",
    ];
    check(&runner()?.0, &[&steps])
}

/// Small tables are scanned, so this one is large enough for the planner to take its index.
#[test]
fn an_index_and_a_scan_find_the_same_rows() -> Result<()> {
    let (runner, _folder) = runner()?;
    let letters = ('a'..='z').map(|letter| format!("INSERT INTO l VALUES ('{letter}');")).collect::<String>();
    for kind in ["ADS_CDX", "ADS_ADT"] {
        let steps = [
            &format!("AdsStmtSetTableType $stmt {kind}")[..],
            &format!(r#"sql "CREATE TABLE l (c CHAR(1)); {letters} CREATE TABLE t (c CHAR(3))""#),
            r#"sql "INSERT INTO t SELECT a.c + b.c + c.c FROM l a, l b, l c; CREATE INDEX c ON t (c)""#,
            "restart",
            &format!("AdsStmtSetTableType $stmt {kind}"),
            r#"sql "SELECT COUNT(*), MIN(c) FROM t WHERE c BETWEEN 'mmc' AND 'mlx'" => "6" "mmc""#,
            r#"sql "SELECT COUNT(*) FROM t WHERE c + '' BETWEEN 'mmc' AND 'mlx'" => "6""#,
            "restart",
            &format!("AdsStmtSetTableType $stmt {kind}"),
            r#"sql "SELECT COUNT(*) FROM t WHERE c LIKE 'qr%'" => "26""#,
            "restart",
            BYTE_ORDER,
            &format!("AdsStmtSetTableType $stmt {kind}"),
            r#"sql "SELECT COUNT(*) FROM t WHERE c = 'abc'" => "1""#,
        ];
        check(&runner, &[&BACKWARDS, &steps])?;
    }
    Ok(())
}
