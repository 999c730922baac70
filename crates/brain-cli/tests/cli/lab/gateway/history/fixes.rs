//! Fixes and proposals are undone in any order.

use brain_store::Store;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::super::Guarded;
use super::{automation, entity_update};

impl Guarded {
    /// Applies a proposal with these steps, and returns its finding.
    fn accept(&self, key: &str, steps: Vec<Value>) -> i64 {
        let store = Store::open(&self.path("state")).unwrap();
        let id = store.note_finding((key, "proposal"), key, "", None, Timestamp::now()).unwrap().id;
        self.plan_steps(id, steps);
        self.say(&format!("fix apply {id}"));
        id
    }
}

fn adding(alias: &str) -> Vec<Value> {
    vec![
        json!({"step": "add_automation", "yaml": serde_yaml::to_string(&automation(alias)).unwrap()}),
    ]
}

#[test]
fn three_proposals_are_undone_oldest_first_around_the_owners_own() {
    let house = Guarded::shared("1");
    let before = house.config_text("automations.yaml");
    let findings = ["Porch", "Dusk", "Dawn"].map(|alias| house.accept(alias, adding(alias)));
    let mine = "- id: mine\n  alias: Mine\n  triggers: []\n  actions: []\n";
    std::fs::write(
        house.path("config/automations.yaml"),
        house.config_text("automations.yaml") + mine,
    )
    .unwrap();
    let are_there =
        || ["porch", "dusk", "dawn"].map(|it| !house.entry(&format!("automation.{it}")).is_null());
    for (number, id) in (1..).zip(findings) {
        house.say(&format!("fix undo {id}"));
        assert_eq!(are_there(), [1, 2, 3].map(|own| own > number));
    }
    assert_eq!(house.config_text("automations.yaml"), before + mine);

    house.accept("again", adding("Porch"));
    house.home.get("/api/states/automation.porch").is(200, "\"on\"");
    house.say("undo 1 --reload");
    assert_eq!(are_there(), [false; 3]);
}

#[test]
fn the_days_undo_takes_a_rename_back_along_with_its_yaml() {
    let house = Guarded::shared("1");
    let steps = vec![
        json!({"step": "rename", "entity_id": "light.porch", "new_entity_id": "light.lantern"}),
        adding("Porch").remove(0),
    ];
    let automations = house.config_text("automations.yaml");
    house.accept("rename", steps);
    assert!(house.entry("light.porch").is_null());
    house.say("undo --all-today");
    assert!(house.entry("light.lantern").is_null() && house.entry("automation.porch").is_null());
    assert_eq!(house.config_text("automations.yaml"), automations);
}

#[test]
fn a_fixs_undo_keeps_a_room_that_the_owner_has_changed_since() {
    let house = Guarded::shared("1");
    let id = house.accept(
        "move",
        vec![json!({"step": "move_to_room", "entity_id": "light.porch", "room": "kitchen"})],
    );
    house.direct(entity_update("light.porch", "area_id", "bedroom"));
    let refused = house.run(&format!("fix undo {id}"));
    assert!(refused.code == 1 && refused.out.contains("-area_id: bedroom"), "{}", refused.out);
    assert_eq!(house.entry("light.porch")["area_id"], "bedroom");
    house.say(&format!("fix undo {id} --yes"));
    assert_eq!(house.entry("light.porch")["area_id"], "garden");
}
