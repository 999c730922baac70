use brain_policy::Verdict::{Allow, Deny};
use brain_policy::{Gate, House, Inventory, Settings};

use crate::support::{check, inventory};

const HOUSE: &str = r#"
    switch.cloud: {platform: vendor, name: Code 918273, unique_id: key-SECRET1}
    script.disarm:
      config:
        description: The code is SECRET2
        variables: {digits: 918273, api_token: SECRET3, doorCode: SECRETa, mail: SECRETb@example.com, where: 10.9.8.7}
        sequence:
          - {action: alarm_control_panel.alarm_disarm, data: {code: 'SECRET4'}}
          - {action: rest_command.x, data: {payload: {a: SECRET5}}}
          - {action: notify.x, data: {message: 'Use SECRET6'}}
          - {condition: "{{ states('input_text.pad') == 'SECRET4' }}"}
          - {condition: "{{ states('input_text.pad') == '918273' }}"}
          - {action: script.other, data: {word: SECRET7, link: 'https://x/SECRET8'}}
          - {action: lock.unlock, target: {entity_id: lock.door}}
    automation.hook:
      config:
        triggers:
          - {trigger: tag, tag_id: SECRETc}
          - {trigger: mqtt, topic: door, payload: SECRETd}
          - {trigger: state, entity_id: input_text.password, to: SECRETe}
          - {trigger: webhook, webhook_id: SECRET9}
          - {trigger: state, entity_id: input_text.pad, to: '918273'}
        actions: {action: light.turn_on, entity_id: light.hall}"#;

/// Field report: reads put passwords in a model's context.
#[test]
fn an_export_holds_no_secret_and_decides_the_same() {
    let mut house = inventory(HOUSE);
    house.secrets = vec!["SECRET7".into(), "lock.door".into()];
    let export = house.to_export().unwrap();
    assert!(
        ["SECRET", "918273", "10.9.8.7"].iter().all(|secret| !export.contains(secret)),
        "{export}"
    );

    let settings = Settings::from_yaml("protected_entities: [lock.door]").unwrap();
    let gate = Gate::new(House::new(Inventory::from_export(&export).unwrap()), settings).unwrap();
    check(&gate, &[("script.disarm", Deny), ("POST /api/webhook/SECRET9", Allow)]);
}
