//! Agents that belong to no work item: declared in the config, or created by hand.

mod control;
mod record;
mod talk;
mod view;

pub use control::{
    Change, NewSession, Outcome, Report, Verb, control, create, delete, start_auto, stop_all,
};
pub use talk::{Replied, agent_with_thread, bind_thread, has_thread, reply, say};
pub use view::{
    Standing, agent, agents, attach_command, briefing, list, list_for_certain, observations, one,
};
