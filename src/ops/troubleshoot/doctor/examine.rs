//! Runs each check in the environment that it is about.

use std::collections::BTreeMap;
use std::time::Duration;

use super::finding::{Check, Finding, Grade};
use super::fix::{EDITOR, edit, path_word};
use super::{access, agents_git, cluster, confinement, leftovers, machine, tools, units};
use crate::config::{Config, ConfigSource, Problem, Severity};
use crate::core::engine::{Engine, Open};
use crate::model::{Context, Result, Service};
use crate::ops::lifecycle::programs;
use crate::sys::systemd::{UnitEnvironment, Units};

/// Room for a slow answer from each tool and each repository.
const UNIT_DEADLINE: Duration = Duration::from_secs(600);

const CONFIG: Check = Check("config");

/// Runs every check. It changes nothing.
pub fn examine(open: Open, source: &ConfigSource) -> Vec<Finding> {
    let config = match Config::examine(source) {
        Ok(config) if config.exists => config,
        Ok(config) => {
            let detail = format!("{} does not exist", config.path.display());
            return vec![CONFIG.problem(detail, "the-loop init OWNER/REPO")];
        }
        Err(rejected) => return rejected.0.iter().map(config_finding).collect(),
    };
    let mut found = about_config(&config);
    let engine = open(config, "cli");
    let (installed, about_units) = units::check(&engine.config());
    found.extend(about_units);
    let config = engine.config();
    let mut enabled = Service::ALL.to_vec();
    enabled.retain(|service| config.enabled(*service));
    found.extend(match installed {
        Some(units) => in_units(&config, &units, enabled).unwrap_or_else(|error| {
            let detail = format!("no check could run in the units' environment: {error}");
            let fix = "sudo apt install dbus-user-session && systemctl --user start dbus.socket";
            vec![units::UNITS.problem(detail, fix)]
        }),
        None => in_this_environment(&engine, &enabled),
    });
    found.extend(machine::check(&engine));
    found.extend(leftovers::check());
    found
}

/// The checks whose outcome depends on variables and credentials, on behalf of `services`.
pub fn in_this_environment(engine: &Engine, services: &[Service]) -> Vec<Finding> {
    let config = engine.config();
    let mut found = access::secrets(engine, services);
    found.extend(access::forges(&config));
    if services.contains(&Service::Cluster) {
        found.extend(cluster::check(&config));
    }
    found.extend(tools::check(&config));
    found.extend(agents_git::check(&config));
    found.extend(confinement::check(&config));
    found
}

/// Drop-ins can give each unit another environment, so the checks run once in each that differs.
fn in_units(config: &Config, units: &Units, mut services: Vec<Service>) -> Result<Vec<Finding>> {
    if services.is_empty() {
        services.push(Service::Api);
    }
    let mut found: Vec<Finding> = Vec::new();
    let mut groups: BTreeMap<UnitEnvironment, Vec<Service>> = BTreeMap::new();
    for service in services {
        let unit = units.service(service);
        match UnitEnvironment::of(&unit) {
            Ok(environment) => groups.entry(environment).or_default().push(service),
            Err(error) => found.push(units::UNITS.problem(error.during(unit), units::INSTALL)),
        }
    }
    for (environment, services) in &groups {
        let mut command = programs::command("the-loop", config)?;
        command.arg("doctor");
        command.args(services.iter().map(|name| format!("--as-unit={name}")));
        let answer = environment.run(&command, UNIT_DEADLINE)?.success("doctor")?;
        let findings: Vec<Finding> = serde_json::from_str(&answer).context(|| "read its answer")?;
        let names: Vec<_> = services.iter().map(|name| units.service(*name)).collect();
        for mut finding in findings {
            if finding.grade != Grade::Ok && groups.len() > 1 {
                finding.detail += &format!(" (in {})", names.join(", "));
            }
            if !found.contains(&finding) {
                found.push(finding);
            }
        }
    }
    Ok(found)
}

fn about_config(config: &Config) -> Vec<Finding> {
    // `tools` tries the folder and git where the units run.
    let mut unusable = config.unusable_paths();
    unusable
        .retain(|it| !["routing.spawnWorkdir", "routing.workspace.gitBinary"].contains(&&*it.key));
    let mut found: Vec<_> = config.warnings.iter().chain(&unusable).map(config_finding).collect();
    // A gap without a key is a missing secret, which `access` looks for where the daemons would.
    let gaps = config.gaps().into_iter().filter(|gap| !gap.key.is_empty());
    found.extend(gaps.map(|gap| CONFIG.problem(gap.without_place(), edit(&gap.file))));
    if !Service::HOSTED.iter().any(|it| config.enabled(*it)) {
        let detail = "no ingress is enabled, so nothing arrives; set polling.enabled to true";
        found.push(CONFIG.warning(detail, edit(&config.path)));
    }
    if found.is_empty() {
        found.push(CONFIG.ok(format!("{} is valid", config.path.display())));
    }
    found
}

fn config_finding(problem: &Problem) -> Finding {
    let grade = match problem.severity {
        Severity::Error => Grade::Problem,
        _ => Grade::Warning,
    };
    let line = problem.line.map(|line| format!(" +{line}"));
    let file = path_word(&problem.file);
    let fix = match std::fs::File::open(&problem.file) {
        Err(error) if error.kind() == std::io::ErrorKind::PermissionDenied => {
            format!("chmod u+r {file} || sudo chown \"$(id -un)\" {file}")
        }
        _ => format!("{EDITOR}{} {file}", line.unwrap_or_default()),
    };
    CONFIG.finds(grade, problem.without_place(), fix)
}
