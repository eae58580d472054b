//! Stand-ins until the graph and the channels are on main.

pub mod graph {
    use std::path::Path;

    use crate::app::App;
    use crate::config::SessionPerPr;
    use crate::model::{Activity, ItemRef, Result, Time};

    #[derive(serde::Serialize, schemars::JsonSchema)]
    pub struct Gate {
        pub node: String,
        pub since: Time,
        pub answer: String,
    }
    #[derive(Default)]
    pub struct Choices {
        pub harness: Option<String>,
        pub model: Option<String>,
        pub effort: Option<String>,
        pub session_per_pr: Option<SessionPerPr>,
    }
    pub fn arm(_: &App, _: &ItemRef, _: &Path, _: &str, _: &Activity) -> Result<()> {
        Ok(())
    }
    pub fn hear(_: &App, _: &ItemRef, _: &Activity) -> Result<Option<String>> {
        Ok(None)
    }
    pub fn context(_: &App, _: &ItemRef, _: &ItemRef) -> Result<Option<String>> {
        Ok(None)
    }
    pub fn waiting(_: &App, _: &ItemRef) -> Result<Option<Gate>> {
        Ok(None)
    }
    pub fn holds_spawn(_: &App, _: &ItemRef) -> Result<bool> {
        Ok(false)
    }
    pub fn choices(_: &App, _: &ItemRef) -> Result<Choices> {
        Ok(Choices::default())
    }
    pub fn pr_linked(_: &App, _: &ItemRef, _: &ItemRef, _: Option<&Path>) -> Result<()> {
        Ok(())
    }
    pub fn pr_closed(_: &App, _: &ItemRef, _: &ItemRef, _: bool) -> Result<()> {
        Ok(())
    }
    pub fn on_last_node(_: &App, _: &ItemRef) -> Result<bool> {
        Ok(false)
    }
    pub fn is_complete(_: &App, _: &ItemRef) -> Result<bool> {
        Ok(false)
    }
    pub fn cleanup(_: &App, _: &ItemRef) -> Result<()> {
        Ok(())
    }
    pub fn resume(_: &App) -> Result<()> {
        Ok(())
    }
}
