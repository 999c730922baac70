"""How many cards are waiting for the owner."""

from homeassistant.components.sensor import SensorEntity
from homeassistant.core import HomeAssistant
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers.entity_platform import AddConfigEntryEntitiesCallback
from homeassistant.helpers.update_coordinator import CoordinatorEntity

from .const import CARD_SENSOR, DOMAIN
from .coordinator import BrainEntry, Coordinator


async def async_setup_entry(
    hass: HomeAssistant, entry: BrainEntry, add_entities: AddConfigEntryEntitiesCallback
) -> None:
    # While no integration is connected, the daemon writes a bare state under this id.
    registered = er.async_get(hass).async_get(CARD_SENSOR)
    if registered is None or registered.platform == DOMAIN:
        hass.states.async_remove(CARD_SENSOR)
    add_entities([CardsWaiting(entry.runtime_data)])


class CardsWaiting(CoordinatorEntity[Coordinator], SensorEntity):
    _attr_name = "brAIn cards waiting"
    _attr_icon = "mdi:shield-alert"
    _attr_unique_id = "cards_waiting"

    @property
    def native_value(self) -> int:
        return int(self.coordinator.data["cards_waiting"])
