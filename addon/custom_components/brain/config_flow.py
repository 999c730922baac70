"""Connecting to the daemon, and setting up voice agents."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any

import voluptuous as vol
from homeassistant.config_entries import (
    SOURCE_RECONFIGURE,
    ConfigEntry,
    ConfigEntryState,
    ConfigFlow,
    ConfigFlowResult,
    ConfigSubentryData,
    ConfigSubentryFlow,
    SubentryFlowResult,
)
from homeassistant.const import CONF_HOST, CONF_NAME, CONF_PORT, CONF_TOKEN, CONF_URL
from homeassistant.core import callback
from homeassistant.helpers import selector
from homeassistant.helpers.service_info.hassio import HassioServiceInfo

from .const import AGENT, BLOCKED_SERVICES, DOMAIN, LEVELS, REACH, TRUST_SATELLITES
from .daemon import BadTokenError, Daemon, DaemonError, token_store

TITLE = "brAIn"
SECRET = selector.TextSelector(selector.TextSelectorConfig(type=selector.TextSelectorType.PASSWORD))
ADDRESS = vol.Schema({vol.Required(CONF_URL): str, vol.Required(CONF_TOKEN): SECRET})


class BrainFlow(ConfigFlow, domain=DOMAIN):
    _discovered: dict[str, Any]

    @classmethod
    @callback
    def async_get_supported_subentry_types(
        cls, config_entry: ConfigEntry
    ) -> dict[str, type[ConfigSubentryFlow]]:
        return {AGENT: AgentFlow}

    async def _connect(self, given: Mapping[str, Any]) -> ConfigFlowResult | str:
        """The end of the flow, or the name of the error."""
        url, token = given[CONF_URL].strip().rstrip("/"), given[CONF_TOKEN].strip()
        url = url if "://" in url else f"http://{url}"
        try:
            status = await Daemon(self.hass, url, token).status()
        except BadTokenError:
            return "invalid_auth"
        except DaemonError:
            return "cannot_connect"
        await token_store(self.hass).async_save({CONF_TOKEN: token})
        for entry in self._async_current_entries(include_ignore=False):
            self.hass.config_entries.async_update_entry(entry, data={CONF_URL: url})
            self.hass.config_entries.async_schedule_reload(entry.entry_id)
            return self.async_abort(reason="reconfigure_successful")
        agent = ConfigSubentryData(
            subentry_type=AGENT, title=TITLE, data=status["new_agent"], unique_id=None
        )
        return self.async_create_entry(title=TITLE, data={CONF_URL: url}, subentries=[agent])

    async def _ask_address(self, step: str, given: dict[str, Any] | None) -> ConfigFlowResult:
        outcome = await self._connect(given) if given else None
        if isinstance(outcome, dict):
            return outcome
        known = [entry.data for entry in self._async_current_entries(include_ignore=False)]
        url = (given or (known[0] if known else {})).get(CONF_URL, "http://127.0.0.1:8124")
        return self.async_show_form(
            step_id=step,
            data_schema=self.add_suggested_values_to_schema(ADDRESS, {CONF_URL: url}),
            errors={"base": outcome} if outcome else None,
        )

    async def async_step_user(self, user_input: dict[str, Any] | None = None) -> ConfigFlowResult:
        if self._async_current_entries(include_ignore=False):
            return self.async_abort(reason="already_configured")
        return await self._ask_address("user", user_input)

    async def async_step_reauth(self, _: Mapping[str, Any]) -> ConfigFlowResult:
        return await self.async_step_reconfigure()

    async def async_step_reconfigure(self, given: dict[str, Any] | None = None) -> ConfigFlowResult:
        return await self._ask_address("reconfigure", given)

    async def async_step_hassio(self, discovery_info: HassioServiceInfo) -> ConfigFlowResult:
        config = discovery_info.config
        url = f"http://{config[CONF_HOST]}:{config[CONF_PORT]}"
        self._discovered = {CONF_URL: url, CONF_TOKEN: config[CONF_TOKEN]}
        for entry in self._async_current_entries(include_ignore=False):
            # The add-on has a new token. Another add-on must not take the first one's place.
            if entry.data[CONF_URL] == url:
                await self._connect(self._discovered)
            return self.async_abort(reason="already_configured")
        await self.async_set_unique_id(discovery_info.slug, raise_on_progress=False)
        self._abort_if_unique_id_configured()
        # An offer that is still waiting has the old token.
        for earlier in self._async_in_progress(match_context={"unique_id": discovery_info.slug}):
            self.hass.config_entries.flow.async_abort(earlier["flow_id"])
        return await self.async_step_hassio_confirm()

    async def async_step_hassio_confirm(
        self, given: dict[str, Any] | None = None
    ) -> ConfigFlowResult:
        outcome = None if given is None else await self._connect(self._discovered)
        if isinstance(outcome, dict):
            return outcome
        errors = {"base": outcome} if outcome else None
        return self.async_show_form(step_id="hassio_confirm", errors=errors)


def _names_any(line: str, names: set[str]) -> bool:
    return line in names or any(fnmatchcase(name, line.strip().lower()) for name in names)


class AgentFlow(ConfigSubentryFlow):
    async def async_step_user(self, given: dict[str, Any] | None = None) -> SubentryFlowResult:
        entry = self._get_entry()
        if entry.state is not ConfigEntryState.LOADED:
            return self.async_abort(reason="not_connected")
        new_agent = entry.runtime_data.data["new_agent"]
        agent = self._get_reconfigure_subentry() if self.source == SOURCE_RECONFIGURE else None
        now = {CONF_NAME: agent.title if agent else TITLE, **(agent.data if agent else new_agent)}
        offered = {*new_agent[BLOCKED_SERVICES], *now[BLOCKED_SERVICES], *self._actions()}
        idle = [line for line in (given or now)[BLOCKED_SERVICES] if not _names_any(line, offered)]
        if given is None or idle:
            return self.async_show_form(
                step_id="user",
                data_schema=self._schema(given or now, offered),
                errors={BLOCKED_SERVICES: "blocks_nothing"} if idle else None,
                description_placeholders={"lines": ", ".join(idle)},
            )
        name = given.pop(CONF_NAME).strip() or TITLE
        if agent:
            return self.async_update_and_abort(entry, agent, title=name, data=given)
        return self.async_create_entry(title=name, data=given)

    async_step_reconfigure = async_step_user

    def _actions(self) -> list[str]:
        """Every action and whole domain. A script is also blocked by its entity id."""
        services = self.hass.services.async_services()
        names = [f"{domain}.{name}" for domain, own in services.items() for name in ("*", *own)]
        return names + self.hass.states.async_entity_ids("script")

    def _schema(self, now: dict[str, Any], offered: set[str]) -> vol.Schema:
        levels = selector.SelectSelectorConfig(options=LEVELS, translation_key=REACH)
        blocked = selector.SelectSelectorConfig(
            options=sorted(offered),
            multiple=True,
            custom_value=True,
        )
        fields = {
            CONF_NAME: str,
            REACH: selector.SelectSelector(levels),
            BLOCKED_SERVICES: selector.SelectSelector(blocked),
            TRUST_SATELLITES: bool,
        }
        return vol.Schema(
            {vol.Required(key, default=now[key]): kind for key, kind in fields.items()}
        )
