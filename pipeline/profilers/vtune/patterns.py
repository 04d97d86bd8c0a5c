"""VTune's messages as patterns for the job, which must know at once whether a collection has failed."""

from pipeline.profilers.messages import loader
from pipeline.profilers.messages.message import Message, Role
from pipeline.profilers.vtune import card_messages, messages

_MESSAGES = *card_messages.MESSAGES, *loader.MESSAGES, *messages.MESSAGES


def _proves_failure(message: Message) -> bool:
    return message.severity == "fatal" and message.role not in (Role.CLUE, Role.SUSPECT)


def _any_of(messages: list[Message]) -> str:
    by_lead: dict[str, list[str]] = {}
    for message in messages:
        by_lead.setdefault(message.lead, []).append(message.text)
    return "|".join(f"{lead}({'|'.join(texts)})" for lead, texts in by_lead.items())


FATAL = _any_of([message for message in _MESSAGES if _proves_failure(message)])
"""For `grep -E`: the collection failed."""
DRIVER_FAULT = _any_of([message for message in _MESSAGES if message.driver])
"""For `grep -E`: installing the sampling driver again may cure the failure."""
