//! Several machines with one queue, on real NATS servers.

mod commands;
mod faults;
mod joining;
mod membership;
mod moves;
mod queue;
mod showing;
mod slack;
