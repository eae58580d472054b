//! Damaged records, and pauses that nobody asked for.

use crate::app::App;
use crate::model::{Observation, Result};
use crate::store::file;

pub fn observations(app: &App) -> Result<Vec<Observation>> {
    let (items, sessions) = (app.items().list()?, app.sessions().list()?);
    let mut found = Vec::new();
    for (path, error) in items.unreadable.into_iter().chain(sessions.unreadable) {
        let fix = "mend or delete the file; the item's next activity sets a damaged one aside";
        found.push(Observation::new(
            "record-unreadable",
            path.display(),
            error.message,
            fix,
        ));
    }
    for record in &items.records {
        if let Some(control) = record
            .control
            .as_ref()
            .filter(|control| control.source == "breaker")
        {
            let fix = format!(
                "read the ticket, then `the-loop sessions resume {}`",
                record.item.short()
            );
            found.push(Observation::new(
                "reply-loop",
                &record.item,
                format!("paused: {}", control.note),
                fix,
            ));
        }
    }
    let layout = app.layout();
    let mut folders = vec![
        layout.local_dir(),
        layout.sessions_dir(),
        layout.portable_dir(),
        layout.standing_dir(),
        layout.channels_dir(),
        layout.graph_dir(),
    ];
    folders.dedup();
    for folder in folders {
        let is_set_aside = |name: &String| {
            name.contains(file::SET_ASIDE) && !name.ends_with("-wal") && !name.ends_with("-shm")
        };
        for name in file::list(&folder)?.into_iter().filter(is_set_aside) {
            let detail = "this file was damaged, so it was set aside and a new one begun";
            let fix = "recover what you need from it, then delete it";
            found.push(Observation::new(
                "file-set-aside",
                folder.join(name).display(),
                detail,
                fix,
            ));
        }
    }
    Ok(found)
}
