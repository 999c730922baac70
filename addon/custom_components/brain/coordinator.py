"""Following how the daemon stands."""

import logging
from datetime import timedelta
from typing import Any

from homeassistant.config_entries import ConfigEntry
from homeassistant.core import HomeAssistant
from homeassistant.exceptions import ConfigEntryAuthFailed
from homeassistant.helpers.debounce import Debouncer
from homeassistant.helpers.update_coordinator import DataUpdateCoordinator, UpdateFailed

from .const import DOMAIN
from .daemon import BadTokenError, Daemon, DaemonError

LOGGER = logging.getLogger(__package__)

type BrainEntry = ConfigEntry[Coordinator]


class Coordinator(DataUpdateCoordinator[dict[str, Any]]):
    def __init__(self, hass: HomeAssistant, entry: BrainEntry, daemon: Daemon) -> None:
        super().__init__(
            hass,
            LOGGER,
            config_entry=entry,
            name=DOMAIN,
            update_interval=timedelta(seconds=30),
            request_refresh_debouncer=Debouncer(hass, LOGGER, cooldown=0.3, immediate=True),
            always_update=False,
        )
        self.daemon = daemon

    async def _async_update_data(self) -> dict[str, Any]:
        try:
            return await self.daemon.status()
        except BadTokenError as error:
            raise ConfigEntryAuthFailed(error) from error
        except DaemonError as error:
            raise UpdateFailed(error) from error
