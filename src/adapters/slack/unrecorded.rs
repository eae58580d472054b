//! Posting when nothing can be written down.

use super::adapter::Slack;
use super::failure::Failure;
use super::{notices, render};
use crate::model::Notice;

impl Slack {
    /// One try at the top of the channel, without the shared pace, lock or backlog, which are all
    /// files. The receipt lets a later ordinary try with this key find it.
    pub fn post_unrecorded(&self, notice: &Notice, key: &str) -> Result<(), Failure> {
        let named = notices::destination(&self.config, notice).trim().trim_start_matches('#');
        // The usual look-up also fails when it can't store what it found.
        let channel = self.channel_id(named).or_else(|_| self.client.find_channel(named))?;
        // An alert fits in one message.
        let mut posts = render::notice(self.settings(), notice).into_iter().take(1);
        posts.try_for_each(|post| self.client.post(&channel, "", &post.with_receipt(key)).map(drop))
    }
}
