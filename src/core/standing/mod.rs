//! Agents that belong to no work item: declared in the config, or created by hand.

mod control;
mod launch;
mod record;
mod talk;
mod view;

pub use control::{
    Change, NewSession, Outcome, Report, Verb, control, create, delete, start_auto, stop_all,
};
pub use launch::await_launches;
pub use talk::{Replied, agent_with_thread, bind_thread, expect_message, has_thread, reply};
pub use view::{
    Standing, agent, agents, attach_command, briefing, list, list_for_certain, observations, one,
};
