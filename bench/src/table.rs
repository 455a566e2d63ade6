//! The generated table: ID N(8,0) in sequence, TAG C(4) with 26 values, AMT N(8,2) below 1000.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

pub const TAGS: usize = 26;

/// Name, type, length and decimals.
pub type Field = (&'static str, u8, u8, u8);

pub const FIELDS: [Field; 3] = [("ID", b'N', 8, 0), ("TAG", b'C', 4, 0), ("AMT", b'N', 8, 2)];
const RECORD_SIZE: u16 = 21;

#[derive(Clone, Copy)]
pub struct Row {
    pub id: u32,
    /// Below `TAGS`.
    pub tag: usize,
    pub cents: i64,
}

/// `AAAA` to `ZZZZ`, and round again.
pub fn tag_text(tag: usize) -> [u8; 4] {
    [b'A' + (tag % TAGS) as u8; 4]
}

/// The SplitMix64 finaliser.
pub fn scramble(value: u64) -> u64 {
    let value = (value ^ (value >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ (value >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ (value >> 31)
}

/// A row follows from the seed and its ID, so a table of any size takes no memory.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Table {
    pub rows: u32,
    pub seed: u32,
}

impl Table {
    pub const MAX_ROWS: u32 = 99_999_999;
    pub const ROWS_IN_A_GIGABYTE: u32 = (1u32 << 30).div_ceil(RECORD_SIZE as u32);

    pub fn row(self, id: u32) -> Row {
        let random = scramble((u64::from(self.seed) << 32 | u64::from(id)).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        Row { id, tag: (random >> 32) as usize % TAGS, cents: i64::from(random as u32 % 100_000) }
    }

    pub(crate) fn random(self, id: u32, column: u64) -> u64 {
        scramble(scramble(u64::from(self.seed) << 32 | u64::from(id)) ^ column)
    }

    pub(crate) fn letters(self, id: u32, column: u64, length: u64) -> String {
        let start = self.random(id, column);
        (0..length).map(|nth| char::from(b'A' + (scramble(start.wrapping_add(nth)) % 26) as u8)).collect()
    }

    pub fn iter(self) -> impl Iterator<Item = Row> {
        (1..=self.rows).map(move |id| self.row(id))
    }

    pub(crate) fn write_dbf(self, path: &Path) -> Result<()> {
        let mut out = BufWriter::with_capacity(1 << 20, File::create(path)?);
        write_header(&mut out, &FIELDS, self.rows)?;
        for row in self.iter() {
            write!(out, " {:8}", row.id)?;
            out.write_all(&tag_text(row.tag))?;
            write!(out, "{:5}.{:02}", row.cents / 100, row.cents % 100)?;
        }
        out.write_all(b"\x1a")?;
        Ok(out.flush()?)
    }

    pub(crate) fn write_csv(self, path: &Path) -> Result<()> {
        let mut out = BufWriter::new(File::create(path)?);
        for row in self.iter() {
            let tag = tag_text(row.tag);
            writeln!(out, "{},{},{}.{:02}", row.id, tag.escape_ascii(), row.cents / 100, row.cents % 100)?;
        }
        Ok(out.flush()?)
    }
}

pub fn write_header(out: &mut impl Write, fields: &[Field], rows: u32) -> Result<()> {
    let version_and_date = [3, 120, 1, 1];
    let record_size = 1 + fields.iter().map(|field| u16::from(field.2)).sum::<u16>();
    let sizes = [(32 * (fields.len() as u16 + 1) + 1).to_le_bytes(), record_size.to_le_bytes()].concat();
    out.write_all(&[&version_and_date[..], &rows.to_le_bytes(), &sizes, &[0; 20]].concat())?;
    for &(name, kind, length, decimals) in fields {
        let mut field = [0; 32];
        field[..name.len()].copy_from_slice(name.as_bytes());
        (field[11], field[16], field[17]) = (kind, length, decimals);
        out.write_all(&field)?;
    }
    Ok(out.write_all(b"\r")?)
}

/// Gives the ID, TAG and AMT of each record of a file with these fields, without the help of any library.
pub fn read_dbf(path: &Path, mut visit: impl FnMut(f64, &[u8], f64)) -> Result<()> {
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let header = bytes.get(..12).context("the table has no header")?;
    let count = u32::from_le_bytes(header[4..8].try_into()?) as usize;
    let records =
        bytes.get(u16::from_le_bytes(header[8..10].try_into()?).into()..).context("the header is cut short")?;
    ensure!(header[10..] == RECORD_SIZE.to_le_bytes(), "the table has other fields");
    let number = |text: &[u8]| -> Result<f64> { Ok(str::from_utf8(text)?.trim().parse()?) };
    for record in records.chunks_exact(RECORD_SIZE.into()).take(count).filter(|record| record[0] == b' ') {
        visit(number(&record[1..9])?, &record[9..13], number(&record[13..])?);
    }
    Ok(())
}
