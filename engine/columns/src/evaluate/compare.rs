//! The vector paths of comparisons, BETWEEN, IN and LIKE. Each gives `None` where it has none.

use std::cmp::Ordering;

use apace_expr::{Class, Comparison, Op, Value, compare_padded, trim_blanks};
use apace_simd::Isa;
use apace_value::Decimal;

use super::{Call, Operand, arithmetic};
use crate::vector::{Bitmap, Column, Data, Texts};

/// Up to this many values of an IN list get a pass each. More are searched for row by row.
const MOST_PASSES: usize = 24;

pub(super) fn test(call: &Call) -> Option<Bitmap> {
    use Operand::{Column as Lanes, Constant};
    if call.exprs.iter().any(|expr| expr.ty.class() == Class::Binary) {
        return None;
    }
    match (call.op, &call.operands[..]) {
        (&Op::Compare(how), [Lanes(column), Constant(value)]) => with_constant(column, how, value, call.active),
        (&Op::Compare(how), [Constant(value), Lanes(column)]) => {
            with_constant(column, how.mirrored(), value, call.active)
        }
        (&Op::Compare(how), [Lanes(left), Lanes(right)]) if left.ty.class() == Class::Text => {
            Some(Bitmap::of_active(call.rows, call.active, |row| {
                how.holds(compare_padded(left.text(row), right.text(row)))
            }))
        }
        (&Op::Compare(how), [Lanes(_), Lanes(_)]) => {
            with_constant(&arithmetic::difference(call)?, how, &Value::integer(0), None)
        }
        (&Op::Collated(how, collation), [Lanes(column), Constant(value)]) => {
            Some(texts_where(column, call.active, |text| how.holds(collation.compare(text, value.bytes()))))
        }
        (&Op::Collated(how, collation), [Constant(value), Lanes(column)]) => {
            Some(texts_where(column, call.active, |text| how.holds(collation.compare(value.bytes(), text))))
        }
        (&Op::Collated(how, collation), [Lanes(left), Lanes(right)]) => {
            Some(Bitmap::of_active(call.rows, call.active, |row| {
                how.holds(collation.compare(left.text(row), right.text(row)))
            }))
        }
        (Op::Between, [Lanes(column), Constant(low), Constant(high)]) => {
            in_range(column, Some((low, true)), Some((high, true))).or_else(|| {
                let above = with_constant(column, Comparison::AtLeast, low, call.active)?.and(call.active);
                Some(with_constant(column, Comparison::AtMost, high, Some(&above))?.and(&above))
            })
        }
        (Op::In(set), [Lanes(column)]) if set.values().len() <= MOST_PASSES => {
            set.values().iter().try_fold(Bitmap::filled(call.rows, false), |found, value| {
                Some(found.or(&with_constant(column, Comparison::Equal, value, call.active)?))
            })
        }
        (Op::In(set), [Lanes(column)]) => Some(Bitmap::of_active(call.rows, call.active, |row| {
            !column.is_null(row) && set.contains(&column.value(row))
        })),
        (Op::Like(pattern), [Lanes(column)])
            if let Data::Text(texts) = &column.data
                && call.active.is_none_or(|active| active.count() > call.rows / 4)
                && let Some(likely) = may_start_with(texts, &pattern.prefix()) =>
        {
            Some(Bitmap::of_active(call.rows, Some(&likely.and(call.active)), |row| pattern.matches(texts.get(row))))
        }
        (Op::Like(pattern), [Lanes(column)])
            if let (Data::Text(texts), Some(landmark)) = (&column.data, pattern.landmark())
                && call.active.is_none_or(|active| active.count() > call.rows / 4)
                && let Some(width) = texts.fixed_width() =>
        {
            // One search through all rows finds the few that are worth a test.
            let (mut passed, mut row) = (Bitmap::filled(call.rows, false), 0);
            while let Some(at) = landmark.find(&texts.bytes[row * width..]) {
                row += at / width;
                if call.active.is_none_or(|active| active.get(row)) && pattern.matches(texts.get(row)) {
                    passed.set(row);
                }
                row += 1;
            }
            Some(passed)
        }
        (Op::Like(pattern), [Lanes(column)]) => {
            Some(Bitmap::of_active(call.rows, call.active, |row| pattern.matches(column.text(row))))
        }
        _ => None,
    }
}

pub(super) fn is_empty(call: &Call) -> Option<Bitmap> {
    let column = call.operands[0].column()?;
    match column.ty.class() {
        Class::Text | Class::Binary => {
            Some(Bitmap::of_active(call.rows, call.active, |row| trim_blanks(column.text(row)).is_empty()))
        }
        _ => with_constant(column, Comparison::Equal, &Value::integer(0), call.active),
    }
}

/// The bit of a NULL row, or of one that is not active, means nothing.
pub(crate) fn with_constant(
    column: &Column,
    how: Comparison,
    value: &Value,
    active: Option<&Bitmap>,
) -> Option<Bitmap> {
    match &column.data {
        _ if column.ty.class() == Class::Binary => None,
        Data::Text(texts) => Some(texts_with_constant(texts, how, value.bytes(), active)),
        Data::Coded { codes, dictionary, .. } => {
            let passed =
                texts_with_constant(dictionary, how, value.bytes(), None).ones().map(|code| code as u8).collect();
            Some(Bitmap::from_kernel(codes.len(), |out| Isa::best().in_set(codes, &passed, out)))
        }
        Data::Bits(bits) => {
            let [if_false, if_true] = [false, true].map(|bit| how.holds(Value::Logical(bit).compare(value)));
            Some(match (if_false, if_true) {
                (false, true) => bits.clone(),
                (true, false) => bits.clone().inverted(),
                (both, _) => Bitmap::filled(bits.rows(), both),
            })
        }
        _ => match how {
            Comparison::Equal => in_range(column, Some((value, true)), Some((value, true))),
            Comparison::NotEqual => in_range(column, Some((value, true)), Some((value, true))).map(Bitmap::inverted),
            Comparison::Less | Comparison::AtMost => in_range(column, None, Some((value, how == Comparison::AtMost))),
            Comparison::Greater | Comparison::AtLeast => {
                in_range(column, Some((value, how == Comparison::AtLeast)), None)
            }
        },
    }
}

/// As [`with_constant`], for any test of text.
pub(crate) fn texts_where(column: &Column, active: Option<&Bitmap>, holds: impl Fn(&[u8]) -> bool) -> Bitmap {
    match &column.data {
        Data::Coded { codes, dictionary, .. } => {
            let passed =
                (0..dictionary.count).filter(|&code| holds(dictionary.get(code))).map(|code| code as u8).collect();
            Bitmap::from_kernel(codes.len(), |out| Isa::best().in_set(codes, &passed, out))
        }
        _ => Bitmap::of_active(column.rows(), active, |row| holds(column.text(row))),
    }
}

/// An end of a range, and whether it is part of it.
type End<'a> = Option<(&'a Value<'a>, bool)>;

fn in_range(column: &Column, low: End, high: End) -> Option<Bitmap> {
    let (isa, rows) = (Isa::best(), column.rows());
    if column.ty.class() == Class::Double || [low, high].iter().any(|end| matches!(end, Some((Value::Double(_), _)))) {
        let lanes = arithmetic::as_doubles(column)?;
        let low = low.map_or(
            f64::NEG_INFINITY,
            |(value, included)| if included { value.double() } else { value.double().next_up() },
        );
        let high = high.map_or(
            f64::INFINITY,
            |(value, included)| if included { value.double() } else { value.double().next_down() },
        );
        return Some(Bitmap::from_kernel(rows, |out| isa.in_range_f64(&lanes, low, high, out)));
    }
    let bounds = column.bounds()?;
    let (min, max) = (i128::from(bounds.min), i128::from(bounds.max));
    let low = low.map_or(Some(min), |(value, included)| nearest_inside(value, column.ty.scale, included, 1))?.max(min);
    let high =
        high.map_or(Some(max), |(value, included)| nearest_inside(value, column.ty.scale, included, -1))?.min(max);
    // The chunk's bounds often answer for all of its rows.
    if low > high || (low, high) == (min, max) {
        return Some(Bitmap::filled(rows, low <= high));
    }
    Some(Bitmap::from_kernel(rows, |out| match &column.data {
        Data::I32(lanes, _) => isa.in_range_i32(lanes, low as i32, high as i32, out),
        _ => isa.in_range_i64(&column.widened(), low as i64, high as i64, out),
    }))
}

/// The first units at that scale which lie inside a range, going `inward` (1 or -1) from its end.
fn nearest_inside(end: &Value, scale: u8, included: bool, inward: i128) -> Option<i128> {
    let units = end.decimal().cut_to(scale)?;
    let is_inside = match Value::Number(Decimal::new(units, scale)).compare(end) {
        Ordering::Equal => included,
        side => side as i128 == inward,
    };
    if is_inside { Some(units) } else { units.checked_add(inward) }
}

/// The rows whose first eight bytes allow it. `None` unless the texts have one width, and the prefix is not empty.
fn may_start_with(texts: &Texts, prefix: &[u8]) -> Option<Bitmap> {
    let width = texts.fixed_width()?;
    let length = Some(prefix.len().min(width).min(8)).filter(|&length| length > 0)?;
    let own_bytes = u64::MAX >> (64 - 8 * length);
    let wanted = u64::from_le_bytes(std::array::from_fn(|at| prefix.get(at).copied().unwrap_or(0))) & own_bytes;
    Some(Bitmap::from_fn(texts.count, |row| {
        texts.bytes[row * width..].first_chunk().is_none_or(|&start| u64::from_le_bytes(start) & own_bytes == wanted)
    }))
}

fn texts_with_constant(texts: &Texts, how: Comparison, constant: &[u8], active: Option<&Bitmap>) -> Bitmap {
    let verdicts = [Ordering::Less, Ordering::Equal, Ordering::Greater].map(|order| how.holds(order));
    let verdict = |order: Ordering| verdicts[(order as i8 + 1) as usize];
    let in_full = |row: usize| verdict(compare_padded(texts.get(row), constant));
    let Some(width @ 1..) = texts.fixed_width() else { return Bitmap::of_active(texts.count, active, in_full) };
    // The first eight bytes, as one number, decide nearly every row.
    let own_bytes = u64::MAX << (64 - 8 * width.min(8));
    let wanted = u64::from_be_bytes(std::array::from_fn(|at| constant.get(at).copied().unwrap_or(b' '))) & own_bytes;
    Bitmap::of_active(texts.count, active, |row| match texts.bytes[row * width..].first_chunk() {
        Some(&start) if u64::from_be_bytes(start) & own_bytes != wanted => {
            verdict((u64::from_be_bytes(start) & own_bytes).cmp(&wanted))
        }
        _ => in_full(row),
    })
}
