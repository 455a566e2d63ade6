//! Joins batches end to end.

use std::sync::Arc;

use apace_simd::{Cells, Dictionary};

use super::{Batch, Bitmap, Column, Data, Texts};

impl Batch {
    /// The batches have the same slots and no selection, and are at least one.
    pub(crate) fn concat(mut batches: Vec<Self>) -> Self {
        if batches.len() == 1 {
            return batches.remove(0);
        }
        let mut whole = Self::new(batches.iter().map(|batch| batch.rows).sum());
        for slot in (0..batches[0].columns.len()).filter(|&slot| batches[0].columns[slot].is_some()) {
            let columns: Vec<&Column> = batches.iter().map(|batch| &**batch.column(slot)).collect();
            whole.set(slot, Arc::new(concat(&columns, whole.rows)));
        }
        whole
    }
}

fn concat(columns: &[&Column], rows: usize) -> Column {
    let places = || columns.iter().flat_map(|&column| (0..column.rows()).map(move |row| (column, row)));
    let bits = |own: for<'a> fn(&'a Column) -> Option<&'a Bitmap>| {
        let (mut bits, mut start) = (Bitmap::filled(rows, false), 0);
        for column in columns {
            own(column).into_iter().flat_map(Bitmap::ones).for_each(|row| bits.set(start + row));
            start += column.rows();
        }
        bits
    };
    let short: Option<Vec<&[i32]>> = columns
        .iter()
        .map(|column| if let Data::I32(lanes, _) = &column.data { Some(&lanes[..]) } else { None })
        .collect();
    let data = match (&columns[0].data, short) {
        (_, Some(short)) => Data::from_i32(short.concat()),
        (Data::Bits(_), _) => {
            Data::Bits(bits(|column| if let Data::Bits(bits) = &column.data { Some(bits) } else { None }))
        }
        (Data::F64(_), _) => Data::F64(places().map(|(column, row)| column.value(row).double()).collect()),
        (Data::Text(_) | Data::Coded { .. }, _) => {
            recoded(columns).unwrap_or_else(|| Data::Text(places().map(|(column, row)| column.text(row)).collect()))
        }
        _ if columns.iter().all(|column| column.bounds().is_some()) => {
            Data::from_i64(columns.iter().map(|column| column.widened()).collect::<Vec<_>>().concat())
        }
        _ => Data::from_i128(places().map(|(column, row)| column.units(row)).collect()),
    };
    let (nulls, blanks) =
        (bits(|column| column.nulls.as_ref()).unless_clear(), bits(|column| column.blanks.as_ref()).unless_clear());
    Column { nulls, blanks, ..Column::new(columns[0].ty, data) }
}

/// With one dictionary for all, if it fits: what comes out of a join is often grouped by.
fn recoded(columns: &[&Column]) -> Option<Data> {
    let width = columns[0].ty.width as usize;
    let (mut shared, mut all_codes) = (Dictionary::new(width), Vec::new());
    for column in columns {
        let (texts, codes) = match &column.data {
            Data::Coded { codes, dictionary, .. } => (&**dictionary, Some(codes)),
            Data::Text(texts) => (texts, None),
            _ => return None,
        };
        let mut new_codes = vec![0; texts.count];
        let is_fixed = width > 0 && (texts.count == 0 || texts.fixed_width() == Some(width));
        if !is_fixed || !shared.encode(Cells::new(&texts.bytes, width, width, texts.count), &mut new_codes) {
            return None;
        }
        match codes {
            Some(codes) => all_codes.extend(codes.iter().map(|&code| new_codes[usize::from(code)])),
            None => all_codes.extend(new_codes),
        }
    }
    let dictionary = Texts::fixed(shared.values().to_vec(), width, shared.values().len() / width);
    Some(Data::Coded { codes: all_codes, dictionary: dictionary.into(), uses_every_code: false })
}
