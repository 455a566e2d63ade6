//! Internal to Apace: the typed expression tree.
