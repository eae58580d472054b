//! What `/proc/PID/stat` says of a process.

use std::fmt::Display;
use std::str::FromStr;

use rustix::process::Pid;

/// The fields after the program's name, which may hold any byte.
pub struct Stat(String);

impl Stat {
    /// `None` once the process is reaped.
    pub fn of(pid: impl Display) -> Option<Self> {
        Self::parse(&std::fs::read(format!("/proc/{pid}/stat")).ok()?)
    }

    fn parse(line: &[u8]) -> Option<Self> {
        Some(Self(String::from_utf8_lossy(line).rsplit_once(')')?.1.to_owned()))
    }

    /// By its number in proc(5).
    fn field<T: FromStr>(&self, number: usize) -> Option<T> {
        self.0.split_whitespace().nth(number - 3)?.parse().ok()
    }

    /// A process that is being reaped has -1 for its group and its session.
    fn id(&self, number: usize) -> Option<Pid> {
        self.field(number).filter(|id| *id > 0).and_then(Pid::from_raw)
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.field(3), Some('Z' | 'X'))
    }

    pub fn parent(&self) -> Option<Pid> {
        self.id(4)
    }

    pub fn group(&self) -> Option<Pid> {
        self.id(5)
    }

    pub fn session(&self) -> Option<Pid> {
        self.id(6)
    }

    /// In clock ticks since boot.
    pub fn start_time(&self) -> Option<u64> {
        self.field(22)
    }

    /// What `wait` would give, if it has ended.
    pub fn wait_status(&self) -> Option<i32> {
        self.field(52).filter(|_| self.has_ended())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_odd_name_and_a_process_that_is_being_reaped_are_read() {
        let odd = Stat::parse(b"7 (a) Z \xff) S 3 4 5").unwrap();
        assert!(!odd.has_ended());
        assert_eq!([odd.parent(), odd.group(), odd.session()], [3, 4, 5].map(Pid::from_raw));
        let reaped = Stat::parse(b"7 (a) X 0 -1 -1").unwrap();
        assert!(reaped.has_ended());
        assert_eq!([reaped.parent(), reaped.group(), reaped.session()], [None; 3]);
    }
}
