//! What the sections are declared with.

/// Declares a block of the file, with each key's default beside it.
macro_rules! section {
    (
        $(#[$meta:meta])*
        pub struct $name:ident {
            $( $(#[$field_meta:meta])* $vis:vis $field:ident: $kind:ty $(= $default:expr)? ),* $(,)?
        }
    ) => {
        #[derive(Clone, Debug, PartialEq, serde::Deserialize, serde::Serialize, schemars::JsonSchema)]
        #[serde(default, rename_all = "camelCase")]
        #[schemars(deny_unknown_fields)]
        $(#[$meta])*
        pub struct $name {
            $( $(#[$field_meta])* $vis $field: $kind, )*
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $( $field: section!(@default $($default)?), )* }
            }
        }
    };
    (@default) => { Default::default() };
    (@default $default:expr) => { $default };
}

/// Declares a key that takes one of a few words. The first is the default.
macro_rules! choice {
    (pub enum $name:ident { $first:ident = $first_word:literal $(, $variant:ident = $word:literal)* $(,)? }) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize, serde::Serialize, schemars::JsonSchema)]
        pub enum $name {
            #[default]
            #[serde(rename = $first_word)]
            $first,
            $( #[serde(rename = $word)] $variant, )*
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(match self {
                    Self::$first => $first_word,
                    $( Self::$variant => $word, )*
                })
            }
        }
    };
}

pub(super) use {choice, section};

/// A list entry that may be written as a bare name.
#[derive(Clone, Debug, PartialEq, serde::Deserialize, serde::Serialize, schemars::JsonSchema)]
#[serde(untagged)]
pub(super) enum NameOr<T> {
    Name(String),
    Map(T),
}

pub(super) fn names_or_maps<'de, D, T>(deserializer: D) -> Result<Vec<T>, D::Error>
where
    D: serde::Deserializer<'de>,
    T: serde::Deserialize<'de> + From<String>,
{
    let entries: Vec<NameOr<T>> = serde::Deserialize::deserialize(deserializer)?;
    let expand = |entry| match entry {
        NameOr::Name(name) => T::from(name),
        NameOr::Map(map) => map,
    };
    Ok(entries.into_iter().map(expand).collect())
}

pub(super) fn strings(words: &[&str]) -> Vec<String> {
    words.iter().map(|word| word.to_string()).collect()
}
