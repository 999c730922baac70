//! Where one automation, script or scene is written, and what a change redefines.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use brain_policy::Entity;
use granit_parser::{Event, Parser};

use crate::files::Files;
use crate::{ConfigError, Revised, read_files};

/// For each domain, the keys that mark a map as a definition. A definition has at least one.
const MARKS: [(&str, &[&str]); 3] = [
    ("automation", &["triggers", "trigger", "actions", "action", "use_blueprint"]),
    ("script", &["sequence", "use_blueprint"]),
    ("scene", &["entities"]),
];

/// A map or a list that has not ended yet.
#[derive(Default)]
struct Open {
    first_line: usize,
    is_map: bool,
    /// The key that it stands under.
    under: Option<String>,
    /// Keys and values in turn. A value that is no scalar is empty.
    parts: Vec<String>,
}

impl Open {
    fn get(&self, key: &str) -> Option<&str> {
        self.parts
            .as_chunks()
            .0
            .iter()
            .find(|[name, _]| name == key)
            .map(|[_, value]| value.as_str())
    }

    fn defines(&self, entity: &Entity) -> bool {
        let marks = MARKS
            .iter()
            .filter(|(domain, _)| *domain == entity.domain())
            .flat_map(|(_, keys)| *keys);
        let is_named = match (entity.domain(), entity.unique_id.as_deref()) {
            ("script", key) => key.is_some() && self.under.as_deref() == key,
            (_, Some(id)) => self.get("id") == Some(id),
            (_, None) => {
                self.get("id").is_none()
                    && entity.name.is_some()
                    && self.get("alias").or(self.get("name")) == entity.name.as_deref()
            }
        };
        self.is_map && is_named && marks.into_iter().any(|key| self.get(key).is_some())
    }
}

/// The lines, from 0, of each map in `text` that defines `entity`.
fn places_in(text: &str, entity: &Entity) -> Vec<Range<usize>> {
    let mut stack = Vec::<Open>::new();
    let mut found = Vec::new();
    let mut last_line = 0;
    for (event, span) in Parser::new_from_str(text).map_while(Result::ok) {
        let part = match event {
            Event::MappingStart { .. } | Event::SequenceStart { .. } => {
                let parent = stack.last().filter(|it| it.is_map && it.parts.len() % 2 == 1);
                let under = parent.and_then(|it| it.parts.last().cloned());
                let is_map = matches!(event, Event::MappingStart { .. });
                stack.push(Open {
                    first_line: span.start.line(),
                    is_map,
                    under,
                    parts: Vec::new(),
                });
                continue;
            }
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => {
                let ended = stack.pop().filter(|open| open.defines(entity));
                found.extend(ended.map(|open| open.first_line.saturating_sub(1)..last_line));
                String::new()
            }
            Event::Scalar { value, .. } => {
                // A block of text ends at the start of the line after it.
                let ends_early = value.ends_with('\n')
                    && span.end.line() > span.start.line()
                    && span.end.col() == 0;
                last_line = span.end.line() - usize::from(ends_early);
                value.as_ref().into()
            }
            Event::Alias { .. } => {
                last_line = span.end.line();
                String::new()
            }
            _ => continue,
        };
        if let Some(parent) = stack.last_mut() {
            parent.parts.push(part);
        }
    }
    found
}

/// The file that defines `entity`, relative to `folder`, and its lines there, from 0. `None` unless
/// there is just one such place. `texts` stand in for what is on disk.
pub fn locate(
    folder: impl AsRef<Path>,
    entity: &Entity,
    texts: &BTreeMap<String, String>,
) -> Result<Option<(String, Range<usize>)>, ConfigError> {
    let disk = Files::new(folder.as_ref())?;
    let reading = disk.with(std::iter::empty());
    read_files(&reading)?;
    let files =
        disk.with(texts.iter().map(|(path, text)| (disk.root().join(path), Some(text.as_str()))));
    let mut found = Vec::new();
    for path in reading
        .into_consulted()
        .iter()
        .filter(|path| path.extension().is_some_and(|it| it == "yaml" || it == "yml"))
    {
        let places = places_in(&files.text(path)?.unwrap_or_default(), entity);
        found.extend(places.into_iter().map(|lines| (files.name(path), lines)));
    }
    Ok(if found.len() == 1 { found.pop() } else { None })
}

/// Each entity whose definition a change alters, before and after.
pub fn redefined(
    folder: impl AsRef<Path>,
    changed: &[Revised],
) -> Result<Vec<[Option<Entity>; 2]>, ConfigError> {
    let files = Files::new(folder.as_ref())?;
    let mut both = BTreeMap::<_, [Option<Entity>; 2]>::new();
    for side in 0..2 {
        let texts = changed.iter().filter_map(|it| {
            Some((files.root().join(&it.path), it.texts.as_ref()?.get(side)?.as_deref()))
        });
        for entity in
            read_files(&files.with(texts))?.entities.into_iter().filter(|it| it.config.is_some())
        {
            let key = (
                entity.domain().to_owned(),
                entity.platform.clone(),
                entity.unique_id.clone().unwrap_or(entity.entity_id.clone()),
            );
            if let Some(place) = both.entry(key).or_default().get_mut(side) {
                *place = Some(entity);
            }
        }
    }
    let config = |entity: &Option<Entity>| entity.as_ref().map(|it| it.config.clone());
    Ok(both.into_values().filter(|[old, new]| config(old) != config(new)).collect())
}
