//! How long a lane gathers rows before they are decided again, so that a flood shares commits.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use crate::store::Job;

const SHORTEST: Duration = Duration::from_millis(25);
/// A stop in a flooded lane may wait this long.
const LONGEST: Duration = Duration::from_millis(200);

/// Each with its end and its length. A pause holds no thread.
#[derive(Default)]
pub struct Pauses(HashMap<Job, (Instant, Duration)>);

impl Pauses {
    /// A lane that comes straight back pauses twice as long.
    pub fn begin(&mut self, job: &Job, now: Instant) {
        if matches!(job, Job::Decide(_)) {
            let last = self.0.get(job).filter(|(end, length)| now < *end + *length / 2);
            let length = last.map_or(SHORTEST, |(_, length)| LONGEST.min(2 * *length));
            self.0.insert(job.clone(), (now + length, length));
        }
    }

    /// When this job's pause ends, if it is in one.
    pub fn end_of(&self, job: &Job, now: Instant) -> Option<Instant> {
        self.0.get(job).map(|(end, _)| *end).filter(|end| *end > now)
    }

    pub fn forget_old(&mut self, now: Instant) {
        self.0.retain(|_, (end, length)| now < *end + *length);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_flooded_lane_pauses_for_longer_and_only_while_it_lasts() {
        let [flooded, quiet] =
            ["octo/app#1", "octo/app#2"].map(|it| Job::Decide(it.parse().unwrap()));
        let (mut pauses, mut now) = (Pauses::default(), Instant::now());
        let mut pause = |job: &Job, gap| {
            now += Duration::from_millis(gap);
            pauses.begin(job, now);
            let began = now;
            now = pauses.end_of(job, now).unwrap_or(now);
            (now - began).as_millis()
        };
        assert_eq!([0; 5].map(|gap| pause(&flooded, gap)), [25, 50, 100, 200, 200]);
        assert_eq!(pause(&quiet, 0), 25);
        assert_eq!(pause(&flooded, 100), 25);
        assert_eq!(pause(&Job::Admit, 0), 0);
    }
}
