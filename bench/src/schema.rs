//! A generated table of any shape, written as a DBF and as CSV.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::data::Data;
use crate::table::{Field, Table, write_header};
use crate::{contacts, sales};

pub struct Schema {
    pub name: &'static str,
    pub fields: &'static [Field],
    pub data: Data,
    pub indexed: &'static [&'static str],
    pub count: fn(Table) -> u32,
    pub is_deleted: fn(Table, u32) -> bool,
    /// A date is CCYY-MM-DD, and a blank is empty.
    pub cells: fn(Table, u32) -> Vec<String>,
}

pub fn iso([year, month, day]: [u32; 3]) -> String {
    format!("{year}-{month:02}-{day:02}")
}

pub fn amount(cents: i64) -> String {
    format!("{}.{:02}", cents / 100, cents % 100)
}

impl Schema {
    pub fn all_of(needed: &[Data]) -> impl Iterator<Item = &'static Self> {
        sales::SCHEMAS.iter().chain([&contacts::SCHEMA]).filter(|schema| needed.contains(&schema.data))
    }

    pub fn path(&self, folder: &Path) -> PathBuf {
        folder.join(self.name).with_extension("dbf")
    }

    pub fn write_dbf(&self, table: Table, folder: &Path) -> Result<()> {
        let mut out = BufWriter::with_capacity(1 << 20, File::create(self.path(folder))?);
        write_header(&mut out, self.fields, (self.count)(table))?;
        let mut record = Vec::new();
        for id in 1..=(self.count)(table) {
            record.push(if (self.is_deleted)(table, id) { b'*' } else { b' ' });
            for (cell, &(_, kind, length, _)) in (self.cells)(table, id).iter().zip(self.fields) {
                let end = record.len() + usize::from(length);
                if kind == b'N' {
                    record.resize(end - cell.len(), b' ');
                }
                record.extend(cell.bytes().filter(|&byte| kind != b'D' || byte != b'-'));
                record.resize(end, b' ');
            }
            out.write_all(&record)?;
            record.clear();
        }
        out.write_all(b"\x1a")?;
        Ok(out.flush()?)
    }

    /// Without the deleted rows.
    pub fn write_csv(&self, table: Table, path: &Path) -> Result<()> {
        let mut out = BufWriter::new(File::create(path)?);
        let mut ids = (1..=(self.count)(table)).filter(|&id| !(self.is_deleted)(table, id));
        ids.try_for_each(|id| writeln!(out, "{}", (self.cells)(table, id).join(",")))?;
        Ok(out.flush()?)
    }
}
