//! Noticing keys that follow another language than the site's. Only an ADI's header tells, and to add to them would ruin them.

use apace_value::{Error, Result, ace};

use super::Tree;
use super::node::Node;
use super::tree::Step;

/// The leaves that a sample reads, evenly spread. A smaller tree is read whole.
const SAMPLED_LEAVES: u32 = 64;

impl Tree<'_> {
    /// Looks at a sample of the pages.
    pub fn check_sample(&mut self) -> Result<()> {
        let (mut before, mut last_page) = (Vec::new(), None);
        for nth in 0..SAMPLED_LEAVES {
            let path = self.at_fraction(f64::from(nth) / f64::from(SAMPLED_LEAVES))?.path;
            let Some(leaf) = path.last().filter(|step| step.node.is_leaf() && Some(step.page) != last_page) else {
                continue;
            };
            self.check_order(&path)?;
            if !before.is_empty() && self.tag.compare(&before, leaf.node.key(0)).is_gt() {
                return Err(self.out_of_order(leaf.page));
            }
            (before, last_page) = (leaf.node.key(leaf.node.len() - 1).to_vec(), Some(leaf.page));
        }
        Ok(())
    }

    pub(super) fn check_order(&self, path: &[Step]) -> Result<()> {
        let is_sorted = |node: &Node| {
            node.keys.chunks_exact(node.key_length).is_sorted_by(|one, next| self.tag.compare(one, next).is_le())
        };
        path.iter().find(|step| !is_sorted(&step.node)).map_or(Ok(()), |step| Err(self.out_of_order(step.page)))
    }

    pub fn out_of_order(&self, page: u32) -> Error {
        let cause = format!(
            "The keys in {} follow another collation, or are damaged (offset {}). Give adslocal.cfg the ANSI_CHAR_SET and \
             OEM_CHAR_SET that they were built under, or rebuild them with AdsReindex",
            self.pages.file.path().display(),
            self.pages.format.offset_of(page)
        );
        Error::new(ace::AE_INDEX_OF_ANOTHER_COLLATION, cause)
    }
}
