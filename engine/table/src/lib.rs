//! Internal to Apace: open tables, and one cursor for tables and results.
