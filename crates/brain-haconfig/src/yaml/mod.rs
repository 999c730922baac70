//! Home Assistant's YAML: version 1.1, with its tags for includes, secrets and inputs.

mod document;
mod scalar;

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use brain_policy::{Inventory, UNKNOWN_VALUE};
use serde_json::{Map, Value, json};

use crate::ConfigError;
use crate::files::Files;

const MAX_DEPTH: usize = 100;
const MAX_INCLUDE_DEPTH: usize = 32;
/// Values in the whole folder, once aliases and includes are expanded. Text counts by its length.
const MAX_VALUES: usize = 3_000_000;
const BYTES_PER_VALUE: usize = 64;
/// Names shown in one note about what is missing.
const MAX_NAMED: usize = 5;

/// The key of the map that stands for `!input name` until a blueprint is filled in.
pub(crate) const INPUT: &str = "!input";

pub(crate) fn input_name(value: &Value) -> Option<&str> {
    value.as_object().filter(|map| map.len() == 1)?.get(INPUT)?.as_str()
}

/// A value, with how much of the limits each copy of it takes.
#[derive(Clone, Default)]
struct Sized {
    value: Value,
    size: usize,
    depth: usize,
}

/// The names that the YAML uses and that lead to nothing.
pub(crate) struct Missing {
    /// A folder's name ends in a slash.
    pub(crate) files: BTreeSet<String>,
    pub(crate) secrets: BTreeSet<String>,
}

pub(crate) struct Loader<'f> {
    files: &'f Files,
    /// The files being read, outermost first.
    open: Vec<PathBuf>,
    loaded: HashMap<PathBuf, Option<Sized>>,
    /// The files that have been included at least once. Most are included only once, so a parsed
    /// file is cached only from its second use.
    included: BTreeSet<PathBuf>,
    values: usize,
    missing_files: BTreeSet<String>,
    missing_secrets: BTreeSet<String>,
    variables: BTreeSet<String>,
    secrets_used: BTreeSet<String>,
}

impl<'f> Loader<'f> {
    pub(crate) fn new(files: &'f Files) -> Self {
        Self {
            files,
            open: Vec::new(),
            loaded: HashMap::new(),
            included: BTreeSet::new(),
            values: 0,
            missing_files: BTreeSet::new(),
            missing_secrets: BTreeSet::new(),
            variables: BTreeSet::new(),
            secrets_used: BTreeSet::new(),
        }
    }

    pub(crate) fn root(&self) -> &Path {
        self.files.root()
    }

    /// `None` if there is no such file, which is then noted as missing.
    pub(crate) fn load(&mut self, path: &Path) -> Result<Option<Value>, ConfigError> {
        Ok(self.include(path, path, 1)?.map(|loaded| loaded.value))
    }

    /// Whether no include was missing, and none was named by the environment.
    pub(crate) fn has_read_every_file(&self) -> bool {
        self.missing_files.is_empty() && self.variables.is_empty()
    }

    /// Counts every value in `secrets.yaml` as used, for when the YAML that uses them can't be
    /// read.
    pub(crate) fn remember_every_secret(&mut self) {
        self.remember_values_of(&self.root().join("secrets.yaml"));
    }

    /// Counts every value in a file as a secret.
    pub(crate) fn remember_values_of(&mut self, path: &Path) {
        if path.exists()
            && let Ok(Some(secrets)) = self.load(path)
        {
            remember(&secrets, &mut self.secrets_used);
        }
    }

    pub(crate) fn is_secret(&self, text: &str) -> bool {
        self.secrets_used.contains(text)
    }

    pub(crate) fn into_secrets(self) -> BTreeSet<String> {
        self.secrets_used
    }

    /// Adds what was missing, and which values were secrets.
    pub(crate) fn finish(self, inventory: &mut Inventory) -> Missing {
        let notes = [
            (&self.missing_files, "Not in the folder, so treated as unknown"),
            (
                &self.missing_secrets,
                "Secrets that are not in a secrets.yaml, so treated as unknown",
            ),
            (&self.variables, "Set in Home Assistant's environment, so treated as unknown"),
        ];
        for (names, note) in notes.into_iter().filter(|(names, _)| !names.is_empty()) {
            // A missing file can hide a way in, so every one is named.
            let limit =
                if std::ptr::eq(names, &self.missing_files) { usize::MAX } else { MAX_NAMED };
            let shown: Vec<&str> = names.iter().take(limit).map(String::as_str).collect();
            let more = match names.len() - shown.len() {
                0 => String::new(),
                more => format!(" and {more} more"),
            };
            inventory.gaps.push(format!("{note}: {}{more}.", shown.join(", ")));
        }
        inventory.secrets.extend(self.secrets_used);
        Missing { files: self.missing_files, secrets: self.missing_secrets }
    }

    pub(crate) fn count(
        &mut self,
        values: usize,
        file: &Path,
        line: usize,
    ) -> Result<(), ConfigError> {
        self.values = self.values.saturating_add(values);
        if self.values > MAX_VALUES {
            let cause = format!("its aliases and includes expand to more than {MAX_VALUES} values");
            return Err(ConfigError::at(file, line, cause));
        }
        Ok(())
    }

    fn leaf(&mut self, value: Value, file: &Path, line: usize) -> Result<Sized, ConfigError> {
        let size = 1 + value.as_str().map_or(0, |text| text.len() / BYTES_PER_VALUE);
        self.count(size, file, line)?;
        Ok(Sized { value, size, depth: 0 })
    }

    fn ensure_loaded(&mut self, path: &Path, from: &Path, line: usize) -> Result<(), ConfigError> {
        if self.open.iter().any(|open| open == path) {
            let cycle = self
                .open
                .iter()
                .skip_while(|open| *open != path)
                .map(PathBuf::as_path)
                .chain([path]);
            let names: Vec<_> = cycle.map(|file| self.files.name(file)).collect();
            return Err(ConfigError::at(
                from,
                line,
                format!("the includes form a cycle: {}", names.join(" → ")),
            ));
        }
        if self.open.len() >= MAX_INCLUDE_DEPTH {
            return Err(ConfigError::at(
                from,
                line,
                format!("includes nest more than {MAX_INCLUDE_DEPTH} deep"),
            ));
        }
        if !self.loaded.contains_key(path) {
            self.open.push(path.to_owned());
            let parsed = self.files.text(path)?.map(|text| self.parse(&text, path)).transpose()?;
            self.open.pop();
            self.loaded.insert(path.to_owned(), parsed);
        }
        Ok(())
    }

    fn include(
        &mut self,
        path: &Path,
        from: &Path,
        line: usize,
    ) -> Result<Option<Sized>, ConfigError> {
        self.files.note_included(path);
        let is_copy = self.loaded.contains_key(path);
        self.ensure_loaded(path, from, line)?;
        match self.loaded.get(path).and_then(Option::as_ref).map(|loaded| loaded.size) {
            Some(size) if is_copy => self.count(size, from, line)?,
            Some(_) => {}
            None => self.missing_files.extend([self.files.name(path)]),
        }
        Ok(if self.included.insert(path.to_owned()) {
            self.loaded.remove(path).flatten()
        } else {
            self.loaded.get(path).cloned().flatten()
        })
    }

    fn tagged(
        &mut self,
        tag: &str,
        argument: &str,
        file: &Path,
        line: usize,
    ) -> Result<Sized, ConfigError> {
        let argument = argument.trim();
        if argument.is_empty() {
            return Err(ConfigError::at(file, line, format!("{tag} needs a name after it")));
        }
        let found = match tag {
            "!include" => {
                self.include(&self.files.resolve(file, argument), file, line)?.map(|mut loaded| {
                    if loaded.value.is_null() {
                        loaded.value = Map::new().into();
                    }
                    loaded
                })
            }
            "!include_dir_list"
            | "!include_dir_merge_list"
            | "!include_dir_named"
            | "!include_dir_merge_named" => {
                Some(self.include_folder(tag, &self.files.resolve(file, argument), file, line)?)
            }
            "!secret" => self.secret(argument, file, line)?,
            "!env_var" => {
                self.variables.extend(argument.split_whitespace().next().map(str::to_owned));
                None
            }
            INPUT => Some(self.leaf(json!({ INPUT: argument }), file, line)?),
            _ => {
                return Err(ConfigError::at(
                    file,
                    line,
                    format!("Home Assistant has no tag {tag}"),
                ));
            }
        };
        found.map_or_else(|| self.leaf(UNKNOWN_VALUE.into(), file, line), Ok)
    }

    fn include_folder(
        &mut self,
        tag: &str,
        folder: &Path,
        file: &Path,
        line: usize,
    ) -> Result<Sized, ConfigError> {
        self.files.note_included(folder);
        let paths = self.files.yaml_in(folder)?.unwrap_or_else(|| {
            self.missing_files.insert(format!("{}/", self.files.name(folder)));
            Vec::new()
        });
        let mut items = Vec::new();
        let mut entries = Map::new();
        let began_at = self.values;
        let mut deepest = 0;
        for path in paths {
            let Some(Sized { value, depth, .. }) = self.include(&path, file, line)? else {
                continue;
            };
            deepest = deepest.max(depth);
            let stem = path.file_stem().unwrap_or_default().to_string_lossy();
            match (tag, value) {
                ("!include_dir_named", Value::Null) => {
                    entries.extend([(stem.into(), Map::new().into())])
                }
                ("!include_dir_named", value) => entries.extend([(stem.into(), value)]),
                ("!include_dir_merge_named", Value::Object(map)) => entries.extend(map),
                ("!include_dir_merge_list", Value::Array(list)) => items.extend(list),
                ("!include_dir_list", value) if !value.is_null() => items.push(value),
                _ => {}
            }
        }
        self.count(1, file, line)?;
        let value = if tag.ends_with("named") { entries.into() } else { items.into() };
        Ok(Sized { value, size: self.values - began_at, depth: deepest + 1 })
    }

    /// Looks beside the file, then in each folder above it up to the root.
    fn secret(
        &mut self,
        name: &str,
        file: &Path,
        line: usize,
    ) -> Result<Option<Sized>, ConfigError> {
        let root = self.files.root();
        for folder in file.ancestors().skip(1).take_while(|folder| folder.starts_with(root)) {
            let path = folder.join("secrets.yaml");
            self.ensure_loaded(&path, file, line)?;
            let secrets = self.loaded.get(&path).and_then(Option::as_ref);
            let Some((value, depth)) =
                secrets.and_then(|all| Some((all.value.get(name)?.clone(), all.depth)))
            else {
                continue;
            };
            let size = 1 + value.to_string().len() / 8;
            self.count(size, file, line)?;
            remember(&value, &mut self.secrets_used);
            return Ok(Some(Sized { value, size, depth }));
        }
        self.missing_secrets.insert(name.into());
        Ok(None)
    }
}

fn remember(secret: &Value, secrets: &mut BTreeSet<String>) {
    match secret {
        Value::String(text) => secrets.extend([text.clone()]),
        Value::Number(number) => secrets.extend([number.to_string()]),
        Value::Array(items) => items.iter().for_each(|item| remember(item, secrets)),
        Value::Object(map) => map.values().for_each(|item| remember(item, secrets)),
        _ => {}
    }
}
