//! Commands that could only fail in a session with a draft, and so are not worth a card.

use super::Ruling;
use super::local::refuse;
use crate::paths::HousePath;
use crate::shell::ShellCommand;

/// Refuses a command that writes the config folder's repository or a `secrets.yaml` in it.
pub(super) fn futile(command: &ShellCommand) -> Option<Ruling> {
    git_refusal(command).or_else(|| secrets_refusal(command))
}

fn git_refusal(command: &ShellCommand) -> Option<Ruling> {
    // The variable can aim git at any other repository.
    if command.line.contains("GIT_DIR") {
        return None;
    }
    let write = command.git_writes.iter().find(|write| HousePath::new(&write.folder).in_config)?;
    let fact = format!(
        "`git {}` writes the config folder's repository, which is read-only to a session.",
        write.subcommand
    );
    let advice = "`brain commit -m MESSAGE [PATH...]` commits your edits, with no `git add`, and \
        `brain undo` takes them back. Anything else, such as a pull or a push, is the owner's to do.";
    Some(refuse(fact, advice).for_owner("Claude may not write the config folder's git repository."))
}

fn secrets_refusal(command: &ShellCommand) -> Option<Ruling> {
    let mut written = command.written.iter().map(|path| HousePath::new(path));
    let path = written.find(|path| path.in_config && path.is_secrets())?;
    let advice = "`brain secret ask NAME --why TEXT` has the owner add a value, and `brain secret \
        list` prints the names that are there.";
    Some(refuse(format!("No session can write {path}."), advice))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reason(folder: &str, line: &str) -> String {
        futile(&ShellCommand::parse_in(folder, line)).map_or(String::new(), |it| format!("{it:?}"))
    }

    #[test]
    fn writing_the_config_folders_repository_points_to_brain_commit() {
        for (folder, line) in [
            ("", "git add -A && git commit -m Tidy"),
            ("packages", "git stash"),
            ("", "git status; git -c user.name=a --no-pager commit -am x"),
            ("", "/usr/bin/git checkout -- scripts.yaml"),
            ("", "timeout 9 git pull"),
            ("", "git branch topic"),
            ("", "git tag -a v1 -m one"),
            ("", "git init"),
            ("/tmp", "git -C /config push"),
            ("/tmp", "cd /homeassistant/packages && git reset --hard"),
        ] {
            let reason = reason(folder, line);
            assert!(reason.contains("Deny") && reason.contains("brain commit"), "{line}");
        }
    }

    #[test]
    fn writing_secrets_points_to_brain_secret_ask() {
        for line in [
            "echo 'a: b' >> secrets.yaml",
            "sed -i s/a/b/ /config/secrets.yaml",
            "cd esphome && tee -a secrets.yaml",
            "cp /tmp/new.yaml secrets.yaml",
        ] {
            assert!(reason("", line).contains("brain secret ask"), "{line}");
        }
    }

    #[test]
    fn what_could_succeed_is_left_to_the_other_floors() {
        for (folder, line) in [
            (
                "",
                "git status; git log -3; git diff; git stash list; git branch -a; git tag -l 'v*'",
            ),
            ("", "git commit --help; git add --dry-run ."),
            ("", "git clone https://example.com/a /tmp/a && cd /tmp/a && git checkout v1"),
            ("", "git -C /tmp/a commit -m x; git -C ../tmp/a add .; git init /tmp/b"),
            ("/tmp/a", "git add . && git commit -m x"),
            ("", "cd \"$WORK\" && git pull"),
            ("", "git -C \"$WORK\" pull"),
            ("", "git --git-dir=/tmp/a/.git add ."),
            ("", "GIT_DIR=/tmp/a/.git git add ."),
            ("", "ssh nas 'git pull'; echo git push"),
            ("", "brain commit -m 'Replace git add' scripts.yaml"),
            ("", "brain secret ask key --why 'for /config/secrets.yaml'"),
            ("", "echo 'a: b' > /tmp/secrets.yaml; echo secrets.yaml >> .gitignore"),
        ] {
            assert_eq!(reason(folder, line), "", "{line}");
        }
    }
}
