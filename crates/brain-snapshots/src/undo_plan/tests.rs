//! Random edits are undone in a random order, with the owner's edits in between.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use proptest::prelude::*;
use proptest::sample::Index;
use serde_yaml::Value;

use crate::item::FileChange;
use crate::publish::{open_for_publishing, publish};
use crate::{Snapshots, Which};

const FILE: &str = "automations.yaml";
const FIELDS: [&str; 3] = ["alias", "description", "mode"];

/// Each automation's id, with its fields.
type Entries = Vec<(String, BTreeMap<String, String>)>;

#[derive(Debug, Clone)]
enum Deed {
    Add(Index),
    Delete(Index),
    Set(Index, usize),
}

#[derive(Debug, Clone)]
enum Move {
    Agent(Deed),
    Owner(Deed),
    Undo(Index),
}

fn moves() -> impl Strategy<Value = Vec<Move>> {
    let deed = prop_oneof![
        any::<Index>().prop_map(Deed::Add),
        any::<Index>().prop_map(Deed::Delete),
        (any::<Index>(), 0..FIELDS.len()).prop_map(|(at, field)| Deed::Set(at, field)),
    ];
    let one = prop_oneof![
        3 => deed.clone().prop_map(Move::Agent),
        2 => deed.prop_map(Move::Owner),
        2 => any::<Index>().prop_map(Move::Undo),
    ];
    prop::collection::vec(one, 1..16)
}

/// Most lines are the same in each entry, as in a real file, so a line alone tells nothing.
fn text_of(entries: &Entries) -> String {
    let entry = |(id, fields): &(String, BTreeMap<String, String>)| {
        let fields: String = fields.iter().map(|(key, it)| format!("  {key}: {it}\n")).collect();
        format!("- id: {id}\n  actions:\n  - action: light.turn_on\n{fields}")
    };
    if entries.is_empty() { "[]\n".into() } else { entries.iter().map(entry).collect() }
}

/// What each field holds, by its entry's id and its own name. The field `id` stands for the entry.
type Facts = BTreeMap<(String, String), String>;

fn facts_of(entries: &Entries) -> Facts {
    let facts = entries.iter().flat_map(|(id, fields)| {
        let all = fields.clone().into_iter().chain([("id".into(), id.clone())]);
        all.map(|(field, value)| ((id.clone(), field), value))
    });
    facts.collect()
}

struct House {
    _work: tempfile::TempDir,
    root: PathBuf,
    snapshots: Snapshots,
    /// The agent's edits that still stand, with the facts before and after each.
    edits: Vec<(i64, Facts, Facts)>,
}

impl House {
    fn new() -> Self {
        // Each step waits for the disk several times, which memory spares it.
        let work = tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap();
        let root = work.path().join("config");
        std::fs::create_dir(&root).unwrap();
        let entries =
            ["a", "b", "c"].map(|id| (id.into(), [("mode".into(), "single".into())].into()));
        std::fs::write(root.join(FILE), text_of(&entries.into())).unwrap();
        let snapshots = open_for_publishing(work.path(), Some(&root)).unwrap();
        Self { _work: work, root, snapshots, edits: Vec::new() }
    }

    fn entries(&self) -> Entries {
        let text = std::fs::read_to_string(self.root.join(FILE)).unwrap();
        let parsed: Vec<BTreeMap<String, Value>> = serde_yaml::from_str(&text).unwrap();
        let entries = parsed.into_iter().map(|entry| {
            let texts =
                entry.iter().filter_map(|(key, it)| Some((key.clone(), it.as_str()?.into())));
            let mut fields: BTreeMap<_, String> = texts.collect();
            (fields.remove("id").unwrap(), fields)
        });
        let entries = entries.collect();
        assert_eq!(text.len(), text_of(&entries).len(), "lines were lost or doubled:\n{text}");
        entries
    }

    fn after(&self, deed: &Deed, word: String) -> Entries {
        let mut entries = self.entries();
        let count = entries.len();
        match deed {
            Deed::Delete(at) if count > 0 => drop(entries.remove(at.index(count))),
            Deed::Set(at, field) if count > 0 => {
                entries[at.index(count)].1.insert(FIELDS[*field].into(), word);
            }
            Deed::Add(at) | Deed::Delete(at) | Deed::Set(at, _) => {
                entries
                    .insert(at.index(count + 1), (word, [("mode".into(), "single".into())].into()));
            }
        }
        entries
    }

    fn agent(&mut self, deed: &Deed, word: String) {
        let (before, after) = (self.entries(), self.after(deed, word));
        let change = FileChange::of_file(&self.root, Path::new(FILE)).unwrap();
        let change = change.with_text(&self.root, &text_of(&after)).unwrap();
        publish(&mut self.snapshots, &[change], "agent", "edit").unwrap();
        self.edits.push((
            self.snapshots.newest_key().unwrap(),
            facts_of(&before),
            facts_of(&after),
        ));
    }

    /// The undo must change just the facts that the edit changed, or else report a conflict. It may
    /// do that only if the entry has changed since.
    fn undo(&mut self, place: usize) {
        let (key, before, after) = self.edits.remove(place);
        let now = facts_of(&self.entries());
        let touched =
            before.keys().chain(after.keys()).filter(|it| before.get(it) != after.get(it));
        let touched: Vec<_> = touched.collect();
        let (id, _) = touched[0];
        let of_entry = |facts: &Facts| -> Facts {
            facts.clone().into_iter().filter(|((own, _), _)| own == id).collect()
        };
        let is_whole_entry = touched.iter().any(|(_, field)| field == "id");
        let is_intact = match is_whole_entry {
            true => [&after, &before].iter().any(|it| of_entry(it) == of_entry(&now)),
            false => {
                let is_known = |it: &&Facts| it.get(touched[0]) == now.get(touched[0]);
                !of_entry(&now).is_empty() && [&after, &before].iter().any(is_known)
            }
        };
        let (undo, what) = self.snapshots.plan(Which::Key(key)).unwrap();
        assert_eq!(undo.changed_since.is_empty(), is_intact, "{before:?} {after:?} {now:?}");
        if !is_intact {
            return;
        }
        self.snapshots.undo(&undo, "owner", &what).unwrap();
        let mut expected = now;
        expected.retain(|fact, _| !touched.contains(&fact));
        expected.extend(before.clone().into_iter().filter(|(fact, _)| touched.contains(&fact)));
        assert_eq!(facts_of(&self.entries()), expected);
    }
}

proptest! {
    #[test]
    fn undoing_in_any_order_takes_back_that_edit_and_loses_none_of_the_owners(
        moves in moves(),
        last in any::<[Index; 16]>(),
    ) {
        let mut house = House::new();
        let undos = last.into_iter().map(Move::Undo);
        for (number, next) in moves.into_iter().chain(undos).enumerate() {
            match next {
                Move::Agent(deed) => house.agent(&deed, format!("agent{number}")),
                Move::Owner(deed) => {
                    let entries = house.after(&deed, format!("owner{number}"));
                    std::fs::write(house.root.join(FILE), text_of(&entries)).unwrap();
                }
                Move::Undo(_) if house.edits.is_empty() => {}
                Move::Undo(at) => house.undo(at.index(house.edits.len())),
            }
        }
    }
}
