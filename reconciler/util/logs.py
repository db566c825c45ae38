"""Logs go to stderr: readable on a terminal, JSON elsewhere, and never with a configured secret in them."""

import logging
import os
import sys
import traceback
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO, cast

if TYPE_CHECKING:
    from structlog.typing import EventDict, FilteringBoundLogger

REDACTED = "[redacted]"
_SHORTEST_SECRET = 4
_secrets: tuple[str, ...] = ()
_level, _on_terminal = "info", False


class _LoadedOnUse:
    """structlog is slow to import, and most commands log nothing."""

    def __getattr__(self, name: str) -> Any:
        import structlog

        renderer = structlog.dev.ConsoleRenderer() if _on_terminal else structlog.processors.JSONRenderer()
        steps: Any = [structlog.processors.add_log_level, structlog.processors.TimeStamper("iso"), _redact, renderer]
        filtering = structlog.make_filtering_bound_logger(_level)
        return getattr(structlog.wrap_logger(structlog.WriteLogger(sys.stderr), steps, filtering), name)


log = cast("FilteringBoundLogger", _LoadedOnUse())


def keep_secret(values: Iterable[str]) -> None:
    global _secrets
    known = {*_secrets, *(value for value in values if len(value) >= _SHORTEST_SECRET)}
    _secrets = tuple(sorted(known, key=len, reverse=True))


def redact(text: str) -> str:
    for secret in _secrets:
        text = text.replace(secret, REDACTED)
    return text


def origin(error: BaseException) -> str:
    """Where an unforeseen exception came from, without the message or locals, which may quote a state."""
    frames = traceback.extract_tb(error.__traceback__)[-4:]
    return " > ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)


class BestEffort:
    """A stream that drops what it cannot write. A full disk must not stop a page, nor turn the exit code into 120."""

    def __init__(self, stream: TextIO | None) -> None:
        self._stream = stream or Path(os.devnull).open("w")  # noqa: SIM115 (None if it was closed when we started)

    def write(self, text: str) -> int:
        with suppress(OSError, ValueError):
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with suppress(OSError, ValueError):
            self._stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def configure(level: str) -> None:
    global _level, _on_terminal
    _level, _on_terminal = level, sys.stderr.isatty()
    # Libraries log URLs and request bodies, which hold tokens.
    logging.getLogger().addHandler(logging.NullHandler())


def _redact(_logger: Any, _method: str, event: "EventDict") -> "EventDict":
    return {key: redact(value) if isinstance(value, str) else value for key, value in event.items()}
