"""loopcast's exceptions, whose messages name keywords."""

import re
from pathlib import Path

# The library's settings that have another name as keywords.
_KEYWORDS = {
    "agent": "agents",
    "block": "blocks",
    "class": "classes",
    "device": "devices",
    "factor": "factors",
    "from": "since",
    "loop": "loops",
    "phase": "phases",
    "technique": "techniques",
}
# The file that stands for a frame, and one of its lines.
_FRAME = re.compile(r"^.*\b([a-z]+)-[0-9a-f]{16}\.csv(?:: line (\d+))?")


class Error(Exception):
    """Any failure of loopcast. What is not known of its cause is None."""

    keyword: str | None = None
    file: Path | None = None
    line: int | None = None


class InputError(Error, ValueError):
    """A keyword or a file holds something that cannot be used."""


class UnreadableError(InputError, OSError):
    """A file is missing, or cannot be read."""


class ExistsError(InputError, FileExistsError):
    """The output is already there; `force=True` replaces it."""


class LoopcastWarning(UserWarning):
    """The result stands, but should be checked."""


def with_keywords(message: str) -> str:
    """Writes each setting in backticks as Python would, as in `backend="cpu"`."""

    def spell(found: re.Match[str]) -> str:
        key, value = _KEYWORDS.get(found[1], found[1]), found[2]
        if value is None:
            return "`force=True`" if key == "force" else f"`{key}`"
        return f"`{key}={value}`" if value.isdigit() else f'`{key}="{value}"`'

    def row(found: re.Match[str]) -> str:
        return f"`{found[1]}`" + (f": row {int(found[2]) - 2}" if found[2] else "")

    return _FRAME.sub(row, re.sub(r"`(\w+)(?: = ([^`]+))?`", spell, message))


def about(keyword: str, message: str) -> InputError:
    error = InputError(f"`{keyword}`: {message}")
    error.keyword = keyword
    return error


def from_native(
    kind: str, message: str, setting: str | None, file: Path | None, line: int | None
) -> Error:
    if setting in _KEYWORDS and "unknown key" in message:
        return about(setting, f"there is no such keyword; try `{_KEYWORDS[setting]}`")
    kinds: dict[str, type[Error]] = {"Unreadable": UnreadableError, "Exists": ExistsError}
    is_input = kind in ("Invalid", "PastLimit", "Damaged", "NewerFormat")
    # A sweep that was given as keywords has no lines for the caller.
    message, places = re.subn(r"the sweep: (line \d+: )?", "", message)
    if places and setting:
        message = message.replace(f"{setting}: ", f"`{setting}`: ", 1)
    error = kinds.get(kind, InputError if is_input else Error)(with_keywords(message))
    error.keyword = _KEYWORDS.get(setting or "", setting)
    if not places and not _FRAME.match(message):
        error.file, error.line = file, line
    return error
