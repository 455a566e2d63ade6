//! Copies chosen rows of columns into a new one.

use super::{Bitmap, Column, Data};

/// A row of one among several batches.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pick {
    pub batch: u32,
    pub row: u32,
}

impl Column {
    pub(crate) fn gather(&self, rows: &[u32]) -> Self {
        fn lanes<T: Copy>(lanes: &[T], rows: &[u32]) -> Vec<T> {
            rows.iter().map(|&row| lanes[row as usize]).collect()
        }
        let bits = |bits: &Bitmap| Bitmap::from_fn(rows.len(), |nth| bits.get(rows[nth] as usize));
        let data = match &self.data {
            Data::Bits(own) => Data::Bits(bits(own)),
            Data::I32(own, bounds) => Data::I32(lanes(own, rows), *bounds),
            Data::I64(own, bounds) => Data::I64(lanes(own, rows), *bounds),
            Data::I128(own) => Data::I128(lanes(own, rows)),
            Data::F64(own) => Data::F64(lanes(own, rows)),
            Data::Coded { codes, dictionary, .. } if dictionary.count <= rows.len() => {
                Data::Coded { codes: lanes(codes, rows), dictionary: dictionary.clone(), uses_every_code: false }
            }
            Data::Text(own) => Data::Text(own.gather(rows)),
            Data::Coded { .. } => Data::Text(rows.iter().map(|&row| self.text(row as usize)).collect()),
        };
        let marks = |marks: &Option<Bitmap>| marks.as_ref().map(bits).and_then(Bitmap::unless_clear);
        Self { nulls: marks(&self.nulls), blanks: marks(&self.blanks), ..Self::new(self.ty, data) }
    }

    /// The columns are of one type, and at least one.
    pub(crate) fn interleave(columns: &[&Self], picks: &[Pick]) -> Self {
        let place = |pick: &Pick| (columns[pick.batch as usize], pick.row as usize);
        let places = || picks.iter().map(place);
        let bits = |test: fn(&Self, usize) -> bool| {
            Bitmap::from_fn(picks.len(), |nth| {
                let (column, row) = place(&picks[nth]);
                test(column, row)
            })
        };
        let data = match columns[0].data {
            Data::Bits(_) => Data::Bits(bits(|column, row| column.units(row) != 0)),
            Data::F64(_) => Data::F64(places().map(|(column, row)| column.value(row).double()).collect()),
            Data::Text(_) | Data::Coded { .. } => Data::Text(places().map(|(column, row)| column.text(row)).collect()),
            _ if columns.iter().all(|column| column.bounds().is_some()) => {
                Data::from_i64(places().map(|(column, row)| column.units(row) as i64).collect())
            }
            _ => Data::from_i128(places().map(|(column, row)| column.units(row)).collect()),
        };
        let nulls = columns.iter().any(|column| column.nulls.is_some()).then(|| bits(Self::is_null));
        let blanks = columns.iter().any(|column| column.blanks.is_some()).then(|| bits(Self::is_blank));
        Self { nulls, blanks, ..Self::new(columns[0].ty, data) }
    }
}
