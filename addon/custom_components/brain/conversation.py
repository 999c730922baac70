"""The voice agents."""

from typing import Any, Literal

from homeassistant.components import conversation
from homeassistant.config_entries import ConfigSubentry
from homeassistant.const import MATCH_ALL
from homeassistant.core import HomeAssistant
from homeassistant.helpers import chat_session, intent
from homeassistant.helpers import device_registry as dr
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers.entity_platform import AddConfigEntryEntitiesCallback

from .coordinator import LOGGER, BrainEntry
from .daemon import Daemon, DaemonError


async def async_setup_entry(
    _: HomeAssistant, entry: BrainEntry, add_entities: AddConfigEntryEntitiesCallback
) -> None:
    for key, settings in entry.subentries.items():
        add_entities([Agent(entry.runtime_data.daemon, settings)], config_subentry_id=key)


class Agent(conversation.ConversationEntity):
    _attr_supported_features = conversation.ConversationEntityFeature.CONTROL

    def __init__(self, daemon: Daemon, settings: ConfigSubentry) -> None:
        self._daemon, self._settings = daemon, settings
        self._attr_name, self._attr_unique_id = settings.title, settings.subentry_id
        # From Home Assistant's id for a conversation to brAIn's.
        self._conversations: dict[str, int] = {}

    @property
    def supported_languages(self) -> Literal["*"]:
        return MATCH_ALL

    async def _speaker(self, heard: conversation.ConversationInput) -> str:
        if heard.context.user_id is None:
            return "satellite" if heard.satellite_id or heard.device_id else "other"
        user = await self.hass.auth.async_get_user(heard.context.user_id)
        # Every add-on acts as one system user, who is an administrator and no person.
        return "admin" if user and user.is_admin and not user.system_generated else "other"

    def _room(self, heard: conversation.ConversationInput) -> str | None:
        satellite = er.async_get(self.hass).async_get(heard.satellite_id or "")
        device = dr.async_get(self.hass).async_get(heard.device_id or "")
        return (satellite.area_id if satellite else None) or (device.area_id if device else None)

    def _remember(self, key: str, number: int) -> None:
        session = chat_session.current_session.get()
        if session and key not in self._conversations:

            def forget() -> None:
                self._conversations.pop(key, None)

            session.async_on_cleanup(forget)
        self._conversations[key] = number

    async def _async_handle_message(
        self, user_input: conversation.ConversationInput, chat_log: conversation.ChatLog
    ) -> conversation.ConversationResult:
        request: dict[str, Any] = {
            "text": user_input.text,
            "agent": dict(self._settings.data),
            "speaker": await self._speaker(user_input),
            "room": self._room(user_input),
            "background": user_input.extra_system_prompt,
            "resumes": self._conversations.get(chat_log.conversation_id),
        }
        try:
            answer = await self._daemon.voice(request)
        except DaemonError as error:
            LOGGER.warning("%s could not answer: %s", self.entity_id, error)
            failure = intent.IntentResponse(language=user_input.language)
            words = "brAIn could not answer, and Home Assistant's log says why."
            failure.async_set_error(intent.IntentResponseErrorCode.FAILED_TO_HANDLE, words)
            return conversation.ConversationResult(failure, chat_log.conversation_id)
        self._remember(chat_log.conversation_id, answer["conversation"])
        said = conversation.AssistantContent(agent_id=self.entity_id, content=answer["speech"])
        chat_log.async_add_assistant_content_without_tools(said)
        return conversation.async_get_result_from_chat_log(user_input, chat_log)
