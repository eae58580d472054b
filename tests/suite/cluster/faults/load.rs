//! The items of a fault test, and the numbered comments that are written on them.

use std::fs;
use std::time::{Duration, Instant};

use super::checks;
use crate::support::cluster::{Cluster, Member, Role};
use crate::support::github::Item;
use crate::support::nats::Nats;
use crate::support::*;

const ONLY: &str = "only for ";

/// Running on three servers. Nobody polls, since that would find what the cluster has lost.
pub fn cluster(members: &[(&str, Role)]) -> Cluster {
    let mut cluster = Cluster::new(Nats::three());
    for (name, role) in members {
        let member = cluster.add(name, *role);
        prepare(member);
        member.join();
    }
    cluster.send_webhooks(|receiver, payload| {
        !payload.contains(ONLY) || payload.contains(&format!("{ONLY}{receiver}."))
    });
    cluster.start();
    cluster
}

/// Has its agents log what [`checks`] reads, and lets only the faults stand in a comment's way.
pub fn prepare(member: &Member) {
    let template = member.dir.join("message.txt");
    fs::write(&template, checks::TEMPLATE).unwrap();
    member.configure(&format!(
        "routing: {{promptTemplate: {template:?}, breaker: {{maxDeliveries: 100000}}, \
             reactions: {{enabled: false}}}}"
    ));
    member.agent.keep_heartbeats();
}

pub struct Load<'a> {
    pub items: Vec<Item>,
    pub dice: Dice,
    cluster: &'a Cluster,
    pace: Duration,
    /// The item of each comment so far.
    written: Vec<Item>,
    spared: Vec<Item>,
    uses_every_receiver: bool,
}

impl<'a> Load<'a> {
    /// Starts as many items as the workers have places, so that each worker gets its share.
    pub fn start(cluster: &'a Cluster, dice: Dice, pace: Duration) -> Self {
        let places = cluster.members.iter().filter_map(|member| member.role.cap).sum();
        let start = |_| {
            let item = cluster.github.labelled_issue("octo/app", "alice");
            cluster.github.comment(&item, "alice", "the-loop start [agent:hold share]");
            item
        };
        let items = Vec::from_iter((0..places).map(start));
        items.iter().for_each(|item| drop(cluster.wait_for_prompt(item, "[agent:hold share]")));
        for member in &cluster.members {
            let taken = member.agent.starts();
            let taken = items.iter().filter(|it| taken.iter().any(|by| by.item == it.to_string()));
            assert_eq!(taken.count(), member.role.cap.unwrap_or(0), "the share of {}", member.name);
        }
        cluster.members.iter().for_each(|member| member.agent.release("share"));
        let (written, spared) = Default::default();
        Self { items, dice, cluster, pace, written, spared, uses_every_receiver: false }
    }

    pub fn count(&self) -> u64 {
        self.written.len() as u64
    }

    pub fn written_on(&self, item: &Item) -> Vec<u64> {
        (0..self.count()).filter(|number| self.written[*number as usize] == *item).collect()
    }

    /// Gives the comment's number.
    pub fn comment(&mut self, item: &Item, more: &str) -> u64 {
        let number = self.count();
        self.cluster.github.comment(item, "alice", &format!("{} {more}", checks::note(number)));
        self.written.push(item.clone());
        number
    }

    /// No other receiver gets its webhook.
    pub fn comment_by_way_of(&mut self, receiver: &Member, item: &Item) -> u64 {
        self.comment(item, &format!("{ONLY}{}.", receiver.name))
    }

    /// On any item. One webhook in three reaches only one receiver.
    pub fn comment_anywhere(&mut self) -> u64 {
        let (item, receiver) = (self.any_item(), self.any_receiver());
        match self.dice.below(3) == 0 && !self.uses_every_receiver {
            true => self.comment_by_way_of(receiver, &item),
            false => self.comment(&item, ""),
        }
    }

    pub fn any_item(&mut self) -> Item {
        let open = Vec::from_iter(self.items.iter().filter(|item| !self.spared.contains(item)));
        open[self.dice.below(open.len() as u64) as usize].clone()
    }

    pub fn any_receiver(&mut self) -> &'a Member {
        let all = Vec::from_iter(self.cluster.members.iter().filter(|it| it.role.receives));
        all[self.dice.below(all.len() as u64) as usize]
    }

    /// Chance picks it for no comment.
    pub fn spare(&mut self, item: &Item) {
        self.spared.push(item.clone());
    }

    /// For as long as one of them is dead.
    pub fn use_every_receiver(&mut self) {
        self.uses_every_receiver = true;
    }

    pub fn lift_restrictions(&mut self) {
        (self.spared, self.uses_every_receiver) = Default::default();
    }

    /// Comments until there are `total`, and then waits until `due` names nothing more.
    #[track_caller]
    pub fn go_on_until(&mut self, total: u64, due: impl Fn() -> Vec<String>) {
        while self.count() < total {
            self.comment_anywhere();
            // The pace of the load, not a wait for anything.
            std::thread::sleep(self.pace.mul_f64(self.dice.below(200) as f64 / 100.0));
        }
        let (began, limit) = (Instant::now(), self.patience());
        // Reading every log takes CPU from what is timed, so this looks less often than `wait_for`.
        while let due @ [_, ..] = &due()[..] {
            assert!(began.elapsed() < limit, "waited {limit:?} in vain for: {due:#?}");
            std::thread::sleep(Duration::from_millis(250));
        }
    }

    fn patience(&self) -> Duration {
        PATIENCE + Duration::from_secs(self.cluster.members[0].role.lease)
    }

    /// The comments whose webhook some receiver has acknowledged.
    pub fn acknowledged(&self) -> Vec<u64> {
        let sent = self.cluster.github.deliveries().into_iter();
        let texts = sent.filter(|sent| sent.state == "acknowledged").filter_map(|sent| sent.text);
        texts.flat_map(|text| checks::notes_in(&text)).collect()
    }

    /// Waits until an agent has had each acknowledged comment as a message.
    #[track_caller]
    pub fn await_arrival(&mut self) {
        let cluster = self.cluster;
        wait_for("the webhooks", || cluster.github.webhooks_settled());
        let (acknowledged, count) = (self.acknowledged(), self.written.len());
        assert!(acknowledged.len() * 10 >= count * 9, "of {count}, only {acknowledged:?} got in");
        self.go_on_until(0, || checks::missing(cluster, acknowledged.iter().copied()));
    }
}
