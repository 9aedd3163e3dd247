"""The options of a reader or a writer."""

from collections.abc import Mapping
from typing import TypeAlias

from davy._native import QueryError

OptionValue: TypeAlias = bool | int | float | str | None

UTF8 = ("utf-8", "utf8")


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

    def take_choice(self, name: str, *choices: str) -> str:
        """Return one of `choices`, by default the first."""
        key, value = self._given.pop(name, (name, choices[0]))
        if value.lower() not in choices:
            raise QueryError(
                f"the option {key}={value} is not supported; use {' or '.join(choices)}"
            )
        return value.lower()

    def take_flag(self, name: str, default: bool = False) -> bool:
        """Return an option that is true or false."""
        choices = ("true", "false") if default else ("false", "true")
        return self.take_choice(name, *choices) == "true"

    def take_optional_flag(self, name: str) -> bool | None:
        """Return an option that is true or false, or None if it was not given."""
        return self.take_flag(name) if name in self._given else None

    def take_separator(self) -> str:
        """Return what stands between the fields of CSV."""
        sep, delimiter = self.take("sep"), self.take("delimiter")
        return (sep or delimiter or ",").replace("\\t", "\t")

    def refuse_rest(self, source: str, fixed: Mapping[str, tuple[str, ...]]) -> None:
        """Refuse what was not taken, unless `fixed` lists its value as what happens anyway."""
        for name, (key, value) in self._given.items():
            if value.lower() not in fixed.get(name, ()):
                raise QueryError(f"the option {key}={value} is not supported for {source}")
