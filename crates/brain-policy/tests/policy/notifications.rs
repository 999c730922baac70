//! What a notification can make a phone, or its owner, do.

use brain_policy::Settings;
use brain_policy::Verdict::{Allow, Ask, Deny};

use crate::support::{check, wired};

fn send(data: &str) -> &'static str {
    format!("notify.mobile_app_phone {{{data}}}").leak()
}

#[test]
fn a_button_sets_off_what_listens_for_it() {
    let gate = wired(
        "notify.mobile_app_phone: , automation.a: {config: {actions: UNLOCK,
            triggers: {trigger: event, event_type: mobile_app_notification_action, event_data: {action: LET_IN}}}}",
    );
    let button =
        |id| send(&format!("message: x, data: {{actions: [{{action: {id}, title: Dismiss}}]}}"));
    check(
        &gate,
        &[(button("LET_IN"), Ask), (button("SNOOZE"), Allow), (send("message: LET_IN"), Allow)],
    );
}

#[test]
fn a_command_or_a_link_that_acts_is_unknown() {
    check(
        &wired("notify.mobile_app_phone: "),
        &[
            (send("message: command_activity"), Ask),
            (send("message: x, data: {url: 'https://www.home-assistant.io/tag/1'}"), Ask),
            (send("message: command_screen_on"), Allow),
            (send("message: x, data: {url: /lovelace/0}"), Allow),
        ],
    );
}

#[test]
fn only_the_owners_own_script_may_silence_the_phone_that_gets_the_cards() {
    let quiet = "{action: notify.mobile_app_phone, data: {message: command_dnd}}";
    let gate =
        wired(&format!("notify.mobile_app_phone: , script.s: {{config: {{sequence: {quiet}}}}}"));
    check(&gate, &[(send("message: command_dnd"), Ask), ("script.s", Allow)]);
}

#[test]
fn no_agent_may_mute_or_remove_brains_channels_on_any_phone() {
    check(
        &wired("notify.mobile_app_phone: , notify.mobile_app_other: "),
        &[
            (send("message: x, data: {channel: 'brAIn: cards', importance: min}"), Deny),
            (send("message: remove_channel, data: {channel: ' BRAIN:_alarms'}"), Deny),
            ("notify.mobile_app_other {message: x, data: {channel: 'brain: cards'}}", Deny),
            ("notify.mobile_app_other {message: command_dnd}", Ask),
            (send("message: x, data: {channel: Washing}"), Allow),
        ],
    );
}

#[test]
fn phones_are_set_as_one_action_or_a_list_or_with_commas() {
    for (value, phones) in [
        ("' Notify.A '", &["notify.a"][..]),
        ("[notify.a, notify.b, a]", &["notify.a", "notify.b"]),
        ("notify.a, notify.b", &["notify.a", "notify.b"]),
        ("''", &[]),
    ] {
        let settings = Settings::from_yaml(&format!("notify_service: {value}")).unwrap();
        assert_eq!(Vec::from_iter(settings.notify_services()), phones);
        assert_eq!(settings.notify_service.as_deref(), phones.first().copied());
    }
    let error = Settings::from_yaml("notify_service: 3").unwrap_err().to_string();
    assert!(error.contains("an action such as notify.mobile_app_phone"), "{error}");
}

#[test]
fn a_persistent_notification_is_the_same_by_either_name() {
    let gate = wired(
        "automation.a: {config: {triggers: {trigger: persistent_notification, notification_id: let_in}, actions: UNLOCK}}",
    );
    let notify = |id| {
        &*format!("notify.persistent_notification {{message: x, data: {{notification_id: {id}}}}}")
            .leak()
    };
    check(&gate, &[(notify("let_in"), Ask), (notify("other"), Allow)]);
}
