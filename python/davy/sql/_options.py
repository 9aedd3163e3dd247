"""The options of a reader or a writer."""

from typing import TypeAlias

from davy._native import QueryError

OptionValue: TypeAlias = bool | int | float | str | None


class Options:
    """Each option's spelling and value, by lower-case name. What is not taken is refused."""

    def __init__(self) -> None:
        self._given: dict[str, tuple[str, str]] = {}

    def set(self, key: str, value: OptionValue) -> None:
        """Set an option, unless the value is None."""
        if value is not None:
            text = str(value).lower() if isinstance(value, bool) else str(value)
            self._given[key.lower()] = (key, text)

    def copy(self) -> "Options":
        """Return the same options, for one use to take from."""
        copy = Options()
        copy._given.update(self._given)
        return copy

    def take(self, name: str) -> str | None:
        """Remove an option and return its text. The caller must then honour it."""
        return self._given.pop(name, (name, None))[1]

    def take_flag(self, name: str) -> bool:
        """Return an option that is true or false, by default false."""
        key, value = self._given.pop(name, (name, "false"))
        if value.lower() not in ("false", "true"):
            raise QueryError(f"the option {key}={value} is not supported; use false or true")
        return value.lower() == "true"

    def rest(self) -> list[tuple[str, str]]:
        """Return what was not taken, for a reader or a writer of files to honour or refuse."""
        return list(self._given.values())

    def refuse_rest(self, source: str) -> None:
        """Refuse what was not taken."""
        for key, value in self.rest():
            raise QueryError(f"the option {key}={value} is not supported for {source}")
