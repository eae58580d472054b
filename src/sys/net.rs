//! How every HTTP client is set up.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use reqwest::blocking::ClientBuilder;
use reqwest::header::HeaderMap;
use reqwest::{Certificate, NoProxy, Proxy};
use url::Url;

use crate::config::Config;
use crate::model::{self, Error, Result, Time, VERSION};
use crate::store::file;

const CONNECT_DEADLINE: Duration = Duration::from_secs(10);
const CA_VARIABLES: [&str; 2] = ["SSL_CERT_FILE", "SSL_CERT_DIR"];

pub fn is_loopback(url: &Url) -> bool {
    url.host_str().is_some_and(model::is_loopback)
}

/// A client panics without a TLS provider. A second call finds one installed, which is fine.
#[expect(deprecated, reason = "aws-lc, the other provider, would need cmake and double the build")]
pub fn install_tls() {
    rustls::crypto::ring::default_provider().install_default().ok();
}

/// The proxy and CA variables of the env file. reqwest finds those of the environment by itself.
#[derive(Clone, Default, PartialEq)]
pub struct Network(BTreeMap<String, String>);

impl Network {
    pub fn of(config: &Config) -> Self {
        Self(config.saved_network_variables())
    }

    /// A blocking client for the service at `base`, on which every call ends within `deadline`.
    pub fn client(&self, base: &Url, deadline: Duration) -> Result<ClientBuilder> {
        Ok(ClientBuilder::from(self.async_client(base)?)
            .connect_timeout(CONNECT_DEADLINE.min(deadline))
            .timeout(deadline))
    }

    /// Loopback skips the proxy, and plain HTTP there skips loading the system's certificates.
    pub fn async_client(&self, base: &Url) -> Result<reqwest::ClientBuilder> {
        install_tls();
        let mut builder = reqwest::Client::builder().user_agent(format!("the-loop/{VERSION}"));
        if is_loopback(base) && base.scheme() == "http" {
            return Ok(builder.no_proxy().tls_certs_only([]));
        }
        if is_loopback(base) {
            builder = builder.no_proxy();
        } else if self.0.keys().any(|name| name.to_ascii_uppercase().ends_with("_PROXY")) {
            builder = self.proxies()?.into_iter().fold(builder.no_proxy(), |to, it| to.proxy(it));
        }
        if CA_VARIABLES.iter().any(|name| self.0.contains_key(*name)) {
            builder = builder.tls_certs_only(self.certificates()?);
        }
        Ok(builder)
    }

    /// The env file beats the environment, and upper case beats lower.
    fn value(&self, name: &str) -> Option<String> {
        let names = [name.to_owned(), name.to_ascii_lowercase()];
        let saved = names.iter().find_map(|name| self.0.get(name).cloned());
        let inherited = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        saved.or_else(|| names.iter().find_map(inherited))
    }

    fn proxies(&self) -> Result<Vec<Proxy>> {
        let exempt = self.value("NO_PROXY").and_then(|hosts| NoProxy::from_string(&hosts));
        let proxy = |name, make: fn(String) -> reqwest::Result<Proxy>| {
            // The value is not repeated, since it may hold a password.
            let invalid = |_| Error::config(format!("{name} is no address like http://host:3128"));
            Some(make(self.value(name)?).map(|it| it.no_proxy(exempt.clone())).map_err(invalid))
        };
        let all = [
            proxy("HTTPS_PROXY", Proxy::https),
            proxy("HTTP_PROXY", Proxy::http),
            proxy("ALL_PROXY", Proxy::all),
        ];
        all.into_iter().flatten().collect()
    }

    fn certificates(&self) -> Result<Vec<Certificate>> {
        let [file, folders] = CA_VARIABLES.map(|name| self.value(name));
        let mut files = Vec::from_iter(file.map(PathBuf::from));
        for folder in folders.iter().flat_map(std::env::split_paths) {
            files.extend(file::list(&folder)?.into_iter().map(|name| folder.join(name)));
        }
        // As in OpenSSL, a file that holds no certificate is passed over.
        let read = |file| Certificate::from_pem_bundle(&std::fs::read(file).ok()?).ok();
        let found = Vec::from_iter(files.iter().filter_map(read).flatten());
        if found.is_empty() {
            return Err(Error::config(
                "SSL_CERT_FILE and SSL_CERT_DIR lead to no certificate; check the paths in the env file",
            ));
        }
        Ok(found)
    }
}

/// A call that got no answer. The URL is left out, since one can hold a secret.
pub fn unreachable(service: &str, error: reqwest::Error) -> Error {
    let mut cause: &dyn std::error::Error = &error.without_url();
    while let Some(deeper) = cause.source() {
        cause = deeper;
    }
    Error::unavailable(format!("{service} did not answer: {cause}"))
}

/// When the answer was made, by the server's clock.
pub fn server_time(headers: &HeaderMap) -> Option<Time> {
    let parsed =
        jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(headers.get("date")?.as_bytes());
    Some(Time::from_seconds(parsed.ok()?.as_second()))
}
