//! Names that are safe in a git command, whoever gave them.

/// A full name, in hex.
pub fn is_object_name(name: &str) -> bool {
    matches!(name.len(), 40 | 64) && name.bytes().all(|digit| digit.is_ascii_hexdigit())
}

/// By the rules of `git check-ref-format --branch`, so it is no option, refspec or revision.
pub(super) fn is_branch_name(name: &str) -> bool {
    let is_part =
        |part: &str| !(part.is_empty() || part.starts_with('.') || part.ends_with(".lock"));
    name.len() <= 255
        && name.split('/').all(is_part)
        && !name.starts_with('-')
        && !name.ends_with('.')
        && !matches!(name, "HEAD" | "@")
        && !["..", "@{"].iter().any(|it| name.contains(it))
        && !name.contains(|c: char| c.is_ascii_control() || " ~^:?*[\\".contains(c))
}
