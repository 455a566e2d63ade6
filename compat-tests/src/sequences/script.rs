//! A sequence as it is being written: the choice of calls, and those that open, close and rebuild.

use std::fmt::Display;

use fastrand::Rng;

use super::table::{Kind, NAME_WIDTH, Order, Row, designs};
use super::user::{Change, Place, User};
use crate::case::Case;

const ACTIONS_PER_HALF: usize = 35;
const DUPLICATE_KEYS: u32 = 7059;

/// An action does nothing in a state that does not suit it.
type Action = fn(&mut Script);

/// Each with its weight.
const ACTIONS: [(usize, Action); 23] = [
    (6, Script::append),
    (12, Script::set_field),
    (4, Script::write_record),
    (2, Script::cancel),
    (5, Script::delete_or_recall),
    (3, Script::lock_record),
    (2, Script::unlock_record),
    (2, Script::lock_or_unlock_table),
    (4, Script::go_to_end),
    (6, Script::go_to_record),
    (12, Script::skip),
    (8, Script::seek),
    (4, Script::set_scope),
    (2, Script::set_filter),
    (3, Script::set_aof),
    (1, Script::toggle_deleted),
    (4, Script::walk),
    (3, Script::count),
    (2, Script::create_order),
    (1, Script::delete_order),
    (2, Script::rebuild),
    (2, Script::reopen),
    (6, Script::switch_user),
];

pub struct Script {
    pub rng: Rng,
    pub kind: Kind,
    pub rows: Vec<Row>,
    /// The deleted records of an ADT, of which an append takes the last.
    pub free_records: Vec<usize>,
    pub orders: Vec<Order>,
    pub user: User,
    /// The second handle, if there is one.
    pub other: Option<User>,
    pub is_exclusive: bool,
    pub shows_deleted: bool,
    /// Of the current user's handle. Those of its orders start with it.
    pub handle: &'static str,
    file: String,
    steps: Vec<String>,
}

impl Script {
    pub fn write(seed: u64) -> Case {
        let mut script = Self {
            rng: Rng::with_seed(seed),
            kind: [Kind::Cdx, Kind::Ntx, Kind::Vfp, Kind::Adt][(seed % 4) as usize],
            rows: Vec::new(),
            free_records: Vec::new(),
            orders: Vec::new(),
            user: User::default(),
            other: None,
            is_exclusive: true,
            shows_deleted: true,
            handle: "a",
            file: format!("t{seed}"),
            steps: Vec::new(),
        };
        script.create();
        let actions: Vec<Action> = ACTIONS.iter().flat_map(|&(weight, action)| vec![action; weight]).collect();
        let act = |script: &mut Self| (0..ACTIONS_PER_HALF).for_each(|_| script.pick(&actions)(script));
        act(&mut script);
        script.finish();
        script.open_step("restart");
        script.open_handles();
        act(&mut script);
        script.check_everything();
        Case::new(&format!("seed-{seed}"), script.steps)
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// Draws the same on 32-bit and 64-bit systems.
    pub fn below(&mut self, end: usize) -> usize {
        self.rng.u32(..end as u32) as usize
    }

    pub fn one_in(&mut self, times: usize) -> bool {
        self.below(times) == 0
    }

    /// `$t` stands for the current user's handle.
    pub fn step(&mut self, text: impl Display, answer: impl Display) {
        self.open_step(format!("{text} => {answer}"));
    }

    /// A step whose answer only another library can judge.
    pub fn open_step(&mut self, text: impl Display) {
        self.steps.push(text.to_string().replace("$t", &format!("${}", self.handle)));
    }

    fn file_name(&self) -> String {
        format!("{}.{}", self.file, self.kind.extension())
    }

    fn create(&mut self) {
        let quantity = if matches!(self.kind, Kind::Vfp | Kind::Adt) && self.one_in(2) { "Integer" } else { "N,5,0" };
        let (file, kind, fields) =
            (self.file_name(), self.kind.constant(), format!("NAME,C,{NAME_WIDTH};QTY,{quantity};NOTE,M"));
        self.step(format!("AdsCreateTable $conn \"{file}\" null {kind} ADS_ANSI 1 2 0 \"{fields}\" >h:a"), "0 handle");
        self.create_order();
        for _ in 0..self.pick(&[0, 3, 12, 40]) {
            self.append();
        }
        self.create_order();
        self.create_order();
        if self.one_in(2) {
            self.reopen();
        }
    }

    fn create_order(&mut self) {
        let designs = designs(self.kind);
        let design = &designs[self.below(designs.len())];
        let is_there = self.orders.iter().any(|order| order.design.tag == design.tag);
        // The vendor's engine forgets that an NTX is unique when it rebuilds it.
        if !self.is_exclusive || is_there || design.is_unique && self.kind == Kind::Ntx {
            return;
        }
        self.commit();
        let (tag, key, handle) = (design.tag, design.key.0, self.handle);
        let (place, mut options) = match self.kind {
            Kind::Ntx => (format!("\"{}{tag}.ntx\" null", self.file), vec!["0"]),
            _ => (format!("null \"{tag}\""), vec!["ADS_COMPOUND"]),
        };
        options.extend(design.is_descending.then_some("ADS_DESCENDING"));
        options.extend(design.is_unique.then_some("ADS_UNIQUE"));
        let condition = design.condition.map_or("null".into(), |(text, _)| format!("\"{text}\""));
        let options = options.join("|");
        let page_size = if self.kind == Kind::Adt { self.pick(&[0, 0, 700, 1024, 4096]) } else { 0 };
        let call =
            format!("AdsCreateIndex61 $t {place} \"{key}\" {condition} null {options} {page_size} >h:{handle}{tag}");
        let order = Order::build(design, self.kind, &self.rows);
        if self.rows.iter().zip(1..).any(|(row, number)| order.refuses(number, row)) {
            return self.step(call, DUPLICATE_KEYS);
        }
        self.step(call, "0 handle");
        self.orders.push(order);
        self.check_place();
    }

    fn delete_order(&mut self) {
        if let Some(nth) = self.any_order().filter(|_| self.is_exclusive) {
            let tag = self.orders.remove(nth).design.tag;
            self.user.scopes.remove(tag);
            self.step(format!("AdsDeleteIndex $t{tag}"), 0);
        }
    }

    fn rebuild(&mut self) {
        if !self.is_exclusive {
            return;
        }
        let call = self.pick(&["AdsPackTable", "AdsPackTable", "AdsReindex", "AdsReindex", "AdsZapTable"]);
        // After a pack, the vendor's AOF holds the old record numbers.
        if call != "AdsReindex" {
            self.clear_aof();
        }
        self.commit();
        self.rows.retain(|row| call == "AdsReindex" || call == "AdsPackTable" && !row.is_deleted);
        self.free_records.retain(|_| call == "AdsReindex");
        self.orders.iter_mut().for_each(|order| *order = Order::build(order.design, self.kind, &self.rows));
        self.step(format!("{call} $t"), 0);
        self.open_step("pos $t");
        self.go_to_end();
    }

    fn reopen(&mut self) {
        self.close();
        self.open_handles();
    }

    fn open_handles(&mut self) {
        self.is_exclusive = self.one_in(3);
        self.open();
        if !self.is_exclusive && !self.one_in(4) {
            self.other = Some(User::default());
            self.switch_user();
            self.open();
        }
    }

    fn open(&mut self) {
        let (file, kind, handle) = (self.file.clone(), self.kind.constant(), self.handle);
        let sharing = if self.is_exclusive { "ADS_EXCLUSIVE" } else { "ADS_SHARED" };
        let name = self.file_name();
        self.step(format!("AdsOpenTable $conn \"{name}\" null {kind} ADS_ANSI 1 2 {sharing} >h:{handle}"), "0 handle");
        for tag in self.orders.iter().map(|order| order.design.tag).collect::<Vec<_>>() {
            match self.kind {
                Kind::Ntx => {
                    self.step(format!("AdsOpenIndex $t \"{file}{tag}.ntx\" >h:{handle}{tag} >u16=1"), "0 handle 1")
                }
                _ => self.step(format!("AdsGetIndexHandle $t \"{tag}\" >h:{handle}{tag}"), "0 handle"),
            }
        }
        self.user = User::default();
        self.arrive(self.visible(None).first().map_or(Place::Nowhere, |&number| Place::On(number)));
    }

    fn close(&mut self) {
        self.commit();
        self.step("AdsCloseTable $t", 0);
        if self.other.is_some() {
            self.switch_user();
            self.other = None;
            self.close();
        }
    }

    fn switch_user(&mut self) {
        // Until it is written, an appended row is in no order.
        if self.other.is_some() && self.user.pending == Some(Change::Append) {
            self.write_record();
        }
        if let Some(other) = &mut self.other {
            std::mem::swap(&mut self.user, other);
            self.handle = if self.handle == "a" { "b" } else { "a" };
        }
    }

    /// Leaves the process as a new one is.
    fn finish(&mut self) {
        self.close();
        self.shows_deleted = true;
        self.step("AdsShowDeleted 1", 0);
    }

    /// Reads every row and every order from the files.
    fn check_everything(&mut self) {
        self.finish();
        self.open();
        for number in (1..=self.rows.len()).filter(|&number| !self.is_free(number)).collect::<Vec<_>>() {
            self.step(format!("AdsGotoRecord $t {number}"), 0);
            self.arrive(Place::On(number));
            self.read_row();
        }
        (0..self.orders.len()).for_each(|nth| self.walk_in(Some(nth), true));
        self.close();
    }
}
