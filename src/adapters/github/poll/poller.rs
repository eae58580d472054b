//! A cycle, with the client that reads for it.

use std::ops::Deref;

use crate::adapters::github::GitHub;
use crate::ports::polling::Poll;

pub struct Poller<'a> {
    pub poll: &'a Poll<'a>,
    pub github: &'a GitHub,
}

impl<'a> Deref for Poller<'a> {
    type Target = Poll<'a>;

    fn deref(&self) -> &Poll<'a> {
        self.poll
    }
}
