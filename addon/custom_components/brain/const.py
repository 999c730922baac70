"""Names that the integration and the daemon share."""

from typing import Final

DOMAIN: Final = "brain"
CARD_EVENT: Final = "brain_card"
CARD_SENSOR: Final = "sensor.brain_cards_waiting"

AGENT: Final = "conversation"
REACH: Final = "reach"
BLOCKED_SERVICES: Final = "blocked_services"
TRUST_SATELLITES: Final = "trust_satellites"
LEVELS: Final = ["assistant", "house", "admin"]
