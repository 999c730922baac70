//! Things that are named and are not there, and the plans that mend them.
#![allow(clippy::unwrap_used, clippy::indexing_slicing)]

use std::path::Path;

use brain_fix::{Facts, Found, Kind, Plan, Planner, Reading, Step, Wish, check};
use brain_policy::internal::Dashboard;
use brain_policy::{Entity, Gate, House, Inventory, Settings};
use jiff::Timestamp;
use serde_json::{Value, json};

const ACTIONS: &str = "light.turn_on scene.create scene.turn_on script.turn_on logbook.log lock.unlock \
    notify.mobile_app_phone automation.reload script.reload scene.reload group.reload \
    template.reload";
const DEVICE: &str = "0123456789abcdef0123456789abcdef";

fn yaml(text: &str) -> Value {
    serde_yaml::from_str(text).unwrap()
}

/// A running house that has these things, a hall, its light and a phone.
fn running(mut house: Inventory) -> Gate {
    house.live = true;
    house.missing.clear();
    house.areas = serde_json::from_value(yaml("[{id: hall, name: Front hall}]")).unwrap();
    house.actions = ACTIONS.split(' ').map(Into::into).collect();
    house.entities.extend(["light.hall", "notify.mobile_app_phone"].map(Entity::new));
    let settings = Settings::from_yaml("protected_entities: [lock.*]").unwrap();
    Gate::new(House::new(house), settings).unwrap()
}

fn with_entities(entities: Value) -> Gate {
    running(serde_json::from_value(json!({ "entities": entities })).unwrap())
}

fn missing_ids(gate: &Gate, facts: &Facts) -> Vec<String> {
    check(gate, facts).into_iter().filter_map(|found| found.missing).collect()
}

fn dashboard(cards: &str) -> Dashboard {
    let config = json!({"views": [{"cards": yaml(cards)}]});
    Dashboard { url_path: "my-home".into(), title: "Home".into(), config }
}

#[test]
fn the_houses_from_the_field() {
    let found = |name: &str| {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures/field").join(name);
        missing_ids(&running(brain_haconfig::read(folder).unwrap()), &Facts::default())
    };
    assert_eq!(found("findings-false"), [""; 0]);
    let expected = ["light.gone", "sensor.gone", "notify.mobile_app_old_phone"];
    assert_eq!(found("findings-missed"), expected);
}

#[test]
fn a_template_needs_only_what_it_looks_up() {
    for (template, expected) in [
        ("{{ states.light.gone.state }}", "light.gone"),
        ("{{ states['light.gone'].state }}", "light.gone"),
        ("{{ has_value('light.gone') }}", "light.gone"),
        ("{{ 'light.gone' | has_value }}", "light.gone"),
        ("{{ 'light.gone' is has_value }}", "light.gone"),
        ("{{ expand('light.hall', 'light.gone') }}", "light.gone"),
        ("{{ expand(['light.hall',\n 'light.gone']) }}", "light.gone"),
        ("{% if false %}{{ states('light.gone') }}{% endif %}", "light.gone"),
        ("{{ area_entities('Attic') }}", "Attic"),
        ("{{ area_entities('Front hall') + label_entities('ignored') }}", ""),
        ("{# states('light.gone') #}{{ states.light.hall.state }}", ""),
        ("{{ states('light.room' ~ number) }}", ""),
        ("{{ is_state('light.hall', 'light.gone') }}", ""),
        ("{{ states.light.gone is not none and states.light.gone.state }}", ""),
        ("{% for light in states.light %}{{ light.state }}{% endfor %}", ""),
        ("{{ states | selectattr('entity_id', 'search', 'light.up') | list }}", ""),
    ] {
        let sensor =
            json!({"entity_id": "sensor.a", "platform": "template", "config": {"state": template}});
        let found = missing_ids(&with_entities(json!([sensor])), &Facts::default());
        assert_eq!(found.concat(), expected, "{template}");
    }
}

#[test]
fn an_automation_needs_only_what_it_watches_and_acts_on() {
    let scene = "{action: scene.turn_on, target: {entity_id: scene.was_hall}}";
    let create = |id| format!("{{action: scene.create, data: {{scene_id: \"{id}\"}}}}");
    let on = |target| format!("actions: {{action: light.turn_on, target: {target}}}");
    for (config, expected) in [
        (on("{area_id: [hall, attic]}"), "attic"),
        (on("{floor_id: upstairs}"), "upstairs"),
        (on("{label_id: night}"), "night"),
        (on("{entity_id: all, area_id: none}"), ""),
        (
            on(
                "{entity_id: \"{{ 'light.gone' if is_state('light.hall', 'on') else 'light.hall' }}\"}",
            ),
            "light.gone",
        ),
        (on("{entity_id: \"light.{{ 'a' if is_state('light.hall', 'on') else 'hall' }}\"}"), ""),
        (
            format!("triggers: {{trigger: device, domain: zha, type: press, device_id: {DEVICE}}}"),
            DEVICE,
        ),
        ("triggers: {trigger: event, event_type: a, event_data: {device_id: remote}}".into(), ""),
        ("triggers: {trigger: time, at: input_datetime.gone}".into(), "input_datetime.gone"),
        (
            "conditions: {condition: zone, entity_id: light.hall, zone: zone.gone}".into(),
            "zone.gone",
        ),
        ("actions: {action: script.gone}".into(), "script.gone"),
        (
            "actions: [{action: script.gone}, {action: script.turn_on, entity_id: script.gone}]"
                .into(),
            "script.gone",
        ),
        ("actions: {action: logbook.log, data: {entity_id: light.gone}}".into(), ""),
        ("actions: {action: notify.mobile_app_phone, data: {message: image.png}}".into(), ""),
        (format!("actions: [{}, {scene}]", create("was_{{ trigger.id }}")), ""),
        (format!("actions: [{}, {scene}]", create("{{ trigger.id }}")), ""),
        (format!("actions: [{}, {scene}]", create("other_{{ trigger.id }}")), "scene.was_hall"),
    ] {
        let gate = with_entities(json!([{"entity_id": "automation.a", "config": yaml(&config)}]));
        assert_eq!(missing_ids(&gate, &Facts::default()).concat(), expected, "{config}");
    }
}

#[test]
fn a_mention_counts_once_the_rename_was_seen() {
    let config = yaml("variables: {lamp: light.old}");
    let gate = with_entities(json!([{"entity_id": "script.a", "config": config}]));
    let mut facts = Facts::default();
    assert!(check(&gate, &facts).is_empty());
    facts.renames.insert("light.old".into(), "light.hall".into());
    assert_eq!(check(&gate, &facts)[0].detail, "It is probably light.hall now.");
}

#[test]
fn an_old_id_that_still_works_and_a_unique_id_are_not_missing() {
    let gate = with_entities(yaml(
        r#"
- {entity_id: script.flash, unique_id: blink, config: {sequence: []}}
- entity_id: automation.a
  config: {variables: {which: script.blink}, actions: {action: "{{ 'script.blink' }}"}}
- entity_id: sensor.mean
  platform: statistics
  config: {unique_id: sensor.own, entity_id: sensor.gone}"#,
    ));
    let mut facts = Facts::default();
    facts.renames.insert("script.blink".into(), "script.flash".into());
    assert_eq!(missing_ids(&gate, &facts), ["sensor.gone"]);
}

#[test]
fn what_only_a_dashboard_names_is_one_finding_for_the_owner() {
    let mut facts = Facts::default();
    facts.dashboards = vec![dashboard(
        "[{entities: [light.hall, light.hal, {entity: sensor.gone}]},
          {filter: {exclude: [{entity_id: sensor.hidden}]}, entity: '[[lamp]]', image: image.png}]",
    )];
    let found = check(&with_entities(json!([])), &facts);
    assert!(found.len() == 1 && found[0].is_owners);
    assert_eq!(found[0].title, "The dashboard “Home” names 2 things that do not exist.");
    assert!(found[0].detail.ends_with("light.hal (probably light.hall now) and sensor.gone."));
}

#[test]
fn a_failure_that_a_missing_thing_causes_is_no_second_finding() {
    let config = yaml("actions: {action: notify.gone}");
    let gate = with_entities(json!([{"entity_id": "automation.a", "config": config}]));
    let mut facts = Facts::default();
    facts.states.insert("automation.a".into(), Reading::new(true, Timestamp::UNIX_EPOCH));
    for (error, expected) in [
        ("Action notify.gone not found", &[Kind::Missing][..]),
        ("Invalid trigger", &[Kind::Missing, Kind::Unloaded]),
    ] {
        facts.load_errors.insert("automation.a".into(), error.into());
        assert_eq!(Vec::from_iter(check(&gate, &facts).iter().map(|it| it.kind)), expected);
    }
}

#[test]
fn a_finding_takes_in_those_that_each_user_once_had() {
    let config = yaml("actions: {action: light.turn_on, entity_id: light.old}");
    let gate = with_entities(json!([{"entity_id": "automation.a", "config": config}]));
    let found = check(&gate, &Facts::default()).remove(0);
    let earlier = |user: &str, id: &str| -> Found {
        let key = format!("Missing {DEVICE} {id}");
        serde_json::from_value(json!({
            "key": key, "kind": "missing", "entity_id": user, "title": "", "detail": "",
            "wishes": [], "is_owners": false, "last_at": null,
        }))
        .unwrap()
    };
    assert!(found.supersedes(&earlier("automation.a", "light.old")));
    assert!(!found.supersedes(&earlier("automation.b", "light.old")));
    assert!(!found.supersedes(&earlier("automation.a", "light.other")));
    assert!(!found.supersedes(&found));
}

/// The one finding in a folder with these files and in `others`, its plan, and the files after it.
fn mended(files: &[(&str, String)], others: Value, facts: &Facts) -> (Found, Plan, Vec<String>) {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().canonicalize().unwrap();
    files.iter().for_each(|(name, text)| std::fs::write(root.join(name), text).unwrap());
    let mut house = brain_haconfig::read(&root).unwrap();
    house.entities.extend(serde_json::from_value::<Vec<Entity>>(others).unwrap());
    let gate = running(house);
    let [found] = <[Found; 1]>::try_from(check(&gate, facts)).unwrap();
    assert!(matches!(found.wishes[..], [Wish::RepointEverywhere { .. }]));
    let mut planner = Planner::new(&gate, Some(&root), &|_| true, Timestamp::UNIX_EPOCH);
    planner.dashboards = &facts.dashboards;
    let plan = planner.plan(&found.wishes);
    let after = files.iter().map(|(name, text)| {
        let is_its = |step: &&Step| matches!(step, Step::Edit { file, .. } if file == name);
        let edits = plan.steps.iter().map(|planned| &planned.step).filter(is_its);
        edits.fold(text.clone(), |text, edit| edit.spliced(&text).unwrap())
    });
    let after = after.collect();
    (found, plan, after)
}

#[test]
fn one_plan_mends_every_user_and_says_which_it_leaves() {
    let automation = |number| {
        format!(
            "- {{id: a{number}, alias: A{number}, triggers: [], actions: [{{action: light.turn_on, entity_id: HERE}}]}}\n"
        )
    };
    let configuration = "automation: !include automations.yaml
recorder: {exclude: {entities: [light.old]}}
group:
  lamps: {entities: [HERE]}  # light.old
light: [{platform: group, name: All, entities: [HERE]}]
scene: [{name: Dusk, entities: {HERE: 'on'}}]
script:
  one:
    sequence: &shared [{action: light.turn_on, entity_id: HERE}]
  two: {sequence: *shared}
template:
  - sensor:
      - name: Lit
        state: >
          {{ states.HERE.state }}
";
    let files = |id| {
        let automations: String = (1..=25).map(automation).collect();
        [("configuration.yaml", configuration), ("automations.yaml", &automations)]
            .map(|(name, text)| (name, text.replace("HERE", id)))
    };
    let helper = json!({
        "entity_id": "light.both", "name": "Both", "platform": "group", "config_entry_id": "e",
        "config": {"entities": ["light.old"]},
    });
    let mut facts = Facts::default();
    facts.renames.insert("light.old".into(), "light.hall".into());
    facts.dashboards = vec![dashboard("[{entity: light.old}]")];
    let (found, plan, after) = mended(&files("light.old"), json!([helper]), &facts);

    for user in ["the automation “A25”", "the template sensor “Lit”", "the dashboard “Home”"]
    {
        assert!(found.detail.contains(user), "{}", found.detail);
    }
    assert_eq!(after, files("light.hall").map(|(_, text)| text));
    let reloads = plan.steps.iter().filter_map(|planned| match &planned.step {
        Step::Reload { domain } => Some(domain),
        _ => None,
    });
    assert_eq!(Vec::from_iter(reloads), ["automation", "group", "scene", "script", "template"]);
    assert_eq!(plan.not_offered.len(), 2, "{:?}", plan.not_offered);
    assert!(plan.not_offered[0].starts_with("It leaves the group “Both” for you"));
    assert!(plan.not_offered[1].starts_with("It leaves the dashboard “Home” for you"));
}

#[test]
fn a_user_that_the_gate_guards_is_left_and_the_rest_are_mended() {
    let text = |porch: &str| {
        format!("automation:
  - {{id: a, alias: Porch, triggers: [{{trigger: state, entity_id: {porch}}}], actions: []}}
  - {{id: b, alias: Door, triggers: [{{trigger: state, entity_id: light.hal}}], actions: [{{action: lock.unlock, entity_id: lock.door}}]}}
")
    };
    let files = [("configuration.yaml", text("light.hal"))];
    let (_, plan, after) = mended(&files, json!([{"entity_id": "lock.door"}]), &Facts::default());
    assert_eq!(after, [text("light.hall")]);
    assert!(plan.not_offered[0].starts_with("It leaves the automation “Door” for you"));
}

#[test]
fn a_script_with_a_new_id_is_still_called_by_its_old_one() {
    let text = |id: &str| {
        format!(
            "automation: [{{id: a, triggers: [], actions: [{{action: script.blink}}, {{action: script.turn_on, entity_id: {id}}}]}}]\n"
        )
    };
    let script =
        json!([{"entity_id": "script.flash", "unique_id": "blink", "config": {"sequence": []}}]);
    let files = [("configuration.yaml", text("script.blink"))];
    assert_eq!(mended(&files, script, &Facts::default()).2, [text("script.flash")]);
}
