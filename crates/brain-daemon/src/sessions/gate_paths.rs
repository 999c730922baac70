//! This machine's folders, under the names that the gate knows.

use std::path::Path;

use brain_agent::Site;

/// What the gate calls the agent's home, which is inside brAIn's own folder.
const HOME: &str = "/home/claude";

/// A real path as the gate knows it. It is relative if it is in the config folder.
pub(super) fn gate_path(site: &Site, path: &Path) -> String {
    let under =
        |folder: &Path, name: &str| Some(Path::new(name).join(path.strip_prefix(folder).ok()?));
    let home = Site::home_in(&site.state);
    let config = site.config.as_ref().map(|config| (config, ""));
    let folders =
        [(&home, HOME), (&site.state, "/data"), (&site.settings_file, "/data/settings.yaml")];
    // One may lie inside another, and the innermost counts.
    let around = config.into_iter().chain(folders).filter(|(folder, _)| path.starts_with(folder));
    let innermost = around.max_by_key(|(folder, _)| folder.components().count());
    let known = innermost.and_then(|(folder, name)| under(folder, name));
    known.as_deref().unwrap_or(path).components().as_path().to_string_lossy().into()
}

/// A command line in which the agent's home and the config folder have the gate's names.
pub(super) fn gate_line(site: &Site, line: &str) -> String {
    let line = rename_folder(line, &Site::home_in(&site.state), HOME);
    match &site.config {
        Some(config) => rename_folder(&line, config, "/config"),
        None => line,
    }
}

/// Replaces `folder` where it is a whole path or the beginning of one.
fn rename_folder(line: &str, folder: &Path, name: &str) -> String {
    let Some(folder) = folder.to_str() else { return line.into() };
    let is_edge =
        |next: Option<char>| next.is_none_or(|it| it.is_whitespace() || "\"'=<>;|&()".contains(it));
    let mut pieces = line.split(folder);
    let mut renamed = pieces.next().unwrap_or_default().to_owned();
    for after in pieces {
        let is_whole = is_edge(renamed.chars().last())
            && (after.starts_with('/') || is_edge(after.chars().next()));
        renamed += if is_whole { name } else { folder };
        renamed += after;
    }
    renamed
}

#[cfg(test)]
mod tests {
    use super::*;

    fn site() -> Site {
        let mut site = Site::default();
        (site.state, site.config) = ("/srv/state".into(), Some("/ha".into()));
        site.settings_file = "/ha/brain.yaml".into();
        site
    }

    #[test]
    fn paths_take_the_names_that_the_gate_knows() {
        for (real, known) in [
            ("/ha", ""),
            ("/ha/packages/a.yaml", "packages/a.yaml"),
            ("/ha/brain.yaml", "/data/settings.yaml"),
            ("/srv/state/brain.db", "/data/brain.db"),
            ("/srv/state/agent/tmp/a", "/home/claude/tmp/a"),
            ("/hat", "/hat"),
            ("/", "/"),
        ] {
            assert_eq!(gate_path(&site(), Path::new(real)), known);
        }
    }

    #[test]
    fn only_whole_folder_names_are_replaced_in_a_command() {
        let line = "/usr/bin/ha x >/ha/a '/ha' /hat /srv/state/agent/b";
        assert_eq!(
            gate_line(&site(), line),
            "/usr/bin/ha x >/config/a '/config' /hat /home/claude/b"
        );
    }
}
