//! How every HTTP client is set up.

use std::time::Duration;

use reqwest::blocking::{Client, ClientBuilder};
use url::{Host, Url};

use crate::model::{Error, VERSION};

const CONNECT_DEADLINE: Duration = Duration::from_secs(10);

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        Some(Host::Domain(name)) => name == "localhost",
        None => false,
    }
}

/// reqwest panics without a TLS provider. A second call finds one installed, which is fine.
#[expect(deprecated, reason = "aws-lc, the other provider, would need cmake and double the build")]
pub fn install_tls() {
    rustls::crypto::ring::default_provider().install_default().ok();
}

/// A blocking client for the service at `base`, on which every call ends within `deadline`.
/// Loopback skips the proxy, and plain HTTP there skips loading the system's certificates.
pub fn client(base: &Url, deadline: Duration) -> ClientBuilder {
    install_tls();
    let mut builder = Client::builder()
        .user_agent(format!("the-loop/{VERSION}"))
        .connect_timeout(CONNECT_DEADLINE.min(deadline))
        .timeout(deadline);
    if is_loopback(base) {
        builder = builder.no_proxy();
        if base.scheme() == "http" {
            builder = builder.tls_certs_only([]);
        }
    }
    builder
}

/// A call that got no answer. The URL is left out, since one can hold a secret.
pub fn unreachable(service: &str, error: reqwest::Error) -> Error {
    let mut cause: &dyn std::error::Error = &error.without_url();
    while let Some(deeper) = cause.source() {
        cause = deeper;
    }
    Error::unavailable(format!("{service} did not answer: {cause}"))
}
