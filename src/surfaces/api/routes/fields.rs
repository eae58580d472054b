//! Optional fields of a request.

/// The Python release's clients send an empty text for "not given".
pub fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.is_empty())
}

/// Who is named in the record when the caller names nobody.
pub fn actor(named: &Option<String>) -> &str {
    given(named).unwrap_or("operator")
}
