//! Random values and conditions over the columns of one table.

use fastrand::Rng;

use super::schema::{AMOUNTS, DATES, Kind, NUMBERS, Table, WORDS};

/// A table as a query names it.
#[derive(Clone, Copy)]
pub struct Source {
    pub table: &'static Table,
    pub alias: &'static str,
}

pub struct Writer {
    pub random: Rng,
}

impl Writer {
    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    pub fn one_in(&mut self, count: u32) -> bool {
        self.random.u32(..count) == 0
    }

    pub fn comparison(&mut self) -> &'static str {
        self.pick(&["=", "=", "<>", "<", "<=", ">", ">="])
    }

    pub fn not(&mut self) -> &'static str {
        self.pick(&["", "", "NOT "])
    }

    pub fn kind(&mut self) -> Kind {
        self.pick(&[Kind::Number, Kind::Number, Kind::Number, Kind::Text, Kind::Text, Kind::Date])
    }

    pub fn column(&mut self, from: Source, kind: Kind) -> String {
        let columns: Vec<_> = from.table.columns.iter().filter(|column| column.kind == kind).collect();
        format!("{}.{}", from.alias, self.pick(&columns).name)
    }

    pub fn any_column(&mut self, from: Source) -> String {
        let kind = if self.one_in(8) { Kind::Logical } else { self.kind() };
        self.column(from, kind)
    }

    pub fn literal(&mut self, kind: Kind) -> String {
        match kind {
            Kind::Number if self.one_in(2) => self.pick(NUMBERS).into(),
            Kind::Number => self.pick(AMOUNTS).into(),
            Kind::Text => self.pick(WORDS).into(),
            Kind::Date => format!("{{d {}}}", self.pick(DATES)),
            Kind::Logical => self.pick(&["TRUE", "FALSE"]).into(),
        }
    }

    /// An output column: mostly a plain one.
    pub fn item(&mut self, from: Source) -> String {
        let kind = self.kind();
        if self.one_in(2) { self.any_column(from) } else { self.value(from, kind, 2) }
    }

    pub fn value(&mut self, from: Source, kind: Kind, depth: u32) -> String {
        if depth == 0 || self.one_in(3) {
            return self.column(from, kind);
        }
        let own = self.value(from, kind, depth - 1);
        let other = if self.one_in(2) { self.literal(kind) } else { self.value(from, kind, depth - 1) };
        // The vendor's arithmetic on a rounded or absolute INTEGER loses decimals or fails.
        let fraction = format!("{own} + {}", self.pick(&["0.00", "0.25"]));
        match (kind, self.random.u8(..14)) {
            (_, 0) => format!("CASE WHEN {} THEN {own} ELSE {other} END", self.condition(from, 0)),
            (_, 1) => format!("{}({own}, {other})", self.pick(&["COALESCE", "IFNULL"])),
            (Kind::Number, 2) => format!("{}({fraction})", self.pick(&["-", "ABS", "SIGN"])),
            (Kind::Number, 3) => format!("({own} / {})", self.pick(&["2", "3", "1.19", "100", "0.5"])),
            (Kind::Number, 4) => format!("{}({fraction}, {})", self.pick(&["ROUND", "TRUNCATE"]), self.random.u8(..3)),
            (Kind::Number, 5) => format!("LENGTH({})", self.value(from, Kind::Text, depth - 1)),
            (Kind::Number, 6) => {
                format!("{}({})", self.pick(&["YEAR", "MONTH", "DAYOFWEEK"]), self.column(from, Kind::Date))
            }
            (Kind::Number, 7) => {
                format!("CAST(FLOOR({fraction}) AS {})", self.pick(&["SQL_INTEGER", "SQL_NUMERIC(20,3)"]))
            }
            // Adding 0 drops the sign of a zero, which the vendor would compare and group by.
            (Kind::Number, 8) => format!("({}({fraction}) + 0)", self.pick(&["FLOOR", "CEILING"])),
            (Kind::Number, 9 | 10) => format!("({own} * {other} + 0)"),
            (Kind::Number, _) => format!("({own} {} {other})", self.pick(&["+", "-"])),
            (Kind::Text, 2..=5) => format!("{}({own})", self.pick(&["UPPER", "LOWER", "LTRIM", "RTRIM", "TRIM"])),
            (Kind::Text, 6) => format!("SUBSTRING({own}, {}, {})", self.random.u8(1..3), self.random.u8(1..4)),
            (Kind::Text, 7) => format!("{}({own}, {})", self.pick(&["LEFT", "RIGHT"]), self.random.u8(1..8)),
            (Kind::Text, 8) => format!("REPLACE({own}, 'A', {})", self.pick(&["'x'", "''", "'xy'"])),
            (Kind::Text, 9) => {
                let source = self.kind();
                format!("CAST({} AS SQL_CHAR)", self.column(from, source))
            }
            (Kind::Text, _) => format!("({own} + {other})"),
            // Days after a blank date are an error, which the vendor reports only when the cursor reaches it.
            (Kind::Date, 2..=6) => {
                let (date, days) =
                    (format!("IFNULL({}, {})", self.column(from, kind), self.literal(kind)), self.random.u8(1..40));
                format!("({date} {} {days})", self.pick(&["+", "-"]))
            }
            _ => own,
        }
    }

    pub fn condition(&mut self, from: Source, depth: u32) -> String {
        let (kind, not, comparison) = (self.kind(), self.not(), self.comparison());
        let (column, literal) = (self.column(from, kind), self.literal(kind));
        match self.random.u8(if depth == 0 { 5..20 } else { 0..20 }) {
            0..=3 => {
                let [a, b] = [(); 2].map(|()| self.condition(from, depth - 1));
                format!("({a} {} {b})", self.pick(&["AND", "AND", "OR"]))
            }
            4 => format!("NOT ({})", self.condition(from, depth - 1)),
            5..=9 => format!("{column} {comparison} {literal}"),
            10 | 11 => format!("{column} {not}BETWEEN {literal} AND {}", self.literal(kind)),
            12 | 13 => format!("{column} {not}IN ({literal}, {})", self.literal(kind)),
            14 => format!("{} IS {not}NULL", self.any_column(from)),
            15 => format!("{} = {}", self.column(from, Kind::Logical), self.literal(Kind::Logical)),
            16 => {
                let pattern = self.pick(&["%e%", "A%", "Ber%", "_", "%n", "%"]);
                format!("{} {not}LIKE '{pattern}'", self.column(from, Kind::Text))
            }
            17 => format!("{column} {comparison} {}", self.value(from, kind, depth)),
            _ => format!("{} {comparison} {literal}", self.value(from, kind, depth)),
        }
    }

    /// The last digit of a sum of doubles depends on the order of its terms, which the vendor's plan decides.
    pub fn aggregate(&mut self, from: Source) -> String {
        loop {
            let total = self.any_aggregate(from);
            if !(total.contains("weight") && (total.contains("SUM") || total.contains("AVG"))) {
                return total;
            }
        }
    }

    fn any_aggregate(&mut self, from: Source) -> String {
        match self.random.u8(..7) {
            0 => "COUNT(*)".into(),
            1 => format!("COUNT({}{})", self.pick(&["", "DISTINCT "]), self.any_column(from)),
            2 | 3 => format!("{}({})", self.pick(&["SUM", "AVG"]), self.value(from, Kind::Number, 1)),
            4 => {
                let total = format!("{}({})", self.pick(&["SUM", "AVG", "MAX"]), self.column(from, Kind::Number));
                format!("({total} {} {})", self.pick(&["+", "*"]), self.literal(Kind::Number))
            }
            _ => {
                let kind = self.kind();
                format!("{}({})", self.pick(&["MIN", "MAX"]), self.value(from, kind, 1))
            }
        }
    }
}
