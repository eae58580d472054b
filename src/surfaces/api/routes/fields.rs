//! Optional fields of a request.

/// The Python release's clients send an empty text for "not given".
pub fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.is_empty())
}
