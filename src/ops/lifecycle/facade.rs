// FACADE

use super::remote::{self, Control, ScheduledRestart, Verb};
use super::report::Report;
use super::services;
use crate::core::engine::Engine;
use crate::model::{Caller, Result, Service};

const OPERATOR: &Caller = &Caller::Operator(String::new());

pub fn start(engine: &Engine) -> Result<Report> {
    services::start(engine, OPERATOR)
}

pub fn stop(engine: &Engine) -> Result<Report> {
    services::stop(engine, OPERATOR)
}

pub fn restart(engine: &Engine) -> Result<(Report, Report)> {
    services::restart(engine, OPERATOR)
}

pub fn control(engine: &Engine, daemon: Service, verb: Verb) -> Result<Control> {
    remote::control(engine, OPERATOR, daemon, verb)
}

pub fn schedule_restart(engine: &Engine) -> Result<ScheduledRestart> {
    remote::schedule_restart(engine, OPERATOR)
}
