//! One whole step, for a caller who waits for it.

use super::handle::Engine;
use super::lane::OpenLane;
use super::upkeep;
use crate::core::decide::{Input, Report, Request};
use crate::core::graph::Changed;
use crate::model::{ItemRef, Outcome, Result};
use crate::store::Job;

impl Engine {
    pub fn request(&self, item: &ItemRef, request: Request) -> Result<(Outcome, Option<Changed>)> {
        upkeep::take_in_once(self)?;
        let answer = self.step(item, &Input::Request(request))?;
        self.wake(Job::Decide(item.into()));
        Ok(answer)
    }

    pub fn record(&self, item: &ItemRef, report: Report) -> Result<()> {
        self.step(item, &Input::Report(report)).map(drop)
    }

    fn step(&self, item: &ItemRef, input: &Input) -> Result<(Outcome, Option<Changed>)> {
        let mut lane = OpenLane::open(self, &item.into())?;
        let answer = lane.apply(input)?;
        lane.commit().map(|()| answer)
    }
}
