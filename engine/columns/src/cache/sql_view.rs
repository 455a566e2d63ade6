//! Where SQL computes with another value than the one that is stored.

use std::sync::Arc;

use apace_expr::Class;
use apace_value::{Date, Timestamp};

use crate::vector::{Column, Data, Texts};

/// 30 December 1899: Visual FoxPro's day zero.
const BLANK_FOX_DATE: Date = Date(2_415_019);

/// Text ends at its first NUL, as in C. In a Visual FoxPro table, a blank date is a day like any other.
pub(super) fn as_sql_sees(column: Arc<Column>, has_fox_dates: bool) -> Arc<Column> {
    let data = match (&column.data, column.ty.class()) {
        (Data::Text(texts), Class::Text) if column.has_nul => Data::Text(blank_from_nul(texts)),
        (Data::Coded { codes, dictionary, uses_every_code }, Class::Text) if column.has_nul => Data::Coded {
            codes: codes.clone(),
            dictionary: blank_from_nul(dictionary).into(),
            uses_every_code: *uses_every_code,
        },
        (_, class @ (Class::Date | Class::Timestamp))
            if has_fox_dates && column.bounds().is_some_and(|bounds| bounds.min <= 0) =>
        {
            let blank =
                if class == Class::Date { BLANK_FOX_DATE.0.into() } else { Timestamp::new(BLANK_FOX_DATE, 0).0 };
            Data::from_i64(column.widened().iter().map(|&lane| if lane == 0 { blank } else { lane }).collect())
        }
        _ => return column,
    };
    Arc::new(Column::new(column.ty, data).with_nulls(column.nulls.clone()))
}

pub(super) fn has_nul(column: &Column) -> bool {
    match &column.data {
        Data::Text(texts) => memchr::memchr(0, &texts.bytes).is_some(),
        Data::Coded { dictionary, .. } => memchr::memchr(0, &dictionary.bytes).is_some(),
        _ => false,
    }
}

fn blank_from_nul(texts: &Texts) -> Texts {
    let mut blanked = texts.clone();
    let mut start = 0;
    for text in (0..texts.count).map(|row| texts.get(row)) {
        let end = start + text.len();
        blanked.bytes[memchr::memchr(0, text).map_or(end, |nul| start + nul)..end].fill(b' ');
        start = end;
    }
    blanked
}
