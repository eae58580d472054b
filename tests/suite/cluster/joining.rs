//! `the-loop cluster join`.
