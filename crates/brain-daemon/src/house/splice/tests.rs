use brain_policy::{Routine, Settings};
use proptest::prelude::*;
use proptest::sample::{Index, select, subsequence};
use serde_json::{Value, json};

use super::{SpliceError, with};

fn saved(before: &str, key: &str, value: Value) -> Result<String, SpliceError> {
    with(before, &[(key.to_owned(), value)].into_iter().collect())
}

#[track_caller]
fn check(before: &str, key: &str, value: Value, after: &str) {
    assert_eq!(saved(before, key, value).unwrap(), after);
}

/// Each case is what follows `cameras:` before the save, the wanted ids, and what follows it after.
#[track_caller]
fn check_lists(cases: &[(&str, &str, &str)]) {
    for (before, ids, after) in cases {
        let ids = ids.split_whitespace().collect();
        check(&format!("cameras:{before}"), "cameras", ids, &format!("cameras:{after}"));
    }
}

/// The schedules as the panel sends them: each in full, and the changed one last.
fn schedules_with(text: &str, run: Routine, key: &str, value: Value) -> Value {
    let settings = Settings::from_yaml(text).unwrap();
    let mut changed = json!(settings.schedule(run));
    changed[key] = value;
    let others = settings.schedules.iter().filter(|other| other.run != run);
    others.map(|other| json!(other)).chain([changed]).collect()
}

#[test]
fn a_new_setting_goes_at_the_end() {
    for (before, after) in [
        ("", "cameras:\n  - a.b\n"),
        ("# mine", "# mine\ncameras:\n  - a.b\n"),
        ("---\n# mine\n...\n", "---\n# mine\ncameras:\n  - a.b\n...\n"),
        ("\u{feff}judge: # é\r\n", "\u{feff}judge: # é\r\ncameras:\r\n  - a.b\r\n"),
        ("  judge:\n# last\n", "  judge:\n# last\n  cameras:\n    - a.b\n"),
        ("{judge: }\n", "{judge: , cameras: [a.b]}\n"),
        ("{}", "{\n  \"cameras\": [\n    \"a.b\"\n  ]\n}\n"),
    ] {
        check(before, "cameras", json!(["a.b"]), after);
    }
}

#[test]
fn a_block_list_keeps_its_lines() {
    check_lists(&[
        ("\n- A  # front\n# back\n- b # goes\n", "a c", "\n- A  # front\n# back\n- c # goes\n"),
        ("\n- A  # front\n# back\n- b # goes\n", "a", "\n- A  # front\n# back\n"),
        (
            "\n   -   'A' # one\n           # more\n\n# next\n",
            "a b",
            "\n   -   'A' # one\n           # more\n   - b\n\n# next\n",
        ),
        (" # why\n  # above\n  - a\n", "", " [] # why\n  # above\n"),
        ("\n  - A, b c # three\n  -\n", "a c", "\n  - A, c # three\n  -\n"),
        ("\n  - B\n  - A", "a b", "\n  - B\n  - A"),
    ]);
}

#[test]
fn a_list_in_brackets_stays_in_them() {
    check_lists(&[
        (" [A,  b] # why\n", "a b c", " [A,  b, c] # why\n"),
        (" [A, b, c]\n", "b", " [b]\n"),
        (" [A]\n", "", " []\n"),
        (" [\n  A, # one\n  b  # two\n]\n", "a b c", " [\n  A, # one\n  b,  # two\n  c\n]\n"),
        (" [\n  A, # one\n  b, # two\n]\n", "b c", " [\n  b, # two\n  c,\n]\n"),
        (" [ a\n  , b\n  , c ]\n", "a c", " [ a\n  ,\n   c ]\n"),
    ]);
}

#[test]
fn what_is_not_yet_a_list_becomes_a_block() {
    check_lists(&[
        (" [] # why\n  # - off\n# next\n", "a", " # why\n  # - off\n  - a\n# next\n"),
        ("   # why\n", "a", "   # why\n  - a\n"),
        (" A, B # why\n", "a b c", " # why\n  - A\n  - B\n  - c\n"),
        (" | # why\n    A\n    b\n\n# next\n", "a", " # why\n    - A\n\n# next\n"),
    ]);
}

const SCHEDULES: &str = "schedules:  # mine
  # Before the school run.
  - run: Morning Brief
    at: 7am   # not later
    prompt: | # short
        Be brief.
        # Not a comment.

  - {run: study, day: Sat}  # slow
  - insights # bare
";

#[test]
fn a_schedule_changes_only_in_the_value_that_is_set() {
    for (run, key, value, from, to) in [
        (Routine::MorningBrief, "at", json!("07:00"), "", ""),
        (Routine::MorningBrief, "at", json!("06:30"), "7am", "\"06:30\""),
        (Routine::MorningBrief, "phone", json!(true), "comment.\n", "comment.\n    phone: true\n"),
        (
            Routine::MorningBrief,
            "prompt",
            json!("Be kind.\n# Not a comment.\n"),
            "Be brief",
            "Be kind",
        ),
        (
            Routine::Insights,
            "prompt",
            json!("a\n\nb"),
            "insights # bare\n",
            "run: insights # bare\n    prompt: |-\n      a\n\n      b\n",
        ),
        (Routine::Study, "enabled", json!(false), "Sat}", "Sat, enabled: false}"),
        (
            Routine::Insights,
            "phone",
            json!(true),
            "insights # bare\n",
            "run: insights # bare\n    phone: true\n",
        ),
        (Routine::SelfHealing, "enabled", json!(true), "bare\n", "bare\n  - run: self_healing\n"),
    ] {
        let wanted = schedules_with(SCHEDULES, run, key, value);
        check(SCHEDULES, "schedules", wanted, &SCHEDULES.replace(from, to));
    }
}

#[test]
fn a_lone_schedule_becomes_a_list_for_a_second_one() {
    let before = "schedules:\n  run: study # slow\n  day: mon\n";
    let wanted = schedules_with(before, Routine::Insights, "enabled", json!(true));
    let after = "schedules:\n  - run: study # slow\n    day: mon\n  - run: insights\n";
    check(before, "schedules", wanted, after);
}

#[test]
fn the_judge_keeps_its_lines() {
    let before = "judge:\n    backend: OpenAI # local\n    # key: old\n    url: 'http://a' # attic\n    model: m\n";
    let wanted = json!({"backend": "openai", "url": "http://b", "deadline": 3.0});
    let after = "judge:\n    backend: OpenAI # local\n    # key: old\n    url: 'http://b' # attic\n    deadline: 3.0\n";
    check(before, "judge", wanted, after);
}

#[test]
fn a_reworded_rule_keeps_its_place_and_its_comment() {
    let before = "house_rules:\n  - One # first\n  # Second.\n  - >-\n    Two and\n    a half\n";
    let after = before.replace("One", "\"At 9: one\"");
    check(before, "house_rules", json!(["At 9: one", "Two and a half"]), &after);
    let after = before.replace("first\n", "first\n  - New\n");
    check(before, "house_rules", json!(["One", "New", "Two and a half"]), &after);
}

#[test]
fn an_alias_is_written_out_and_a_shared_anchor_is_refused() {
    let before = "cameras: &both [a]\nprivate_entities: *both\n";
    let after = "cameras: &both [a]\nprivate_entities:\n  - a\n  - b\n";
    check(before, "private_entities", json!(["a", "b"]), after);
    assert!(matches!(saved(before, "cameras", json!(["b"])), Err(SpliceError::Unsafe)));
}

#[test]
fn a_wrong_value_is_named() {
    let error = saved("", "judge", json!({"backend": "openai"})).unwrap_err();
    assert!(error.to_string().starts_with("`judge.url` must be given"), "{error}");
}

const IDS: [&str; 5] = ["lock.a", "lock.b", "cover.c", "lock.*", "lock.é"];

/// A way to type a list, as the text before, between and after its items. `%` is a comment.
fn list_style() -> impl Strategy<Value = [&'static str; 3]> {
    select(vec![
        [" %\n- ", " %\n%\n- ", " %\n"],
        ["\n     %\n     -  ", "\n\n     -  ", "\n"],
        [" [", ", ", "] %\n"],
        [" [ %\n  ", ", %\n  %\n  ", " %\n]\n"],
        [" %\n  [ ", ",\n    ", ", ]\n"],
    ])
}

prop_compose! {
    /// A settings file with every kind of comment, each of which says something different.
    fn file()(
        ids in subsequence(IDS.to_vec(), 1..5),
        styles in [list_style(), list_style(), list_style()],
        quote in select(vec!["", "'", "\""]),
        order in Just(vec![0, 1, 2, 3, 4]).prop_shuffle(),
        (has_crlf, has_mark, is_ended) in any::<(bool, bool, bool)>(),
    ) -> String {
        let list = |items: Vec<String>, [before, between, after]: [&str; 3]| {
            format!("{before}{}{after}", items.join(between))
        };
        let quoted = |text: &str| format!("{quote}{text}{quote}");
        let schedules = vec![quoted("insights"), "{run: Study, at: 4am}".into()];
        let parts = [
            format!("protected_entities:{}", list(ids.iter().map(|id| quoted(&id.to_uppercase())).collect(), styles[0])),
            format!("house_rules:{}", list(vec![quoted("One"), quoted("Two")], styles[1])),
            format!("schedules:{}", list(schedules, styles[2])),
            format!("judge: %\n   model: {} %\n      %\n   backend: Anthropic\n", quoted("m")),
            "precise_targets: yes %\n".into(),
        ];
        let text = order.iter().map(|at| format!("%\n{}", parts[*at])).collect::<String>();
        let pieces = text.split_inclusive('%').enumerate();
        let text: String = pieces.map(|(at, it)| it.replace('%', &format!("# “{at}”"))).collect();
        let text = if has_crlf { text.replace('\n', "\r\n") } else { text };
        let mark = if has_mark { "\u{feff}" } else { "" };
        format!("{mark}{}", if is_ended { &text } else { text.trim_end() })
    }
}

fn awkward_text() -> impl Strategy<Value = String> {
    "[-a-c1 :#'\"\\\\,\\[{*&!|>?~\n\t\u{85}\u{2028}é]{0,6}[a-c:#'][a-c]?"
        .prop_map(|text| text.trim().to_owned())
}

proptest! {
    #[test]
    fn a_save_changes_its_setting_and_moves_no_comment(
        before in file(),
        kind in 0..5,
        text in awkward_text(),
        pick in any::<Index>(),
        run in select(vec![Routine::Insights, Routine::Study, Routine::MorningBrief]),
    ) {
        let mut wanted = Settings::from_yaml(&before).unwrap();
        let mut removed = None;
        let (key, value) = match kind {
            0 => {
                wanted.protected_entities.push("lock.{x,y}".into());
                ("protected_entities", json!(wanted.protected_entities))
            }
            1 => {
                let place = pick.index(wanted.protected_entities.len());
                removed = Some(wanted.protected_entities.remove(place).to_uppercase());
                ("protected_entities", json!(wanted.protected_entities))
            }
            2 => {
                wanted.house_rules.insert(pick.index(3), text.as_str().into());
                ("house_rules", json!(wanted.house_rules))
            }
            3 => {
                wanted.judge.model = Some(text);
                ("judge", json!(wanted.judge))
            }
            _ => {
                let value = schedules_with(&before, run, "prompt", text.clone().into());
                if run == Routine::MorningBrief {
                    wanted.schedules.push(wanted.schedule(run));
                }
                wanted.schedules.iter_mut().find(|it| it.run == run).unwrap().prompt = Some(text);
                ("schedules", value)
            }
        };
        let after = saved(&before, key, value.clone()).unwrap();
        prop_assert_eq!(Settings::from_yaml(&after).unwrap(), wanted, "{}", after);
        prop_assert_eq!(&saved(&after, key, value).unwrap(), &after);
        prop_assert_eq!(after.starts_with('\u{feff}'), before.starts_with('\u{feff}'));
        let bare_newlines = |text: &str| text.replace("\r\n", "").contains('\n');
        prop_assert_eq!(bare_newlines(&after), bare_newlines(&before));

        let changed: Vec<_> = before.lines().filter(|line| !after.lines().any(|it| it == *line)).collect();
        prop_assert!(changed.len() <= 2, "{:?} changed in {}", changed, after);
        for line in changed.iter().filter(|line| removed.as_ref().is_none_or(|id| !line.contains(id))) {
            let Some((code, comment)) = line.split_once("# “") else { continue };
            let now = after.lines().find_map(|line| line.strip_suffix(&format!("# “{comment}")));
            let is_alone = now.map(|code| code.trim().is_empty());
            prop_assert_eq!(is_alone, Some(code.trim().is_empty()), "{} in {}", line, after);
        }
    }
}
