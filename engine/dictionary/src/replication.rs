//! Which tables the vendor's remote server would replicate. Apace only reads these objects.

use crate::{Id, Model, Object};

const ARTICLE: &[u8] = b"Article";
const SUBSCRIPTION: &[u8] = b"Subscriptn";
const ENABLED_SLOT: usize = 4;

#[derive(Clone, Debug, Default)]
pub(crate) struct Replication {
    /// Each publication, and a table of it.
    articles: Vec<(Id, Id)>,
    /// Each publication, and the name of an enabled subscription to it.
    subscriptions: Vec<(Id, Vec<u8>)>,
}

impl Replication {
    /// `kind` is the object's type as the file spells it.
    pub fn note(&mut self, kind: &[u8], object: &Object) {
        match (kind, object.info1) {
            (ARTICLE, Some(table)) => self.articles.push((object.parent, table)),
            (SUBSCRIPTION, Some(publication)) if object.number(ENABLED_SLOT) != 0 => {
                self.subscriptions.push((publication, object.name.clone()))
            }
            _ => {}
        }
    }
}

impl Model {
    /// The name of an enabled subscription that expects the table's changes.
    pub fn subscriber_of(&self, table: Id) -> Option<&[u8]> {
        let Replication { articles, subscriptions } = &self.replication;
        subscriptions
            .iter()
            .find(|(publication, _)| articles.contains(&(*publication, table)))
            .map(|(_, name)| &name[..])
    }
}
