//! Internal to Apace: generates the ABI from the spec.
