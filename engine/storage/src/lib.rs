//! Internal to Apace: table and memo files.
