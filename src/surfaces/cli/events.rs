//! `the-loop events`: reads the event log, with or without anything running.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::{Args, ValueEnum};
use serde_json::Value;

use super::Cli;
use super::output::{self, Tone, paint};
use super::owner::Way;
use crate::core::verbs::owner::{Intent, Subject};
use crate::model::{Error, Level, Result, Target, Time, text};
use crate::store::events::{self, Cursor, EventLog, Filter, Gap, Record};

const FOLLOW_PAUSE: Duration = Duration::from_millis(200);

#[derive(Args)]
pub struct Command {
    /// Only this type; * and ? match anything, as in 'session.*'. May be repeated
    #[arg(long = "type", value_name = "GLOB")]
    globs: Vec<String>,

    /// Only events about this work item or standing session
    #[arg(long, value_name = "REF")]
    work_item: Option<String>,

    /// Only events about this delivery
    #[arg(long, value_name = "ID")]
    delivery_id: Option<String>,

    /// Only events written by this kind of process, such as cli, poll or service
    #[arg(long, value_name = "NAME")]
    source: Option<String>,

    /// The least level to show
    #[arg(long, ignore_case = true)]
    level: Option<MinLevel>,

    /// Only events since an age (30s, 15m, 2h, 1d), a date or a time
    #[arg(long, value_name = "WHEN")]
    since: Option<String>,

    /// How many of the latest events to show; 0 shows all
    #[arg(long, short = 'n', value_name = "N", default_value_t = 50)]
    limit: usize,

    #[arg(long, value_enum, default_value_t)]
    format: Format,

    /// Keep printing events as they happen
    #[arg(long, short)]
    follow: bool,

    /// Read this log instead of the config's
    #[arg(long, value_name = "FILE")]
    file: Option<PathBuf>,

    /// List the types of event and what each means
    #[arg(long)]
    types: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum MinLevel {
    Debug,
    Info,
    #[value(alias = "warn")]
    Warning,
    Error,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
enum Format {
    /// Columns for a person
    #[default]
    #[value(alias = "text")]
    Table,
    /// One array; with --follow, the same as jsonl
    Json,
    /// One object a line
    Jsonl,
}

impl Command {
    pub fn way(&self, cli: &Cli) -> Result<Way> {
        let (Some(item), None, false) = (&self.work_item, &self.file, self.types) else {
            return Ok(Way::Here);
        };
        let subject = Subject::known(cli.engine()?, item, Intent::Read)?;
        Ok(if self.follow { Way::at(subject, "`events --follow`") } else { Way::to(subject) })
    }

    pub fn run(self, cli: &Cli) -> Result<ExitCode> {
        if self.types {
            self.list_types()?;
            return Ok(ExitCode::SUCCESS);
        }
        let (log, filter) = (self.log(cli)?, self.filter(cli)?);
        let mut printer = Printer::begin(match self.format {
            Format::Json if self.follow => Format::Jsonl,
            format => format,
        });
        // The whole log is read forwards, so that none of it is held in memory.
        let is_whole = self.limit == 0 && filter.since.is_none() && filter.work_items.is_empty();
        let mut cursor = if is_whole {
            printer.print_after(&log, &filter, log.start()?)?
        } else {
            let batch = log.latest(&filter, self.limit)?;
            batch.records.iter().for_each(|(record, _)| printer.print(record));
            batch.cursor
        };
        while self.follow && !output::is_closed() {
            std::thread::sleep(FOLLOW_PAUSE);
            cursor = printer.print_after(&log, &filter, cursor)?;
        }
        printer.end();
        Ok(ExitCode::SUCCESS)
    }

    fn list_types(&self) -> Result<()> {
        let filter = Filter::of_types(&self.globs);
        let types = events::types().filter(|(name, _)| filter.admits_type(name));
        if self.format == Format::Table {
            output::table(
                ["Type", "Meaning"],
                types.map(|(name, meaning)| [name.into(), meaning.into()]),
            );
            return Ok(());
        }
        output::json(&Value::from_iter(types))
    }

    fn log(&self, cli: &Cli) -> Result<EventLog> {
        if let Some(file) = &self.file {
            let named = |error| Error::invalid(format!("cannot read {}: {error}", file.display()));
            return Ok(EventLog::new(file.canonicalize().map_err(named)?, false));
        }
        let engine = cli.engine()?;
        if !engine.config().event_log.enabled {
            output::note("eventLog.enabled is false, so no new event is recorded");
        }
        Ok(engine.events().clone())
    }

    fn filter(&self, cli: &Cli) -> Result<Filter> {
        let item = |text: &String| match text.parse::<Target>() {
            Ok(target) if target.item().is_none() || self.file.is_some() => Ok(target.to_string()),
            _ => cli.engine()?.parse_item(text).map(|item| item.to_string()),
        };
        let since = self.since.as_deref().map(|text| Filter::parse_since(text, Time::now()));
        Ok(Filter {
            work_items: self.work_item.iter().map(item).collect::<Result<_>>()?,
            delivery_id: self.delivery_id.clone(),
            source: self.source.clone(),
            level: self.level.map(|least| match least {
                MinLevel::Debug => Level::Debug,
                MinLevel::Info => Level::Info,
                MinLevel::Warning => Level::Warning,
                MinLevel::Error => Level::Error,
            }),
            since: since.transpose()?,
            ..Filter::of_types(&self.globs)
        })
    }
}

/// Prints records as they come, so its columns have fixed widths.
struct Printer {
    format: Format,
    is_first: bool,
}

impl Printer {
    fn begin(format: Format) -> Self {
        match format {
            Format::Table => output::line(paint(
                Tone::Strong,
                format!(
                    "{:24}  {:10}  {:7}  {:26}  {:24}  Detail",
                    "Time", "Source", "Level", "Event", "Work item"
                ),
            )),
            Format::Json => output::line("["),
            Format::Jsonl => {}
        }
        Self { format, is_first: true }
    }

    fn print(&mut self, record: &Record) {
        output::line(match self.format {
            Format::Table => row(record),
            Format::Json if !self.is_first => format!(",{}", record.line()),
            Format::Json | Format::Jsonl => record.line(),
        });
        self.is_first = false;
    }

    /// Prints all that follows the cursor now, and returns the cursor after it.
    fn print_after(
        &mut self,
        log: &EventLog,
        filter: &Filter,
        mut cursor: Cursor,
    ) -> Result<Cursor> {
        loop {
            let batch = log.follow(filter, cursor)?;
            match batch.gap {
                Some(Gap::Expired) => {
                    output::note("some events were rotated away before they could be shown")
                }
                Some(Gap::Truncated) => {
                    output::note("the log was emptied or replaced; reading it from its start")
                }
                None => {}
            }
            batch.records.iter().for_each(|(record, _)| self.print(record));
            cursor = batch.cursor;
            if !batch.more || output::is_closed() {
                return Ok(cursor);
            }
        }
    }

    fn end(self) {
        match self.format {
            Format::Table if self.is_first => output::note("(no matching events)"),
            Format::Json => output::line("]"),
            _ => {}
        }
    }
}

/// Any part of a record may hold outside text, so each is cleaned.
fn row(record: &Record) -> String {
    let cell = |text: &str, width: usize| format!("{:width$}", text::one_line(text, usize::MAX));
    let level = match record.level {
        Level::Debug => paint(Tone::Quiet, "debug  "),
        Level::Info => "info   ".to_owned(),
        Level::Warning => paint(Tone::Warn, "warning"),
        Level::Error => paint(Tone::Bad, "error  "),
    };
    let fields = record
        .fields
        .iter()
        .filter(|(name, _)| !["work_item", "work_items"].contains(&name.as_str()));
    let detail = fields.map(|(name, value)| match value {
        Value::String(text) => format!("{name}={text}"),
        other => format!("{name}={other}"),
    });
    let cells = [
        paint(Tone::Quiet, cell(&record.ts, 24)),
        cell(&record.source, 10),
        level,
        cell(&record.event, 26),
        cell(&record.work_items().collect::<Vec<_>>().join(","), 24),
        cell(&detail.collect::<Vec<_>>().join(" "), 0),
    ];
    cells.join("  ").trim_end().to_owned()
}
