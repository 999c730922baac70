//! Builds one YAML document from the parser's events.

use std::collections::HashMap;
use std::path::Path;

use granit_parser::{Event, Parser, ScalarStyle};
use serde_json::{Map, Value};

use super::{Loader, MAX_DEPTH, Sized, scalar};
use crate::ConfigError;

/// A list or map that has not ended yet.
struct Open {
    anchor: usize,
    contents: Contents,
    /// The loader's count of values when it began.
    began_at: usize,
    depth: usize,
}

enum Contents {
    List(Vec<Value>),
    Map { own: Map<String, Value>, merged: Vec<Value>, key: Option<Key> },
}

enum Key {
    Name(String),
    /// The merge key, `<<`.
    Merge,
}

impl Loader<'_> {
    pub(super) fn parse(&mut self, text: &str, file: &Path) -> Result<Sized, ConfigError> {
        let mut stack: Vec<Open> = Vec::new();
        let mut anchors: HashMap<usize, Sized> = HashMap::new();
        let mut document = None;
        for event in Parser::new_from_str(text) {
            let (event, span) = event
                .map_err(|error| ConfigError::at(file, error.marker().line(), error.info()))?;
            let line = span.start.line();
            let failed = |cause: &str| ConfigError::at(file, line, cause);
            let mut open = |anchor, contents| {
                stack.push(Open { anchor, contents, began_at: self.values, depth: 0 })
            };
            let (finished, anchor, is_merge) = match event {
                Event::DocumentStart { .. } if document.is_some() => {
                    return Err(failed(
                        "a second document begins here, and Home Assistant reads one to a file",
                    ));
                }
                Event::SequenceStart { tag: Some(tag), .. }
                | Event::MappingStart { tag: Some(tag), .. }
                    if tag.core_suffix().is_none() =>
                {
                    return Err(failed(&format!(
                        "the tag {} can't be put on a list or a map",
                        tag.original()
                    )));
                }
                Event::SequenceStart { anchor_id, .. } => {
                    open(anchor_id, Contents::List(Vec::new()));
                    continue;
                }
                Event::MappingStart { anchor_id, .. } => {
                    open(
                        anchor_id,
                        Contents::Map { own: Map::new(), merged: Vec::new(), key: None },
                    );
                    continue;
                }
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                    let Some(Open { anchor, contents, began_at, depth }) = stack.pop() else {
                        continue;
                    };
                    self.count(1, file, line)?;
                    let value = contents.finish().map_err(failed)?;
                    (Sized { value, size: self.values - began_at, depth: depth + 1 }, anchor, false)
                }
                Event::Alias { anchor_id, .. } => {
                    let original = anchors
                        .get(&anchor_id)
                        .ok_or_else(|| failed("this alias is inside its own anchor"))?;
                    self.count(original.size, file, line)?;
                    (original.clone(), 0, false)
                }
                Event::Scalar { value, style, anchor_id, tag, .. } => {
                    let plain = matches!(style, ScalarStyle::Plain { .. });
                    let finished = match tag.as_ref().map(|tag| (tag.core_suffix(), tag)) {
                        Some((None, tag)) => self.tagged(&tag.original(), &value, file, line)?,
                        Some((Some("str"), _)) => self.leaf(value.as_ref().into(), file, line)?,
                        None if !plain => self.leaf(value.as_ref().into(), file, line)?,
                        _ => self.leaf(scalar::resolve(&value), file, line)?,
                    };
                    (finished, anchor_id, plain && value == "<<")
                }
                _ => continue,
            };
            if finished.depth + stack.len() > MAX_DEPTH {
                return Err(failed(&format!("it is nested more than {MAX_DEPTH} levels deep")));
            }
            if anchor != 0 {
                self.count(finished.size, file, line)?;
                anchors.insert(anchor, finished.clone());
            }
            match stack.last_mut() {
                Some(parent) => parent.add(finished, is_merge).map_err(failed)?,
                None => document = Some(finished),
            }
        }
        Ok(document.unwrap_or_default())
    }
}

impl Open {
    fn add(&mut self, item: Sized, is_merge: bool) -> Result<(), &'static str> {
        self.depth = self.depth.max(item.depth);
        match &mut self.contents {
            Contents::List(items) => items.push(item.value),
            Contents::Map { own, merged, key } => match (key.take(), item.value) {
                (Some(Key::Name(name)), value) => drop(own.insert(name, value)),
                // Of several maps merged at once, the first wins.
                (Some(Key::Merge), Value::Array(maps)) => merged.extend(maps.into_iter().rev()),
                (Some(Key::Merge), map) => merged.push(map),
                (None, _) if is_merge => *key = Some(Key::Merge),
                (None, Value::String(name)) => *key = Some(Key::Name(name)),
                (None, input) if super::input_name(&input).is_some() => {
                    *key = super::input_name(&input)
                        .map(|name| Key::Name(format!("{} {name}", super::INPUT)));
                }
                (None, Value::Array(_) | Value::Object(_)) => {
                    return Err(
                        "a list or a map can't be a key; if this is a template, put it in quotes",
                    );
                }
                (None, other) => *key = Some(Key::Name(other.to_string())),
            },
        }
        Ok(())
    }
}

impl Contents {
    fn finish(self) -> Result<Value, &'static str> {
        let (own, merged) = match self {
            Self::List(items) => return Ok(items.into()),
            Self::Map { own, merged, .. } if merged.is_empty() => return Ok(own.into()),
            Self::Map { own, merged, .. } => (own, merged),
        };
        let mut all = Map::new();
        for map in merged {
            match map {
                Value::Object(map) => all.extend(map),
                // The keys of a file that is missing are not known.
                unknown if unknown == brain_policy::UNKNOWN_VALUE => {
                    all.insert(brain_policy::UNKNOWN_VALUE.into(), unknown);
                }
                _ => return Err("`<<` takes a map or a list of maps"),
            }
        }
        all.extend(own);
        Ok(all.into())
    }
}
