//! Fits the files in `units/`, which suit a packaged install with the default config, to any other.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use super::current::ROOT_VARIABLE;
use super::names::{PLAIN_PREFIX, UnitNames};
use crate::config::{CONFIG_VARIABLE, Config, NETWORK_VARIABLES, home};
use crate::model::{Error, Result, Service};

macro_rules! embedded {
    ($($name:literal),* $(,)?) => { [$(($name, include_str!(concat!("../../../units/", $name)))),*] };
}

const SHIPPED: [(&str, &str); 10] = embedded![
    "the-loop.target",
    "the-loop-boot.service",
    "the-loop-api.socket",
    "the-loop-api.service",
    "the-loop-gh-webhook.socket",
    "the-loop-gh-webhook.service",
    "the-loop-poller.service",
    "the-loop-slack-listener.service",
    "the-loop-tmux.service",
    "the-loop-cluster.service",
];
const SHIPPED_PROGRAMS: &str = "/usr/bin/";
const NOTICE: &str = "# the-loop rewrites this file. Make changes with `systemctl --user edit`.\n";

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct UnitFile {
    pub name: String,
    pub text: String,
}

/// What units record about the shell that installed them.
#[derive(Clone, Debug, PartialEq)]
pub struct Setting {
    pub config: PathBuf,
    /// The folder that holds the six programs.
    pub programs: PathBuf,
    pub path: String,
    /// Its proxy and CA variables.
    pub network: BTreeMap<String, String>,
}

impl Setting {
    /// Reads it back from a unit's text.
    pub(super) fn read(unit: &str) -> Option<Self> {
        let values = |key: &'static str| {
            unit.lines().filter_map(move |line| first_word(line.strip_prefix(key)?))
        };
        let variable = |name: &str| {
            values("Environment=")
                .find_map(|set| Some(set.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
        };
        Some(Self {
            config: variable(CONFIG_VARIABLE)?.into(),
            programs: Path::new(&values("ExecStart=").next()?).parent()?.to_owned(),
            path: variable("PATH")?,
            network: NETWORK_VARIABLES
                .iter()
                .filter_map(|name| Some((name.to_string(), variable(name)?)))
                .collect(),
        })
    }
}

pub fn render(config: &Config, names: &UnitNames, setting: &Setting) -> Result<Vec<UnitFile>> {
    let fitting = Fitting { config, names, setting };
    let fit = |(name, shipped): (&str, &str)| {
        let lines = shipped.lines().map(|line| Ok(fitting.line(name, line)? + "\n"));
        let text = NOTICE.to_owned() + &lines.collect::<Result<String>>()?;
        Ok(UnitFile { name: fitting.renamed(name), text })
    };
    let is_needed = |(name, _): &(&str, &str)| {
        config.cluster.is_on() || !name.contains(Service::Cluster.stem())
    };
    SHIPPED.into_iter().filter(is_needed).map(fit).collect()
}

struct Fitting<'a> {
    config: &'a Config,
    names: &'a UnitNames,
    setting: &'a Setting,
}

impl Fitting<'_> {
    fn renamed(&self, unit: &str) -> String {
        unit.replacen(PLAIN_PREFIX, self.names.prefix(), 1)
    }

    fn line(&self, unit: &str, line: &str) -> Result<String> {
        let Some((key, shipped)) = line.split_once('=') else {
            return Ok(line.to_owned());
        };
        let value = match key {
            "Description" | "PartOf" | "Requires" | "After" => self.renamed(shipped),
            "Wants" => self.wants(),
            "ListenStream" if unit.contains(Service::Webhook.stem()) => {
                self.address(Service::Webhook)?
            }
            "ListenStream" => self.address(Service::Api)?,
            "ExecStart" | "ExecStopPost" => self.command(shipped)?,
            "Environment" if shipped.starts_with("PATH=") => {
                self.shell_variables()?.join("\nEnvironment=")
            }
            "Environment" if shipped.starts_with(CONFIG_VARIABLE) => {
                word(&format!("{CONFIG_VARIABLE}={}", utf8(&self.setting.config)?))?
            }
            "Environment" if shipped.starts_with(ROOT_VARIABLE) => {
                word(&format!("{ROOT_VARIABLE}={}", utf8(self.config.layout.root())?))?
            }
            _ => return Ok(line.to_owned()),
        };
        Ok(format!("{key}={value}"))
    }

    fn shell_variables(&self) -> Result<Vec<String>> {
        let network = self.setting.network.iter().map(|(name, value)| (name.as_str(), value));
        let all = [("PATH", &self.setting.path)].into_iter().chain(network);
        all.map(|(name, value)| word(&format!("{name}={value}"))).collect()
    }

    fn wants(&self) -> String {
        let wanted =
            Service::ALL.into_iter().filter(|service| self.config.runs_as_daemon(*service));
        let units = wanted.flat_map(|service| self.names.to_start(service));
        [self.names.boot()].into_iter().chain(units).collect::<Vec<_>>().join(" ")
    }

    fn address(&self, service: Service) -> Result<String> {
        Ok(self.config.listen_address(service)?.to_string())
    }

    fn command(&self, shipped: &str) -> Result<String> {
        let fit = |shipped: &str| match shipped.split_once(SHIPPED_PROGRAMS) {
            Some((flags, program)) => {
                word(&format!("{flags}{}", utf8(&self.setting.programs.join(program))?))
            }
            None => Ok(shipped.to_owned()),
        };
        Ok(shipped.split(' ').map(fit).collect::<Result<Vec<_>>>()?.join(" "))
    }
}

fn utf8(path: &Path) -> Result<&str> {
    path.to_str().ok_or_else(|| {
        Error::invalid(format!("a unit cannot name {path:?}, which is not UTF-8; move it"))
    })
}

/// Text as one word of a unit file.
fn word(text: &str) -> Result<String> {
    if text.contains(char::is_control) {
        return Err(Error::invalid(format!(
            "a unit cannot hold {text:?}; remove its control character"
        )));
    }
    let text = text.replace('%', "%%");
    if !text.contains([' ', '"', '\'', '\\', ';']) {
        return Ok(text);
    }
    Ok(format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"")))
}

/// The reverse of [`word`], with `%h` expanded as the packaged units need.
fn first_word(value: &str) -> Option<String> {
    let word = shlex::Shlex::new(value).next()?;
    let home = home().unwrap_or_default();
    let pieces: Vec<_> =
        word.split("%%").map(|piece| piece.replace("%h", &home.to_string_lossy())).collect();
    Some(pieces.join("%"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::ConfigSource;

    fn rendered(yaml: &str, setting: &Setting) -> Vec<UnitFile> {
        let source = ConfigSource::named(&setting.config).unwrap();
        let config = Config::from_bytes(&source, Some(yaml.as_bytes())).unwrap();
        render(&config, &UnitNames::of_instance(&config.instance.name), setting).unwrap()
    }

    fn awkward() -> Setting {
        Setting {
            config: "/srv/100%h \"sure\"/$x/it's é.yaml".into(),
            programs: "/opt/my tools".into(),
            path: "/a b:/c\\d".into(),
            network: [("https_proxy".into(), "http://me:100%25@proxy:3128".into())].into(),
        }
    }

    #[test]
    fn every_service_records_the_setting_and_gives_it_back() {
        for unit in rendered("", &awkward()).iter().filter(|unit| unit.name.ends_with(".service")) {
            assert_eq!(Setting::read(&unit.text), Some(awkward()), "{}", unit.text);
        }
    }

    #[test]
    fn the_target_wants_what_the_config_enables_under_the_instances_name() {
        let yaml = "instance: {name: b}\nservice: {enabled: false}\npolling: {enabled: true, mode: once}\n\
                    webhooks: {ghWebhook: {enabled: true, host: '::1', port: 9}}";
        let units = rendered(yaml, &awkward());
        let text = |name: &str| &units.iter().find(|unit| unit.name == name).unwrap().text;
        let wants = "\nWants=the-loop-b-boot.service the-loop-b-gh-webhook.socket the-loop-b-gh-webhook.service\n";
        assert!(text("the-loop-b.target").contains(wants));
        assert!(text("the-loop-b-gh-webhook.socket").contains("\nListenStream=[::1]:9\n"));
        assert!(
            text("the-loop-b-gh-webhook.service")
                .contains("\nRequires=the-loop-b-gh-webhook.socket\n")
        );
        assert!(text("the-loop-b-poller.service").contains("\nPartOf=the-loop-b.target\n"));
    }

    #[test]
    fn the_shipped_units_are_those_of_a_packaged_default_install() {
        let setting = Setting::read(SHIPPED[1].1).unwrap();
        let home = home().unwrap();
        assert_eq!(setting.config, home.join(".the-loop/cli-config.yaml"));
        for (unit, (name, shipped)) in rendered("", &setting).iter().zip(SHIPPED) {
            assert_eq!(unit.name, name);
            assert_eq!(
                unit.text,
                NOTICE.to_owned() + &shipped.replace("%h", home.to_str().unwrap())
            );
        }
    }
}
