//! Internal to Apace: checks any ACE library against recorded answers or another library.
