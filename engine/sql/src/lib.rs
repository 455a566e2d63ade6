//! Internal to Apace: parses, binds, plans and executes SQL.
