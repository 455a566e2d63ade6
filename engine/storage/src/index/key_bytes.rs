//! Looks at keys eight bytes at a time. They are short, and a call or a branch for each byte would cost more than the work.

use std::cmp::Ordering;

/// How many bytes both start with.
#[inline(always)]
pub(super) fn shared_length(one: &[u8], other: &[u8]) -> usize {
    let mut length = 0;
    for (&own, &theirs) in one.as_chunks::<8>().0.iter().zip(other.as_chunks::<8>().0) {
        match u64::from_le_bytes(own) ^ u64::from_le_bytes(theirs) {
            0 => length += 8,
            differing => return length + differing.trailing_zeros() as usize / 8,
        }
    }
    length + one[length..].iter().zip(&other[length..]).take_while(|(own, theirs)| own == theirs).count()
}

/// Without the fillers at its end.
#[inline(always)]
pub(super) fn filled_length(mut key: &[u8], filler: u8) -> usize {
    while let Some((before, &last)) = key.split_last_chunk::<8>() {
        match u64::from_le_bytes(last) ^ u64::from_le_bytes([filler; 8]) {
            0 => key = before,
            differing => return key.len() - differing.leading_zeros() as usize / 8,
        }
    }
    key.iter().rposition(|&byte| byte != filler).map_or(0, |last| last + 1)
}

#[inline(always)]
pub(super) fn compare(one: &[u8], other: &[u8]) -> Ordering {
    let at = shared_length(one, other);
    one.get(at).cmp(&other.get(at))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_the_plain_loops() {
        let with_mark =
            |length: usize, at: usize| -> Vec<u8> { (0..length).map(|nth| b' ' + u8::from(nth == at)).collect() };
        let keys: Vec<_> = (0..20).flat_map(|length| (0..=length).map(move |at| with_mark(length, at))).collect();
        for one in &keys {
            assert_eq!(filled_length(one, b' '), one.trim_ascii_end().len());
            for other in &keys {
                assert_eq!(compare(one, other), one.cmp(other));
                assert_eq!(shared_length(one, other), one.iter().zip(other).take_while(|(a, b)| a == b).count());
            }
        }
    }
}
