//! Internal to Apace: the column cache and parallel scans over it.
