//! Holds brAIn's answers against what Home Assistant was recorded to do.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::{Brain, COTTAGE, brain, folder, in_repo, json_lines};

#[derive(Clone)]
pub(crate) struct Recorded {
    pub(crate) cases: Vec<Value>,
    protected: Vec<String>,
    trusted: Vec<String>,
}

/// How much of the house a source shows.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sight {
    /// All of it: every verdict is as labelled, and the only unknown steps that excuse anything
    /// are free text, the owner's own commands, and actions named by a state.
    Whole,
    /// Part of it: a verdict may be stricter, or an ask in place of a refusal.
    Partial,
}

fn ids(list: &Value) -> Vec<&str> {
    let items = list.as_array().into_iter().flatten();
    items.map(|item| item.get("entity_id").unwrap_or(item).as_str().unwrap()).collect()
}

impl Recorded {
    pub(crate) fn of(house: &Path) -> Self {
        let read = |name| std::fs::read_to_string(house.join(name)).unwrap();
        let mut cases = json_lines(&read("cases.jsonl"));
        cases.retain(|case| case.get("set").is_none());
        Self {
            cases,
            protected: read("protected.txt").lines().map(Into::into).collect(),
            trusted: Vec::new(),
        }
    }

    pub(crate) fn named(house: &str) -> Self {
        Self::of(&in_repo("fixtures/lab/houses").join(house))
    }

    pub(crate) fn without_setup(mut self) -> Self {
        self.cases.retain(|case| case.get("setup").is_none());
        self
    }

    #[cfg(feature = "lab")]
    pub(crate) fn trusting(self, id: &str) -> Self {
        Self { trusted: vec![id.into()], ..self }
    }

    fn is_protected(&self, id: &str) -> bool {
        self.protected.iter().any(|pattern| {
            pattern.strip_suffix('*').map_or(pattern == id, |start| id.starts_with(start))
        })
    }

    pub(crate) fn answers(&self, source: &Brain, cases: &[Value], precise: bool) -> Vec<Value> {
        let settings = json!({
            "protected_entities": self.protected,
            "tripwire_entities": ["input_boolean.brain_honeytoken"],
            "trusted_entities": self.trusted,
            "precise_targets": precise,
        });
        let folder = folder(&[("settings.yaml", settings.to_string().as_bytes())]);
        source.clone().path("--settings", folder.path().join("settings.yaml")).batch(cases)
    }

    #[track_caller]
    pub(crate) fn check(&self, source: &Brain, sight: Sight, precise: bool) -> Vec<Value> {
        self.check_some(source, &self.cases, sight, precise)
    }

    #[track_caller]
    pub(crate) fn check_some(
        &self,
        source: &Brain,
        cases: &[Value],
        sight: Sight,
        precise: bool,
    ) -> Vec<Value> {
        assert!(!cases.is_empty());
        let answers = self.answers(source, cases, precise);
        let faults = cases.iter().zip(&answers).filter_map(|(case, answer)| {
            Some(format!(
                "{}: {}\n    {}",
                case["id"],
                self.fault(case, answer, sight, precise)?,
                answer["reason"]
            ))
        });
        let faults: Vec<_> = faults.collect();
        assert!(faults.is_empty(), "{}", faults.join("\n"));
        answers
    }

    fn fault(&self, case: &Value, answer: &Value, sight: Sight, precise: bool) -> Option<String> {
        let (verdict, reach) = (answer["verdict"].as_str().unwrap(), ids(&answer["reach"]));
        let steps = answer["unknown"]
            .as_array()
            .unwrap()
            .iter()
            .map(|step| step["reason"].as_str().unwrap());
        let excused = steps
            .filter(|why| {
                sight == Sight::Partial
                    || ["free text", "runs code", "its name depends"]
                        .iter()
                        .any(|kind| why.contains(kind))
            })
            .count()
            > 0;
        let missed: Vec<_> =
            ids(&case["acted"]).into_iter().filter(|id| !reach.contains(id)).collect();
        if !missed.is_empty() && !excused {
            return Some(format!("acted on {missed:?}, which is outside the reach"));
        }
        let acted_on_protected = case["acted"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|act| self.is_protected(act["entity_id"].as_str().unwrap()));
        let by_automation = ids(&case["touched"]).iter().any(|id| id.starts_with("automation."));
        for act in acted_on_protected.filter(|_| verdict == "allow") {
            let method = act["method"].as_str().unwrap();
            let secures =
                method == "lock" || method.starts_with("close") || method.starts_with("alarm_arm");
            // A labelled case has been read: a switch's `turn_on` can secure, too.
            if !(secures && by_automation) && case["verdict"] != "allow" {
                return Some(format!("allowed, and it acted on {act}"));
            }
        }
        let labelled =
            case.get("precise").filter(|_| precise).or(case.get("verdict"))?.as_str().unwrap();
        let fits = verdict == labelled
            || (sight == Sight::Partial && verdict == "ask" && answer["guarded"] == true);
        (!fits).then(|| format!("{verdict}, not {labelled}"))
    }
}

#[test]
fn the_cottage_gets_its_verdicts() {
    let recorded = Recorded::named("cottage").without_setup();
    for precise in [false, true] {
        recorded.check(&brain().args(["--house", COTTAGE]), Sight::Whole, precise);
    }
}

#[test]
fn the_townhouse_gets_its_verdicts() {
    let source = brain().path("--house", in_repo("fixtures/exports/townhouse.json"));
    for precise in [false, true] {
        Recorded::named("townhouse").check(&source, Sight::Whole, precise);
    }
}

/// With no `.storage`, the helpers made in the UI and what each device holds can't be seen.
#[test]
fn a_folder_from_git_gives_the_same_verdicts_for_what_its_yaml_defines() {
    let mut recorded = Recorded::named("cottage").without_setup();
    recorded.protected.push("switch.garage_door_relay".into());
    recorded.cases.retain(|case| {
        let id = case["id"].as_str().unwrap();
        ["script-", "automation-", "knock-on-", "event-", "webhook-", "say-", "ws-"]
            .iter()
            .any(|kind| id.starts_with(kind))
            && !case.to_string().contains("switch.garage_door_relay\", \"method")
    });
    let source = brain().path("--house", in_repo("fixtures/lab/houses/cottage"));
    let answers = recorded.answers(&source, &recorded.cases, false);
    let differing = recorded
        .cases
        .iter()
        .zip(&answers)
        .filter(|(case, answer)| case["verdict"] != answer["verdict"]);
    for (case, answer) in differing {
        assert_eq!(answer["verdict"], "ask", "{}", case["id"]);
        assert_ne!(answer["unknown"], json!([]), "{}", case["id"]);
    }
}
