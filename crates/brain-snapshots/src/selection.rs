//! Choosing the edits to undo.

use serde::{Deserialize, Serialize};

use crate::history::{Edit, seconds};
use crate::objects::ObjectChange;
use crate::{EditKind, Listed, Result, SnapshotError, Snapshots, Undo};

/// Which edits to take back.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[non_exhaustive]
#[doc(alias = "EditSelector")]
pub enum Which {
    /// The one with this [`Listed::id`].
    Number(usize),
    /// The one with this [`Listed::key`].
    Key(i64),
    /// Every agent's edit from this time on, in seconds since 1970.
    Since(i64),
}

/// All that one agent, conversation or fix has changed in some span.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Work {
    /// As [`Listed::who`].
    pub who: String,
    /// In seconds since 1970.
    pub since: i64,
    /// Only edits with a higher [`Listed::key`].
    pub after: i64,
    /// Only edits up to this [`Listed::key`].
    pub until: Option<i64>,
}

impl Work {
    fn covers(&self, edit: &Edit) -> bool {
        edit.who == self.who
            && seconds(edit.at) >= self.since
            && edit.id > self.after
            && self.until.is_none_or(|until| edit.id <= until)
    }
}

/// [`Which`] edits, or a whole piece of [`Work`].
#[derive(Debug, Clone, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each variant is the type that it holds")]
pub enum Selection {
    Which(Which),
    Work(Work),
}

/// The edits that were chosen, and how to take back their changes to files.
pub struct Selected {
    /// Newest first.
    pub edits: Vec<Listed>,
    /// Whether any edit matched, even one that has been undone.
    pub has_matches: bool,
    /// The undo's name in the list of edits.
    pub what: String,
    /// What is to become of the files.
    pub files: Undo,
    /// Their changes to objects, newest first, each with the key of its edit.
    pub objects: Vec<(i64, ObjectChange)>,
    /// Whether Home Assistant loaded any of them at once.
    pub was_loaded: bool,
}

/// The edits in `matching` that are still to be taken back.
fn standing<'a>(matching: &[&'a Edit]) -> Vec<&'a Edit> {
    let is_matching = |key: &i64| matching.iter().any(|edit| edit.id == *key);
    let counts = |edit: &&Edit| match edit.kind {
        EditKind::Edit => true,
        // An agent's undo of its own edit cancels out, and its undo of another's is a change.
        EditKind::Undo => !edit.undoes.iter().all(is_matching),
        EditKind::PutBack => false,
    };
    matching.iter().copied().filter(|edit| !edit.is_undone).filter(counts).collect()
}

fn matching<'a>(all: &'a [Edit], selection: &Selection) -> Result<Vec<&'a Edit>> {
    let one = |edit: Option<&'a Edit>, why: String| match edit {
        Some(edit) => Ok(vec![edit]),
        None => Err(SnapshotError::Missing(why)),
    };
    match selection {
        Selection::Which(Which::Key(key)) => {
            one(all.iter().find(|edit| edit.id == *key), "that edit is not kept any more".into())
        }
        Selection::Which(Which::Number(number)) => one(
            number.checked_sub(1).and_then(|place| all.get(place)),
            format!("there is no edit {number}; {} are kept. `brain undo` lists them", all.len()),
        ),
        Selection::Which(Which::Since(start)) => {
            let is_agents = |it: &&Edit| it.kind == EditKind::Edit && seconds(it.at) >= *start;
            Ok(all.iter().filter(is_agents).collect())
        }
        Selection::Work(work) => Ok(all.iter().filter(|edit| work.covers(edit)).collect()),
    }
}

/// Chooses edits, and works out what undoing them does to the files. Nothing is changed.
pub fn select(snapshots: &mut Snapshots, selection: &Selection) -> Result<Selected> {
    let all = snapshots.edits()?;
    let matching = matching(&all, selection)?;
    let has_matches = !matching.is_empty();
    let (what, chosen) = match selection {
        Selection::Which(Which::Since(_)) => ("the day's edits".into(), standing(&matching)),
        Selection::Work(work) => (work.who.clone(), standing(&matching)),
        Selection::Which(_) => (matching.iter().map(|it| it.what.as_str()).collect(), matching),
    };
    let numbered = (1..).zip(&all).filter(|(_, edit)| chosen.iter().any(|it| it.id == edit.id));
    let objects =
        chosen.iter().flat_map(|edit| edit.objects.iter().map(|it| (edit.id, it.clone())));
    Ok(Selected {
        edits: numbered.map(|(id, edit)| snapshots.listed(id, edit)).collect::<Result<_>>()?,
        has_matches,
        what: format!("undo of {what}"),
        files: snapshots.plan_undo(&chosen)?,
        objects: objects.collect(),
        was_loaded: chosen.iter().any(|edit| edit.is_loaded),
    })
}

impl Selected {
    /// Fails if the edits changed more than files.
    pub fn only_files(self) -> Result<Self> {
        if self.objects.is_empty() { Ok(self) } else { Err(SnapshotError::NotOnlyFiles) }
    }
}

impl Snapshots {
    /// Works out how to take these edits back, and says in a few words which they are. It fails if
    /// one of them changed more than files.
    pub fn plan(&mut self, which: Which) -> Result<(Undo, String)> {
        let selected = select(self, &Selection::Which(which))?.only_files()?;
        Ok((selected.files, selected.what))
    }

    /// Works out how to take back the files that `who` has edited after the edit with the key
    /// `after`, and up to `until`. `None` if no such edit is kept.
    pub fn plan_by(&mut self, who: &str, after: i64, until: Option<i64>) -> Result<Option<Undo>> {
        let work = Work { who: who.into(), after, until, ..Work::default() };
        let selected = select(self, &Selection::Work(work))?;
        Ok(selected.has_matches.then_some(selected.files))
    }
}
