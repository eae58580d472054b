//! Posts the report to the channels at `channels.reportAt`.

use std::time::Duration;

use jiff::{ToSpan, ZonedDateTime, civil};

use super::rows::{ReportRow, Section, rows};
use crate::core::engine::Engine;
use crate::core::usage::Used;
use crate::core::views::cluster::Link;
use crate::model::text::code_span;
use crate::model::{Context, Notice, Result, Time};
use crate::store::db::Entry;

const DAY: Duration = Duration::from_secs(86_400);
/// The key of the last report that any member of a cluster has posted.
const POSTED: (&str, &str) = ("daily-report-1", "posted");
const MOST_IN_A_SECTION: usize = 25;

/// A machine that was off at that time posts it when it is back.
pub fn post_if_due(engine: &Engine) -> Result<()> {
    let Some(at) = engine.config().channels.report_time() else { return Ok(()) };
    let due = last_due(&ZonedDateTime::now(), at).context(|| "work out when the report is due")?;
    let key = format!("report:{}", due.datetime());
    if !engine.channel().wants(Notice::REPORT) || engine.db().has_posted(&key)? {
        return Ok(());
    }
    let is_in_cluster = engine.config().cluster.is_on();
    if is_in_cluster && !is_ours_to_post(engine, &key)? {
        return Ok(());
    }
    let since = Time::from_seconds(due.timestamp().as_second()) - DAY;
    let mut text = text(&rows(engine, since)?);
    if let Some(used) = Used::of(&engine.db().turns_since(since)?, &engine.config()).if_any() {
        let name = &engine.config().instance.name;
        let place = if is_in_cluster { format!(" on `{name}`") } else { String::new() };
        text.push_str(&format!("\n\nUsed in the last day{place}: {used}."));
    }
    let (event_type, source) = (Notice::REPORT.to_owned(), "the-loop".to_owned());
    engine.announce(&key, Notice { event_type, text, source, ..Notice::default() })?;
    if is_in_cluster {
        engine.db().put_entry(&Entry::new(POSTED.0, POSTED.1, &key)?.shared())?;
    }
    Ok(())
}

/// The member that reads the channel posts for all. If none reads it, the first by name does.
fn is_ours_to_post(engine: &Engine, key: &str) -> Result<bool> {
    let present = engine.db().members()?.into_iter().filter(|known| !known.member.is_revoked);
    let first = present.map(|known| known.member.name).min();
    let poster = engine.reader_of(engine.channel().system().name())?.or(first);
    let posted = engine.db().get::<String>(POSTED.0, POSTED.1)?;
    Ok(poster.as_ref() == Some(&engine.config().instance.name)
        && posted.as_deref() != Some(key)
        && Link::read(engine)?.is_some_and(|link| link.is_current))
}

fn last_due(now: &ZonedDateTime, at: civil::Time) -> Result<ZonedDateTime, jiff::Error> {
    let on = |date: civil::Date| date.to_datetime(at).to_zoned_datetime(now.time_zone().clone());
    match on(now.date())? {
        today if today <= *now => Ok(today),
        _ => on(now.date().checked_sub(1.day())?),
    }
}

fn text(rows: &[ReportRow]) -> String {
    let section = |rows: &[ReportRow]| {
        let mut lines = vec![format!("**{} ({})**", rows[0].section.heading(), rows.len())];
        lines.extend(rows.iter().take(MOST_IN_A_SECTION).map(line));
        let more = rows.len().saturating_sub(MOST_IN_A_SECTION);
        lines.extend((more > 0).then(|| format!("… and {more} more, in `the-loop report`")));
        lines.join("\n")
    };
    match rows.is_empty() {
        true => "Nothing is started, and nothing was merged in the last day.".to_owned(),
        false => {
            Vec::from_iter(rows.chunk_by(|a, b| a.section == b.section).map(section)).join("\n\n")
        }
    }
}

fn line(row: &ReportRow) -> String {
    let mut parts =
        vec![format!("• [{}]({}) {}", row.item.short(), row.url, code_span(&row.title, 100))];
    parts.extend(row.ownership.owner.as_ref().map(|owner| format!("(on `{owner}`)")));
    if !matches!(row.section, Section::Ready | Section::Merged) {
        parts.push(row.summary.clone());
        parts.extend(row.action.clone());
    }
    for pull in &row.pull_requests {
        parts.push(format!("[{}]({}): {}.", pull.pull.short(), pull.url, pull.summary));
        parts.extend(pull.usage.as_ref().map(|used| format!("It took {used}.")));
    }
    parts.join(" ")
}

#[cfg(test)]
mod tests {
    use jiff::tz::TimeZone;

    use super::*;

    #[test]
    fn the_report_is_due_by_the_local_clock_even_on_the_day_that_skips_an_hour() {
        let zone = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
        for (now, at, expected) in [
            ("2026-01-10T07:59", "08:00", "2026-01-09T07:00:00Z"),
            ("2026-01-10T08:00", "08:00", "2026-01-10T07:00:00Z"),
            ("2026-03-29T09:00", "08:00", "2026-03-29T06:00:00Z"),
            ("2026-03-29T09:00", "02:30", "2026-03-29T01:30:00Z"),
        ] {
            let now =
                now.parse::<civil::DateTime>().unwrap().to_zoned_datetime(zone.clone()).unwrap();
            let due = last_due(&now, at.parse().unwrap()).unwrap();
            assert_eq!(due.timestamp().to_string(), expected);
        }
    }
}
