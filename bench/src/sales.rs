//! The sales schema: customers, orders and lines, with wide rows and texts that hardly repeat.

use crate::data::Data;
use crate::schema::{Schema, amount, iso};
use crate::table::Table;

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
        data: Data::Sales,
        indexed: &["ID"],
        count: |table| Sales(table).customer_count(),
        is_deleted: |_, _| false,
        cells: |table, id| {
            let sales = Sales(table);
            let (region, [email, address]) = (
                REGIONS[sales.customer(id).region],
                [(30, 5), (120, 6)].map(|(length, column)| table.letters(id, column, length)),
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
        data: Data::Sales,
        indexed: &["ID", "CUSTOMER"],
        count: |table| Sales(table).order_count(),
        is_deleted: |_, _| false,
        cells: |table, id| {
            let sales = Sales(table);
            let Order { customer, date, status, .. } = sales.order(id);
            vec![id.to_string(), customer.to_string(), iso(date), STATUSES[status].into(), table.letters(id, 7, 40)]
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
        data: Data::Sales,
        indexed: &["ORDERID"],
        count: |table| table.rows,
        is_deleted: |_, _| false,
        cells: |table, id| {
            let sales = Sales(table);
            let Line { order, product, quantity, cents, .. } = sales.line(id);
            vec![
                order.to_string(),
                sales.sku(product),
                quantity.to_string(),
                amount(cents),
                sales.note(id),
                table.letters(id, 8, 50),
            ]
        },
    },
];

impl Sales {
    pub fn customer_count(self) -> u32 {
        self.0.rows.div_ceil(50)
    }

    pub fn order_count(self) -> u32 {
        self.0.rows.div_ceil(LINES_AN_ORDER)
    }

    pub fn customer(self, id: u32) -> Customer {
        Customer { id, region: (self.0.random(id, 0) % REGIONS.len() as u64) as usize }
    }

    pub fn customer_name(self, id: u32) -> String {
        self.0.letters(id, 1, 22)
    }

    pub fn order(self, id: u32) -> Order {
        let random = self.0.random(id, 2);
        let part = |shift: u32, count: u32| (random >> shift) as u8 as u32 % count;
        let customer = (random >> 32) as u32 % self.customer_count() + 1;
        let date = [FIRST_YEAR + part(0, 5), 1 + part(8, 12), 1 + part(16, 28)];
        Order { id, customer, date, status: part(24, STATUSES.len() as u32) as usize }
    }

    pub fn line(self, id: u32) -> Line {
        let random = self.0.random(id, 3);
        Line {
            id,
            order: id.div_ceil(LINES_AN_ORDER),
            product: (random >> 40) as u32 % self.0.rows.div_ceil(20),
            quantity: (random >> 32) as u8 as i64 % 20 + 1,
            cents: i64::from(random as u32 % 100_000),
        }
    }

    pub fn sku(self, product: u32) -> String {
        self.0.letters(product, 9, 12)
    }

    pub fn note(self, line: u32) -> String {
        self.0.letters(line, 4, 32)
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
