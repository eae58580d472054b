//! A YAML document as a tree of bounded size that remembers how each scalar was spelled.

use std::cell::Cell;
use std::collections::HashSet;
use std::fmt;

use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

/// How deep maps and lists may nest.
pub const MAX_DEPTH: usize = 32;
/// How many keys and values a document may hold once its aliases are expanded.
const MAX_NODES: usize = 50_000;
/// How much text it may hold once its aliases are expanded.
const MAX_EXPANDED_BYTES: usize = 1024 * 1024;

#[derive(Clone, Debug, PartialEq)]
pub enum Node {
    Null,
    /// `+1` and `1.10` are numbers to YAML, but a key that wants text gets what was written.
    Scalar {
        value: Value,
        spelling: String,
    },
    List(Vec<Node>),
    Map(Vec<(String, Node)>),
}

impl Node {
    pub fn to_json(&self) -> Value {
        match self {
            Self::Null => Value::Null,
            Self::Scalar { value, .. } => value.clone(),
            Self::List(items) => items.iter().map(Self::to_json).collect(),
            Self::Map(entries) => {
                entries.iter().map(|(key, node)| (key.clone(), node.to_json())).collect()
            }
        }
    }

    /// Replaces each `<<` by the entries that it names. A map's own keys win, then earlier sources.
    pub(super) fn apply_merges(&mut self) -> Result<(), &'static str> {
        let entries = match self {
            Self::Map(entries) => entries,
            Self::List(items) => return items.iter_mut().try_for_each(Self::apply_merges),
            _ => return Ok(()),
        };
        entries.iter_mut().try_for_each(|(_, node)| node.apply_merges())?;
        let Some(at) = entries.iter().position(|(key, _)| key == "<<") else {
            return Ok(());
        };
        let sources = match entries.remove(at).1 {
            Self::List(sources) => sources,
            source => vec![source],
        };
        let mut taken: HashSet<String> = entries.iter().map(|(key, _)| key.clone()).collect();
        for source in sources {
            let Self::Map(merged) = source else {
                return Err("`<<` must name a map or a list of maps");
            };
            entries.extend(merged.into_iter().filter(|(key, _)| taken.insert(key.clone())));
        }
        Ok(())
    }
}

pub(super) fn too_deep() -> String {
    format!("nested more than {MAX_DEPTH} levels deep")
}

pub(super) fn read(text: &str) -> Result<Node, serde_yaml::Error> {
    let spent = Cell::new((0, 0));
    let mut node =
        Reader { spent: &spent, depth: 0 }.deserialize(serde_yaml::Deserializer::from_str(text))?;
    // The parser gives a scalar's type or its text, never both; knowing the shape, ask again.
    SpellingReader { node: &mut node, spent: &spent }
        .deserialize(serde_yaml::Deserializer::from_str(text))?;
    Ok(node)
}

/// Nodes and bytes of text read so far.
type Spent = Cell<(usize, usize)>;

fn spend<E: de::Error>(spent: &Spent, more_nodes: usize, more_bytes: usize) -> Result<(), E> {
    let (nodes, bytes) = (spent.get().0 + more_nodes, spent.get().1 + more_bytes);
    spent.set((nodes, bytes));
    if nodes > MAX_NODES || bytes > MAX_EXPANDED_BYTES {
        let kib = MAX_EXPANDED_BYTES / 1024;
        return Err(E::custom(format!(
            "more than {MAX_NODES} values or {kib} KiB with aliases expanded"
        )));
    }
    Ok(())
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    spent: &'a Spent,
    depth: usize,
}

impl Reader<'_> {
    fn inside<E: de::Error>(self) -> Result<Self, E> {
        if self.depth == MAX_DEPTH {
            return Err(E::custom(too_deep()));
        }
        Ok(Self { depth: self.depth + 1, ..self })
    }
}

fn unspelled(value: impl Into<Value>) -> Node {
    Node::Scalar { value: value.into(), spelling: String::new() }
}

impl<'de> DeserializeSeed<'de> for Reader<'_> {
    type Value = Node;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Node, D::Error> {
        spend(self.spent, 1, 0)?;
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Reader<'_> {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("plain YAML")
    }

    fn visit_none<E>(self) -> Result<Node, E> {
        Ok(Node::Null)
    }

    fn visit_unit<E>(self) -> Result<Node, E> {
        Ok(Node::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Node, E> {
        Ok(unspelled(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Node, E> {
        Ok(unspelled(value))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Node, E> {
        Ok(unspelled(value))
    }

    fn visit_i128<E>(self, value: i128) -> Result<Node, E> {
        Ok(unspelled(value as f64))
    }

    fn visit_u128<E>(self, value: u128) -> Result<Node, E> {
        Ok(unspelled(value as f64))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Node, E> {
        Ok(unspelled(value))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Node, E> {
        spend(self.spent, 0, text.len())?;
        Ok(Node::Scalar { value: text.into(), spelling: text.into() })
    }

    fn visit_enum<A: de::EnumAccess<'de>>(self, _: A) -> Result<Node, A::Error> {
        Err(de::Error::custom("a value that starts with `!` is a YAML tag, which is not supported"))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Node, A::Error> {
        let inside = self.inside()?;
        let mut items = Vec::new();
        while let Some(item) = list.next_element_seed(inside)? {
            items.push(item);
        }
        Ok(Node::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Node, A::Error> {
        let inside = self.inside()?;
        let (mut entries, mut seen) = (Vec::new(), HashSet::new());
        while let Some(key) = map.next_key_seed(NewKey(&mut seen))? {
            spend(self.spent, 1, key.len())?;
            entries.push((key, map.next_value_seed(inside)?));
        }
        Ok(Node::Map(entries))
    }
}

/// Refuses a repeated key while the parser is still on it, so that the error has its line.
struct NewKey<'a>(&'a mut HashSet<String>);

impl<'de> DeserializeSeed<'de> for NewKey<'_> {
    type Value = String;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<String, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl Visitor<'_> for NewKey<'_> {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_str<E: de::Error>(self, key: &str) -> Result<String, E> {
        if !self.0.insert(key.to_string()) {
            return Err(E::custom(format!("`{key}` is set twice")));
        }
        Ok(key.to_string())
    }
}

/// Fills in the spelling of the numbers and booleans under a node.
struct SpellingReader<'a> {
    node: &'a mut Node,
    spent: &'a Spent,
}

impl<'de> DeserializeSeed<'de> for SpellingReader<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        match self.node {
            Node::Scalar { value, spelling } if !value.is_string() => {
                *spelling = String::deserialize(deserializer)?;
                spend(self.spent, 0, spelling.len())
            }
            Node::List(_) | Node::Map(_) => deserializer.deserialize_any(self),
            _ => de::IgnoredAny::deserialize(deserializer).map(drop),
        }
    }
}

impl<'de> Visitor<'de> for SpellingReader<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("what the first reading found")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        if let Node::List(items) = self.node {
            for node in items {
                list.next_element_seed(SpellingReader { node, spent: self.spent })?;
            }
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        if let Node::Map(entries) = self.node {
            for (_, node) in entries {
                map.next_key::<de::IgnoredAny>()?;
                map.next_value_seed(SpellingReader { node, spent: self.spent })?;
            }
        }
        Ok(())
    }
}
