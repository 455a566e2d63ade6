//! Eight short cells or four long ones a step. Each function returns how many rows it decoded.

use super::NumberShape;
use crate::isa::arch::*;
use crate::{Cells, Unread};

/// Constants for cells of `SIZE` bytes, repeated across a register.
struct Pattern {
    /// Moves a cell to the end of its lane and drops its point. The places left over become zeros.
    align: __m256i,
    /// Blanks for those places.
    fill: __m256i,
    /// Set at the point of a cell as loaded.
    point: __m256i,
    /// Set at the bytes of a cell as loaded.
    own: __m256i,
    must_be_digit: __m256i,
}

#[target_feature(enable = "avx2")]
fn pattern<const SIZE: usize>(width: usize, shape: NumberShape) -> Pattern {
    let point = (shape.decimals > 0).then(|| width - shape.decimals - 1);
    let kept = width - usize::from(point.is_some());
    let source = |place: usize| {
        let nth = (place % SIZE).checked_sub(SIZE - kept)?;
        Some((place % 16 / SIZE * SIZE + nth + usize::from(point.is_some_and(|point| nth >= point))) as u8)
    };
    let bytes = |byte: &dyn Fn(usize) -> u8| bytemuck::cast::<[u8; 32], __m256i>(std::array::from_fn(byte));
    let flags = |flag: &dyn Fn(usize) -> bool| bytes(&|place| if flag(place % SIZE) { 0xff } else { 0 });
    Pattern {
        align: bytes(&|place| source(place).unwrap_or(0x80)),
        fill: bytes(&|place| if source(place).is_none() { b' ' } else { 0 }),
        point: flags(&|place| Some(place) == point),
        own: flags(&|place| place < width),
        must_be_digit: flags(&|place| place + shape.least_digits >= SIZE),
    }
}

/// Per cell: its digits joined in fours, and bytes that are set for a minus, a fault, and anything but a blank.
struct Parsed {
    fours: __m256i,
    minus: __m256i,
    faults: __m256i,
    written: __m256i,
}

#[inline]
#[target_feature(enable = "avx2")]
fn parse<const SIZE: usize>(loaded: __m256i, pattern: &Pattern) -> Parsed {
    let equals = |bytes: __m256i, byte: u8| _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(byte as i8));
    let text = _mm256_or_si256(_mm256_shuffle_epi8(loaded, pattern.align), pattern.fill);
    let values = _mm256_sub_epi8(text, _mm256_set1_epi8(b'0' as i8));
    let digits = _mm256_cmpeq_epi8(_mm256_min_epu8(values, _mm256_set1_epi8(9)), values);
    let marks = _mm256_xor_si256(equals(text, b' '), _mm256_set1_epi8(-1));
    let minus = equals(text, b'-');
    let after_mark = if SIZE == 8 { _mm256_slli_epi64::<8>(marks) } else { _mm256_slli_si256::<1>(marks) };
    let must_be_digit =
        _mm256_or_si256(_mm256_or_si256(after_mark, pattern.must_be_digit), _mm256_andnot_si256(minus, marks));
    let no_point = _mm256_andnot_si256(equals(loaded, b'.'), pattern.point);
    let pairs = _mm256_maddubs_epi16(_mm256_and_si256(values, digits), _mm256_set1_epi16(0x010a));
    Parsed {
        fours: _mm256_madd_epi16(pairs, _mm256_set1_epi32(0x0001_0064)),
        minus,
        faults: _mm256_or_si256(_mm256_andnot_si256(digits, must_be_digit), no_point),
        written: _mm256_andnot_si256(equals(loaded, b' '), pattern.own),
    }
}

#[inline]
#[target_feature(enable = "avx2")]
fn join_fours(first: &Parsed, second: &Parsed) -> __m256i {
    _mm256_madd_epi16(_mm256_packus_epi32(first.fours, second.fours), _mm256_set1_epi32(0x0001_2710))
}

/// Halves the lanes of two registers of byte flags, keeping whether any byte of a cell is set.
#[inline]
#[target_feature(enable = "avx2")]
fn narrow(first: __m256i, second: __m256i) -> __m256i {
    _mm256_packs_epi32(first, second)
}

#[inline]
fn mark(unread: &mut Unread, row: usize, all: u64, usual: i32, blank: i32) {
    unread.blank[row / 64] |= (blank as u64) << (row % 64);
    unread.odd[row / 64] |= (!(usual | blank) as u64 & all) << (row % 64);
}

#[target_feature(enable = "avx2")]
pub fn decode_short(cells: Cells, shape: NumberShape, out: &mut [i32], unread: &mut Unread) -> usize {
    let pattern = pattern::<8>(cells.width, shape);
    let rows = cells.rows_with(8) / 8 * 8;
    let is_zero = |lanes: __m256i| _mm256_cmpeq_epi32(lanes, _mm256_setzero_si256());
    let bits = |lanes: __m256i| _mm256_movemask_ps(_mm256_castsi256_ps(lanes));
    for (step, out) in out[..rows].as_chunks_mut::<8>().0.iter_mut().enumerate() {
        // SAFETY: eight bytes can be read at each of the first `rows` cells.
        let load = |nth: usize| unsafe {
            cells.bytes.as_ptr().add((step * 8 + nth) * cells.stride).cast::<i64>().read_unaligned()
        };
        // Packing interleaves the halves of two registers, so this order comes out as 0 to 7.
        let first = parse::<8>(_mm256_setr_epi64x(load(0), load(1), load(4), load(5)), &pattern);
        let second = parse::<8>(_mm256_setr_epi64x(load(2), load(3), load(6), load(7)), &pattern);
        let positive = is_zero(narrow(first.minus, second.minus));
        let usual = is_zero(narrow(first.faults, second.faults));
        let negated = _mm256_sub_epi32(positive, _mm256_xor_si256(join_fours(&first, &second), positive));
        *out = bytemuck::cast(_mm256_and_si256(negated, usual));
        if bits(usual) != 0xff {
            mark(unread, step * 8, 0xff, bits(usual), bits(is_zero(narrow(first.written, second.written))));
        }
    }
    rows
}

#[target_feature(enable = "avx2")]
pub fn decode_long(cells: Cells, shape: NumberShape, out: &mut [i64], unread: &mut Unread) -> usize {
    let lead = cells.width.saturating_sub(16);
    if lead > 16 {
        return 0;
    }
    let pattern = pattern::<16>(cells.width - lead, shape);
    let in_lead = bytemuck::cast::<[i8; 32], __m256i>(std::array::from_fn(|place| -i8::from(place % 16 < lead)));
    let rows = cells.rows_with(lead + 16) / 4 * 4;
    let is_zero = |lanes: __m256i| _mm256_cmpeq_epi64(lanes, _mm256_setzero_si256());
    let bits = |lanes: __m256i| _mm256_movemask_pd(_mm256_castsi256_pd(lanes));
    for (step, out) in out[..rows].as_chunks_mut::<4>().0.iter_mut().enumerate() {
        // SAFETY: `lead + 16` bytes can be read at each of the first `rows` cells, and `at` is at most `lead`.
        let load = |nth: usize, at: usize| unsafe {
            let low = cells.bytes.as_ptr().add((step * 4 + nth) * cells.stride + at);
            _mm256_loadu2_m128i(low.add(2 * cells.stride).cast(), low.cast())
        };
        let parse_pair = |nth: usize| {
            let mut parsed = parse::<16>(load(nth, lead), &pattern);
            if lead > 0 {
                let too_long =
                    _mm256_andnot_si256(_mm256_cmpeq_epi8(load(nth, 0), _mm256_set1_epi8(b' ' as i8)), in_lead);
                parsed.faults = _mm256_or_si256(parsed.faults, too_long);
                parsed.written = _mm256_or_si256(parsed.written, too_long);
            }
            parsed
        };
        let (first, second) = (parse_pair(0), parse_pair(1));
        let eights = join_fours(&first, &second);
        let value = _mm256_add_epi64(
            _mm256_mul_epu32(eights, _mm256_set1_epi64x(100_000_000)),
            _mm256_srli_epi64::<32>(eights),
        );
        let positive = is_zero(narrow(first.minus, second.minus));
        let usual = is_zero(narrow(first.faults, second.faults));
        *out = bytemuck::cast(_mm256_and_si256(_mm256_sub_epi64(positive, _mm256_xor_si256(value, positive)), usual));
        if bits(usual) != 0xf {
            mark(unread, step * 4, 0xf, bits(usual), bits(is_zero(narrow(first.written, second.written))));
        }
    }
    rows
}
