//! The proxy through which this machine itself reaches others.

use std::collections::BTreeMap;

use hyper::Uri;
use hyper_util::client::proxy::matcher::Matcher;

use crate::model::{Endpoint, HostRefusal};

pub struct OperatorsProxy {
    pub variable: String,
    pub endpoint: Endpoint,
    /// The header line with its credentials, or nothing.
    pub login: String,
}

impl OperatorsProxy {
    /// The one that `variables` give for `target`, if any.
    pub fn choose(
        variables: &BTreeMap<String, String>,
        target: &Endpoint,
        is_tunnel: bool,
    ) -> Result<Option<Self>, HostRefusal> {
        let set = |name: &str| {
            let found = [name, &name.to_lowercase()].map(|it| variables.get_key_value(it));
            found.into_iter().flatten().find(|(_, value)| !value.trim().is_empty())
        };
        let name = if is_tunnel && target.port != 80 { "HTTPS_PROXY" } else { "HTTP_PROXY" };
        let Some((variable, address)) = set(name).or_else(|| set("ALL_PROXY")) else {
            return Ok(None);
        };
        let unusable = || HostRefusal::UnusableProxy(variable.clone());
        let uri: Uri = format!("http://{target}").parse().map_err(|_| unusable())?;
        let exempt = set("NO_PROXY").map_or("", |(_, hosts)| hosts.trim());
        let through =
            |proxy: &str| Matcher::builder().all(proxy).no(exempt).build().intercept(&uri);
        // The matcher answers alike for an exempt host and for an address that it can't read.
        if target.is_localhost() || exempt == "*" || through("readable").is_none() {
            return Ok(None);
        }
        let proxy = through(address.trim()).filter(|it| it.uri().scheme_str() == Some("http"));
        let proxy = proxy.ok_or_else(unusable)?;
        let endpoint =
            proxy.uri().authority().and_then(|it| Endpoint::parse(it.as_str(), Some(80)));
        let login = proxy.basic_auth().and_then(|value| value.to_str().ok());
        Ok(Some(Self {
            variable: variable.clone(),
            endpoint: endpoint.ok_or_else(unusable)?,
            login: login.map(|it| format!("Proxy-Authorization: {it}\r\n")).unwrap_or_default(),
        }))
    }

    pub fn refusal(&self, status: u16) -> HostRefusal {
        HostRefusal::ByProxy(self.variable.clone(), status)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(variables: &str, target: &str) -> Result<Option<String>, HostRefusal> {
        let pairs = variables.split(' ').filter_map(|pair| pair.split_once('='));
        let variables = pairs.map(|(name, value)| (name.into(), value.into())).collect();
        let proxy = OperatorsProxy::choose(&variables, &target.parse().unwrap(), true)?;
        Ok(proxy.map(|it| it.endpoint.to_string()))
    }

    #[test]
    fn the_variables_are_read_as_other_programs_read_them() {
        for (variables, target, proxy) in [
            ("HTTPS_PROXY=http://p:1 HTTP_PROXY=http://q:2", "a.example:443", Some("p:1")),
            ("HTTPS_PROXY=http://p:1 HTTP_PROXY=http://q:2", "a.example:80", Some("q:2")),
            ("HTTPS_PROXY= https_proxy=p:1", "a.example:443", Some("p:1")),
            ("all_proxy=http://me:pw@p/", "a.example:22", Some("p:80")),
            ("HTTP_PROXY=http://q:2", "a.example:443", None),
            ("ALL_PROXY=p:1", "localhost:5432", None),
            ("ALL_PROXY=p:1 no_proxy=b.test,.example", "a.example:443", None),
            ("ALL_PROXY=p:1 NO_PROXY=10.0.0.0/8", "10.1.2.3:443", None),
            ("ALL_PROXY=p:1 NO_PROXY=*", "10.1.2.3:443", None),
            ("ALL_PROXY=socks5://p:1 NO_PROXY=a.example", "a.example:443", None),
        ] {
            assert_eq!(chosen(variables, target), Ok(proxy.map(String::from)), "{variables}");
        }
    }

    #[test]
    fn a_proxy_that_cannot_be_used_is_never_gone_around() {
        for address in ["socks5h://p:1", "https://p:1", "ftp://p", "http://", "http://p:port"] {
            let refusal = HostRefusal::UnusableProxy("https_proxy".into());
            assert_eq!(chosen(&format!("https_proxy={address}"), "a.example:443"), Err(refusal));
        }
    }
}
