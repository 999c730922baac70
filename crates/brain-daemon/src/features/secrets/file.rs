//! Reading a `secrets.yaml`, and adding a line to it.

use std::fs::OpenOptions;
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, fchown};
use std::path::{Path, PathBuf};

use brain_policy::internal::{SECRETS_FILE, SecretValues};
use brain_snapshots::secrets_in;
use granit_parser::{Event, Parser};
use nix::libc::{O_NOFOLLOW, O_NONBLOCK};
use nix::unistd::{AccessFlags, access};

use super::error::SecretsFileError;

const MAX_NAME_BYTES: usize = 64;
/// YAML 1.1 reads all but the last as something other than text. Home Assistant takes `logger` for a
/// setting, and writes its value to the log.
const RESERVED_NAMES: [&str; 8] = ["yes", "no", "on", "off", "true", "false", "null", "logger"];

/// A name, and the text of each scalar under it.
type Secret = (String, Vec<String>);

/// It has no `Debug`, so that it can't end up in a log.
pub(super) struct SecretsFile {
    path: PathBuf,
    /// Empty if there is no file.
    text: String,
    secrets: Vec<Secret>,
}

/// The values in each `secrets.yaml` of the config folder.
pub(crate) fn secret_values(root: &Path) -> Result<SecretValues, SecretsFileError> {
    let mut known = SecretValues::default();
    for path in secrets_in(root).into_iter().filter(|path| path.ends_with(SECRETS_FILE)) {
        for (name, values) in SecretsFile::read(path)?.secrets {
            values.iter().for_each(|value| known.add(&name, value));
        }
    }
    Ok(known)
}

/// The error is a line number, since the parser's own message may quote a value.
fn parse(text: &str) -> Result<Vec<Secret>, usize> {
    let mut secrets: Vec<Secret> = Vec::new();
    let (mut depth, mut documents) = (0, 0);
    let mut is_at_name = true;
    for event in Parser::new_from_str(text.trim_start_matches('\u{feff}')) {
        let (event, span) = event.map_err(|error| error.marker().line())?;
        match event {
            Event::DocumentStart { .. } if documents == 0 => documents += 1,
            Event::MappingStart { .. } if depth == 0 => depth += 1,
            Event::MappingStart { .. } | Event::SequenceStart { .. } if !is_at_name => depth += 1,
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => {
                depth -= 1;
                is_at_name = depth <= 1;
            }
            Event::Scalar { value, .. } if depth == 0 && ["", "~"].contains(&&*value) => {}
            // In `name:value`, with no space, the value would pass for a part of the name.
            Event::Scalar { value, .. } if depth == 1 && is_at_name && !value.contains(':') => {
                secrets.push((value.into(), Vec::new()));
                is_at_name = false;
            }
            Event::Scalar { value, .. } if !is_at_name => {
                secrets.last_mut().into_iter().for_each(|(_, all)| all.push(value.to_string()));
                is_at_name = depth == 1;
            }
            Event::Alias { .. } if !is_at_name => is_at_name = depth == 1,
            Event::DocumentStart { .. }
            | Event::MappingStart { .. }
            | Event::SequenceStart { .. }
            | Event::Scalar { .. }
            | Event::Alias { .. } => return Err(span.start.line()),
            _ => {}
        }
    }
    Ok(secrets)
}

fn is_plain_name(name: &str) -> bool {
    name.len() <= MAX_NAME_BYTES
        && name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
        && !RESERVED_NAMES.iter().any(|word| word.eq_ignore_ascii_case(name))
}

/// `value` as a double-quoted scalar on one line.
fn quoted(value: &str) -> String {
    let escaped = value.chars().map(|letter| match letter {
        '"' | '\\' => format!("\\{letter}"),
        ' '..='~' => letter.into(),
        _ if letter.is_alphanumeric() => letter.into(),
        _ => format!("\\U{:08x}", u32::from(letter)),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

impl SecretsFile {
    /// The one at the top of the config folder.
    pub(super) fn at_top_of(root: &Path) -> Result<Self, SecretsFileError> {
        Self::read(root.join(SECRETS_FILE))
    }

    fn read(path: PathBuf) -> Result<Self, SecretsFileError> {
        // Opening a pipe would otherwise wait for a writer.
        let opened = OpenOptions::new().read(true).custom_flags(O_NONBLOCK).open(&path);
        let text = match opened.and_then(io::read_to_string) {
            Ok(text) => text,
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            Err(cause) => return Err(SecretsFileError::Unusable { path, cause }),
        };
        match parse(&text) {
            Ok(secrets) => Ok(Self { path, text, secrets }),
            Err(line) => Err(SecretsFileError::Malformed { path, line }),
        }
    }

    pub(super) fn names(self) -> Vec<String> {
        self.secrets.into_iter().map(|(name, _)| name).collect()
    }

    /// Fails if [`Self::add`] would, so that no card is raised in vain.
    pub(super) fn check_can_add(&self, name: &str) -> Result<(), SecretsFileError> {
        self.addition(name, "trial")?;
        let written = if self.path.exists() { &self.path } else { self.folder() };
        access(written, AccessFlags::W_OK).map_err(|cause| self.unusable(cause.into()))
    }

    pub(super) fn add(&self, name: &str, value: &str) -> Result<(), SecretsFileError> {
        self.append(&self.addition(name, value)?).map_err(|cause| self.unusable(cause))
    }

    /// The text to append. The whole is read back, so that it is sure to mean one more secret.
    fn addition(&self, name: &str, value: &str) -> Result<String, SecretsFileError> {
        if !is_plain_name(name) {
            return Err(SecretsFileError::BadName);
        }
        if self.secrets.iter().any(|(known, _)| known == name) {
            return Err(SecretsFileError::Exists(name.into()));
        }
        let end = if self.text.contains("\r\n") { "\r\n" } else { "\n" };
        let start = if self.text.is_empty() || self.text.ends_with('\n') { "" } else { end };
        let addition = format!("{start}{name}: {}{end}", quoted(value));
        let wanted = [self.secrets.clone(), vec![(name.into(), vec![value.into()])]].concat();
        if self.path.is_symlink() || parse(&format!("{}{addition}", self.text)) != Ok(wanted) {
            return Err(SecretsFileError::NotAppendable);
        }
        Ok(addition)
    }

    /// It writes in place. On a machine without overlays, a file that took this one's place would
    /// lose the mount that hides it from running sessions.
    fn append(&self, addition: &str) -> io::Result<()> {
        let is_new = !self.path.exists();
        let mut options = OpenOptions::new();
        options.append(true).create_new(is_new).mode(0o600).custom_flags(O_NOFOLLOW | O_NONBLOCK);
        let mut file = options.open(&self.path)?;
        // Home Assistant must be able to read it. The config folder itself may be Claude's user's.
        if is_new && let Ok(storage) = self.folder().join(".storage").symlink_metadata() {
            fchown(&file, Some(storage.uid()), Some(storage.gid())).ok();
        }
        let length = file.metadata()?.len();
        file.write_all(addition.as_bytes()).and_then(|()| file.sync_all()).inspect_err(|_| {
            // Half a line would keep Home Assistant from starting.
            file.set_len(length).ok();
        })
    }

    fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    fn unusable(&self, cause: io::Error) -> SecretsFileError {
        SecretsFileError::Unusable { path: self.path.clone(), cause }
    }
}

#[cfg(test)]
mod tests {
    use std::fs::{self, Permissions};
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    fn folder_with(text: &str) -> (tempfile::TempDir, PathBuf) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(SECRETS_FILE);
        fs::write(&path, text).unwrap();
        (folder, path)
    }

    fn add(root: &Path, name: &str, value: &str) -> Result<(), SecretsFileError> {
        let file = SecretsFile::at_top_of(root)?;
        file.check_can_add(name).and_then(|()| file.add(name, value))
    }

    #[test]
    fn only_the_top_names_are_listed() {
        let (folder, _) =
            folder_with("a: &x 1\nb: {inner: [2, {c: 3}]}\nc: *x\nd:\ne: |\n  f: 4\n");
        let names = SecretsFile::at_top_of(folder.path()).unwrap().names();
        assert_eq!(names, ["a", "b", "c", "d", "e"]);
    }

    #[test]
    fn a_broken_file_is_not_quoted() {
        for text in ["a: 'sesame\n", "sesame\n", "- sesame\n", "a: *sesame\n", "a:sesame: b\n"] {
            let error = SecretsFile::at_top_of(folder_with(text).0.path()).err().unwrap();
            assert!(!error.to_string().contains("sesame"), "{error}");
        }
    }

    #[test]
    fn any_value_stays_text_and_the_rest_of_the_file_is_kept() {
        let values =
            ["0042", "on", "!include a", "a\"\nb: \\ #c", " é\u{85}\u{2028}\0🔑 ", "{{ a }}"];
        for before in ["", "# None yet.", "---\n", "a:   'b'  # Mine.\r\n", "\u{feff}a: b\na: c"] {
            for value in values {
                let (folder, path) = folder_with(before);
                fs::set_permissions(&path, Permissions::from_mode(0o640)).unwrap();
                let old = path.metadata().unwrap();
                add(folder.path(), "key", value).unwrap();
                let text = fs::read_to_string(&path).unwrap();
                let added: serde_json::Value =
                    serde_yaml::from_str(text.strip_prefix(before).unwrap()).unwrap();
                assert_eq!(added, serde_json::json!({ "key": value }));
                let new = path.metadata().unwrap();
                assert_eq!((new.ino(), new.mode()), (old.ino(), old.mode()));
            }
        }
    }

    #[test]
    fn a_new_file_is_private() {
        let folder = tempfile::tempdir().unwrap();
        add(folder.path(), "key", "a").unwrap();
        assert_eq!(folder.path().join(SECRETS_FILE).metadata().unwrap().mode() & 0o777, 0o600);
    }

    #[test]
    fn what_could_not_be_stored_is_refused_beforehand() {
        let check =
            |root: &Path, name: &str| SecretsFile::at_top_of(root).unwrap().check_can_add(name);
        let (folder, path) = folder_with("a: b\n");
        for name in ["", "1a", "a b", "a: b\nc", "é", "On", "logger", "<<", &"a".repeat(65)] {
            assert!(matches!(check(folder.path(), name), Err(SecretsFileError::BadName)), "{name}");
        }
        assert!(matches!(check(folder.path(), "a"), Err(SecretsFileError::Exists(_))));
        for text in ["{a: b}\n", "  a: b\n", "a: b\n...\n"] {
            let refused = check(folder_with(text).0.path(), "key");
            assert!(matches!(refused, Err(SecretsFileError::NotAppendable)), "{text}");
        }
        fs::remove_file(&path).unwrap();
        symlink("notes.txt", &path).unwrap();
        assert!(matches!(check(folder.path(), "key"), Err(SecretsFileError::NotAppendable)));
    }
}
