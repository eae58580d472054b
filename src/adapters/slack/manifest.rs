//! The manifest from which the operator creates the Slack app.

use serde_json::{Value, json};

use crate::model::{Error, Result};

/// Each bot scope, and what fails without it.
pub const SCOPES: [(&str, &str); 10] = [
    ("app_mentions:read", "hearing mentions"),
    ("channels:history", "reading public channels"),
    ("channels:read", "finding a public channel"),
    ("chat:write", "posting"),
    ("commands", "the slash command"),
    ("groups:history", "reading private channels"),
    ("groups:read", "finding a private channel"),
    ("im:history", "reading direct messages"),
    ("mpim:history", "reading group messages"),
    ("reactions:write", "reactions"),
];

const EVENTS: [&str; 5] =
    ["app_mention", "message.channels", "message.groups", "message.im", "message.mpim"];

/// The slash command follows the name, since a workspace gives each command to one app.
pub fn manifest(name: &str) -> Result<Value> {
    let lower = name.to_lowercase();
    let words = lower.split(|c: char| !c.is_ascii_alphanumeric());
    let handle = words.filter(|w| !w.is_empty()).collect::<Vec<_>>().join("-");
    if handle.is_empty() || name.chars().count() > 31 {
        return Err(Error::invalid(
            "an app's name needs an ASCII letter or digit, and at most 31 characters",
        ));
    }
    Ok(json!({
        "display_information": {
            "name": name,
            "description": "Talk to the coding agents that work on your tickets",
        },
        "features": {
            "app_home": { "messages_tab_enabled": true, "messages_tab_read_only_enabled": false },
            "bot_user": { "display_name": handle, "always_online": false },
            "slash_commands": [{
                "command": format!("/{handle}"),
                "description": "Start, steer and inspect work",
                "usage_hint": "help",
                "should_escape": false,
            }],
        },
        "oauth_config": { "scopes": { "bot": SCOPES.map(|(scope, _)| scope) } },
        "settings": {
            "event_subscriptions": { "bot_events": EVENTS },
            "interactivity": { "is_enabled": true },
            "socket_mode_enabled": true,
            "org_deploy_enabled": false,
            "token_rotation_enabled": false,
        },
    }))
}

/// Opens Slack's "create an app" page with the manifest filled in.
pub fn creation_link(manifest: &Value) -> String {
    let query = url::form_urlencoded::Serializer::new(String::new())
        .append_pair("new_app", "1")
        .append_pair("manifest_json", &manifest.to_string())
        .finish();
    format!("https://api.slack.com/apps?{}", query.replace('+', "%20"))
}
