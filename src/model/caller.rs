//! Who asks for an operation.

use super::identity::{Person, System};
use super::item::{ItemRef, Target};

#[derive(Clone, Debug, PartialEq)]
pub enum Caller {
    /// Whoever runs this instance, by the name that the record is to show.
    Operator(String),
    /// Someone on a ticket or in a channel.
    Person(Person),
    /// The agent of a work item or a pull request or, with none, of a standing session.
    Agent(Option<ItemRef>),
    /// An agent in a sandbox. Its socket says whose it is, so it can be held to its own work.
    Confined(Target),
}

impl Caller {
    pub fn person(&self) -> Person {
        match self {
            Self::Person(person) => person.clone(),
            local => System::Local.person(local.name()),
        }
    }

    /// For records and events.
    pub fn name(&self) -> &str {
        match self {
            Self::Operator(name) => name,
            Self::Person(person) => &person.id,
            Self::Agent(_) | Self::Confined(_) => "agent",
        }
    }
}
