//! `X-Hub-Signature-256`.

use hmac::{Hmac, Mac};
use secrecy::{ExposeSecret, SecretString};
use sha2::Sha256;

/// Whether `header` is the HMAC of the raw `body`. The comparison takes constant time.
pub fn verify(secret: &SecretString, body: &[u8], header: &str) -> bool {
    let Some(Ok(claimed)) = header.strip_prefix("sha256=").map(hex::decode) else {
        return false;
    };
    let mac = Hmac::<Sha256>::new_from_slice(secret.expose_secret().as_bytes())
        .expect("HMAC takes a key of any length");
    mac.chain_update(body).verify_slice(&claimed).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_githubs_published_vector_verifies() {
        let secret = SecretString::from("It's a Secret to Everybody");
        let good = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
        assert!(verify(&secret, b"Hello, World!", good));
        assert!(!verify(&secret, b"Hello, World?", good));
        for bad in ["", "sha256=", &good[..good.len() - 2], &good[7..], "sha256=zz"] {
            assert!(!verify(&secret, b"Hello, World!", bad), "{bad}");
        }
    }
}
