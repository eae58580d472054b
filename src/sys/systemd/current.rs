//! What a process can tell about its unit without asking the manager.

/// Set by the units whose limits a child would inherit, to the unit's own name.
pub(super) const UNIT_VARIABLE: &str = "THE_LOOP_UNIT";

pub(super) const ROOT_VARIABLE: &str = "THE_LOOP_LAST_ROOT";

/// The state root as it was when this process's unit was written.
pub fn last_root() -> Option<std::path::PathBuf> {
    std::env::var_os(ROOT_VARIABLE).map(Into::into)
}

/// The unit that this process runs in, if it is one of our confined ones.
pub fn own_unit() -> Option<String> {
    std::env::var(UNIT_VARIABLE).ok().filter(|unit| !unit.is_empty())
}

/// Whether a process runs in this unit. Far cheaper than asking the manager.
pub fn runs_in(pid: u32, unit: &str) -> bool {
    let groups = std::fs::read_to_string(format!("/proc/{pid}/cgroup")).unwrap_or_default();
    groups.lines().any(|group| group.rsplit('/').next() == Some(unit))
}
