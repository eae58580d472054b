//! `doctor`, `logs`, `why` and `diagnose`, and how every command behaves on a terminal or a pipe.

mod diagnose;
mod doctor;
mod logs;
mod terminal;
mod why;
