use serde_json::json;

use super::*;

#[track_caller]
fn merges(base: &str, ours: &str, theirs: &str, expected: &str) {
    assert_eq!(merge_text(base, ours, theirs, Syntax::Yaml), Merged::clean(expected.into()));
}

#[track_caller]
fn conflicts(base: &str, ours: &str, theirs: &str, forced: &str) {
    assert_eq!(merge_text(base, ours, theirs, Syntax::Yaml), Merged::conflict(forced.into()));
}

fn automations(ids: &str) -> String {
    let one = |id| format!("- id: {id}\n  actions:\n  - action: light.turn_on\n  mode: single\n");
    ids.chars().map(one).collect()
}

#[test]
fn entries_next_to_each_other_come_and_go_alone() {
    for [base, ours, theirs, expected] in [
        ["xa", "x", "xabch", "xbch"],
        ["xab", "xa", "xbc", "xc"],
        ["x", "xa", "xh", "xah"],
        ["x", "xa", "xah", "xah"],
        ["abc", "ac", "cba", "ca"],
        ["abc", "cab", "abhc", "cabh"],
    ] {
        merges(
            &automations(base),
            &automations(ours),
            &automations(theirs),
            &automations(expected),
        );
    }
}

#[test]
fn lines_that_both_sides_have_added_come_once() {
    for syntax in [Syntax::Yaml, Syntax::Other] {
        let (base, early, late) = ("# a\n# b\n", "# a\n# x\n# b\n# 1\n", "# a\n# b\n# 1\n# 2\n");
        for (ours, theirs) in [(early, late), (late, early)] {
            assert_eq!(merge_text(base, ours, theirs, syntax).value, "# a\n# x\n# b\n# 1\n# 2\n");
        }
    }
    // Two additions that only begin alike are each kept whole.
    let merged = merge_text("a\n", "a\n@x\nb\n", "a\n@x\nc\n", Syntax::Other);
    assert_eq!(merged.value, "a\n@x\nb\n@x\nc\n");
}

#[test]
fn brackets_stand_only_for_an_empty_list() {
    merges(&automations("ab"), &automations("a"), &automations("b"), "[]\n");
    merges("a:\n- x\n- y\n", "a:\n- x\n", "a:\n- y\n", "a: []\n");
    merges("a: 1\nb: 2\n", "a: 1\n", "b: 2\n", "{}\n");
    merges(&automations("a"), "[]\n", &automations("ah"), &automations("h"));
    merges("[]", &automations("a"), &automations("h"), &automations("ah"));
    merges("a:\n- x\nb: 1\n", "a: []\nb: 1\n", "a:\n- x\n- y\nb: 1\n", "a:\n- y\nb: 1\n");
    merges("a: []\nb: 1\n", "a:\n- x\nb: 1\n", "a: []\nb: 2\n", "a:\n- x\nb: 2\n");
}

#[test]
fn lines_next_to_each_other_in_one_entry_merge() {
    merges(
        "- alias: New\n  mode: single # why\n",
        "- alias: Old\n  mode: single # why\n",
        "- alias: New\n  mode: queued # why\n# note\n",
        "- alias: Old\n  mode: queued # why\n# note\n",
    );
}

#[test]
fn a_conflict_costs_only_the_change_that_conflicts() {
    conflicts("a: 1\nb: 1\n", "a: 0\nb: 1\n", "a: 2\nb: 2\n", "a: 0\nb: 2\n");
    let changed = automations("ah").replacen("single", "queued", 1);
    conflicts(&automations("a"), "", &changed, &automations("h"));
    conflicts("x: 1\n", "x: 1\na: 1\n", "a: 2\nx: 1\n", "a: 1\nx: 1\n");
    conflicts("a:\n- x\n", "a: text\n", "a:\n- x\n- y\n", "a: text\n");
    conflicts("a: 1\nb: 1\n", "b: 1\n", "a: 1 # keep this\nb: 1\n", "b: 1\n");
}

#[test]
fn an_editor_that_writes_the_file_anew_changes_only_what_it_means_to() {
    let mine = "# Mine\n- id: \"x\"\n  actions: [{action: a.b}]\n";
    let added = format!("{mine}- id: \"a\"\n  actions:\n    - action: \"c.d\"\n");
    let saved = |ids: &[&str]| -> String {
        let action = |id: &str| if id == "a" { "c.d" } else { "a.b" };
        ids.iter()
            .map(|id| format!("- id: {id}\n  actions:\n  - action: {}\n", action(id)))
            .collect()
    };
    merges(&added, mine, &saved(&["x", "a", "h"]), &saved(&["x", "h"]));
    merges(
        &saved(&["x", "a"]),
        mine,
        &saved(&["x", "a", "h"]),
        &(mine.to_owned() + &saved(&["h"])),
    );
}

#[test]
fn the_result_is_indented_as_the_file_is_now() {
    let by_hand: String = automations("x").lines().map(|line| format!("  {line}\n")).collect();
    merges(&automations("xa"), &by_hand, &automations("xah"), &automations("xh"));
    merges(
        "a:\n- b: 2\n- c: 1\n",
        "a:\n  - b: 1\n  - c: 1\n",
        "a:\n- b: 2\n- c: 2\n",
        "a:\n- b: 1\n- c: 2\n",
    );
}

#[test]
fn a_file_keeps_its_mark_and_its_line_ends() {
    merges(
        "\u{feff}a: 1\r\nb: 1\r\nc: 1",
        "\u{feff}a: 0\r\nb: 1\r\nc: 1",
        "\u{feff}a: 1\r\nb: 2\r\nc: 1",
        "\u{feff}a: 0\r\nb: 2\r\nc: 1",
    );
}

#[test]
fn other_text_keeps_lines_that_both_sides_add() {
    let merged = merge_text("x\n", "x\nf {\n  1\n}\n", "x\ng {\n  2\n}\n", Syntax::Other);
    assert_eq!(merged, Merged::clean("x\nf {\n  1\n}\ng {\n  2\n}\n".into()));
    assert!(merge_text("a\nb\n", "a\nc\n", "a\nd\n", Syntax::Other).has_conflict);
}

#[test]
fn values_merge_by_their_fields() {
    let merged = merge_values(
        &json!({"name": "New", "area": null, "labels": ["a"]}),
        &json!({"name": "on", "area": null, "labels": []}),
        &json!({"name": "New", "area": "1", "labels": ["a", "b"]}),
    );
    assert_eq!(merged, Merged::clean(json!({"name": "on", "area": "1", "labels": ["b"]})));
    let deleting = merge_values(&json!({"name": "A"}), &Value::Null, &json!({"name": "B"}));
    assert_eq!(deleting, Merged::conflict(Value::Null));
}
