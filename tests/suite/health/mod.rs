mod report;
mod silent_outage;
