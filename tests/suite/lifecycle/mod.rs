mod cron;
mod direct;
