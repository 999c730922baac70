//! What putting devices back may not do to a way in that is not protected.

use crate::support::{action, gate_with};

#[test]
fn neither_a_gates_relay_nor_a_cover_named_door_is_put_back_open() {
    let house = "
        switch.up:
        switch.down:
        switch.kettle:
        cover.side_door:
        cover.door_blind: {device_class: blind}
        cover.drive: {platform: template, device_class: gate, config: {
            open_cover: {action: switch.turn_on, entity_id: switch.up},
            close_cover: {action: switch.turn_on, entity_id: switch.down}}}";
    let gate = gate_with(house, "{}");
    for (request, barred_for) in [
        ("switch.turn_on switch.up", Some("cover.drive")),
        ("cover.open_cover cover.drive", Some("cover.drive")),
        ("cover.open_cover cover.side_door", Some("cover.side_door")),
        ("cover.close_cover cover.drive", None),
        ("switch.turn_on switch.down", None),
        ("cover.close_cover cover.side_door", None),
        ("cover.open_cover cover.door_blind", None),
        ("switch.turn_on switch.kettle", None),
    ] {
        let expected = barred_for.map(|id| format!("that could unlock, disarm or open {id}"));
        assert_eq!(gate.bars_restoring(&action(request)), expected, "{request}");
    }
}
