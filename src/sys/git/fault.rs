//! Why git could not use a remote. It exits 128 for all of these, so only its words tell.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RemoteFault {
    /// The host, or the proxy, does not resolve or does not answer.
    NoAnswer,
    Certificate,
    HostKey,
    /// The host answered, and refused the credentials or hid the repository.
    Denied,
    Other,
}

impl RemoteFault {
    pub(super) fn of(said: &str) -> Self {
        const SIGNS: [(RemoteFault, &[&str]); 4] = [
            (RemoteFault::HostKey, &["host key verification failed"]),
            (RemoteFault::Certificate, &["certificate", "cafile"]),
            (
                RemoteFault::NoAnswer,
                &[
                    "could not resolve",
                    "failed to connect",
                    "connect to host",
                    "timed out",
                    "connect tunnel failed",
                    "from proxy after connect",
                ],
            ),
            (
                RemoteFault::Denied,
                &[
                    "authentication failed",
                    "could not read username",
                    "permission denied (",
                    "repository not found",
                    "' not found",
                    "returned error: 403",
                ],
            ),
        ];
        let said = said.to_ascii_lowercase();
        let found = SIGNS.iter().find(|(_, signs)| signs.iter().any(|sign| said.contains(sign)));
        found.map_or(Self::Other, |(fault, _)| *fault)
    }

    pub(super) fn advice(self) -> Option<&'static str> {
        Some(match self {
            Self::NoAnswer => "check the host's name, the network and HTTPS_PROXY",
            Self::Certificate => "name your CA's file in git's http.sslCAInfo or GIT_SSL_CAINFO",
            Self::HostKey => "add the host's key to known_hosts",
            Self::Denied => {
                "check the repository's name, and that the token or SSH key may read it"
            }
            Self::Other => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::RemoteFault::{self, *};

    #[test]
    fn only_a_refusal_is_blamed_on_credentials() {
        for (said, fault) in [
            ("fatal: unable to access 'https://h/a/b.git/': Could not resolve host: h", NoAnswer),
            ("fatal: unable to access 'https://h/a/b.git/': Could not resolve proxy: p", NoAnswer),
            ("ssh: Could not resolve hostname h: Name or service not known", NoAnswer),
            ("ssh: connect to host h port 22: Connection refused", NoAnswer),
            ("SSL certificate problem: self-signed certificate", Certificate),
            ("Host key verification failed.\nfatal: Could not read from remote", HostKey),
            ("git@h: Permission denied (publickey).", Denied),
            ("fatal: repository 'https://h/a/b.git/' not found", Denied),
            ("fatal: could not create work tree dir 'b': Permission denied", Other),
        ] {
            assert_eq!(RemoteFault::of(said), fault, "{said}");
        }
    }
}
