//! Changes to an input that a fuzzer's own seldom make.

use std::ops::Range;

use fastrand::Rng;

/// Changes a few bytes and leaves the others in their places, or cuts the file short.
pub fn damage_file(input: &mut Vec<u8>, random: &mut Rng) {
    let [_victim, _options, file @ ..] = &mut input[..] else { return };
    if file.is_empty() || random.u8(..8) == 0 {
        let length = random.usize(..=file.len());
        return input.truncate(2 + length);
    }
    for _ in 0..random.u8(1..5) {
        // Headers and the starts of pages say the most.
        let anywhere = random.usize(..file.len());
        let at = [anywhere, anywhere % 400, anywhere & !0x1e0][random.usize(..3)];
        let (page, width) = (random.usize(..=file.len() / 512) as u32, [1, 1, 2, 4][random.usize(..4)]);
        let flipped = u32::from(file[at] ^ 1 << random.u8(..8));
        let numbers = [0, 1, u32::MAX, i32::MAX as u32, 1 << 31, flipped, random.u32(..), page, page * 512];
        let number = numbers[random.usize(..numbers.len())];
        let bytes = if random.u8(..4) == 0 { number.to_be_bytes() } else { number.to_le_bytes() };
        file[at & !(width - 1)..].iter_mut().zip(&bytes[..width]).for_each(|(old, new)| *old = *new);
    }
}

const EXTREMES: &str = "0 -1 255 256 65535 65536 2147483647 -2147483648 4294967296 9223372036854775807 \
    -9223372036854775808 99999999999999999999999999999999999999 0.00000000000000000000000000000000000001 \
    1e308 -1e308 1e-320 0.5 NULL '' '9999-12-31' '0001-01-01' SPACE(60000) REPEAT('%a',999) TRUE NAME NOTE BORN";
/// A cost that doubles with each level then shows as a hang.
const NESTINGS: usize = 40;

fn words(text: &[u8]) -> Vec<Range<usize>> {
    let (mut words, mut at) = (Vec::new(), 1);
    while let Some(&first) = text.get(at) {
        let is_inside = |byte: &&u8| match first {
            b'\'' => **byte != b'\'',
            _ => byte.is_ascii_alphanumeric() || b"_.".contains(byte),
        };
        let rest = text[at + 1..].iter().take_while(is_inside).count() + usize::from(first == b'\'');
        let is_word = first == b'\'' || first.is_ascii_alphanumeric();
        let end = if is_word { text.len().min(at + 1 + rest) } else { at + 1 };
        words.extend(is_word.then_some(at..end));
        at = end;
    }
    words
}

/// Puts an extreme value or another word in the place of a word, or nests a call in one of its own arguments.
pub fn damage_text(input: &mut Vec<u8>, random: &mut Rng) {
    let words = words(input);
    let literals: Vec<_> = words.iter().filter(|word| !input[word.start].is_ascii_uppercase()).collect();
    let Some(word) = random.choice(literals).or(words.last()).cloned() else { return };
    let new = match random.u8(..8) {
        0 => return nest(input, word),
        1 => input[words[random.usize(..words.len())].clone()].to_vec(),
        _ => random.choice(EXTREMES.split(' ').collect::<Vec<_>>()).unwrap_or_default().into(),
    };
    input.splice(word, new);
}

fn nest(input: &mut Vec<u8>, hole: Range<usize>) {
    let unmatched = |[wanted, other]: [u8; 2]| {
        let mut depth = 0;
        move |&byte: &u8| {
            depth += i32::from(byte == other) - i32::from(byte == wanted);
            depth < 0
        }
    };
    let Some(open) = input[1..hole.start].iter().rposition(unmatched(*b"()")) else { return };
    let Some(close) = input[hole.end..].iter().position(unmatched(*b")(")) else { return };
    let name = input[1..=open].iter().rev().take_while(|byte| byte.is_ascii_alphanumeric()).count();
    let (before, after) = (&input[open + 1 - name..hole.start], &input[hole.end..=hole.end + close]);
    let nested = [&before.repeat(NESTINGS), &input[hole.clone()], &after.repeat(NESTINGS)].concat();
    input.splice(hole, nested);
}
