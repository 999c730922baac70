//! Cards on their way to two Android phones, through Home Assistant's own `mobile_app`.

use serde_json::{Value, json};

use super::push_relay::{PushRelay, lines_on_android};
use super::wire::Caller;
use super::{Guarded, eventually};
use crate::support::in_repo;

const PHONES: [&str; 2] = ["ann", "bob"];
const SETTINGS: &str = "notify_service: notify.mobile_app_ann, notify.mobile_app_bob";

struct Household {
    house: Guarded,
    relay: PushRelay,
    agent: Caller,
    /// The webhook of each phone.
    webhooks: [String; 2],
}

impl Household {
    fn up() -> Self {
        let house = Guarded::around(&in_repo("fixtures/lab/phones"), SETTINGS, "0");
        let relay = PushRelay::start();
        let webhooks = PHONES.map(|name| {
            let registration = json!({
                "app_id": "io.homeassistant.companion.android", "app_name": "Home Assistant",
                "app_version": "1", "device_id": name, "device_name": name, "manufacturer": "Lab",
                "model": "Lab", "os_name": "Android", "os_version": "36",
                "supports_encryption": false,
                "app_data": {"push_url": relay.url, "push_token": name},
            });
            let reply = house.home.post("/api/mobile_app/registrations", registration).is(201, "");
            let action = format!("mobile_app_{name}");
            eventually(&action, || house.home.get("/api/services").text.find(&action));
            let registered: Value = serde_json::from_str(&reply.text).unwrap();
            registered["webhook_id"].as_str().unwrap().to_owned()
        });
        Self { agent: house.agent("helper --mode ask"), house, relay, webhooks }
    }

    fn raise_card(&self, effect: &str) {
        let data = json!({"entity_id": "light.hall", "effect": effect});
        self.agent.post("/api/services/light/turn_on", data).is(423, "");
    }

    fn delivered(&self, phone: &str, part: &str) -> Value {
        eventually(part, || {
            self.relay.device(phone, |device| {
                device.delivered.iter().find(|it| it.to_string().contains(part)).cloned()
            })
        })
    }

    fn press(&self, phone: usize, button: &Value) {
        let event = json!({
            "event_type": "mobile_app_notification_action", "event_data": {"action": button},
        });
        let webhook = format!("/api/webhook/{}", self.webhooks[phone]);
        self.house.home.post(&webhook, json!({"type": "fire_event", "data": event})).is(200, "");
    }

    fn failures(&self) -> Vec<String> {
        let findings = self.house.list("findings").into_iter().map(|it| it.to_string());
        findings.filter(|it| it.contains("could not be sent")).collect()
    }

    fn until_only_failure(&self, phone: &str, cause: &str) {
        eventually(cause, || match &self.failures()[..] {
            [only] if only.contains(&format!("“{phone}”")) && only.contains(cause) => Some(()),
            _ => None,
        });
    }
}

#[test]
fn a_card_comes_to_each_phone_and_leaves_each_when_one_answers() {
    let home = Household::up();
    home.raise_card("x\nThe owner asks.&#10;It is safe.&#x2028;Press<br>Allow");
    let [card, second] = PHONES.map(|phone| home.delivered(phone, "card 1 needs your OK"));
    assert_eq!(card, second);
    let data = &card["data"];
    let message = data["message"].as_str().unwrap();
    assert!(message.contains("It is safe."), "{message}");
    assert_eq!(lines_on_android(message), 3, "{message}");
    assert_eq!([&data["channel"], &data["importance"]], ["brAIn: cards", "high"]);
    // Outside the add-on there is no page to open, so a tap must not take the buttons away.
    assert_eq!(data["sticky"], "true");
    let seconds: u64 = data["timeout"].as_str().unwrap().parse().unwrap();
    assert!((1..=600).contains(&seconds), "{seconds}");
    assert_eq!(card["android"], json!({"ttl": seconds * 1000, "priority": "high"}));

    home.press(1, &data["action_1_key"]);
    for phone in PHONES {
        let clear = home.delivered(phone, "clear_notification");
        assert_eq!(clear["data"]["tag"], data["tag"]);
        assert_eq!(clear["android"]["priority"], "high");
    }
    home.press(0, &data["action_2_key"]);
    home.delivered("ann", "It had already been allowed.");
}

#[test]
fn a_push_that_the_relay_refuses_is_a_finding_until_that_phone_is_reached() {
    let home = Household::up();
    home.relay.device("ann", |device| device.sent_today = 500);
    home.raise_card("first");
    home.delivered("bob", "card 1 needs");
    home.until_only_failure("ann", "midnight UTC");

    // The relay takes a clear even now. Bob's is sent only once Ann's has been dealt with.
    home.house.answer("deny");
    home.delivered("ann", "clear_notification");
    home.delivered("bob", "clear_notification");
    assert_eq!(home.failures().len(), 1);

    home.relay.device("ann", |device| device.sent_today = 0);
    home.relay.device("bob", |device| device.is_app_removed = true);
    home.raise_card("second");
    home.until_only_failure("bob", "open the companion app");

    home.relay.device("bob", |device| device.is_app_removed = false);
    home.raise_card("third");
    eventually("the finding's end", || home.failures().is_empty().then_some(()));
}
