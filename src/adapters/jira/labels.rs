//! A label in Jira holds no space, so `the-loop: go on` is `the-loop:go-on` there.

use crate::config::Config;
use crate::model::System;

pub fn spelled(name: &str) -> String {
    System::Jira.label(name)
}

pub fn is_named(label: &str, name: &str) -> bool {
    label.eq_ignore_ascii_case(&spelled(name))
}

/// The names that the config gives a meaning.
pub struct Labels(Vec<String>);

impl Labels {
    pub fn of(config: &Config) -> Self {
        let (routing, sources) = (&config.routing, &config.polling.sources);
        let names = routing.auto_execute_labels.iter().chain(&routing.queue.priority_labels);
        Self(names.chain(sources.iter().flat_map(|it| &it.labels)).cloned().collect())
    }

    /// Jira's label as the config spells it.
    pub fn name(&self, label: &str) -> String {
        self.0.iter().find(|name| is_named(label, name)).map_or(label, String::as_str).to_owned()
    }

    pub fn names(&self, labels: &[String]) -> Vec<String> {
        labels.iter().map(|label| self.name(label)).collect()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn spaces_go_as_in_the_python_release() {
        let spelled = [" the-loop:  go on", "a : b", "loop:design"].map(super::spelled);
        assert_eq!(spelled, ["the-loop:go-on", "a-:b", "loop:design"]);
    }
}
