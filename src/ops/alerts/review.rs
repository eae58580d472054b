//! Decides when the operator is told: once when a trouble lasts, and once when it has gone.

use std::time::Duration;

use crate::model::{Observation, Time, nonce};
use crate::ops::alert_ledger::{Alert, Incident, Incidents, State};

/// The kind of a trouble whose subject is a source that could not be read.
pub const UNREADABLE: &str = "state-unreadable";

/// Something that is wrong now.
pub struct Trouble {
    pub what: Observation,
    /// How long it must last before anyone is told.
    pub patience: Duration,
    /// The check that found it.
    pub source: &'static str,
}

pub const AGENT_BLOCKED: &str = "agent-blocked";
/// An agent that exits comes back with its next message. So this is news only after
/// [`AGENT_BLOCKED`], which has not recovered while it lasts.
pub const AGENT_DEAD: &str = "agent-dead";

/// Brings `incidents` up to date and returns what to say. A trouble has recovered when it has
/// been gone for `calm`, so that one which flickers is told once. While its source can't be
/// read, nobody knows that it is gone.
pub fn review(
    incidents: &mut Incidents,
    troubles: &[Trouble],
    calm: Duration,
    now: Time,
) -> Vec<Alert> {
    let key = |what: &Observation| format!("{} {}", what.kind, what.subject);
    let mut news = Vec::new();
    incidents.retain(|known, incident| {
        let hides_it = |trouble: &Trouble| {
            (trouble.what.kind == UNREADABLE && trouble.source == incident.source)
                || (incident.told && follows(&trouble.what, &incident.alert.what))
        };
        if troubles.iter().any(|trouble| key(&trouble.what) == *known || hides_it(trouble)) {
            incident.gone_since = None;
            return true;
        }
        let is_over = now.since(*incident.gone_since.get_or_insert(now)) >= calm;
        if incident.told && is_over {
            news.push(Alert { state: State::Resolved, at: now, ..incident.alert.clone() });
        }
        incident.told && !is_over
    });
    for Trouble { what, patience, source } in troubles {
        if what.kind == AGENT_DEAD && !incidents.values().any(|it| follows(what, &it.alert.what)) {
            continue;
        }
        let incident = incidents.entry(key(what)).or_insert_with(|| begin(what, source, now));
        if !incident.told && now.since(incident.alert.since) >= *patience {
            incident.told = true;
            (incident.alert.what, incident.alert.at) = (what.clone(), now);
            news.push(incident.alert.clone());
        }
    }
    news
}

fn follows(death: &Observation, block: &Observation) -> bool {
    death.kind == AGENT_DEAD && block.kind == AGENT_BLOCKED && death.subject == block.subject
}

fn begin(what: &Observation, source: &str, now: Time) -> Incident {
    Incident {
        alert: Alert {
            id: nonce(),
            state: State::Firing,
            what: what.clone(),
            since: now,
            at: now,
            ended: false,
        },
        source: source.to_owned(),
        told: false,
        gone_since: None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One check every ten seconds; `x` is a trouble, and at `?` its source can't be read.
    /// Returns what is said at each.
    fn told(history: &str) -> String {
        let mut incidents = Incidents::new();
        let check = |(step, seen): (usize, char)| {
            let kind = if seen == '?' { UNREADABLE } else { "ingress-down" };
            let trouble = (seen != '.').then(|| Trouble {
                what: Observation::new(kind, "poller", format!("try {step}"), ""),
                patience: Duration::from_secs(30),
                source: "ingresses",
            });
            let (calm, now) = (Duration::from_secs(10), Time::from_seconds(step as i64 * 10));
            match review(&mut incidents, trouble.as_slice(), calm, now).pop() {
                Some(alert) if alert.state == State::Firing => 'A',
                Some(_) => 'R',
                None => '.',
            }
        };
        history.chars().enumerate().map(check).collect()
    }

    #[test]
    fn a_lasting_trouble_is_told_once_and_so_is_its_end() {
        assert_eq!(told("xxx.xxx..."), "..........");
        assert_eq!(told("xxxxxx...."), "...A...R..");
        assert_eq!(told("xxxx.x.x..xxxx"), "...A.....R...A");
    }

    #[test]
    fn nothing_recovers_while_it_cannot_be_seen() {
        assert_eq!(told("xxxx???x.."), "...A.....R");
    }
}
