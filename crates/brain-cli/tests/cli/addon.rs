//! The add-on's description of itself, against the program.

use brain_policy::Settings;
use serde_json::{Map, Value, json};

use crate::support::in_repo;

pub(crate) fn file(name: &str) -> Value {
    serde_yaml::from_str(&std::fs::read_to_string(in_repo("addon").join(name)).unwrap()).unwrap()
}

/// Options that fill in all of `schema`, each list of words by the one at `place`.
fn example(schema: &Value, place: usize) -> Value {
    match schema {
        Value::Array(item) => json!([example(&item[0], place)]),
        Value::Object(parts) => parts
            .iter()
            .map(|(key, part)| (key.clone(), example(part, place)))
            .collect::<Map<_, _>>()
            .into(),
        kind => match kind
            .as_str()
            .unwrap()
            .trim_end_matches(['?', ')'])
            .split(['(', '|'])
            .collect::<Vec<_>>()[..]
        {
            ["list", ref words @ ..] => json!(words[place % words.len()]),
            ["bool"] => json!(true),
            ["port" | "float", ..] => json!(7),
            _ => json!("07:00"),
        },
    }
}

#[test]
fn whatever_the_schema_offers_is_a_setting_and_the_defaults_change_nothing() {
    let config = file("config.yaml");
    assert_eq!(Settings::from_yaml(&config["options"].to_string()).unwrap(), Settings::default());
    for place in 0..8 {
        let mut options = example(&config["schema"], place);
        // Each goes with only some of the words.
        if options["judge"]["backend"] == "claude" {
            options["judge"]["url"].take();
        }
        if place % 6 >= 4 {
            options["schedules"][0]["prompt"].take();
        }
        Settings::from_yaml(&options.to_string()).unwrap();
    }
}

#[test]
fn each_option_has_a_label() {
    fn check(schema: &Value, labels: &Value) {
        let keys = |map: &Value| {
            map.as_object().unwrap().keys().cloned().collect::<std::collections::BTreeSet<_>>()
        };
        assert_eq!(keys(schema), keys(labels));
        for key in keys(schema) {
            assert!(labels[&key]["name"].is_string(), "{key}");
            schema[&key].is_object().then(|| check(&schema[&key], &labels[&key]["fields"]));
        }
    }
    check(&file("config.yaml")["schema"], &file("translations/en.yaml")["configuration"]);
}

#[test]
fn the_addon_and_the_integration_have_the_programs_version() {
    for name in ["config.yaml", "custom_components/brain/manifest.json"] {
        assert_eq!(file(name)["version"], env!("CARGO_PKG_VERSION"), "{name}");
    }
}

/// The Supervisor takes each such file in a repository for an add-on.
#[test]
fn no_other_file_is_named_config() {
    let mut find = std::process::Command::new("find");
    find.args([".", "(", "-name", "target", "-o", "-name", ".?*", ")", "-prune", "-o"]);
    find.args(["-regex", r".*/config\.\(yaml\|yml\|json\)", "-print"]).current_dir(in_repo(""));
    assert_eq!(String::from_utf8(find.output().unwrap().stdout).unwrap(), "./addon/config.yaml\n");
}

#[test]
fn the_addon_holds_the_tested_claude_code() {
    let script = std::fs::read_to_string(in_repo("addon/image/fetch.sh")).unwrap();
    assert!(script.contains(&format!("CLAUDE_CODE={}\n", brain_agent::internal::TESTED_VERSION)));
}
