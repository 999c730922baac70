//! The names that brAIn uses in Home Assistant. No agent may use them.

/// The sensor that counts waiting cards.
pub const CARD_COUNT_SENSOR: &str = "sensor.brain_cards_waiting";
/// The event fired when a card is raised or ends.
pub const CARD_EVENT: &str = "brain_card";
/// The event that pauses all agents.
pub const PAUSE_EVENT: &str = "brain_pause";
/// The id of the phone's button that pauses all agents. It begins like a one-time id, so that no
/// agent can press it. It never changes, so that an old notification's button still works.
pub const PAUSE_BUTTON: &str = "BRAIN_ONCE_PAUSE";
/// The event that a phone fires when a notification's button is pressed.
pub const PHONE_REPLY_EVENT: &str = "mobile_app_notification_action";
/// How the one-time id of a button, and the tag of a notification, begin.
pub const ONE_TIME_PREFIX: &str = "BRAIN_ONCE_";
/// How the title of each of brAIn's notifications begins.
pub const TITLE_PREFIX: &str = "brAIn: ";
/// The domain of brAIn's own integration.
pub const INTEGRATION: &str = "brain";
