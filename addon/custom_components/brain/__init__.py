"""brAIn in Home Assistant: voice agents, actions for automations, and a sensor.

It holds no policy. It says who is speaking and how an agent is set up, and the daemon decides.
"""

import voluptuous as vol
from homeassistant.const import CONF_TOKEN, CONF_URL, Platform
from homeassistant.core import Event, HomeAssistant, ServiceCall, ServiceResponse, SupportsResponse
from homeassistant.exceptions import ConfigEntryAuthFailed, HomeAssistantError
from homeassistant.helpers import config_validation as cv
from homeassistant.helpers.service import async_register_admin_service
from homeassistant.helpers.typing import ConfigType

from .const import CARD_EVENT, DOMAIN
from .coordinator import BrainEntry, Coordinator
from .daemon import Daemon, token_store

CONFIG_SCHEMA = cv.config_entry_only_config_schema(DOMAIN)
PLATFORMS = [Platform.CONVERSATION, Platform.SENSOR]


async def async_setup(hass: HomeAssistant, _: ConfigType) -> bool:
    def daemon() -> Daemon:
        entries: list[BrainEntry] = hass.config_entries.async_loaded_entries(DOMAIN)
        if not entries:
            raise HomeAssistantError("brAIn is not connected. See Settings → Devices & services")
        return entries[0].runtime_data.daemon

    async def run_task(call: ServiceCall) -> ServiceResponse:
        answer = await daemon().task(call.data["prompt"])
        return answer if call.return_response else None

    async def pause(_: ServiceCall) -> None:
        await daemon().pause()

    schema = vol.Schema({vol.Required("prompt"): cv.string})
    async_register_admin_service(
        hass, DOMAIN, "run_task", run_task, schema, SupportsResponse.OPTIONAL
    )
    async_register_admin_service(hass, DOMAIN, "pause", pause)
    return True


async def async_setup_entry(hass: HomeAssistant, entry: BrainEntry) -> bool:
    stored = await token_store(hass).async_load()
    if stored is None:
        raise ConfigEntryAuthFailed("brAIn's token is gone")
    coordinator = Coordinator(hass, entry, Daemon(hass, entry.data[CONF_URL], stored[CONF_TOKEN]))
    await coordinator.async_config_entry_first_refresh()
    entry.runtime_data = coordinator

    async def count_cards(_: Event) -> None:
        await coordinator.async_request_refresh()

    entry.async_on_unload(hass.bus.async_listen(CARD_EVENT, count_cards))
    entry.async_on_unload(entry.add_update_listener(reload_entry))
    await hass.config_entries.async_forward_entry_setups(entry, PLATFORMS)
    return True


async def reload_entry(hass: HomeAssistant, entry: BrainEntry) -> None:
    await hass.config_entries.async_reload(entry.entry_id)


async def async_unload_entry(hass: HomeAssistant, entry: BrainEntry) -> bool:
    return await hass.config_entries.async_unload_platforms(entry, PLATFORMS)


async def async_remove_entry(hass: HomeAssistant, _: BrainEntry) -> None:
    await token_store(hass).async_remove()
