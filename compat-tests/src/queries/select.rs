//! Random SELECT statements.

use fastrand::Rng;

use super::expressions::{Source, Writer};
use super::schema::{CUSTOMERS, Kind, LINES, ORDERS, RELATIONS, TABLES};

pub struct Query {
    pub text: String,
    /// Whether its ORDER BY leaves only equal rows tied.
    pub is_ordered: bool,
}

/// The same seed always gives the same query.
pub fn query(seed: u64) -> Query {
    let mut writer = Writer { random: Rng::with_seed(seed) };
    match writer.random.u8(..20) {
        0..=5 => writer.single(),
        6 => writer.first_rows(),
        7 => writer.union(),
        8..=12 => writer.join(),
        13 => writer.three_tables(),
        14 => writer.derived(),
        _ => writer.subquery(),
    }
}

/// Makes a computed value of a plain column that may hold blank numbers or logicals.
fn never_blank(item: String) -> String {
    let mut columns = TABLES.iter().flat_map(|table| &table.columns[1..]);
    match columns.find(|column| item.get(2..) == Some(column.name)).map(|column| column.kind) {
        Some(Kind::Number) => format!("({item} + 0)"),
        Some(Kind::Logical) => format!("IIF({item}, 1, 0)"),
        _ => item,
    }
}

impl Writer {
    fn source(&mut self) -> Source {
        Source { table: self.pick(&TABLES), alias: "a" }
    }

    /// Two tables, and the columns that relate them.
    fn related(&mut self) -> ([Source; 2], [String; 2]) {
        let [parent, child] = self.pick(&RELATIONS);
        let mut sides = [(parent, 0), (child, 1)];
        self.random.shuffle(&mut sides);
        let sources = [0, 1].map(|nth| Source { table: sides[nth].0, alias: ["a", "b"][nth] });
        (sources, [0, 1].map(|nth| format!("{}.{}", sources[nth].alias, sides[nth].0.columns[sides[nth].1].name)))
    }

    fn filter(&mut self, sources: &[Source]) -> String {
        let from = self.pick(sources);
        if self.one_in(5) { String::new() } else { format!(" WHERE {}", self.condition(from, 2)) }
    }

    fn several(&mut self, sources: &[Source], one: fn(&mut Self, Source) -> String) -> Vec<String> {
        let mut items = Vec::new();
        for _ in 0..self.random.u8(1..=3) {
            let from = self.pick(sources);
            items.extend(Some(one(self, from)).filter(|item| !items.contains(item)));
        }
        items
    }

    /// Rows, distinct rows, totals or groups of those tables.
    fn select(&mut self, sources: &[Source], tables: &str) -> Query {
        let (mut items, totals) = (self.several(sources, Self::item), self.several(sources, Self::aggregate));
        // The vendor splits the group of blank numbers wherever an outer join's missing rows fall among them.
        let is_outer = ["LEFT", "RIGHT", "FULL"].iter().any(|outer| tables.contains(outer));
        if is_outer {
            items = items.into_iter().map(never_blank).collect();
        }
        let mut filter = self.filter(sources);
        // It also applies the WHERE before an outer join, which is wrong for a term that turns NULL into a value.
        while is_outer && ["IFNULL", "COALESCE", "CASE"].iter().any(|choice| filter.contains(choice)) {
            filter = self.filter(sources);
        }
        let (keys, measures) = (items.join(", "), totals.join(", "));
        let rows = format!("FROM {tables}{filter}");
        match self.random.u8(..10) {
            0..=3 => self.list(&items, &rows),
            4 => self.finish(&format!("DISTINCT {keys} {rows}"), items.len()),
            5 | 6 => Query { text: format!("SELECT {measures} {rows}"), is_ordered: true },
            _ => {
                let having = self.pick(&["", "", " HAVING COUNT(*) > 1"]);
                // The vendor does not see that two IN lists are the same.
                let places: Vec<_> = (1..=items.len()).map(|place| place.to_string()).collect();
                let groups = if keys.contains(" IN ") || self.one_in(4) { places.join(", ") } else { keys.clone() };
                self.finish(&format!("{keys}, {measures} {rows} GROUP BY {groups}{having}"), items.len() + totals.len())
            }
        }
    }

    fn order_by(&mut self, columns: usize) -> String {
        let mut places: Vec<_> = (1..=columns).map(|place| format!("{place}{}", self.pick(&["", " DESC"]))).collect();
        self.random.shuffle(&mut places);
        format!(" ORDER BY {}", places.join(", "))
    }

    /// With TOP, the vendor's plan decides whether a blank number sorts first or as 0.
    fn list(&mut self, items: &[String], rows: &str) -> Query {
        let may_limit = self.one_in(2);
        let item = |item: &String| if may_limit { never_blank(item.clone()) } else { item.clone() };
        let body = format!("{} {rows}", items.iter().map(item).collect::<Vec<_>>().join(", "));
        if may_limit {
            return self.finish(&body, items.len());
        }
        Query { text: format!("SELECT {body}{}", self.order_by(items.len())), is_ordered: true }
    }

    fn finish(&mut self, body: &str, columns: usize) -> Query {
        if self.one_in(2) {
            return Query { text: format!("SELECT {body}"), is_ordered: false };
        }
        let top = self.pick(&["", "", "TOP 5 ", "TOP 20 PERCENT "]);
        Query { text: format!("SELECT {top}{body}{}", self.order_by(columns)), is_ordered: true }
    }

    fn single(&mut self) -> Query {
        let from = self.source();
        self.select(&[from], &format!("{} a", from.table.name))
    }

    fn first_rows(&mut self) -> Query {
        let from = self.source();
        let (key, filter, order) = (self.pick(from.table.indexed), self.filter(&[from]), self.order_by(1));
        let has_blanks = never_blank(format!("a.{key}")) != format!("a.{key}");
        let filter = if has_blanks { "" } else { &filter };
        let text = format!("SELECT TOP {} a.{key} FROM {} a{filter}{order}", self.random.u8(1..9), from.table.name);
        Query { text, is_ordered: true }
    }

    fn union(&mut self) -> Query {
        let kind = self.kind();
        let [first, second] = [(); 2].map(|()| {
            let from = self.source();
            // The vendor's union keeps blank texts of different widths apart.
            let trim = if kind == Kind::Text { "RTRIM" } else { "" };
            format!("SELECT {trim}({}) FROM {} a{}", self.value(from, kind, 1), from.table.name, self.filter(&[from]))
        });
        let order = if self.one_in(2) { self.order_by(1) } else { String::new() };
        Query {
            text: format!("{first} UNION {}{second}{order}", self.pick(&["", "ALL "])),
            is_ordered: !order.is_empty(),
        }
    }

    /// Relates the two tables, and perhaps says more.
    fn link(&mut self, [a, b]: [Source; 2], [a_key, b_key]: &[String; 2]) -> String {
        let more = match self.random.u8(..5) {
            0 => self.condition(a, 1),
            1 => self.condition(b, 1),
            2 => format!("{} {} {}", self.column(a, Kind::Number), self.comparison(), self.column(b, Kind::Number)),
            _ => return format!("{a_key} = {b_key}"),
        };
        format!("{a_key} = {b_key} AND {more}")
    }

    fn join(&mut self) -> Query {
        let ([a, b], keys) = self.related();
        let (kind, on) = (self.pick(&["INNER", "INNER", "LEFT", "RIGHT", "FULL"]), self.link([a, b], &keys));
        self.select(&[a, b], &format!("{} a {kind} JOIN {} b ON {on}", a.table.name, b.table.name))
    }

    fn three_tables(&mut self) -> Query {
        let sources = [(&CUSTOMERS, "a"), (&ORDERS, "b"), (&LINES, "c")].map(|(table, alias)| Source { table, alias });
        let [first, second] = [(); 2].map(|()| self.pick(&["INNER", "LEFT"]));
        let tables =
            format!("customers a {first} JOIN orders b ON a.id = b.custid {second} JOIN lines c ON b.ordno = c.ordno");
        self.select(&sources, &tables)
    }

    fn derived(&mut self) -> Query {
        let ([a, b], [a_key, b_key]) = self.related();
        let (total, filter) = (self.aggregate(b), self.filter(&[b]));
        let inner = format!("SELECT {b_key} k, {total} v FROM {} b{filter} GROUP BY {b_key}", b.table.name);
        let (item, kind) = (self.item(a), self.pick(&["INNER", "LEFT"]));
        self.finish(&format!("{item}, d.v FROM {} a {kind} JOIN ({inner}) d ON d.k = {a_key}", a.table.name), 2)
    }

    fn subquery(&mut self) -> Query {
        let ([a, b], keys) = self.related();
        let correlated = format!("FROM {} b WHERE {}", b.table.name, self.link([a, b], &keys));
        let free = format!("FROM {} b{}", b.table.name, self.filter(&[b]));
        let (item, outer, inner) = (self.item(a), self.column(a, Kind::Number), self.column(b, Kind::Number));
        let (not, comparison, either) = (self.not(), self.comparison(), self.pick(&[&correlated, &free]));
        let condition = match self.random.u8(..6) {
            0 => format!("{not}EXISTS (SELECT 1 {correlated})"),
            1 => format!("{} {not}IN (SELECT {} {free})", keys[0], keys[1]),
            2 => format!("{outer} {not}IN (SELECT {inner} {either})"),
            3 => format!("{outer} {comparison} {} (SELECT {inner} {either})", self.pick(&["ANY", "ALL"])),
            4 => format!(
                "{outer} {comparison} (SELECT {}({inner}) {either})",
                self.pick(&["SUM", "AVG", "MAX", "COUNT"])
            ),
            _ => {
                let total = self.aggregate(b);
                return self.finish(&format!("{item}, (SELECT {total} {correlated}) FROM {} a", a.table.name), 2);
            }
        };
        self.list(&[item], &format!("FROM {} a WHERE {condition}", a.table.name))
    }
}
