//! Plain values that every layer shares. Nothing here touches a file, a process or the network.

mod activity;
mod agent;
mod crash;
mod error;
mod event;
mod item;
pub mod keyword;
pub mod marker;
mod observation;
mod outgoing;
mod service;
mod signal;
pub mod text;
mod time;

pub use activity::{
    Activity, Check, CheckKind, Comment, InlineComment, Kind, Origin, PullHead, Review,
    ReviewState, Subject,
};
pub use agent::{Agent, AgentState, AgentStatus, Prompt};
pub use crash::crash_point;
pub use error::{Context, Error, ErrorKind, Result};
pub use event::{Event, Level};
pub use item::{ItemRef, Repo, Target};
pub use observation::Observation;
pub use outgoing::{Notice, Outgoing, Reactable};
pub use service::Service;
pub use signal::{Pulse, Stop, locked};
pub use time::{Time, short_age};

/// The version of this release.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// A short, stable digest, for names that must be unique and safe in a path.
pub fn digest(text: &str) -> String {
    use sha2::Digest;
    hex::encode(&sha2::Sha256::digest(text)[..12])
}

/// A fresh random token of 16 hex digits.
pub fn nonce() -> String {
    digest(&uuid::Uuid::new_v4().to_string())[..16].to_owned()
}

/// Serializes a type as its `Display` text and reads it back through `FromStr`.
macro_rules! as_text {
    ($name:ident) => {
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(
                &self,
                to: S,
            ) -> std::result::Result<S::Ok, S::Error> {
                to.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(
                from: D,
            ) -> std::result::Result<Self, D::Error> {
                String::deserialize(from)?
                    .parse()
                    .map_err(serde::de::Error::custom)
            }
        }

        impl schemars::JsonSchema for $name {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({ "type": "string" })
            }
        }
    };
}
pub(crate) use as_text;

/// Property tests run the same cases every time, so a failure repeats.
#[cfg(test)]
pub fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(4114),
        failure_persistence: None,
        ..Default::default()
    }
}
