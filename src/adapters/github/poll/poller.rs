//! What one cycle works with, in every repository.

use super::interest::Interest;
use super::items::{Items, Watched};
use crate::adapters::github::GitHub;
use crate::config::Config;
use crate::model::Stop;
use crate::store::Store;

pub struct Poller<'a> {
    pub config: &'a Config,
    pub store: &'a Store,
    pub github: &'a GitHub,
    pub items: &'a dyn Items,
    pub watched: &'a Watched,
    pub stop: &'a Stop,
}

impl<'a> Poller<'a> {
    pub(super) fn interest(&self) -> Interest<'a> {
        Interest { config: self.config, tracked: &self.watched.tracked }
    }
}
