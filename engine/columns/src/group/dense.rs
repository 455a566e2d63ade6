//! Where a batch's keys have few possible values, a row's group is a one-byte code that takes no hashing.

use std::borrow::Cow;
use std::sync::Arc;

use apace_expr::Value;
use apace_simd::Isa;

use crate::vector::{Bitmap, Column, Data, Texts};

/// The code of the rows that are not selected.
const UNSELECTED: u8 = u8::MAX;

pub(super) struct DenseKeys<'a> {
    pub codes: Cow<'a, [u8]>,
    /// For each key, the values that it can have. A code counts through them, the last key fastest.
    domains: Vec<Column>,
    /// Every code has a selected row.
    pub is_full: bool,
}

fn own_values(column: &Column) -> Option<usize> {
    match &column.data {
        Data::Bits(_) => Some(2),
        Data::Coded { dictionary, .. } => Some(dictionary.count),
        _ => column.bounds().and_then(|bounds| usize::try_from(bounds.max.abs_diff(bounds.min)).ok()?.checked_add(1)),
    }
}

fn domain_size(column: &Column) -> Option<usize> {
    own_values(column)?.checked_add(usize::from(column.blanks.is_some()) + usize::from(column.nulls.is_some()))
}

impl<'a> DenseKeys<'a> {
    pub fn fit(keys: &[Arc<Column>]) -> bool {
        let codes = keys.iter().try_fold(1usize, |codes, key| codes.checked_mul(domain_size(key)?));
        codes.is_some_and(|codes| codes <= usize::from(UNSELECTED))
    }

    /// For keys that [`Self::fit`].
    pub fn new(keys: &'a [Arc<Column>], selection: Option<&Bitmap>) -> Self {
        let mut dense = Self { codes: Cow::Borrowed(&[]), domains: Vec::new(), is_full: false };
        for key in keys {
            let (codes, domain) = codes_of(key);
            if dense.domains.is_empty() {
                dense.codes = codes;
            } else {
                let size = domain.rows() as u8;
                dense.codes.to_mut().iter_mut().zip(codes.iter()).for_each(|(all, own)| *all = *all * size + own);
            }
            dense.domains.push(domain);
        }
        if let Some(selection) = selection {
            Isa::best().mark_unselected(dense.codes.to_mut(), selection.words());
        } else if let [only] = keys {
            dense.is_full = only.nulls.is_none() && matches!(only.data, Data::Coded { uses_every_code: true, .. });
        }
        dense
    }

    /// How many codes there are.
    pub fn len(&self) -> usize {
        self.domains.iter().map(Column::rows).product()
    }

    /// The keys that these codes stand for.
    pub fn keys_of(&self, codes: &[u32]) -> Vec<Column> {
        let mut step = self.len() as u32;
        let pick = |domain: &Column| {
            let size = domain.rows() as u32;
            step /= size;
            domain.gather(&codes.iter().map(|code| code / step % size).collect::<Vec<_>>())
        };
        self.domains.iter().map(pick).collect()
    }
}

fn codes_of(column: &Column) -> (Cow<'_, [u8]>, Column) {
    let (own, size) = (own_values(column).unwrap_or(0), domain_size(column).unwrap_or(0));
    let min = column.bounds().map_or(0, |bounds| bounds.min);
    let mut codes: Cow<[u8]> = match &column.data {
        Data::Coded { codes, .. } => Cow::Borrowed(codes),
        Data::I32(lanes, _) => Isa::best().vectorize(
            #[inline(always)]
            || lanes.iter().map(|&lane| lane.wrapping_sub(min as i32) as u8).collect(),
        ),
        Data::I64(lanes, _) => lanes.iter().map(|&lane| (lane - min) as u8).collect(),
        _ => (0..column.rows()).map(|row| column.units(row) as u8).collect(),
    };
    let mut domain = match &column.data {
        Data::Coded { dictionary, .. } if size == own => Column::new(column.ty, Data::Text(Texts::clone(dictionary))),
        Data::Coded { dictionary, .. } => {
            Column::from_values(column.ty, (0..size).map(|code| Value::from(dictionary.get(code % own))))
        }
        _ => Column::from_values(
            column.ty,
            (0..size).map(|code| column.ty.value_of(if code < own { i128::from(min) + code as i128 } else { 0 })),
        ),
    };
    // A blank has the code after the values, and NULL the last.
    for (rows, code, mark) in [(&column.blanks, own, &mut domain.blanks), (&column.nulls, size - 1, &mut domain.nulls)]
    {
        if let Some(rows) = rows {
            let codes = codes.to_mut();
            rows.ones().for_each(|row| codes[row] = code as u8);
            *mark = Some(Bitmap::from_fn(size, |other| other == code));
        }
    }
    (codes, domain)
}
