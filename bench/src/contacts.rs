//! A table as businesses have them: 60 columns in 500 bytes, deleted rows, blanks, and names that never repeat.

use crate::data::Data;
use crate::sales::FIRST_YEAR;
use crate::schema::{Schema, amount, iso};
use crate::table::{Field, Table};

const DELETED_ONE_IN: u64 = 20;
const CITIES: u64 = 400;
const COUNTRIES: u64 = 20;
const DETAILS: u64 = 10;

macro_rules! fields_with_details {
    ($($field:expr),*; $($nth:literal)*) => {
        [
            $($field,)*
            $(
                (concat!("CODE", $nth), b'C', 3, 0),
                (concat!("NOTE", $nth), b'C', 12, 0),
                (concat!("QTY", $nth), b'N', 4, 0),
                (concat!("RATE", $nth), b'N', 9, 2),
                (concat!("DAY", $nth), b'D', 8, 0),
            )*
        ]
    };
}

const FIELDS: [Field; 60] = fields_with_details! {
    ("ID", b'N', 8, 0),
    ("NAME", b'C', 30, 0),
    ("EMAIL", b'C', 40, 0),
    ("CITY", b'C', 20, 0),
    ("COUNTRY", b'C', 2, 0),
    ("JOINED", b'D', 8, 0),
    ("SEEN", b'D', 8, 0),
    ("BALANCE", b'N', 12, 2),
    ("CREDIT", b'N', 10, 2),
    ("KIND", b'C', 1, 0);
    0 1 2 3 4 5 6 7 8 9
};

pub const SCHEMA: Schema = Schema {
    name: "contacts",
    fields: &FIELDS,
    data: Data::Wide,
    indexed: &[],
    count: |table| table.rows,
    is_deleted: |table, id| Contact(table, id).is_deleted(),
    cells: |table, id| Contact(table, id).cells(),
};

#[derive(Clone, Copy)]
pub struct Contact(Table, pub u32);

/// Those that are not deleted.
pub fn contacts(table: Table) -> impl Iterator<Item = Contact> {
    (1..=table.rows).map(move |id| Contact(table, id)).filter(|contact| !contact.is_deleted())
}

impl Contact {
    fn below(self, count: u64, column: u64) -> u64 {
        self.0.random(self.1, column) % count
    }

    /// Blank in one row of `one_in`.
    fn mostly<T>(self, one_in: u64, column: u64, value: impl FnOnce() -> T) -> Option<T> {
        (self.below(one_in, column + 1000) != 0).then(value)
    }

    fn date(self, column: u64) -> [u32; 3] {
        let day = self.below(5 * 12 * 28, column) as u32;
        [FIRST_YEAR + day / (12 * 28), day / 28 % 12 + 1, day % 28 + 1]
    }

    fn is_deleted(self) -> bool {
        self.below(DELETED_ONE_IN, 0) == 0
    }

    pub fn name(self) -> String {
        self.0.letters(self.1, 1, 12 + self.below(16, 2))
    }

    pub fn city(self) -> String {
        let city = self.below(CITIES, 3);
        self.0.letters(city as u32, 4, 6 + city % 10)
    }

    pub fn country(self) -> String {
        char::from(b'A' + self.below(COUNTRIES, 5) as u8).to_string().repeat(2)
    }

    pub fn joined(self) -> [u32; 3] {
        self.date(6)
    }

    pub fn seen(self) -> Option<[u32; 3]> {
        self.mostly(3, 7, || self.date(7))
    }

    pub fn balance(self) -> i64 {
        self.below(10_000_000, 8) as i64
    }

    pub fn credit(self) -> Option<i64> {
        self.mostly(4, 9, || self.below(1_000_000, 9) as i64)
    }

    fn cells(self) -> Vec<String> {
        let Self(table, id) = self;
        let mut cells = vec![
            Some(id.to_string()),
            Some(self.name()),
            self.mostly(5, 10, || table.letters(id, 10, 14) + "@EXAMPLE.COM"),
            Some(self.city()),
            Some(self.country()),
            Some(iso(self.joined())),
            self.seen().map(iso),
            Some(amount(self.balance())),
            self.credit().map(amount),
            Some(table.letters(id, 11, 1)),
        ];
        for column in (0..DETAILS).map(|nth| 20 + 5 * nth) {
            cells.extend([
                Some(table.letters(self.below(40, column) as u32, column, 3)),
                self.mostly(2, column + 1, || table.letters(id, column + 1, 9)),
                Some(self.below(1000, column + 2).to_string()),
                self.mostly(10, column + 3, || amount(self.below(100_000, column + 3) as i64)),
                self.mostly(10, column + 4, || iso(self.date(column + 4))),
            ]);
        }
        cells.into_iter().map(Option::unwrap_or_default).collect()
    }
}
