//! Members and servers that die, freeze and lose their network. Nothing that was acknowledged is
//! lost, order holds, and no two workers act on one item.
//!
//! `THE_LOOP_FAULT_CLUSTER_COMMENTS`, `THE_LOOP_FAULT_SEED` and `THE_LOOP_FAULT_LEASE` choose the
//! run. From 500 comments on it is the full one of `make faults`, which needs an idle machine.

mod checks;
mod load;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant, SystemTime};

use self::checks::Freeze;
use self::load::Load;
use crate::support::cluster::{Cluster, Member, Role};
use crate::support::github::Item;
use crate::support::nats::Nats;
use crate::support::*;

/// The seconds after the lease within which a dead worker's items must be working elsewhere.
const TAKEOVER: f64 = 15.0;

fn comments_wanted() -> u64 {
    setting("THE_LOOP_FAULT_CLUSTER_COMMENTS", 40)
}

fn is_full() -> bool {
    comments_wanted() >= 500
}

/// By the clock of the agents' logs.
fn now() -> f64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs_f64()
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    KillWorker,
    /// Its agents are left running, and only the guard can end them.
    KillDaemons,
    Freeze,
    CutOff,
    KillReceiver,
    KillNatsLeader,
}

/// The faults of each round strike together, and are mended before the next.
fn rounds(dice: &mut Dice) -> Vec<Vec<Fault>> {
    use Fault::*;
    let short = vec![
        vec![KillWorker, KillDaemons, KillReceiver],
        vec![Freeze],
        vec![CutOff, KillNatsLeader],
    ];
    if !is_full() {
        return short;
    }
    let mut each_twice = short.concat().repeat(2);
    dice.shuffle(&mut each_twice);
    each_twice.into_iter().map(|fault| vec![fault]).collect()
}

/// A worker that a fault strikes.
struct Victim<'a> {
    fault: Fault,
    member: &'a Member,
    items: Vec<Item>,
    /// The item whose agent is in a turn by then, and what it waits for.
    busy: Item,
    hold: String,
    struck_at: f64,
}

struct Trial<'a> {
    cluster: &'a Cluster,
    load: Load<'a>,
    freezes: Vec<Freeze>,
    victims_so_far: usize,
    leaders_so_far: usize,
}

impl<'a> Trial<'a> {
    /// Ends when the load has reached `comments`, and all of them have arrived.
    fn round(&mut self, faults: &[Fault], comments: u64) {
        let cluster = self.cluster;
        let mut victims = Vec::new();
        for &fault in faults {
            if !matches!(fault, Fault::KillReceiver | Fault::KillNatsLeader) {
                victims.push(self.choose_victim(fault, &victims));
            }
        }
        let receiver = faults.contains(&Fault::KillReceiver).then(|| self.kill_receiver());
        let leader = faults.contains(&Fault::KillNatsLeader).then(|| self.leader());
        victims.iter_mut().for_each(|victim| self.strike(victim));
        leader.inspect(|&leader| cluster.nats.kill(leader));

        // An agent at rest is launched only by a message.
        for victim in &victims {
            for item in victim.items.iter().filter(|item| **item != victim.busy) {
                self.load.comment(item, "");
            }
        }
        let probe = self.load.comment_anywhere();
        self.load.go_on_until(comments, || {
            let mut due = Vec::new();
            for victim in &victims {
                let stuck = victim.items.iter().filter(|it| victim.takeover(cluster, it).is_none());
                due.extend(stuck.map(|item| format!("{item} to leave {}", victim.member.name)));
            }
            due.extend(checks::missing(cluster, [probe]));
            due
        });

        victims.iter().for_each(|victim| victim.report(cluster));
        leader.inspect(|&leader| cluster.nats.restart(leader));
        if let Some(receiver) = receiver {
            receiver.reconnect();
            receiver.start();
        }
        victims.iter().for_each(|victim| self.mend(victim));
        cluster.members.iter().for_each(Member::await_lease);
        self.load.lift_restrictions();
        self.load.await_arrival();
    }

    /// Puts an agent into a long turn, on a worker that is no victim yet.
    fn choose_victim(&mut self, fault: Fault, others: &[Victim]) -> Victim<'a> {
        let cluster = self.cluster;
        let last_seen_on = |item: &Item| cluster.starts_for(item).pop().unwrap().0.name.clone();
        let mut items = self.load.items.clone();
        self.load.dice.shuffle(&mut items);
        let is_free = |item: &&Item| others.iter().all(|it| it.member.name != last_seen_on(item));
        let busy = items.iter().find(is_free).expect("another worker with an item").clone();

        self.victims_so_far += 1;
        let hold = format!("turn-{}", self.victims_so_far);
        let marker = format!("[agent:hold {hold}]");
        self.load.comment(&busy, &marker);
        let (member, _) = cluster.wait_for_prompt(&busy, &marker);
        // A successor reads the marker again, in its briefing.
        let rest = cluster.members.iter().filter(|other| other.name != member.name);
        rest.for_each(|other| other.agent.release(&hold));

        // One turn is cut short with a prompt in the agent's queue. The next must go on unasked.
        if self.victims_so_far % 2 == 1 {
            let queued = self.load.comment(&busy, "");
            wait_for("a queued prompt", || member.agent.has_queued(&checks::note(queued)));
        }
        self.load.spare(&busy);
        items.retain(|item| last_seen_on(item) == member.name);
        Victim { fault, member, items, busy, hold, struck_at: 0.0 }
    }

    fn strike(&mut self, victim: &mut Victim) {
        // What is on its way into a pane when the machine freezes arrives at the thaw, and nothing
        // can prevent that. The other faults meet prompts in flight.
        if victim.fault != Fault::Freeze {
            for item in victim.items.iter().filter(|item| **item != victim.busy).take(3) {
                self.load.comment(item, "");
            }
            // The moment of the fault, not a wait for anything.
            std::thread::sleep(Duration::from_millis(self.load.dice.below(120)));
        }
        match victim.fault {
            Fault::KillWorker => victim.member.kill(),
            Fault::KillDaemons => victim.member.kill_daemons(),
            Fault::Freeze => victim.member.freeze(),
            _ => victim.member.cut_off(),
        }
        victim.struck_at = now();
    }

    fn mend(&mut self, victim: &Victim) {
        let member = victim.member;
        if victim.fault == Fault::Freeze {
            self.freezes.push(Freeze { member: member.name.clone(), thawed_at: now() });
            member.thaw();
        }
        await_no_agents(member, &victim.items);
        match victim.fault {
            Fault::KillWorker | Fault::KillDaemons => drop(member.start()),
            _ => member.reconnect(),
        }
        member.agent.release(&victim.hold);
    }

    /// It dies with a comment that it alone has acknowledged, and could not publish.
    fn kill_receiver(&mut self) -> &'a Member {
        let receiver = self.load.any_receiver();
        receiver.cut_off();
        let item = self.load.any_item();
        self.load.comment_by_way_of(receiver, &item);
        wait_for("the webhooks", || self.cluster.github.webhooks_settled());
        receiver.kill();
        self.load.use_every_receiver();
        receiver
    }

    /// The leader of the leases, and the next time that of the activities.
    fn leader(&mut self) -> usize {
        self.leaders_so_far += 1;
        let is_meant = |name: &&str| match self.leaders_so_far % 2 {
            1 => name.starts_with("KV_") && name.to_lowercase().contains("members"),
            _ => !name.starts_with("KV_") && !name.starts_with("OBJ_"),
        };
        let streams = self.cluster.nats.streams(0);
        let names = Vec::from_iter(streams.iter().map(|stream| stream["name"].as_str().unwrap()));
        let stream = names.iter().copied().find(is_meant);
        self.cluster.nats.leader_of(stream.unwrap_or_else(|| panic!("no such stream: {names:?}")))
    }
}

impl Victim<'_> {
    /// The seconds from the fault until an agent on another machine took a prompt for the item.
    fn takeover(&self, cluster: &Cluster, item: &Item) -> Option<f64> {
        let others = cluster.members.iter().filter(|other| other.name != self.member.name);
        let prompts = others.flat_map(|other| other.agent.prompts_for(&item.to_string()));
        prompts.map(|prompt| prompt.at - self.struck_at).filter(|it| *it > 0.0).reduce(f64::min)
    }

    fn report(&self, cluster: &Cluster) {
        let Self { fault, member, items, .. } = self;
        let mut times = Vec::from_iter(items.iter().map(|it| self.takeover(cluster, it).unwrap()));
        times.sort_by(f64::total_cmp);
        let (count, first, last) = (times.len(), times[0], times[times.len() - 1]);
        let name = &member.name;
        println!(
            "{fault:?} {name}: {count} item(s) work elsewhere after {first:.1} to {last:.1} s"
        );
        assert!(!is_full() || last <= member.role.lease as f64 + TAKEOVER, "too late: {times:?}");
    }
}

#[track_caller]
fn await_no_agents(member: &Member, items: &[Item]) {
    wait_for(&format!("the agents on {} to be ended", member.name), || {
        !items.iter().any(|item| member.agent.lives(&item.to_string()))
    });
}

#[test]
fn faults_of_workers_receivers_and_servers_lose_nothing_and_leave_each_item_one_worker() {
    let (wanted, seed) = (comments_wanted(), setting("THE_LOOP_FAULT_SEED", 1));
    // Two thirds of the longer one outlast an election among the servers.
    let lease = setting("THE_LOOP_FAULT_LEASE", if is_full() { 15 } else { 6 });
    let each = (wanted as usize / 50).clamp(2, 10);
    let worker = Role { cap: Some(each), lease, ..Role::WORKER };
    let receiver = Role { lease, ..Role::RECEIVER };
    let members =
        [("a", worker), ("b", worker), ("c", worker), ("in-1", receiver), ("in-2", receiver)];
    println!("seed {seed}, lease {lease} s");
    let cluster = load::cluster(&members);

    let mut dice = Dice::new(seed);
    let rounds = rounds(&mut dice);
    let share = wanted.div_ceil(rounds.len() as u64);
    let load = Load::start(&cluster, dice, Duration::from_secs(lease) / share as u32);
    let mut trial =
        Trial { cluster: &cluster, load, freezes: vec![], victims_so_far: 0, leaders_so_far: 0 };
    for (faults, count) in rounds.iter().zip(1..) {
        let began = Instant::now();
        trial.round(faults, share * count);
        println!("{faults:?} and the recovery took {:.1?}", began.elapsed());
    }

    let (mut moves, mut repeats) = (0, 0);
    for item in &trial.load.items {
        repeats += checks::once_and_in_order(&cluster, item, &trial.load.written_on(item));
        checks::one_worker_at_a_time(&cluster, item, &trial.freezes);
        moves += checks::each_move_is_told_once(&cluster, item);
    }
    let (comments, items) = (trial.load.count(), trial.load.items.len());
    println!("{comments} comments to {items} items: {moves} moves, {repeats} marked repeats");
}

#[test]
fn while_all_of_nats_is_down_webhooks_are_kept_and_afterwards_nothing_has_moved() {
    let lease = setting("THE_LOOP_FAULT_LEASE", 9);
    let outage = Duration::from_secs(if is_full() { 60.max(lease + 1) } else { lease + 1 });
    let worker = Role { cap: Some(1), lease, ..Role::WORKER };
    let cluster =
        load::cluster(&[("a", worker), ("b", worker), ("in", Role { lease, ..Role::RECEIVER })]);
    let dice = Dice::new(setting("THE_LOOP_FAULT_SEED", 1));
    let mut load = Load::start(&cluster, dice, Duration::from_millis(500));
    let items = load.items.clone();
    load.comment(&items[0], "[agent:hold outage]");
    load.await_arrival();

    cluster.nats.kill_all();
    let began = Instant::now();
    load.go_on_until(outage.as_secs(), Vec::new);
    for member in &cluster.members {
        await_no_agents(member, &items);
        member.agent.release("outage");
        wait_for(&format!("{} to say that NATS is down", member.name), || {
            let health = member.get("/api/v1/health").ok().json();
            health["status"] == "degraded" && member.cli(&["status"]).stdout.contains("NATS")
        });
        member.cli(&["status", "--strict"]).exits(1);
    }
    load.go_on_until(0, || {
        Vec::from_iter((began.elapsed() < outage).then(|| "the outage to be over".to_owned()))
    });
    // Being the last, these can't be fetched to fill a gap. They must come from the receiver's disk.
    items.iter().for_each(|item| _ = load.comment(item, ""));
    wait_for("the webhooks", || cluster.github.webhooks_settled());
    assert_eq!(load.acknowledged().len() as u64, load.count(), "every webhook was answered");
    cluster["in"].kill();

    cluster.nats.restart_all();
    let back = Instant::now();
    cluster["in"].start();
    load.await_arrival();
    println!("{} comments had arrived {:.1?} after NATS was back", load.count(), back.elapsed());
    for item in &items {
        assert_eq!(checks::once_and_in_order(&cluster, item, &load.written_on(item)), 0);
        let starts = cluster.starts_for(item);
        let (owner, first) = &starts[0];
        for (member, start) in &starts[1..] {
            let found = (&member.name, &start.conversation, start.resumed);
            assert_eq!(found, (&owner.name, &first.conversation, true), "{item}");
        }
        assert_eq!(checks::each_move_is_told_once(&cluster, item), 0);
        owner.wait_event("cluster.agents_ended", |_| true);
    }
    for member in &cluster.members {
        wait_for(&format!("{} to be healthy", member.name), || {
            member.get("/api/v1/health").ok().json()["status"] == "ok"
        });
    }
}

#[test]
fn the_checks_catch_two_workers_that_have_not_joined() {
    let mut cluster = Cluster::new(Nats::one());
    for name in ["a", "b"] {
        let member = cluster.add(name, Role { receives: true, ..Role::WORKER });
        load::prepare(member);
        member.start();
    }
    cluster.send_webhooks(|_, _| true);
    let item = cluster.github.labelled_issue("octo/app", "alice");
    cluster.github.comment(&item, "alice", &format!("the-loop start {}", checks::note(0)));
    cluster.members.iter().for_each(|member| drop(member.agent.wait_for_prompt(&checks::note(0))));
    let both_live = now();
    wait_for("a heartbeat of each", || {
        let beats = |(on, start): &(&Member, _)| on.agent.heartbeats(start).pop();
        cluster.starts_for(&item).iter().all(|run| beats(run) > Some(both_live))
    });

    let complaint = |check: &dyn Fn()| {
        *catch_unwind(AssertUnwindSafe(check)).unwrap_err().downcast::<String>().unwrap()
    };
    let overlap = complaint(&|| checks::one_worker_at_a_time(&cluster, &item, &[]));
    assert!(overlap.contains("two machines at once"), "{overlap}");
    let repeat = complaint(&|| _ = checks::once_and_in_order(&cluster, &item, &[0]));
    assert!(repeat.contains("repeated without the mark"), "{repeat}");
    assert_eq!(checks::missing(&cluster, [0, 1]), [checks::note(1)]);
}
