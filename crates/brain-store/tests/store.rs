//! The store, through its public interface.
#![allow(clippy::unwrap_used, clippy::indexing_slicing)]

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use brain_store::internal::{
    Ending, JournalSearch, StoredCertainty, StoredEffect, count_journal, effects, search_journal,
    unknown_steps,
};
use brain_store::{Asked, CardStatus, Entry, Filter, Mode, Note, Outcome, Store};
use jiff::Timestamp;
use serde_json::json;

fn day(number: i64) -> Timestamp {
    Timestamp::from_second(number * 86_400).unwrap()
}

fn row(at: Timestamp, step: &str, outcome: Outcome) -> Entry {
    let mut asked = Asked::default();
    asked.at = at;
    asked.step = step.into();
    Entry::new(asked, outcome)
}

fn listed(store: &Store, change: impl FnOnce(&mut Filter)) -> Vec<i64> {
    let mut filter = Filter::default();
    change(&mut filter);
    store.journal(&filter).unwrap().iter().map(|row| row.id).collect()
}

fn mode(path: &Path) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o777
}

#[test]
fn a_token_is_stored_only_as_a_digest_in_files_that_are_the_owners_alone() {
    let home = tempfile::tempdir().unwrap();
    let state = home.path().join("state");
    let mut store = Store::open(&state).unwrap();
    let secret = store.create_token("agent", Mode::Act, day(1), Some(day(2))).unwrap();
    let token = store.token(&secret).unwrap().unwrap();
    assert!(token.works_at(day(1)) && !token.works_at(day(2)));
    assert_eq!(store.token(&format!("{secret}0")).unwrap(), None);
    assert_eq!(mode(&state), 0o700);
    for file in state.read_dir().unwrap().map(|file| file.unwrap().path()) {
        assert_eq!(mode(&file), 0o600);
        assert!(
            !String::from_utf8_lossy(&std::fs::read(file).unwrap())
                .contains(secret.trim_start_matches("brain_"))
        );
    }
}

#[test]
fn a_name_is_free_again_once_its_token_has_ended() {
    let state = tempfile::tempdir().unwrap();
    let mut store = Store::open(state.path()).unwrap();
    store.create_token("agent", Mode::Act, day(1), Some(day(2))).unwrap();
    assert!(store.create_token("Agent", Mode::Read, day(1), None).is_err());
    store.create_token("agent", Mode::Read, day(2), None).unwrap();
    store.revoke_token(2, day(3)).unwrap();
    store.create_token("agent", Mode::Ask, day(3), None).unwrap();
    for name in ["", "7", "a\nb", "x'; DROP TABLE tokens", " a"] {
        assert!(store.create_token(name, Mode::Act, day(3), None).is_err(), "{name}");
    }
}

#[test]
fn the_journal_is_filtered_by_each_field() {
    let state = tempfile::tempdir().unwrap();
    let mut store = Store::open(state.path()).unwrap();
    let mut rows = [
        row(day(1), "floor", Outcome::Refused),
        row(day(2), "read", Outcome::Sent),
        row(day(3), "channel", Outcome::Sent),
    ];
    (rows[0].asked.agent, rows[0].asked.verdict) = ("a".into(), "deny".into());
    rows[0].asked.reach = vec![json!({"entity_id": "lock.door"})];
    rows[2].asked.targets = vec!["Light.hall".into()];
    store.write(&rows.map(|row| Note::Row(row.into()))).unwrap();
    assert_eq!(listed(&store, |_| {}), [1, 3]);
    assert_eq!(listed(&store, |it| (it.reads, it.limit) = (true, Some(2))), [2, 3]);
    assert_eq!(listed(&store, |it| it.agent = Some("A".into())), [1]);
    assert_eq!(listed(&store, |it| it.verdict = Some("deny".into())), [1]);
    assert_eq!(listed(&store, |it| it.entity = Some("lock.*".into())), [1]);
    assert_eq!(listed(&store, |it| it.entity = Some("light.hall".into())), [3]);
    assert_eq!(listed(&store, |it| it.since = Some(day(2))), [3]);
    assert_eq!(listed(&store, |it| it.agent = Some("' OR 1 --".into())), [0; 0]);
}

#[test]
fn old_rows_go_and_a_flood_of_refusals_pushes_out_nothing_that_was_done() {
    let state = tempfile::tempdir().unwrap();
    let mut store = Store::open(state.path()).unwrap();
    let first = [
        row(day(9), "channel", Outcome::Done),
        row(day(11), "channel", Outcome::Done),
        row(day(92), "read", Outcome::Sent),
        row(day(94), "read", Outcome::Sent),
    ];
    let flood = std::iter::repeat_n(row(day(99), "floor", Outcome::Refused), 50_003);
    store
        .write(&first.into_iter().chain(flood).map(|row| Note::Row(row.into())).collect::<Vec<_>>())
        .unwrap();
    store.prune(day(100)).unwrap();
    let kept = listed(&store, |it| it.reads = true);
    assert_eq!((&kept[..3], kept.len()), (&[2, 4, 8][..], 50_002));
}

#[test]
fn a_folder_that_cannot_be_used_says_why_and_is_left_as_it_is() {
    let state = tempfile::tempdir().unwrap();
    let (folder, file) = (state.path(), state.path().join("brain.db"));
    let error = || Store::open(folder).unwrap_err().to_string();
    assert!(Store::open_existing(folder).unwrap_err().to_string().contains("no state here"));
    drop(Store::open(folder).unwrap());
    rusqlite::Connection::open(&file).unwrap().pragma_update(None, "user_version", 99).unwrap();
    assert!(error().contains("update brAIn"));
    std::fs::write(&file, "not a database, and long enough to have a header").unwrap();
    assert!(error().contains("restore it from a backup"));
    assert!(std::fs::read_to_string(&file).unwrap().starts_with("not a database"));
    std::fs::set_permissions(folder, std::fs::Permissions::from_mode(0o777)).unwrap();
    assert!(error().contains("anyone may write"));
}

#[test]
fn a_reach_is_read_whatever_release_wrote_it() {
    let mut asked = Asked::default();
    asked.reach = vec![
        json!({"entity_id": "lock.door", "certainty": "certain", "via": ["script.s"]}),
        json!({"entity_id": "light.hall", "certainty": "likely", "added_later": 1}),
        json!("damaged"),
    ];
    asked.unknown = vec![json!({"step": "shell_command.x", "reason": "unseen", "trusted": false})];
    let read: Vec<_> = effects(&asked).collect();
    assert_eq!(read[0].certainty, StoredCertainty::Certain);
    assert_eq!(read[0].via, ["script.s"]);
    assert_eq!(read[1], StoredEffect { entity_id: "light.hall".into(), ..StoredEffect::default() });
    assert_eq!(read[2], StoredEffect::default());
    let step = unknown_steps(&asked).next().unwrap();
    assert_eq!([step.step, step.reason], ["shell_command.x", "unseen"]);
}

fn write_rows(store: &mut Store, rows: &[(&str, Outcome, Option<i64>)]) {
    for (what, outcome, card) in rows {
        let mut row = row(day(1), "channel", *outcome);
        (row.asked.what, row.asked.verdict, row.card) = ((*what).into(), "allow".into(), *card);
        store.write(&[Note::Row(row.into())]).unwrap();
    }
}

#[test]
fn a_card_that_the_first_release_saw_declined_is_one_refusal() {
    let state = tempfile::tempdir().unwrap();
    let mut store = Store::open(state.path()).unwrap();
    for status in [CardStatus::Denied, CardStatus::Denied, CardStatus::Expired, CardStatus::Allowed]
    {
        let card = store.raise_card(&Asked::default(), false, None, day(2), "").unwrap();
        store.end_card(card, status, None).unwrap();
    }
    let (held, refused) = (Outcome::Held, Outcome::Refused);
    let rows =
        [(held, 1), (refused, 1), (held, 2), (held, 2), (held, 3), (held, 4), (Outcome::Done, 4)];
    write_rows(&mut store, &rows.map(|(outcome, card)| ("a.b", outcome, Some(card))));
    let database = rusqlite::Connection::open(state.path().join("brain.db")).unwrap();
    database.execute_batch(include_str!("../src/migrations/2.sql")).unwrap();
    let with = |verdict: &str| listed(&store, |it| it.verdict = Some(verdict.into()));
    assert_eq!([with("deny"), with("ask"), with("allow")], [vec![2, 4, 5], vec![1, 3, 6], vec![7]]);
    assert_eq!(store.journal(&Filter::default()).unwrap()[1].asked.verdict, "deny");
}

#[test]
fn only_what_took_effect_is_tallied_as_done() {
    use Outcome::{Done, Failed, Held, Nothing, Sent, Unknown};
    let state = tempfile::tempdir().unwrap();
    let mut store = Store::open(state.path()).unwrap();
    write_rows(
        &mut store,
        &[Done, Nothing, Failed, Unknown, Sent, Held].map(|it| ("a.b", it, None)),
    );
    // One edit that was published at once, and one that waited in the draft.
    let edits = [("edit", Done), ("publish", Done), ("edit", Held), ("publish", Done)];
    write_rows(&mut store, &edits.map(|(what, outcome)| (what, outcome, None)));
    let tally = store.tally(day(0)).unwrap();
    let counts: Vec<_> = tally.iter().map(|it| (&*it.what, it.done, it.unconfirmed)).collect();
    assert_eq!(counts, [("a.b", 1, 3), ("publish", 1, 0), ("edit", 1, 0)]);
}

#[test]
fn a_search_lists_a_card_once_and_counts_later_rows_apart() {
    let home = tempfile::tempdir().unwrap();
    let mut store = Store::open(home.path()).unwrap();
    for outcome in [Outcome::Held, Outcome::Done, Outcome::Nothing] {
        let mut entry = row(day(1), "floor", outcome);
        entry.card = Some(7).filter(|_| outcome != Outcome::Nothing);
        entry.asked.agent = "100% Butler".into();
        entry.asked.headline = "Turn on Hall light".into();
        store.write(&[Note::Row(entry.into())]).unwrap();
    }
    let found = |search: &JournalSearch, newest| -> Vec<_> {
        search_journal(&store, search, newest, 9).unwrap().iter().map(|row| row.id).collect()
    };
    let all = JournalSearch::default();
    assert_eq!((found(&all, 1), count_journal(&store, &all, 1).unwrap()), (vec![1], 2));
    assert_eq!(found(&all, 3), [3, 2]);
    assert_eq!(found(&JournalSearch { ending: Some(Ending::Failed), ..all }, 3), [3]);
    for (agent, words, count) in [("0% b", "LIGHT hall", 2), ("_", "", 0), ("", "hall fan", 0)] {
        let words = words.split_whitespace().map(String::from).collect();
        let search = JournalSearch { agent: agent.into(), words, ..JournalSearch::default() };
        assert_eq!(found(&search, 3).len(), count, "{search:?}");
    }
}

#[test]
fn files_that_are_copied_at_different_times_during_a_backup_hold_a_whole_state() {
    let (folder, copy) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let store = Store::open(folder.path()).unwrap();
    // This is enough for SQLite to make checkpoints of its own.
    let fill = |round: u32| {
        (0..100).for_each(|key| store.keep(&format!("{round} {key}"), &"x".repeat(50_000)).unwrap())
    };
    // Another program copies, since closing a file here would drop this process's locks on it.
    let copy_file = |name| {
        let mut cp = std::process::Command::new("cp");
        assert!(cp.arg(folder.path().join(name)).arg(copy.path()).status().unwrap().success());
    };
    fill(0);
    let hold = brain_store::internal::BackupHold::on_store(folder.path()).unwrap();
    fill(1);
    copy_file("brain.db");
    fill(2);
    copy_file("brain.db-wal");
    fill(3);
    drop(hold);

    let restored = Store::open_existing(copy.path()).unwrap();
    let has = |round, key| restored.kept::<String>(&format!("{round} {key}")).unwrap().is_some();
    assert_eq!(
        [0, 1, 2, 3].map(|round| (0..100).filter(|key| has(round, *key)).count()),
        [100, 100, 100, 0]
    );
}
