//! `the-loop sessions list`.

use crate::core::engine::Engine;
use crate::core::queue::caps;
use crate::core::views::{self, SessionRow, SessionState};
use crate::model::usage::grouped;
use crate::model::{Result, text};
use crate::store::records::SessionStatus;
use crate::surfaces::cli::output::{self, Format, or_dash};

pub fn print(engine: &Engine, status: Option<&str>, format: Format) -> Result<()> {
    let statuses = [SessionStatus::Active, SessionStatus::Paused, SessionStatus::Closed];
    let (rows, _) = views::list(
        engine,
        statuses.into_iter().find(|known| Some(known.name()) == status),
        0,
        usize::MAX,
    )?;
    let held = caps::holding(engine)?;
    let lines = |row: &SessionRow| {
        let cap = held.get(&(&row.item).into()).map(|cap| format!("; {cap}"));
        let waits_for = row.waits_for() + &cap.unwrap_or_default();
        let pulls = row.pull_requests.iter().map(|pull| {
            let title = pull.pull_request.as_ref().map_or("", |it| &it.title);
            cells(format!("└ {}", pull.work_item.item), title, pull, String::new())
        });
        [cells(row.item.to_string(), &row.title, &row.own, waits_for)]
            .into_iter()
            .chain(pulls)
            .collect::<Vec<_>>()
    };
    match format {
        Format::Json => output::json(&rows)?,
        Format::Text if rows.is_empty() => output::line("no sessions"),
        Format::Text if engine.config().cluster.is_on() => output::table(
            [
                "WORK ITEM",
                "OWNER",
                "STATUS",
                "HARNESS",
                "AGENT",
                "FOR",
                "TOKENS",
                "TITLE",
                "WAITS FOR",
            ],
            rows.iter().flat_map(|row| lines(row).into_iter().map(|cells| with_owner(cells, row))),
        ),
        Format::Text => output::table(
            ["WORK ITEM", "STATUS", "HARNESS", "AGENT", "FOR", "TOKENS", "TITLE", "WAITS FOR"],
            rows.iter().flat_map(lines),
        ),
    }
    let requests = rows.iter().flat_map(SessionRow::permission_requests);
    for request in requests.filter(|_| format == Format::Text) {
        let (session, asked, how) = (&request.session, request.summary(), request.how_to_answer());
        output::line(format!("\n{session}: {asked}\nAnswer with {how}."));
    }
    Ok(())
}

fn with_owner(cells: [String; 8], row: &SessionRow) -> [String; 9] {
    let [name, status, harness, agent, age, tokens, title, waits_for] = cells;
    let owner = or_dash(row.ownership.owner.clone());
    [name, owner, status, harness, agent, age, tokens, title, waits_for]
}

fn cells(name: String, title: &str, row: &SessionState, waits_for: String) -> [String; 8] {
    let state = match &row.agent {
        Some(agent) => agent.state.name(),
        None if !row.session.is_live() => "-",
        None if !row.session.has_own_agent() => "shared",
        None => "not started",
    };
    let age = row.agent.as_ref().and_then(|agent| agent.since).map(output::age);
    let detail = row.agent.as_ref().map(|agent| agent.detail.clone());
    let standing = row.pull_request.as_ref().map(|pull| pull.summary.clone());
    let notes = [Some(waits_for), detail, standing];
    [
        name,
        row.session.status.name().to_owned(),
        match row.agent.as_ref().is_some_and(|agent| agent.confined) {
            true => format!("{} (confined)", row.session.harness),
            false => row.session.harness.clone(),
        },
        state.to_owned(),
        or_dash(age),
        or_dash(row.tokens.map(grouped)),
        or_dash(Some(text::one_line(title, 40)).filter(|title| !title.is_empty())),
        notes.into_iter().flatten().find(|note| !note.is_empty()).unwrap_or_default(),
    ]
}
