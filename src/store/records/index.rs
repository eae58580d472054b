//! `portable/index.json`, a listing for people and scripts. the-loop itself never reads it.

use serde_json::{Value, json};

use super::folder::Records;
use super::item::ItemRecord;
use crate::model::Result;
use crate::store::file;

impl Records<ItemRecord> {
    /// Brings the index up to date, if any record has changed since it was written.
    pub fn refresh_index(&self) -> Result<()> {
        let index = self.dir.join("index.json");
        let modified =
            |path: &std::path::Path| path.metadata().and_then(|found| found.modified()).ok();
        // Renaming the index into place touches the folder, so the index is stamped after that.
        if modified(&self.dir) <= modified(&index) {
            return Ok(());
        }
        let mut rows: Vec<(String, Value)> = Vec::new();
        for (name, record) in self.files()? {
            let row = json!({ "ref": record.item, "url": record.url, "file": name, "sections": record.section_names() });
            rows.push((name, row));
        }
        rows.sort_by(|one, other| one.0.cmp(&other.0));
        let rows: Vec<Value> = rows.into_iter().map(|(_, row)| row).collect();
        file::write_json(&index, &json!({ "workItems": rows }))?;
        let stamp = |time| std::fs::File::open(&index)?.set_modified(time);
        modified(&self.dir)
            .map_or(Ok(()), stamp)
            .map_err(|error| file::io_error("stamp", &index, &error))
    }
}
