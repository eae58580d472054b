//! A system's webhooks, which are believed only as to where there is news.

use hmac::{Hmac, Mac};
use hyper::HeaderMap;
use secrecy::{ExposeSecret, SecretString};
use sha2::Sha256;

use crate::config::Config;
use crate::model::{ItemRef, Repo, Result};

pub trait Hooks: Sync {
    /// Whether it claims to come from this system.
    fn is_sender(&self, hook: &Delivery) -> bool;

    fn is_signed(&self, hook: &Delivery, secret: &SecretString) -> bool;

    /// The kind of event and the delivery's id, for the event log.
    fn names<'a>(&self, hook: &Delivery<'a>) -> (&'a str, &'a str);

    /// Where there is news, among what the config declares.
    fn topics(&self, hook: &Delivery, config: &Config) -> Result<Vec<Topic>>;

    /// A path that it may be posted to besides the receiver's own.
    fn own_path(&self) -> Option<&str> {
        None
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Topic {
    pub repo: Repo,
    /// To be read even if no list shows it as changed.
    pub item: Option<ItemRef>,
}

pub struct Delivery<'a> {
    pub headers: &'a HeaderMap,
    pub body: &'a [u8],
}

impl<'a> Delivery<'a> {
    /// Empty if it is missing.
    pub fn header(&self, name: &str) -> &'a str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    /// Whether the header is `prefix`, then the body's HMAC-SHA256 in hex. It takes constant time.
    pub fn has_hmac(&self, header: &str, prefix: &str, secret: &SecretString) -> bool {
        let Some(Ok(claimed)) = self.header(header).strip_prefix(prefix).map(hex::decode) else {
            return false;
        };
        let mac = Hmac::<Sha256>::new_from_slice(secret.expose_secret().as_bytes())
            .expect("HMAC takes a key of any length");
        mac.chain_update(self.body).verify_slice(&claimed).is_ok()
    }

    /// A hook set to the form encoding sends its JSON in the `payload` field.
    pub fn json_of(body: &[u8]) -> std::borrow::Cow<'_, [u8]> {
        if body.trim_ascii_start().starts_with(b"{") {
            return body.into();
        }
        let field = body.split(|byte| *byte == b'&').find_map(|it| it.strip_prefix(b"payload="));
        field.map_or(body.into(), |json| form_decoded(json).into())
    }
}

/// The `url` crate would copy the megabytes twice.
fn form_decoded(mut rest: &[u8]) -> Vec<u8> {
    let (mut decoded, mut escaped) = (Vec::with_capacity(rest.len()), [0]);
    loop {
        let byte;
        (byte, rest) = match rest {
            [] => return decoded,
            [b'%', high, low, rest @ ..]
                if hex::decode_to_slice([*high, *low], &mut escaped).is_ok() =>
            {
                (escaped[0], rest)
            }
            [b'+', rest @ ..] => (b' ', rest),
            [byte, rest @ ..] => (*byte, rest),
        };
        decoded.push(byte);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_form_is_decoded_as_the_url_crate_does() {
        for form in
            ["payload=%7B%22a%22:+%22%C3%a9%2B=%26%22%7D", "a=1&payload=%%4+%zz%4&b", "payload="]
        {
            let mut fields = url::form_urlencoded::parse(form.as_bytes());
            let (_, json) = fields.find(|(name, _)| name == "payload").unwrap();
            assert_eq!(Delivery::json_of(form.as_bytes()), json.as_bytes(), "{form}");
        }
    }

    #[test]
    fn only_the_published_vector_verifies() {
        let verify = |body, claimed: &str| {
            let headers = HeaderMap::from_iter([("x".parse().unwrap(), claimed.parse().unwrap())]);
            let secret = SecretString::from("It's a Secret to Everybody");
            Delivery { headers: &headers, body }.has_hmac("x", "sha256=", &secret)
        };
        let good = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
        assert!(verify(b"Hello, World!", good));
        assert!(!verify(b"Hello, World?", good));
        for bad in ["", "sha256=", &good[..good.len() - 2], &good[7..], "sha256=zz"] {
            assert!(!verify(b"Hello, World!", bad), "{bad}");
        }
    }
}
