//! A repository's news. Gitea has no list of events, so each item that has changed is read.

mod cursor;
mod item;
mod pulls;
mod repository;
