//! Edits that go to a session's draft, and the publishing of that draft.

use std::collections::{HashMap, HashSet};

use super::{Channel, Context, Decision, Gate, Step, Verdict};
use crate::action::{Action, ApiRequest, Request, Wire};
use crate::shell::ShellCommand;

/// Deleting this many files at once needs the owner.
const MANY_FILES: usize = 10;
/// So does deleting most of a file, if that is at least this many lines.
const MANY_LINES: usize = 20;

/// Why the owner must see a change although the gate has nothing against it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Concern {
    /// It deletes this many files.
    DeletesFiles(usize),
    /// It deletes most of this file.
    DeletesMostOf(String),
    /// Its bytes are not those that a card showed, or no card has shown them yet.
    Unseen,
}

impl Concern {
    fn sentence(&self) -> String {
        match self {
            Self::DeletesFiles(count) => format!("This deletes {count} files."),
            Self::DeletesMostOf(name) => format!("This deletes most of {name}."),
            Self::Unseen => "No card has shown this change as it was really written.".into(),
        }
    }
}

/// One file of a change.
pub struct FileContents<'a> {
    /// Its path.
    pub name: String,
    /// `None` for a new file.
    pub before: Option<&'a [u8]>,
    /// `None` if it is deleted.
    pub after: Option<&'a [u8]>,
}

fn lines(content: &[u8]) -> impl Iterator<Item = &[u8]> {
    content.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii).filter(|line| !line.is_empty())
}

/// How many more times each line is in `one` than in `other`.
fn surplus<'a>(one: Option<&'a [u8]>, other: Option<&'a [u8]>) -> HashMap<&'a [u8], usize> {
    let mut counts: HashMap<_, usize> = HashMap::new();
    for line in lines(one.unwrap_or_default()) {
        *counts.entry(line).or_default() += 1;
    }
    for line in lines(other.unwrap_or_default()) {
        counts.entry(line).and_modify(|count| *count = count.saturating_sub(1));
    }
    counts.retain(|_, count| *count > 0);
    counts
}

/// The files that move whole, by their places in the list. Each has one destination.
#[derive(Default)]
struct Moves {
    sources: HashSet<usize>,
    destinations: HashSet<usize>,
}

impl Moves {
    fn among(files: &[FileContents<'_>]) -> Self {
        let mut arrivals: HashMap<_, Vec<usize>> = HashMap::new();
        for (number, file) in files.iter().enumerate().filter(|(_, it)| it.before != it.after) {
            arrivals.entry(file.after).or_default().push(number);
        }
        let mut moves = Self::default();
        for (number, file) in files.iter().enumerate() {
            if file.before.is_some()
                && file.after.is_none()
                && let Some(destination) = arrivals.get_mut(&file.before).and_then(Vec::pop)
            {
                moves.sources.insert(number);
                moves.destinations.insert(destination);
            }
        }
        moves
    }
}

fn all_but<'f, 'a>(
    files: &'f [FileContents<'a>],
    numbers: &'f HashSet<usize>,
) -> impl Iterator<Item = &'f FileContents<'a>> {
    files.iter().enumerate().filter(|(number, _)| !numbers.contains(number)).map(|(_, file)| file)
}

/// What only moves to another file of the same change is not deleted.
pub fn large_deletion(files: &[FileContents<'_>]) -> Option<Concern> {
    let Moves { sources, destinations } = Moves::among(files);
    let is_deleted = |file: &&FileContents<'_>| file.before.is_some() && file.after.is_none();
    let deleted = all_but(files, &sources).filter(is_deleted).count();
    if deleted >= MANY_FILES {
        return Some(Concern::DeletesFiles(deleted));
    }
    let mut added = None;
    for file in all_but(files, &sources) {
        let [before, after] = [file.before, file.after].map(Option::unwrap_or_default);
        let count = lines(before).count();
        let fewer = count.saturating_sub(lines(after).count());
        if fewer < MANY_LINES || fewer * 2 <= count {
            continue;
        }
        let added = added.get_or_insert_with(|| added_lines(all_but(files, &destinations)));
        let mut moved = 0;
        for (line, removed) in surplus(file.before, file.after) {
            let Some(unclaimed) = added.get_mut(line) else { continue };
            moved += removed.min(*unclaimed);
            *unclaimed = unclaimed.saturating_sub(removed);
        }
        if fewer.saturating_sub(moved) * 2 > count {
            return Some(Concern::DeletesMostOf(file.name.clone()));
        }
    }
    None
}

fn added_lines<'f, 'a: 'f>(
    files: impl Iterator<Item = &'f FileContents<'a>>,
) -> HashMap<&'a [u8], usize> {
    let mut added = HashMap::new();
    for (line, count) in files.flat_map(|file| surplus(file.after, file.before)) {
        *added.entry(line).or_default() += count;
    }
    added
}

/// For each file, whether it takes over something that another file loses. Deleting it later would
/// be a loss, even if it is new.
pub fn receives_moved_content(files: &[FileContents<'_>]) -> Vec<bool> {
    let Moves { sources, destinations } = Moves::among(files);
    let removed = all_but(files, &sources).flat_map(|file| surplus(file.before, file.after));
    let removed: HashSet<_> = removed.map(|(line, _)| line).collect();
    let receives_lines = |file: &FileContents<'_>| {
        !removed.is_empty()
            && surplus(file.after, file.before).keys().any(|it| removed.contains(it))
    };
    let numbered = files.iter().enumerate();
    numbered.map(|(number, file)| destinations.contains(&number) || receives_lines(file)).collect()
}

/// Marks a session whose writes all go to a draft, where each is checked before it is published.
pub fn note_draft(context: &mut Context) {
    context.has_draft = true;
}

/// Whether `brain commit` is all that a command line does.
pub fn only_commits(line: &str) -> bool {
    line.contains("commit") && ShellCommand::parse(line).only_commits
}

/// Whether `request` has Home Assistant read its config folder.
pub fn reads_config_folder(request: &ApiRequest) -> bool {
    match (&request.action().0, &request.wire) {
        (Request::Call { domain, service, .. }, _) => {
            service.starts_with("reload")
                || (domain == "homeassistant"
                    && (service == "restart" || service == "check_config"))
        }
        (_, Wire::Rest { path, .. }) => path.ends_with("/config/core/check_config"),
        _ => false,
    }
}

/// Makes `decision` a guarded ask because of `concern`. A fix's plan was approved with its deletions.
fn with_concern(decision: Decision, concern: Option<&Concern>, channel: Channel) -> Decision {
    let Some(concern) = concern else { return decision };
    if decision.verdict == Verdict::Deny || channel == Channel::Fix {
        return decision;
    }
    let sentence = concern.sentence();
    if decision.guarded {
        let extra = if *concern == Concern::Unseen { String::new() } else { sentence + " " };
        return Decision {
            why: extra.clone() + &decision.why,
            reason: extra + &decision.reason,
            ..decision
        };
    }
    let (verdict, ending) = if channel.can_ask() {
        (Verdict::Ask, "Only the owner can approve this.")
    } else {
        (Verdict::Deny, "Nobody can be asked here, so it is refused.")
    };
    let asks = verdict == Verdict::Ask;
    let reason = format!("{sentence} {ending}");
    let why = if asks { sentence } else { sentence + " Nobody could be asked, so it was refused." };
    let step = Step::Floor;
    Decision { verdict, step, reason, why, guarded: asks, card: asks, question: None, ..decision }
}

/// A file tool's edit, before the tool runs. If it needs the owner, it may go to the draft, and the
/// owner is asked about what it really wrote. The decision then allows it, and stays guarded.
pub(super) fn decide_draft_edit(
    gate: &Gate,
    edit: &Action,
    concern: Option<&Concern>,
    context: &Context,
) -> Decision {
    let decision = with_concern(gate.decide(edit, context), concern, context.channel);
    if !decision.guarded {
        return decision;
    }
    let reason = "It goes to the draft, and the owner is asked before it is published.".into();
    let why = "It goes to a draft, and you are asked before that is saved.".into();
    Decision { verdict: Verdict::Allow, card: false, reason, why, ..decision }
}

/// What tool calls have written. Whether the person wanted those calls was settled before they ran,
/// so only the floors, the house rules and the channel's limits are left to check.
pub(super) fn decide_publication(
    gate: &Gate,
    edits: &[Action],
    concern: Option<&Concern>,
    context: &Context,
) -> Option<Decision> {
    let settled = Context { judge: Some(Verdict::Allow), ..context.clone() };
    let mut decision = gate.decide_all(edits, &settled)?;
    if decision.verdict != Verdict::Deny && !decision.guarded {
        let reason = String::from("Nothing protected is in danger.");
        let why = reason.clone();
        decision = Decision { verdict: Verdict::Allow, card: false, reason, why, ..decision };
    }
    // With the switch on, no card would have shown the bytes anyway.
    let concern = concern.filter(|it| **it != Concern::Unseen || !gate.is_switched_on(context));
    Some(with_concern(decision, concern, context.channel))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn numbered(lines: std::ops::Range<usize>) -> String {
        lines.map(|number| format!("line {number}\n")).collect()
    }

    fn contents<'a>(files: &[(Option<&'a str>, Option<&'a str>)]) -> Vec<FileContents<'a>> {
        let files = files.iter().enumerate().map(|(number, (before, after))| FileContents {
            name: number.to_string(),
            before: before.map(str::as_bytes),
            after: after.map(str::as_bytes),
        });
        files.collect()
    }

    fn concern(files: &[(Option<&str>, Option<&str>)]) -> Option<Concern> {
        large_deletion(&contents(files))
    }

    #[test]
    fn each_added_line_or_file_makes_up_for_one_that_is_removed() {
        let whole = numbered(0..100);
        let most = |name: &str| Some(Concern::DeletesMostOf(name.into()));
        let longer = numbered(0..101);
        assert_eq!(concern(&[(Some(&whole), None), (Some(&whole), Some(&longer))]), most("0"));
        let repeated = "line\n".repeat(100);
        assert_eq!(concern(&[(Some(&repeated), None), (None, Some("line\n"))]), most("0"));
        let twice = [(Some(&*whole), None), (Some(&whole), None), (None, Some(&*longer))];
        assert_eq!(concern(&twice), most("1"));
        let alike = [vec![(Some("same"), None); 11], vec![(None, Some("same"))]].concat();
        assert_eq!(concern(&alike), Some(Concern::DeletesFiles(10)));
    }

    #[test]
    fn moved_content_is_followed_to_its_new_file() {
        let files = contents(&[
            (Some("whole\n"), None),
            (Some("stays\nleaves\n"), Some("stays\n")),
            (None, Some("whole\n")),
            (None, Some("new\nleaves\n")),
            (None, Some("new\nstays\n")),
        ]);
        assert_eq!(receives_moved_content(&files), [false, false, true, true, false]);
    }

    #[test]
    fn deleting_most_of_a_long_file_is_a_concern() {
        let whole = numbered(0..100);
        let most = Some(Concern::DeletesMostOf("0".into()));
        assert_eq!(concern(&[(Some(&whole), Some(&numbered(0..49)))]), most);
        assert_eq!(concern(&[(Some(&whole), None)]), most);
        assert_eq!(concern(&[(Some(&whole), Some(&numbered(0..50)))]), None);
        assert_eq!(concern(&[(Some(&numbered(0..19)), None)]), None);
        assert_eq!(concern(&[(Some(&whole), Some(&numbered(100..200)))]), None);
    }

    #[test]
    fn moving_lines_or_files_is_none() {
        let whole = numbered(0..100);
        let [first, second] = [numbered(0..50), numbered(50..100)];
        assert_eq!(
            concern(&[(Some(&whole), None), (None, Some(&first)), (None, Some(&second))]),
            None
        );
        let texts: Vec<_> = (0..10).map(|number| numbered(number..number + 1)).collect();
        let deleted: Vec<_> = texts.iter().map(|text| (Some(text.as_str()), None)).collect();
        let made: Vec<_> = texts.iter().map(|text| (None, Some(text.as_str()))).collect();
        assert_eq!(concern(&deleted), Some(Concern::DeletesFiles(10)));
        assert_eq!(concern(&deleted[1..]), None);
        assert_eq!(concern(&[deleted, made].concat()), None);
    }
}
