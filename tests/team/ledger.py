"""What the commands of a stress run were told, and so which rows a query may and must show."""

from collections import Counter
from dataclasses import dataclass
from threading import Lock


@dataclass
class Change:
    """An append or a delete. Its rows change together or not at all."""

    is_append: bool
    rows: frozenset
    took_effect: bool | None = None
    """None while the command runs, and for good if it is killed."""


class Ledger:
    def __init__(self):
        self.changes, self._lock = [], Lock()

    def append(self, rows):
        return self._begin(Change(True, frozenset(rows)))

    def delete(self, dice):
        """Begins the delete of up to two acknowledged rows, which no other delete has tried."""
        with self._lock:
            free = sorted(self._rows(True, {True}) - self._rows(False, {True, None, False}))
            change = Change(False, frozenset(dice.sample(free, min(2, len(free)))))
            self.changes.append(change)
        return change

    def checker(self):
        """Returns a function that checks the rows of a query which starts after this call."""
        with self._lock:
            added, deleted = self._rows(True, {True}), self._rows(False, {True})

        def check(rows):
            with self._lock:
                possible = self._rows(True, {True, None}) - deleted
                doubtful = self._rows(False, {True, None})
                changes = list(self.changes)
            shown = set(rows)
            assert not (twice := Counter(rows) - Counter(shown)), f"repeated: {sorted(twice)}"
            assert not (lost := added - doubtful - shown), f"lost: {sorted(lost)}"
            assert not (extra := shown - possible), f"deleted or refused: {sorted(extra)}"
            for change in changes:
                whole = change.rows - doubtful if change.is_append else change.rows & added
                assert whole <= shown or not whole & shown, f"done in part: {sorted(change.rows)}"

        return check

    def _begin(self, change):
        with self._lock:
            self.changes.append(change)
        return change

    def _rows(self, is_append, outcomes):
        chosen = [each for each in self.changes if each.is_append == is_append]
        return {row for each in chosen if each.took_effect in outcomes for row in each.rows}
