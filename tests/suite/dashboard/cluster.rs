//! The screen of a cluster's members.

use super::looks::take;
use super::*;
use crate::support::nats::Nats;

#[test]
fn a_member_shows_its_lease_its_items_and_that_nats_is_gone() {
    in_sandbox(|| {
        let (world, nats) = (World::new(), Nats::one());
        world.cli(&["cluster", "join", "--name", "one", &nats.urls()[0]]).ok();
        world.configure("cluster: {leaseSeconds: 15}");
        let page = served_page(&world);
        let item = world.github.labelled_issue("octo/app", "alice");
        world.github.comment(&item, "alice", "the-loop start");

        page.click(".places a", "Cluster");
        page.sees(".member[data-key=one]", "of 15s left");
        page.sees(".member[data-key=one]", "Reads octo/app");
        page.sees("section", "On one");
        take(&page, "cluster");
        assert_eq!(page.complaints(), NONE);

        nats.kill_all();
        page.sees(".problem", "one is out of the cluster");
    });
}
