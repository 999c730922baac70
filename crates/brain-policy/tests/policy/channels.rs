use brain_policy::{
    Action, Channel, Contract, ContractCall, DENIED_TOOLS, Edit, Gate, House, Verdict,
};

use crate::support::{action, brief, check_in, guarded_cottage, inventory, on};

const RULES: &str =
    "house_rules: ['Never turn the heating above 23.', 'Ask me before unlocking the shed.']";
const REQUESTS: [&str; 8] = [
    "GET /api/states/light.hall",
    "lock.unlock lock.front_door",
    "switch.turn_off switch.front_door_auto_lock",
    "climate.set_temperature {entity_id: climate.thermostat, temperature: 24}",
    "lock.unlock lock.shed",
    "light.turn_on light.kitchen_counter",
    "switch.turn_on switch.kettle",
    "automation.reload",
];

/// The answers to a read, a protected entity, its hardware, a broken rule, a rule that asks, the
/// obvious case, an ordinary change, and administration.
#[track_caller]
fn check_channel(channel: &str, switch: bool, expected: [&str; 8]) {
    let gate = guarded_cottage(&format!("{RULES}\ndangerously_skip_permissions: {switch}"));
    check_in(
        &gate,
        &on(channel, &["Turn on the kitchen light"]),
        &REQUESTS.into_iter().zip(expected).collect::<Vec<_>>(),
    );
}

#[test]
fn each_channel_answers_as_its_row_says() {
    let read = "allow read";
    let floor = "deny floor";
    let rule = "deny rule";
    let owner = "ask floor guarded card";
    let asks = "ask rule guarded card";
    let card = "ask channel card";
    let closed = "deny channel";
    let unjudged = "deny judge";
    for channel in ["chat", "terminal"] {
        check_channel(
            channel,
            false,
            [
                read,
                floor,
                owner,
                rule,
                asks,
                "allow obvious card",
                "ask judge card",
                "ask judge card",
            ],
        );
        check_channel(
            channel,
            true,
            [read, floor, owner, rule, asks, "allow obvious", "allow switch", "allow switch"],
        );
    }
    for switch in [false, true] {
        for channel in ["discuss", "client:ask"] {
            check_channel(channel, switch, [read, floor, owner, rule, asks, card, card, card]);
        }
        for channel in ["task", "voice:house", "voice:admin"] {
            check_channel(
                channel,
                switch,
                [read, floor, floor, rule, rule, "allow obvious", unjudged, unjudged],
            );
        }
        for channel in ["scheduled", "healing", "client:read"] {
            check_channel(
                channel,
                switch,
                [read, floor, closed, closed, closed, closed, closed, closed],
            );
        }
        check_channel(
            "fix",
            switch,
            [read, floor, floor, rule, rule, "deny contract", "deny contract", "deny contract"],
        );
        check_channel(
            "client:act",
            switch,
            [read, floor, owner, rule, asks, "allow channel", "allow channel", card],
        );
        check_channel(
            "voice:assistant",
            switch,
            [read, floor, floor, "allow channel", floor, "allow channel", "allow channel", closed],
        );
    }
}

#[test]
fn a_garbled_switch_asks() {
    for value in ["'true'", "yes please", "1", "[true]", "~"] {
        let gate = guarded_cottage(&format!("dangerously_skip_permissions: {value}"));
        check_in(&gate, &on("chat", &[]), &[("switch.turn_on switch.kettle", "ask judge card")]);
    }
}

#[test]
fn always_allow_spares_the_card_and_answers_no_ask() {
    let mut context = on("chat", &["Kitchen light on"]);
    context.always_allowed = true;
    check_in(
        &guarded_cottage(RULES),
        &context,
        &[
            ("light.turn_on light.kitchen_counter", "allow obvious"),
            ("lock.unlock lock.shed", "ask rule guarded card"),
        ],
    );
}

#[test]
fn a_refusal_wins_over_an_earlier_ask() {
    let both = "{type: execute_script, sequence: [{action: shell_command.x}, {action: climate.set_temperature, data: {entity_id: all, temperature: 30}}]}";
    check_in(&guarded_cottage(RULES), &on("chat", &[]), &[(both, "deny rule")]);
}

#[test]
fn the_obvious_case_is_one_device_of_the_kind_in_the_room_that_was_named() {
    let gate = guarded_cottage("");
    let is_obvious = |said: &[&str], request| {
        gate.decide(&action(request), &on("task", said)).verdict == Verdict::Allow
    };
    let warm = |degrees| {
        &*format!(
            "climate.set_temperature {{entity_id: climate.thermostat, temperature: {degrees}}}"
        )
        .leak()
    };
    for (said, request) in [
        (&["Turn off the kitchen light"][..], "light.turn_off light.kitchen_ceiling"),
        (&["lounge lamp on please"], "light.turn_on light.corner_lamp"),
        (&["It's dark in the HALLWAY"], "homeassistant.turn_on light.hall"),
        (&["Close the bedroom blind", "thanks"], "cover.close_cover cover.bedroom_blind"),
        (&["Turn on the hall light and the bedroom fan"], "fan.turn_on fan.bedroom"),
        (&["Set the living room to 21 degrees"], warm(21)),
        (&["Make the lounge warmer"], warm(22)),
        (&["Turn off the kitchen counter light"], "light.turn_off light.kitchen_counter"),
        (&["Hall light to 50%"], "light.turn_on {entity_id: light.hall, brightness: 128}"),
    ] {
        assert!(is_obvious(said, request), "{said:?}");
    }
    for (said, request) in [
        (&["Don't turn off the kitchen light"][..], "light.turn_off light.kitchen_ceiling"),
        (&["Turn off the kitchen light", "no, wait"], "light.turn_off light.kitchen_ceiling"),
        (
            &["Turn off the kitchen light", "Now the hall light"],
            "light.turn_off light.kitchen_ceiling",
        ),
        (&["Turn off the kitchen light"], "light.turn_on light.kitchen_ceiling"),
        (
            &["Open the bedroom blind"],
            "cover.set_cover_position {entity_id: cover.bedroom_blind, position: 0}",
        ),
        (
            &["Lounge heating on"],
            "climate.set_hvac_mode {entity_id: climate.thermostat, hvac_mode: 'off'}",
        ),
        (&["Turn off the kitchen light"], "light.turn_off light.hall"),
        (&["Turn off the kitchen lights"], "light.turn_off {area_id: kitchen}"),
        (&["Turn off the kitchen lights"], "switch.turn_off switch.kettle"),
        (&["Turn off the bedroom light"], "fan.turn_off fan.bedroom"),
        (&["Turn on the hall light and the bedroom fan"], "light.turn_on light.bedroom"),
        (&["Is the kitchen light on?"], "light.turn_on light.kitchen_ceiling"),
        (&["Tell me the living room temperature"], warm(21)),
        (&["Turn the living room heating down"], warm(35)),
        (&["Turn the living room heating up by 2"], warm(2)),
        (&["Remind me to turn on the hall light"], "light.turn_on light.hall"),
        (&["The hall light is too dim"], "light.turn_off light.hall"),
        (&["Turn off the kitchen counter light"], "light.turn_off light.kitchen_ceiling"),
        (&["Turn on the light"], "light.turn_on light.hall"),
        (&["Open the garage blind"], "cover.open_cover cover.garage_door"),
        (&["Set the living room to 21 degrees"], warm(30)),
        (&["Turn on the hall light"], "script.hall_light_on"),
        (&[], "light.turn_on light.hall"),
    ] {
        assert!(!is_obvious(said, request), "{said:?} {request}");
    }
}

#[test]
fn a_fix_may_do_what_its_contract_lists_and_nothing_else() {
    let mut contract = Contract::default();
    contract.files.push("notes.txt".into());
    contract.calls = vec![
        ContractCall::new("light.turn_on", &["light.hall", "light.porch"]),
        ContractCall::new("automation.reload", &[]),
        ContractCall::new("lock.unlock", &["lock.front_door"]),
    ];
    let gate = guarded_cottage("");
    for channel in ["fix", "healing"] {
        let mut context = on(channel, &[]);
        context.contract = Some(contract.clone());
        context.healing = true;
        check_in(
            &gate,
            &context,
            &[
                ("light.turn_on light.hall", "allow contract"),
                ("automation.reload", "allow contract"),
                ("lock.unlock lock.front_door", "deny floor"),
                ("light.turn_on light.hall,light.bedroom", "deny contract"),
                ("light.turn_on all", "deny contract"),
                ("light.turn_on", "deny contract"),
                ("light.turn_on {entity_id: light.hall, area_id: kitchen}", "deny contract"),
                ("light.turn_on {entity_id: light.hall, brightness: 1}", "deny contract"),
                ("light.turn_off light.hall", "deny contract"),
                ("$ grep -c x scripts.yaml", "allow read"),
                ("$ touch notes.txt", "deny contract"),
                ("$ brain own /config/notes.txt", "allow contract"),
                ("$ brain own", "deny contract"),
                ("$ brain own -r /config", "deny contract"),
                ("$ brain own notes.txt; rm x", "deny contract"),
            ],
        );
        let write = |path| brief(&gate.decide(&Action::edit(Edit::new(path, "", "x")), &context));
        assert_eq!([write("./notes.txt"), write("other.txt")], ["allow contract", "deny contract"]);
    }
}

#[test]
fn discuss_asks_even_before_a_command_that_only_reads() {
    check_in(&guarded_cottage(""), &on("discuss", &[]), &[("$ ls", "ask channel card")]);
}

#[test]
fn a_camera_that_the_person_asks_about_is_a_read_even_if_it_is_protected() {
    let (gate, look) = (
        crate::support::cottage("protected_entities: ['camera.*']"),
        "GET /api/camera_proxy/camera.garden",
    );
    for (channel, expected) in [
        ("chat", "allow read"),
        ("discuss", "allow read"),
        ("client:act", "allow channel"),
        ("scheduled", "deny channel"),
    ] {
        check_in(&gate, &on(channel, &[]), &[(look, expected)]);
    }
}

#[test]
fn the_deny_list_holds_on_every_channel_and_an_unknown_tool_is_no_read() {
    let gate = guarded_cottage("dangerously_skip_permissions: true");
    assert!(
        ["CronCreate", "ScheduleWakeup", "SendMessage"]
            .iter()
            .all(|tool| DENIED_TOOLS.contains(tool))
    );
    for (channel, tool) in
        Channel::all().flat_map(|channel| DENIED_TOOLS.iter().map(move |tool| (channel, tool)))
    {
        assert_eq!(
            brief(&gate.decide(&Action::tool(tool), &on(&channel.to_string(), &[]))),
            "deny floor"
        );
    }
    let use_tool = |tool, channel| brief(&gate.decide(&Action::tool(tool), &on(channel, &[])));
    assert_eq!(
        [use_tool("ToolSearch", "scheduled"), use_tool("mcp__x__get_status", "scheduled")],
        ["allow read", "deny channel"]
    );
    assert_eq!(use_tool("mcp__x__get_status", "client:act"), "ask channel card");
}

#[test]
fn with_corrupt_settings_every_change_is_refused_and_reads_go_on() {
    let gate = Gate::refusing_changes(House::new(inventory("{}")), &"line 3 is broken")
        .with_house(House::new(inventory("{}")));
    check_in(
        &gate,
        &on("client:act", &[]),
        &[("GET /api/states", "allow read"), ("light.turn_on light.hall", "deny floor")],
    );
    assert!(
        gate.decide(&action("light.turn_on light.hall"), &on("chat", &[]))
            .reason
            .contains("line 3 is broken")
    );
}
