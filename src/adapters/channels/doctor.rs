//! Asks Slack whether the app, its channel and its socket are as the-loop needs them.

use std::time::Duration;

use serde::Serialize;

use super::bridge::Bridge;
use super::inbound::queue;
use super::split::{self, Check, Verdict};
use super::{backlog, link, threads};
use crate::adapters::slack::manifest::SCOPES;
use crate::adapters::slack::socket::Socket;
use crate::adapters::slack::{Answer, remedy};
use crate::config::ReadMode;
use crate::core::engine::Engine;
use crate::model::{Context, Error, Result, Service, Stop};
use crate::store::lock::Lock;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Mark {
    Ok,
    Problem,
    /// Could not be checked, or may be harmless.
    Unknown,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub mark: Mark,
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

impl Mark {
    fn says(self, text: impl Into<String>) -> Finding {
        let text = text.into();
        Finding { mark: self, text }
    }
}

fn failed(what: &str, error: impl Into<Error>) -> Finding {
    let error = error.into().message;
    let fix = Some(remedy(&error)).filter(|fix| !fix.contains("doctor"));
    let fix = fix.map(|fix| format!("; {fix}")).unwrap_or_default();
    Mark::Problem.says(format!("{what}: {error}{fix}"))
}

pub fn examine(engine: &Engine, heartbeats: Heartbeats) -> Result<Vec<Section>> {
    let bridge = Bridge::unwatched(engine);
    let section = |name, findings| Section { name, findings };
    if !bridge.settings().enabled {
        let off = Mark::Problem.says("Slack is off; set channels.slack.enabled to true");
        return Ok(vec![section("app", vec![off])]);
    }
    Ok(vec![
        section("app", credentials(engine)),
        section("channels", channels(&bridge)?),
        section("consumers", consumers(&bridge, heartbeats)?),
    ])
}

/// Whether Slack takes the bot token, and whether that has every scope.
pub fn credentials(engine: &Engine) -> Vec<Finding> {
    let identity = match Bridge::unwatched(engine).slack.identity() {
        Ok(identity) => identity,
        Err(failure) => return vec![failed("the bot token", failure)],
    };
    let (user, team) = (&identity.user, &identity.team);
    let mut findings = vec![Mark::Ok.says(format!("the bot token is @{user} in {team}"))];
    let Some(granted) = &identity.scopes else {
        findings.push(Mark::Unknown.says("Slack did not list the token's scopes"));
        return findings;
    };
    let missing = SCOPES.iter().filter(|(scope, _)| !granted.iter().any(|s| s == scope));
    findings.extend(missing.map(|(scope, purpose)| {
        let fix = remedy("missing_scope");
        Mark::Problem.says(format!("the scope {scope} is missing, for {purpose}; {fix}"))
    }));
    if findings.len() == 1 {
        findings.push(Mark::Ok.says(format!("it has all {} scopes", SCOPES.len())));
    }
    findings
}

fn channels(bridge: &Bridge) -> Result<Vec<Finding>> {
    let (engine, settings) = (bridge.engine, bridge.settings());
    let central = format!("the channel {}", settings.channel);
    let mut findings = vec![membership(bridge).unwrap_or_else(|failure| failed(&central, failure))];
    if let Some(binding) = threads::list(engine)?.pop() {
        let threads::Thread { channel, thread, .. } = &binding.thread;
        findings.push(match bridge.slack.replies(channel, thread, "") {
            Err(failure) if failure.is(&["not_allowed_token_type"]) => {
                Mark::Problem.says("the bot may not read threads; set channels.slack.userTokenEnv")
            }
            Err(failure) if !failure.is(&["thread_not_found"]) => {
                failed("reading a thread", failure)
            }
            _ => Mark::Ok.says("threads can be read"),
        });
    }
    let people = bridge.config.routing.authorized_users.iter();
    findings.push(match people.filter(|person| person.slack.is_some()).count() {
        0 => {
            Mark::Problem.says("nobody is heard; add `slack: MEMBER_ID` in routing.authorizedUsers")
        }
        count => Mark::Ok.says(format!("{count} member(s) are authorized")),
    });
    findings.extend(backlog::reading(engine)?.line().map(|line| Mark::Problem.says(line)));
    Ok(findings)
}

fn membership(bridge: &Bridge) -> Answer<Finding> {
    let id = bridge.central_channel()?;
    if id.starts_with('D') {
        // Describing a direct message takes a scope that nothing else needs.
        bridge.slack.history(&id, "", "")?;
        return Ok(Mark::Ok.says(format!("the app can read {id}")));
    }
    let channel = bridge.slack.conversation(&id)?;
    let name = format!("#{} ({id})", channel.name);
    Ok(match (channel.is_archived, channel.is_member) {
        (true, _) => Mark::Problem.says(format!("{name} is archived; {}", remedy("is_archived"))),
        (_, false) => Mark::Problem.says(format!("the app is not in {name}; invite it there")),
        (_, true) => Mark::Ok.says(format!("the app is in {name}")),
    })
}

fn consumers(bridge: &Bridge, heartbeats: Heartbeats) -> Result<Vec<Finding>> {
    let (engine, mode) = (bridge.engine, bridge.settings().read.mode);
    if mode != ReadMode::Socket {
        return Ok(vec![Mark::Ok.says(format!("read.mode is {mode}, which uses no socket"))]);
    }
    let is_running = Lock::holder(&engine.layout().pidfile(Service::Slack))?.is_some();
    let mut findings = vec![match link::observation(engine)? {
        Some(down) => Mark::Problem.says(format!("the listener is {}; {}", down.detail, down.fix)),
        None if is_running => Mark::Ok.says("the listener is connected"),
        None => Mark::Unknown.says("no listener is running; start it with `the-loop start`"),
    }];
    if heartbeats.beats > 0 && findings[0].mark != Mark::Problem {
        let check = match is_running {
            true => split::measure(bridge, heartbeats.beats, heartbeats.window),
            false => measure_on_own_socket(bridge, heartbeats),
        };
        findings.extend(check.map_or_else(|error| vec![failed("the socket", error)], judge));
    }
    let earlier = split::reading(engine)?.lines().into_iter().next();
    findings.extend(earlier.map(|line| Mark::Unknown.says(format!("earlier: {line}"))));
    Ok(findings)
}

fn judge(check: Check) -> Vec<Finding> {
    let summary = check.summary();
    let mut findings = vec![match check.verdict {
        Verdict::Ok => Mark::Ok.says(summary),
        Verdict::Unverifiable => Mark::Unknown.says(format!("not checked: {}", check.reason)),
        Verdict::SplitSuspected => Mark::Problem
            .says(format!("{summary}: there may be a second consumer. {}", split::REMEDY)),
    }];
    if check.other_connections > 0 {
        let others = check.other_connections;
        let counted = format!("Slack counted {others} other connection(s) when this one opened");
        findings.push(Mark::Unknown.says(counted));
    }
    findings
}

/// Real messages may arrive on this socket too, so it commits them as the listener would.
fn measure_on_own_socket(bridge: &Bridge, heartbeats: Heartbeats) -> Result<Check> {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    let runtime = builder.enable_all().build().context(|| "open a socket")?;
    let ping = Duration::from_secs(bridge.settings().read.ping_seconds);
    let mut socket = runtime.block_on(Socket::open(bridge.slack.socket_address()?, ping))?;
    let other_connections = socket.connections.saturating_sub(1);
    let (engine, done) = (bridge.engine, Stop::default());
    let check = std::thread::scope(|scope| {
        let measuring = scope.spawn(|| {
            let check = split::measure(bridge, heartbeats.beats, heartbeats.window);
            done.request();
            check
        });
        runtime.block_on(async {
            let heard = tokio::select! {
                broken = receive(engine, &mut socket) => broken,
                () = done.requested() => Ok(()),
            };
            socket.close().await;
            heard
        })?;
        let panicked = |_| Error::failed("the heartbeat check panicked");
        measuring.join().map_err(panicked)?
    })?;
    Ok(Check { other_connections, ..check })
}

async fn receive(engine: &Engine, socket: &mut Socket) -> Result<()> {
    loop {
        let frame = socket.next().await?;
        if !frame.envelope_id.is_empty() {
            queue::receive(engine, &frame)?;
            socket.acknowledge(&frame.envelope_id).await?;
        }
    }
}
