//! Short tokens that are safe in a path.

/// A short, stable digest, for names that must be unique and safe in a path.
pub fn digest(text: &str) -> String {
    use sha2::Digest;
    hex::encode(&sha2::Sha256::digest(text)[..12])
}

/// A fresh random token of 16 hex digits.
pub fn nonce() -> String {
    digest(&uuid::Uuid::new_v4().to_string())[..16].to_owned()
}
