//! The running count, sum, minimum and maximum of one expression, for each group.

use apace_expr::{Class, Expr, Type, Value, divide_units};
use apace_simd::{Isa, sum_by_code};
use apace_value::{Collation, Decimal, Error, FieldType, Result, ace};

use super::{Aggregate, Measure};
use crate::vector::{Bitmap, Column, Data};

pub(super) const NO_GROUP: u32 = u32::MAX;

pub(super) struct Argument {
    pub expr: Expr,
    pub wants_sum: bool,
    pub wants_extremes: bool,
}

/// Which group each row of a batch belongs to.
pub(super) enum Membership<'a> {
    /// The selected rows all belong to group 0.
    One(Option<&'a Bitmap>),
    /// Each row's code, and each code's group or [`NO_GROUP`].
    ByCode(&'a [u8], &'a [u32; 256]),
    Each(&'a [u32]),
}

impl Membership<'_> {
    /// Visits row and group, in row order, for the rows that have a group and are among `only`.
    #[inline(always)]
    pub fn for_each(&self, rows: usize, only: Option<&Bitmap>, mut visit: impl FnMut(usize, usize)) {
        let group_of = |row: usize| match self {
            Self::One(selection) => selection.map_or(0, |selection| if selection.get(row) { 0 } else { NO_GROUP }),
            Self::ByCode(codes, groups) => groups[usize::from(codes[row])],
            Self::Each(groups) => groups[row],
        };
        match (self, only) {
            (Self::Each(groups), None) => {
                groups.iter().enumerate().for_each(|(row, &group)| visit(row, group as usize))
            }
            (Self::One(Some(selection)), None) => selection.ones().for_each(|row| visit(row, 0)),
            (_, None) => {
                (0..rows).filter(|&row| group_of(row) != NO_GROUP).for_each(|row| visit(row, group_of(row) as usize))
            }
            (_, Some(only)) => {
                only.ones().filter(|&row| group_of(row) != NO_GROUP).for_each(|row| visit(row, group_of(row) as usize))
            }
        }
    }
}

/// Only the vectors that the type and the wanted aggregates need are filled.
pub(super) struct Tally {
    ty: Type,
    collation: Collation,
    wants_sum: bool,
    wants_extremes: bool,
    nulls: Vec<u64>,
    sums: Vec<i128>,
    double_sums: Vec<f64>,
    /// Minimum and maximum, of what is held as a whole number.
    extremes: Vec<(i128, i128)>,
    other_extremes: Vec<Option<(Value<'static>, Value<'static>)>>,
}

impl Tally {
    pub fn new(argument: &Argument, collation: Collation) -> Self {
        let (wants_sum, wants_extremes) = (argument.wants_sum, argument.wants_extremes);
        let (nulls, sums, double_sums, extremes, other_extremes) = Default::default();
        let collation = if argument.expr.ty.class() == Class::Text { collation } else { Collation::BYTES };
        Self {
            ty: argument.expr.ty,
            collation,
            wants_sum,
            wants_extremes,
            nulls,
            sums,
            double_sums,
            extremes,
            other_extremes,
        }
    }

    fn is_whole(&self) -> bool {
        !matches!(self.ty.class(), Class::Double | Class::Text | Class::Binary)
    }

    pub fn bytes_a_group(&self) -> usize {
        let extremes = if self.is_whole() { 32 } else { 2 * (size_of::<Value>() + self.ty.width as usize) };
        8 + 16 * usize::from(self.wants_sum) + extremes * usize::from(self.wants_extremes)
    }

    pub fn grow(&mut self, groups: usize) {
        let (is_whole, sums, extremes) =
            (self.is_whole(), groups * usize::from(self.wants_sum), groups * usize::from(self.wants_extremes));
        self.nulls.resize(groups, 0);
        if is_whole {
            self.sums.resize(sums, 0);
            self.extremes.resize(extremes, (i128::MAX, i128::MIN));
        } else {
            self.double_sums.resize(sums, 0.0);
            self.other_extremes.resize(extremes, None);
        }
    }

    pub fn add(&mut self, column: &Column, membership: &Membership) -> Result<()> {
        let rows = column.rows();
        if let Some(nulls) = &column.nulls {
            membership.for_each(rows, Some(nulls), |_, group| self.nulls[group] += 1);
        }
        if !self.wants_sum && !self.wants_extremes {
            return Ok(());
        }
        let present = column.nulls.clone().map(Bitmap::inverted);
        match &column.data {
            Data::I32(lanes, _) => self.add_lanes(lanes, column, membership, present, Isa::summarize_i32),
            Data::I64(lanes, _) => self.add_lanes(lanes, column, membership, present, Isa::summarize_i64),
            Data::I128(_) | Data::Bits(_) => {
                let mut outcome = Ok(());
                membership.for_each(rows, present.as_ref(), |row, group| {
                    let units = column.units(row);
                    if let Err(error) = self.take(group, units, (units, units)) {
                        outcome = Err(error);
                    }
                });
                outcome
            }
            _ => {
                if let (Data::F64(lanes), true) = (&column.data, self.wants_sum) {
                    membership.for_each(rows, present.as_ref(), |row, group| self.double_sums[group] += lanes[row]);
                }
                if let (Data::Coded { codes, .. }, true) = (&column.data, self.wants_extremes) {
                    let mut last_group = [usize::MAX; 256];
                    membership.for_each(rows, present.as_ref(), |row, group| {
                        if std::mem::replace(&mut last_group[usize::from(codes[row])], group) != group {
                            self.take_extreme(group, &column.value(row));
                        }
                    });
                } else if self.wants_extremes {
                    membership
                        .for_each(rows, present.as_ref(), |row, group| self.take_extreme(group, &column.value(row)));
                }
                Ok(())
            }
        }
    }

    fn add_lanes<T: Copy + Into<i64>>(
        &mut self,
        lanes: &[T],
        column: &Column,
        membership: &Membership,
        present: Option<Bitmap>,
        summarize: fn(Isa, &[T], Option<&[u64]>) -> apace_simd::Summary,
    ) -> Result<()> {
        if let Membership::One(selection) = membership {
            let present = present.map(|present| present.and(*selection));
            let summary = summarize(Isa::best(), lanes, present.as_ref().or(*selection).map(Bitmap::words));
            let has_rows = summary.min <= summary.max;
            return if has_rows { self.take(0, summary.sum, (summary.min.into(), summary.max.into())) } else { Ok(()) };
        }
        let sums_fit = column.bounds().is_some_and(|bounds| bounds.magnitude() <= i64::MAX as u64 / lanes.len() as u64);
        if let (Membership::ByCode(codes, groups), None, true) = (membership, &present, sums_fit) {
            let sums = if self.wants_sum { sum_by_code(codes, lanes) } else { [0; 256] };
            let mut extremes = [(i64::MAX, i64::MIN); 256];
            if self.wants_extremes {
                for (&code, &lane) in codes.iter().zip(lanes) {
                    let ((min, max), lane) = (&mut extremes[usize::from(code)], lane.into());
                    // New extremes soon become rare, and skipping the store is what makes this quick.
                    if lane < *min || lane > *max {
                        (*min, *max) = (lane.min(*min), lane.max(*max));
                    }
                }
            }
            return (0..256).filter(|&code| groups[code] != NO_GROUP).try_for_each(|code| {
                self.take(groups[code] as usize, sums[code].into(), (extremes[code].0.into(), extremes[code].1.into()))
            });
        }
        let units = |row: usize| i128::from(lanes[row].into());
        if self.wants_sum {
            membership.for_each(lanes.len(), present.as_ref(), |row, group| {
                self.sums[group] = self.sums[group].saturating_add(units(row))
            });
        }
        if self.wants_extremes {
            membership.for_each(lanes.len(), present.as_ref(), |row, group| {
                let (min, max) = &mut self.extremes[group];
                (*min, *max) = (units(row).min(*min), units(row).max(*max));
            });
        }
        Ok(())
    }

    /// For an argument that wants no extremes.
    pub fn add_sum(&mut self, group: u32, sum: i64) -> Result<()> {
        self.take(group as usize, sum.into(), Default::default())
    }

    fn take(&mut self, group: usize, sum: i128, (min, max): (i128, i128)) -> Result<()> {
        if let Some(total) = self.sums.get_mut(group) {
            *total = total
                .checked_add(sum)
                .ok_or_else(|| Error::new(ace::AE_SQL_ARITHMETIC_OVERFLOW, "A sum has more than 38 digits"))?;
        }
        if let Some(extremes) = self.extremes.get_mut(group) {
            *extremes = (extremes.0.min(min), extremes.1.max(max));
        }
        Ok(())
    }

    #[inline]
    fn take_extreme(&mut self, group: usize, value: &Value) {
        let owned = || value.borrowed().into_owned();
        let (min, max) = self.other_extremes[group].get_or_insert_with(|| (owned(), owned()));
        // Of texts that differ in trailing blanks alone, the shorter wins whichever thread met it.
        let length = |other: &Value| value.bytes().len().cmp(&other.bytes().len());
        let (collation, ignores_case) = (self.collation, self.ty.kind == FieldType::CiChar);
        let order = |other: &Value| match value.compare(other) {
            order if order.is_ne() && ignores_case => {
                collation.compare_ignoring_case(value.bytes(), other.bytes()).then(order)
            }
            order if order.is_ne() && !collation.is_bytewise() => {
                collation.compare(value.bytes(), other.bytes()).then(order)
            }
            order => order,
        };
        if order(min).then_with(|| length(min)).is_lt() {
            *min = owned();
        }
        if order(max).reverse().then_with(|| length(max)).is_lt() {
            *max = owned();
        }
    }

    /// Of a text argument.
    pub fn least(&self, group: usize) -> Value<'_> {
        self.other_extremes[group].as_ref().map_or(Value::Null, |(min, _)| min.borrowed())
    }

    /// `groups` has our number for each of the other's groups.
    pub fn absorb(&mut self, other: Self, groups: &[u32]) -> Result<()> {
        for (theirs, &ours) in groups.iter().enumerate() {
            let ours = ours as usize;
            self.nulls[ours] += other.nulls[theirs];
            let extremes = other.extremes.get(theirs).copied().unwrap_or_default();
            self.take(ours, other.sums.get(theirs).copied().unwrap_or_default(), extremes)?;
            if let Some(Some((min, max))) = other.other_extremes.get(theirs) {
                self.take_extreme(ours, min);
                self.take_extreme(ours, max);
            }
        }
        Ok(())
    }

    pub fn result(&self, measure: &Measure, group: usize, rows: u64) -> Result<Value<'_>> {
        let (ty, count) = (measure.ty, rows - self.nulls[group]);
        let finite = |value: f64| {
            value
                .is_finite()
                .then_some(Value::Double(value))
                .ok_or_else(|| Error::new(ace::AE_INVALID_VALUE, "A sum is too large for a double"))
        };
        match (measure.aggregate, self.is_whole()) {
            (Aggregate::Count | Aggregate::CountDistinct, _) => ty.checked(Some(count.into())),
            _ if count == 0 => Ok(Value::Null),
            (Aggregate::Sum, true) => ty.checked(Some(self.sums[group])),
            (Aggregate::Average, true) if ty == Type::DOUBLE => {
                finite(Decimal::new(self.sums[group], self.ty.scale).to_f64() / count as f64)
            }
            (Aggregate::Average, true) => ty.checked(divide_units(
                Decimal::new(self.sums[group], self.ty.scale),
                Decimal::new(count.into(), 0),
                ty.scale,
            )),
            (Aggregate::Sum, false) => finite(self.double_sums[group]),
            (Aggregate::Average, false) => finite(self.double_sums[group] / count as f64),
            (Aggregate::Min, true) => Ok(ty.value_of(self.extremes[group].0)),
            (_, true) => Ok(ty.value_of(self.extremes[group].1)),
            (extreme, false) => Ok(match &self.other_extremes[group] {
                Some((min, max)) => if extreme == Aggregate::Min { min } else { max }.borrowed(),
                None => Value::Null,
            }),
        }
    }
}
