//! The sales schema: customers, orders and lines, with wide rows and texts that hardly repeat.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::Result;

use crate::table::{Field, Table, scramble, write_header};

pub const REGIONS: [&str; 8] = ["ALPS", "BALTIC", "COAST", "DELTA", "EAST", "FJORDS", "NORTH", "WEST"];
pub const STATUSES: [&str; 4] = ["BILLED", "OPEN", "PAID", "VOID"];
pub const FIRST_YEAR: u32 = 2020;
const LINES_AN_ORDER: u32 = 4;

pub struct Customer {
    pub id: u32,
    pub region: usize,
}

pub struct Order {
    pub id: u32,
    pub customer: u32,
    /// Year, month and day.
    pub date: [u32; 3],
    pub status: usize,
}

pub struct Line {
    pub id: u32,
    pub order: u32,
    pub product: u32,
    pub quantity: i64,
    pub cents: i64,
}

/// The table's size is the number of lines.
#[derive(Clone, Copy)]
pub struct Sales(pub Table);

/// One of the three tables.
pub struct Schema {
    pub name: &'static str,
    pub fields: &'static [Field],
    pub indexed: &'static [&'static str],
    count: fn(Sales) -> u32,
    /// A date is CCYY-MM-DD.
    cells: fn(Sales, u32) -> Vec<String>,
}

pub const SCHEMAS: [Schema; 3] = [
    Schema {
        name: "customers",
        fields: &[
            ("ID", b'N', 8, 0),
            ("NAME", b'C', 30, 0),
            ("REGION", b'C', 8, 0),
            ("EMAIL", b'C', 50, 0),
            ("ADDRESS", b'C', 200, 0),
        ],
        indexed: &["ID"],
        count: Sales::customer_count,
        cells: |sales, id| {
            let (region, [email, address]) = (
                REGIONS[sales.customer(id).region],
                [(30, 5), (120, 6)].map(|(length, column)| sales.letters(id, column, length)),
            );
            vec![id.to_string(), sales.customer_name(id), region.into(), email, address]
        },
    },
    Schema {
        name: "orders",
        fields: &[
            ("ID", b'N', 8, 0),
            ("CUSTOMER", b'N', 8, 0),
            ("PLACED", b'D', 8, 0),
            ("STATUS", b'C', 6, 0),
            ("REFERENCE", b'C', 100, 0),
        ],
        indexed: &["ID", "CUSTOMER"],
        count: Sales::order_count,
        cells: |sales, id| {
            let Order { customer, date, status, .. } = sales.order(id);
            vec![id.to_string(), customer.to_string(), iso(date), STATUSES[status].into(), sales.letters(id, 7, 40)]
        },
    },
    Schema {
        name: "lines",
        fields: &[
            ("ORDERID", b'N', 8, 0),
            ("SKU", b'C', 12, 0),
            ("QTY", b'N', 4, 0),
            ("PRICE", b'N', 9, 2),
            ("NOTE", b'C', 40, 0),
            ("REMARKS", b'C', 80, 0),
        ],
        indexed: &["ORDERID"],
        count: |sales| sales.0.rows,
        cells: |sales, id| {
            let Line { order, product, quantity, cents, .. } = sales.line(id);
            let price = format!("{}.{:02}", cents / 100, cents % 100);
            vec![
                order.to_string(),
                sales.sku(product),
                quantity.to_string(),
                price,
                sales.note(id),
                sales.letters(id, 8, 50),
            ]
        },
    },
];

pub fn iso([year, month, day]: [u32; 3]) -> String {
    format!("{year}-{month:02}-{day:02}")
}

impl Sales {
    fn random(self, id: u32, column: u64) -> u64 {
        scramble(scramble(u64::from(self.0.seed) << 32 | u64::from(id)) ^ column)
    }

    fn letters(self, id: u32, column: u64, length: u64) -> String {
        let start = self.random(id, column);
        (0..length).map(|nth| char::from(b'A' + (scramble(start.wrapping_add(nth)) % 26) as u8)).collect()
    }

    pub fn customer_count(self) -> u32 {
        self.0.rows.div_ceil(50)
    }

    pub fn order_count(self) -> u32 {
        self.0.rows.div_ceil(LINES_AN_ORDER)
    }

    pub fn customer(self, id: u32) -> Customer {
        Customer { id, region: (self.random(id, 0) % REGIONS.len() as u64) as usize }
    }

    pub fn customer_name(self, id: u32) -> String {
        self.letters(id, 1, 22)
    }

    pub fn order(self, id: u32) -> Order {
        let random = self.random(id, 2);
        let part = |shift: u32, count: u32| (random >> shift) as u8 as u32 % count;
        let customer = (random >> 32) as u32 % self.customer_count() + 1;
        let date = [FIRST_YEAR + part(0, 5), 1 + part(8, 12), 1 + part(16, 28)];
        Order { id, customer, date, status: part(24, STATUSES.len() as u32) as usize }
    }

    pub fn line(self, id: u32) -> Line {
        let random = self.random(id, 3);
        Line {
            id,
            order: id.div_ceil(LINES_AN_ORDER),
            product: (random >> 40) as u32 % self.0.rows.div_ceil(20),
            quantity: (random >> 32) as u8 as i64 % 20 + 1,
            cents: i64::from(random as u32 % 100_000),
        }
    }

    pub fn sku(self, product: u32) -> String {
        self.letters(product, 9, 12)
    }

    pub fn note(self, line: u32) -> String {
        self.letters(line, 4, 32)
    }

    pub fn customers(self) -> impl Iterator<Item = Customer> {
        (1..=self.customer_count()).map(move |id| self.customer(id))
    }

    pub fn orders(self) -> impl Iterator<Item = Order> {
        (1..=self.order_count()).map(move |id| self.order(id))
    }

    /// Each line with its order.
    pub fn lines(self) -> impl Iterator<Item = (Line, Order)> {
        (1..=self.0.rows).map(move |id| self.line(id)).map(move |line| {
            let order = self.order(line.order);
            (line, order)
        })
    }
}

impl Schema {
    pub fn write_dbf(&self, sales: Sales, folder: &Path) -> Result<()> {
        let mut out = BufWriter::new(File::create(folder.join(self.name).with_extension("dbf"))?);
        write_header(&mut out, self.fields, (self.count)(sales))?;
        for id in 1..=(self.count)(sales) {
            out.write_all(b" ")?;
            for (cell, &(_, kind, length, _)) in (self.cells)(sales, id).iter().zip(self.fields) {
                let length = usize::from(length);
                match kind {
                    b'N' => write!(out, "{cell:>length$}"),
                    b'D' => write!(out, "{}", cell.replace('-', "")),
                    _ => write!(out, "{cell:length$}"),
                }?;
            }
        }
        out.write_all(b"\x1a")?;
        Ok(out.flush()?)
    }

    pub fn write_csv(&self, sales: Sales, path: &Path) -> Result<()> {
        let mut out = BufWriter::new(File::create(path)?);
        (1..=(self.count)(sales)).try_for_each(|id| writeln!(out, "{}", (self.cells)(sales, id).join(",")))?;
        Ok(out.flush()?)
    }
}
