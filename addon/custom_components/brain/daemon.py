"""Speaking to the daemon, which makes every decision."""

from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

import aiohttp
from homeassistant.core import HomeAssistant
from homeassistant.exceptions import HomeAssistantError
from homeassistant.helpers.aiohttp_client import async_get_clientsession
from homeassistant.helpers.storage import Store

from .const import DOMAIN


class DaemonError(HomeAssistantError):
    """The daemon could not be reached, or would not do what was asked."""


class BadTokenError(DaemonError):
    """The token is not an integration's, or has been revoked."""


def token_store(hass: HomeAssistant) -> Store[dict[str, str]]:
    """The file of config entries is readable by every user, an agent's too. This one is not."""
    return Store(hass, 1, DOMAIN, private=True)


@dataclass(frozen=True)
class Daemon:
    hass: HomeAssistant
    url: str
    token: str

    async def status(self) -> dict[str, Any]:
        return await self._send("GET", "", None, seconds=10)

    async def voice(self, request: dict[str, Any]) -> dict[str, Any]:
        return await self._send("POST", "/voice", request, seconds=240)

    async def task(self, prompt: str) -> dict[str, Any]:
        return await self._send("POST", "/task", {"prompt": prompt}, seconds=3900)

    async def pause(self) -> None:
        await self._send("POST", "/pause", None, seconds=10)

    async def _send(
        self, method: str, route: str, body: dict[str, Any] | None, seconds: int
    ) -> dict[str, Any]:
        try:
            async with async_get_clientsession(self.hass).request(
                method,
                f"{self.url}/integration{route}",
                json=body,
                headers={"Authorization": f"Bearer {self.token}"},
                timeout=aiohttp.ClientTimeout(total=seconds),
                allow_redirects=False,
            ) as response:
                answer = await response.json()
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            raise DaemonError(f"brAIn is not answering at {self.url}") from error
        if not isinstance(answer, dict):
            raise DaemonError(f"{self.url} is not brAIn")
        if response.status == HTTPStatus.UNAUTHORIZED:
            raise BadTokenError(answer.get("message"))
        if response.status != HTTPStatus.OK:
            raise DaemonError(answer.get("message"))
        return answer
