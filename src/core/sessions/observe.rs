//! Damaged records, and pauses that nobody asked for.

use crate::core::engine::Engine;
use crate::model::{Observation, Result};
use crate::store::file;
use crate::store::records::Mark;

pub fn observations(engine: &Engine) -> Result<Vec<Observation>> {
    let (items, sessions) = (engine.items().survey()?, engine.sessions().survey()?);
    let mut found = Vec::new();
    for (path, error) in items.unreadable.iter().chain(&sessions.unreadable) {
        let fix = "mend or delete the file; the item's next activity sets a damaged one aside";
        found.push(Observation::new("record-unreadable", path.display(), &error.message, fix));
    }
    for record in engine.items().marked(&[Mark::Tripped])? {
        let fix =
            format!("read the ticket, then `the-loop sessions resume {}`", record.item.short());
        let detail = format!("paused: {}", record.control.unwrap_or_default().note);
        found.push(Observation::new("reply-loop", &record.item, detail, fix));
    }
    let layout = engine.layout();
    let mut folders = vec![
        (layout.sessions_dir(), sessions.others.clone()),
        (layout.portable_dir(), items.others.clone()),
    ];
    let others =
        [layout.local_dir(), layout.standing_dir(), layout.channels_dir(), layout.graph_dir()];
    for folder in others.iter().filter(|it| **it != layout.sessions_dir()) {
        folders.push((folder.clone(), file::list(folder)?));
    }
    for (folder, names) in folders {
        let is_set_aside = |name: &String| {
            name.contains(file::SET_ASIDE) && !name.ends_with("-wal") && !name.ends_with("-shm")
        };
        for name in names.into_iter().filter(is_set_aside) {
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
