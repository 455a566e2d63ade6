//! How far the open orders answer an AOF, as the vendor's engine judges it, and what is left to test row by row.

use apace_expr::xbase::{Operator, Syntax, joined_parts};
use apace_expr::{Class, Comparison, Expr, Node, Op};

use crate::Purpose;
use crate::compiled::{Columns, can_be_null};

/// Numbered as in the API.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u16)]
pub enum Level {
    Full = 1,
    Part = 2,
    None = 3,
}

pub(super) struct Plan {
    pub level: Level,
    /// Holds for every row of the AOF, and the orders answer it.
    pub candidates: Syntax,
    /// Decides among the candidates. `None` where that takes the whole expression.
    remainder: Option<Syntax>,
    /// It negates an ADT's rows, among which are NULLs.
    is_inverted: bool,
}

const ALWAYS: Syntax = Syntax::Logical(true);

impl Plan {
    fn full(syntax: &Syntax) -> Self {
        Self { level: Level::Full, candidates: syntax.clone(), remainder: Some(ALWAYS), is_inverted: false }
    }

    fn none(syntax: &Syntax) -> Self {
        Self { level: Level::None, candidates: ALWAYS, remainder: Some(syntax.clone()), is_inverted: false }
    }

    fn of_full_terms(whole: &Syntax, terms: &[Plan]) -> Self {
        Self { is_inverted: terms.iter().any(|term| term.is_inverted), ..Self::full(whole) }
    }

    /// The vendor's engine calls an inverted plan partial, though it leaves nothing to test.
    pub fn reported_level(&self) -> Level {
        if self.is_inverted { Level::Part } else { self.level }
    }

    /// What is left of the whole expression, and its text.
    pub fn remainder<'a>(&'a self, whole: &'a Syntax) -> Option<(&'a Syntax, Vec<u8>)> {
        match (self.level, &self.remainder) {
            (Level::Full, _) => None,
            (Level::Part, Some(remainder)) => Some((remainder, text(remainder, false))),
            _ => Some((whole, text(whole, true))),
        }
    }
}

/// The vendor's form, in which the operands of AND and OR may come out reversed.
fn text(syntax: &Syntax, reverses: bool) -> Vec<u8> {
    let joined = |terms: &[Syntax], [open, operator, close]: [&[u8]; 3]| {
        let texts = terms.iter().map(|term| text(term, reverses));
        let (opens, closes) = (open.repeat(terms.len() - 1), close.repeat(terms.len() - 1));
        if !reverses {
            let mut texts: Vec<_> = texts.collect();
            let last = texts.pop().unwrap_or_default();
            return [texts.iter().flat_map(|term| [open, term, operator].concat()).collect(), last, closes].concat();
        }
        let mut texts = texts.rev();
        let first = texts.next().unwrap_or_default();
        [opens, first, texts.flat_map(|term| [operator, &term, close].concat()).collect()].concat()
    };
    match syntax {
        Syntax::And(terms) => joined(terms, [b"", b".AND.", b""]),
        Syntax::Or(terms) => joined(terms, [b"(", b".OR.", b")"]),
        Syntax::Not(operand) => [b"!(", &text(operand, reverses)[..], b")"].concat(),
        Syntax::Written(_, text) => text.clone(),
        _ => Vec::new(),
    }
}

fn unwrapped(syntax: &Syntax) -> &Syntax {
    if let Syntax::Written(inner, _) = syntax { inner } else { syntax }
}

/// The argument of `EMPTY` or `ISNULL`.
fn null_tested(test: &Syntax) -> Option<&Syntax> {
    match test {
        Syntax::Call(name, arguments) if "EMPTY".starts_with(name.as_str()) || name == "ISNULL" => arguments.first(),
        _ => None,
    }
}

pub(super) struct Planner<'a> {
    pub columns: Columns<'a>,
    /// Those of the orders that hold every row.
    pub keys: Vec<Expr>,
}

impl Planner<'_> {
    pub fn plan(&self, syntax: &Syntax) -> Plan {
        match syntax {
            Syntax::And(terms) => self.conjunction(syntax, terms),
            Syntax::Or(terms) => self.disjunction(syntax, terms),
            Syntax::Not(operand) if self.columns.layout.is_adt => match unwrapped(operand) {
                Syntax::And(_) | Syntax::Or(_) | Syntax::Not(_) => Plan::none(syntax),
                test if self.is_answered(test) => {
                    Plan { is_inverted: null_tested(test).is_none(), ..Plan::full(syntax) }
                }
                _ => Plan::none(syntax),
            },
            Syntax::Not(operand) if self.plan(operand).level == Level::Full => Plan::full(syntax),
            _ if self.is_answered(unwrapped(syntax)) => Plan::full(syntax),
            _ => Plan::none(syntax),
        }
    }

    fn conjunction(&self, whole: &Syntax, terms: &[Syntax]) -> Plan {
        let fixed: Vec<Option<Expr>> = terms.iter().map(|term| self.fixed_by(term)).collect();
        let plan = |(term, own): (&Syntax, &Option<Expr>)| match own {
            Some(part) if self.follows_fixed_parts(part, &fixed) => Plan::full(term),
            _ => self.plan(term),
        };
        let plans: Vec<Plan> = terms.iter().zip(&fixed).map(plan).collect();
        let all_are = |level: Level| plans.iter().all(|plan| plan.level == level);
        let level = [Level::Full, Level::None].into_iter().find(|&level| all_are(level)).unwrap_or(Level::Part);
        if level == Level::Full {
            return Plan::of_full_terms(whole, &plans);
        }
        let left = plans.iter().filter(|plan| plan.level != Level::Full).map(|plan| plan.remainder.clone());
        let remainder = left.collect::<Option<_>>().map(Syntax::And);
        let candidates = Syntax::And(plans.into_iter().map(|plan| plan.candidates).collect());
        Plan { level, remainder, candidates, is_inverted: false }
    }

    fn disjunction(&self, whole: &Syntax, terms: &[Syntax]) -> Plan {
        let plans: Vec<Plan> = terms.iter().map(|term| self.plan(term)).collect();
        let of = |level: Level| plans.iter().filter(move |plan| plan.level == level);
        let remainder = match (of(Level::Part).count(), of(Level::None).count()) {
            (0, 0) => return Plan::of_full_terms(whole, &plans),
            (0, _) => return Plan::none(whole),
            (_, 1..) => return Plan { remainder: None, ..Plan::none(whole) },
            // A candidate that no full term admits is one of the partial term's.
            (1, 0) => {
                let full = of(Level::Full).map(|plan| Some(plan.candidates.clone()));
                full.chain(of(Level::Part).map(|plan| plan.remainder.clone())).collect::<Option<_>>().map(Syntax::Or)
            }
            _ => None,
        };
        let candidates = Syntax::Or(plans.into_iter().map(|plan| plan.candidates).collect());
        Plan { level: Level::Part, candidates, remainder, is_inverted: false }
    }

    fn bind(&self, syntax: &Syntax) -> Option<Expr> {
        Some(self.columns.bind(syntax, Purpose::OptimizedFilter).ok()?.expr().clone())
    }

    /// The left side and the operator of a comparison with a constant.
    fn against_constant<'s>(&self, syntax: &'s Syntax) -> Option<(&'s Syntax, Comparison)> {
        let Syntax::Chain(left, rest) = unwrapped(syntax) else { return None };
        let (how, right) = match &rest[..] {
            [(Operator::Compare(how), right)] => (*how, right),
            [(Operator::Identical, right)] => (Comparison::Equal, right),
            _ => return None,
        };
        self.bind(right)?.as_constant().map(|_| (unwrapped(left), how))
    }

    /// What the term gives one value, or a prefix.
    fn fixed_by(&self, term: &Syntax) -> Option<Expr> {
        if let Some(tested) = null_tested(unwrapped(term)) {
            return self.bind(tested).filter(|_| self.columns.layout.is_adt);
        }
        let (left, how) = self.against_constant(term)?;
        self.bind(left).filter(|_| how == Comparison::Equal)
    }

    /// Without the exact setting, `=` gives text only a prefix, which no later part can follow.
    fn follows_fixed_parts(&self, part: &Expr, fixed: &[Option<Expr>]) -> bool {
        let is_whole =
            |part: &Expr| self.columns.settings.exact || self.columns.layout.is_adt && part.ty.class() != Class::Text;
        let is_fixed = |part: &Expr| is_whole(part) && fixed.iter().flatten().any(|fixed| fixed == part);
        self.keys
            .iter()
            .map(|key| self.parts(key))
            .any(|parts| parts.iter().position(|own| own == part).is_some_and(|nth| parts[..nth].iter().all(is_fixed)))
    }

    /// A NULL makes all of a `+` key NULL, so its parts count only where there can be none.
    fn parts<'k>(&self, key: &'k Expr) -> &'k [Expr] {
        match &key.node {
            Node::Call(Op::Concatenate, parts) if !can_be_null(key, self.columns.layout) => parts,
            _ => joined_parts(key).unwrap_or(std::slice::from_ref(key)),
        }
    }

    fn leads_a_key(&self, syntax: &Syntax) -> bool {
        self.bind(syntax).is_some_and(|expr| self.keys.iter().any(|key| *key == expr || self.parts(key)[0] == expr))
    }

    fn is_answered(&self, test: &Syntax) -> bool {
        let is_always_true =
            || self.bind(test).is_some_and(|expr| expr.as_constant().is_some_and(|value| value.is_true()));
        if matches!(test, Syntax::Logical(_)) || is_always_true() || self.leads_a_key(test) {
            return true;
        }
        match (null_tested(test), self.against_constant(test)) {
            (Some(tested), _) => self.leads_a_key(tested),
            (_, Some((left, _))) if self.leads_a_key(left) => true,
            (_, Some((Syntax::Call(name, date), Comparison::Equal))) if name == "YEAR" => {
                self.leads_a_key(&date[0]) || self.leads_a_key(&Syntax::Call("DTOS".into(), date.clone()))
            }
            _ => false,
        }
    }
}
