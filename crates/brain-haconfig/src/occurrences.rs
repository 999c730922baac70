//! Which lines of a folder's YAML put a word into which definitions.

use std::collections::BTreeMap;
use std::path::Path;

use brain_policy::Entity;
use brain_policy::internal::SECRETS_FILE;

use crate::error::ConfigError;
use crate::files::Files;
use crate::reading::{Sources, read_folder};

/// Some lines of one file that all end up in the same definitions.
#[derive(Debug)]
pub struct Occurrences {
    /// Relative to the config folder.
    pub file: String,
    /// The lines, from 0 and in order.
    pub lines: Vec<usize>,
    /// More than one if they share the lines, through an anchor, an include or a blueprint.
    pub definitions: Vec<Entity>,
}

/// Finds the definitions that each of some lines belongs to. `mark` is given a line and a suffix, and
/// returns the line with the suffix after each word that is sought. The folder is then read with
/// those lines, which shows where each suffix lands. `texts` stand in for what is on disk.
pub fn occurrences(
    folder: &Path,
    texts: &BTreeMap<String, String>,
    mark: impl Fn(&str, &str) -> String,
) -> Result<Vec<Occurrences>, ConfigError> {
    let disk = Files::new(folder)?;
    let with = |texts: &BTreeMap<String, String>| {
        disk.with(texts.iter().map(|(file, text)| (disk.root().join(file), Some(text.as_str()))))
    };
    let reading = disk.with(std::iter::empty());
    read_folder(&reading, Sources::Skip)?;
    let is_yaml = |path: &&std::path::PathBuf| {
        path.extension().is_some_and(|it| it == "yaml" || it == "yml")
            && !path.ends_with(SECRETS_FILE)
    };
    let planned = with(texts);
    let mut marked = texts.clone();
    let mut places = Vec::new();
    for path in reading.into_consulted().iter().filter(is_yaml) {
        let file = disk.name(path);
        let known = places.len();
        let mut text = String::new();
        let original = planned.text(path)?.unwrap_or_default();
        for (number, line) in original.split_inclusive('\n').enumerate() {
            let suffix = format!("_brain{}mark", places.len());
            let new = mark(line, &suffix);
            if new != line {
                places.push((file.clone(), number, suffix));
            }
            text += &new;
        }
        if places.len() > known {
            marked.insert(file, text);
        }
    }
    let entities = read_folder(&with(&marked), Sources::Skip)?.inventory.entities;
    let defined: Vec<_> =
        entities.iter().filter_map(|it| Some((it, it.config.as_ref()?.to_string()))).collect();
    let mut found = Vec::<Occurrences>::new();
    for (file, line, suffix) in places {
        let holding = defined.iter().filter(|(_, config)| config.contains(&suffix));
        let definitions: Vec<_> = holding.map(|(entity, _)| (*entity).clone()).collect();
        match found.iter_mut().find(|it| it.file == file && it.definitions == definitions) {
            Some(same) => same.lines.push(line),
            None if definitions.is_empty() => {}
            None => found.push(Occurrences { file, lines: vec![line], definitions }),
        }
    }
    Ok(found)
}
