//! Asks Slack whether the app, its channel and its socket are as the-loop needs them.

use std::time::Duration;

use serde::Serialize;

use super::adapter::Slack;
use super::failure::{Failure, known_remedy, remedy};
use super::manifest::SCOPES;
use super::socket::Socket;
use super::split::{self, Check, SplitResult};
use super::{backlog, link, observe, queue};
use crate::config::ReadMode;
use crate::core::engine::{ChatReader, Engine};
use crate::model::{Context, Error, Result, Service, Stop, System, Thread};
use crate::ports::channel::Threads;
use crate::store::Store;
use crate::store::lock::Lock;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Grade {
    Ok,
    Problem,
    /// Could not be checked, or may be harmless.
    Unknown,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub mark: Grade,
    pub text: String,
}

#[derive(Debug, Serialize)]
pub struct Section {
    pub name: &'static str,
    pub findings: Vec<Finding>,
}

/// How to check for a second consumer. No beats, no check.
#[derive(Clone, Copy)]
pub struct Heartbeats {
    pub beats: u32,
    pub window: Duration,
}

impl Grade {
    fn says(self, text: impl Into<String>) -> Finding {
        let text = text.into();
        Finding { mark: self, text }
    }
}

fn failed(what: &str, Failure { error, code, .. }: Failure) -> Finding {
    let fix = known_remedy(&code).map(|fix| format!("; {fix}")).unwrap_or_default();
    Grade::Problem.says(format!("{what}: {error}{fix}"))
}

pub fn examine(slack: &Slack, engine: &Engine, heartbeats: Heartbeats) -> Result<Vec<Section>> {
    let section = |name, findings| Section { name, findings };
    if !slack.settings().enabled {
        let off = Grade::Problem.says("Slack is off; set channels.slack.enabled to true");
        return Ok(vec![section("app", vec![off])]);
    }
    Ok(vec![
        section("app", credentials(slack)),
        section("channels", channels(slack, engine)?),
        section("consumers", readers(slack, engine, heartbeats)?),
    ])
}

/// Whether Slack takes the bot token, and whether that has every scope.
pub fn credentials(slack: &Slack) -> Vec<Finding> {
    let identity = match slack.client.identity() {
        Ok(identity) => identity,
        Err(failure) => return vec![failed("the bot token", failure)],
    };
    let (user, team) = (&identity.user, &identity.team);
    let mut findings = vec![Grade::Ok.says(format!("the bot token is @{user} in {team}"))];
    let Some(granted) = &identity.scopes else {
        findings.push(Grade::Unknown.says("Slack did not list the token's scopes"));
        return findings;
    };
    let missing = SCOPES.iter().filter(|(scope, _)| !granted.iter().any(|s| s == scope));
    findings.extend(missing.map(|(scope, purpose)| {
        let fix = remedy("missing_scope");
        Grade::Problem.says(format!("the scope {scope} is missing, for {purpose}; {fix}"))
    }));
    if findings.len() == 1 {
        findings.push(Grade::Ok.says(format!("it has all {} scopes", SCOPES.len())));
    }
    findings
}

fn channels(slack: &Slack, threads: &dyn Threads) -> Result<Vec<Finding>> {
    let central = format!("the channel {}", slack.settings().channel);
    let mut findings = vec![membership(slack).unwrap_or_else(|failure| failed(&central, failure))];
    if let Some(binding) = threads.bindings(System::Slack)?.pop() {
        let Thread { channel, root, .. } = &binding.thread;
        findings.push(match slack.client.replies(channel, root, "") {
            Err(failure) if failure.is(&["not_allowed_token_type"]) => Grade::Problem.says(
                "this kind of token may not read threads; make the app from \
                 `the-loop channels manifest`, and use its bot token",
            ),
            Err(failure) if !failure.is(&["thread_not_found"]) => {
                failed("reading a thread", failure)
            }
            _ => Grade::Ok.says("threads can be read"),
        });
    }
    let people = slack.config.routing.authorized_users.iter();
    findings.push(match people.filter(|person| person.slack.is_some()).count() {
        0 => Grade::Problem
            .says("nobody is heard; add `slack: MEMBER_ID` in routing.authorizedUsers"),
        count => Grade::Ok.says(format!("{count} member(s) are authorized")),
    });
    findings.extend(backlog::status(&slack.config)?.line().map(|line| Grade::Problem.says(line)));
    Ok(findings)
}

fn membership(slack: &Slack) -> Result<Finding, Failure> {
    let id = slack.central_channel()?;
    if id.starts_with('D') {
        // Describing a direct message takes a scope that nothing else needs.
        slack.client.history(&id, "", "")?;
        return Ok(Grade::Ok.says(format!("the app can read {id}")));
    }
    let channel = slack.client.conversation(&id)?;
    let name = format!("#{} ({id})", channel.name);
    Ok(match (channel.is_archived, channel.is_member) {
        (true, _) => Grade::Problem.says(format!("{name} is archived; {}", remedy("is_archived"))),
        (_, false) => Grade::Problem.says(format!("the app is not in {name}; invite it there")),
        (_, true) => Grade::Ok.says(format!("the app is in {name}")),
    })
}

/// A member that does not read opens no socket, which would take events from the one that does.
fn readers(slack: &Slack, engine: &Engine, heartbeats: Heartbeats) -> Result<Vec<Finding>> {
    let reader = engine.chat_reader(System::Slack)?;
    let Some(why) = reader.why_not_here() else { return consumers(slack, heartbeats) };
    let (grade, next) = match reader {
        ChatReader::Member(_) => (Grade::Ok, "run this there to check its socket"),
        _ => (Grade::Problem, "see `the-loop cluster status`"),
    };
    let here = grade.says(format!("Slack is not read here: {why}; {next}"));
    let unheard = observe::unheard_standing(engine)?;
    let unheard = unheard.map(|it| Grade::Problem.says(format!("{}; {}", it.detail, it.fix)));
    Ok([here].into_iter().chain(unheard).collect())
}

fn consumers(slack: &Slack, heartbeats: Heartbeats) -> Result<Vec<Finding>> {
    let (store, mode) = (slack.store(), slack.settings().read.mode);
    if mode != ReadMode::Socket {
        return Ok(vec![Grade::Ok.says(format!("read.mode is {mode}, which uses no socket"))]);
    }
    let is_running = Lock::holder(&store.layout().pidfile(Service::Slack))?.is_some();
    let mut findings = vec![match link::observation(store)? {
        Some(down) => Grade::Problem.says(format!("the listener is {}; {}", down.detail, down.fix)),
        None if is_running => Grade::Ok.says("the listener is connected"),
        None => Grade::Unknown.says("no listener is running; start it with `the-loop start`"),
    }];
    if heartbeats.beats > 0 && findings[0].mark != Grade::Problem {
        let check = match is_running {
            true => split::measure(slack, heartbeats.beats, heartbeats.window).map_err(Into::into),
            false => measure_on_own_socket(slack, heartbeats),
        };
        findings.extend(check.map_or_else(|failure| vec![failed("the socket", failure)], judge));
    }
    let earlier = split::status(store.layout())?.lines().into_iter().next();
    findings.extend(earlier.map(|line| Grade::Unknown.says(format!("earlier: {line}"))));
    Ok(findings)
}

fn judge(check: Check) -> Vec<Finding> {
    let summary = check.summary();
    let mut findings = vec![match check.result {
        SplitResult::Ok => Grade::Ok.says(summary),
        SplitResult::Unverifiable => Grade::Unknown.says(format!("not checked: {}", check.reason)),
        SplitResult::SplitSuspected => Grade::Problem
            .says(format!("{summary}: there may be a second consumer. {}", split::REMEDY)),
    }];
    if check.other_connections > 0 {
        let others = check.other_connections;
        let counted = format!("Slack counted {others} other connection(s) when this one opened");
        findings.push(Grade::Unknown.says(counted));
    }
    findings
}

/// Real messages may arrive on this socket too, so it commits them as the listener would.
fn measure_on_own_socket(slack: &Slack, heartbeats: Heartbeats) -> Result<Check, Failure> {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    let runtime = builder.enable_all().build().context(|| "open a socket")?;
    let ping = Duration::from_secs(slack.settings().read.ping_seconds);
    let (address, network) = (slack.client.socket_address()?, slack.client.network());
    let mut socket = runtime.block_on(Socket::open(address, &network, ping))?;
    let other_connections = socket.connections.saturating_sub(1);
    let (store, done) = (slack.store(), Stop::default());
    let check = std::thread::scope(|scope| {
        let measuring = scope.spawn(|| {
            let check = split::measure(slack, heartbeats.beats, heartbeats.window);
            done.request();
            check
        });
        runtime.block_on(async {
            let received = tokio::select! {
                broken = receive(store, &mut socket) => broken,
                () = done.requested() => Ok(()),
            };
            socket.close().await;
            received
        })?;
        let panicked = |_| Error::failed("the heartbeat check panicked");
        measuring.join().map_err(panicked)?
    })?;
    Ok(Check { other_connections, ..check })
}

async fn receive(store: &Store, socket: &mut Socket) -> Result<()> {
    loop {
        let frame = socket.next().await?;
        if !frame.envelope_id.is_empty() {
            queue::receive(store, &frame)?;
            socket.acknowledge(&frame.envelope_id).await?;
        }
    }
}
