//! Byte strings, back to back.

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Texts {
    pub bytes: Vec<u8>,
    pub count: usize,
    /// The length of every value, while `ends` is empty.
    pub width: usize,
    /// Where each value ends, once their lengths differ.
    pub ends: Vec<usize>,
}

impl Texts {
    pub fn fixed(bytes: Vec<u8>, width: usize, count: usize) -> Self {
        Self { bytes, count, width, ends: Vec::new() }
    }

    pub fn fixed_width(&self) -> Option<usize> {
        self.ends.is_empty().then_some(self.width)
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> &[u8] {
        if self.ends.is_empty() {
            &self.bytes[row * self.width..][..self.width]
        } else {
            &self.bytes[row.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[row]]
        }
    }

    #[inline]
    pub fn push(&mut self, text: &[u8]) {
        if self.count == 0 {
            self.width = text.len();
        }
        self.bytes.extend_from_slice(text);
        if self.ends.is_empty() && text.len() != self.width {
            self.ends = (1..=self.count).map(|nth| nth * self.width).collect();
        }
        if !self.ends.is_empty() {
            self.ends.push(self.bytes.len());
        }
        self.count += 1;
    }

    pub fn gather(&self, rows: &[u32]) -> Self {
        match self.fixed_width() {
            Some(1..=16) => self.gather_short::<16>(rows),
            Some(17..=32) => self.gather_short::<32>(rows),
            _ => rows.iter().map(|&row| self.get(row as usize)).collect(),
        }
    }

    /// A copy of a known size takes no call. The next text overwrites what was too much.
    fn gather_short<const MOST: usize>(&self, rows: &[u32]) -> Self {
        let mut bytes = vec![0; rows.len() * self.width + MOST];
        for (nth, &row) in rows.iter().enumerate() {
            let out = &mut bytes[nth * self.width..][..MOST];
            match self.bytes[row as usize * self.width..].first_chunk::<MOST>() {
                Some(onward) => out.copy_from_slice(onward),
                None => out[..self.width].copy_from_slice(self.get(row as usize)),
            }
        }
        bytes.truncate(rows.len() * self.width);
        Self::fixed(bytes, self.width, rows.len())
    }

    pub fn memory(&self) -> usize {
        self.bytes.capacity() + self.ends.capacity() * size_of::<usize>()
    }
}

impl<'a> FromIterator<&'a [u8]> for Texts {
    fn from_iter<I: IntoIterator<Item = &'a [u8]>>(values: I) -> Self {
        let mut values = values.into_iter().peekable();
        let mut texts = Self::default();
        let first_length = values.peek().map_or(0, |first| first.len().min(256));
        texts.bytes.reserve(values.size_hint().0 * first_length);
        values.for_each(|text| texts.push(text));
        texts
    }
}
