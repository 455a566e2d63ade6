//! Internal to Apace: connections and statements, the API that all front ends use.
