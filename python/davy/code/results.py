"""Unpickles what a function sent back.

A result is checked before it gets here, so it is what the user's own code made. But a pickle can
call anything, and this process holds the keys. So a result may name only classes of data, and the
classes that the user sent.
"""

import io
import pickle
import sys
from collections.abc import Callable, Iterable
from typing import Any, NoReturn

from davy._unsupported import refuse
from davy.code.guest import classes, pickling
from davy.code.guest.source import Source
from davy.code.shipping import Needs
from davy.sql.row import Row, named_row

_DATA = {
    "array": "array _array_reconstructor",
    "builtins": (
        "bool bytearray bytes complex dict float frozenset int list object range set str tuple"
    ),
    "collections": "ChainMap Counter OrderedDict UserDict UserList UserString defaultdict deque",
    "copyreg": "_reconstructor",
    "datetime": "date datetime time timedelta timezone",
    "decimal": "Decimal",
    "fractions": "Fraction",
    "ipaddress": "IPv4Address IPv4Interface IPv4Network IPv6Address IPv6Interface IPv6Network",
    "pathlib": "PosixPath PurePosixPath",
    "random": "Random",
    "re": "_compile",
    "statistics": "NormalDist",
    "time": "struct_time",
    "types": "SimpleNamespace",
    "urllib.parse": "ParseResult SplitResult",
    "uuid": "SafeUUID UUID",
    "davy.code.guest.classes": "known_class make_namedtuple",
    "davy.resultiterable": "ResultIterable",
    "davy.sql.row": "Row named_row",
    "davy.statcounter": "StatCounter",
}


def loads(data: bytes, needs: Needs) -> Any:
    """The value that code with these needs pickled."""
    return _Unpickler(data, needs).load()


class _Unpickler(pickle.Unpickler):
    def __init__(self, data: bytes, needs: Needs) -> None:
        super().__init__(io.BytesIO(data))
        self._modules = needs.modules

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) in _STAND_INS:
            return _STAND_INS[module, name]
        if name in _DATA.get(module, "").split():
            return super().find_class(module, name)
        if module in self._modules:
            found = super().find_class(module, name)
            if getattr(found, "__module__", None) == module:
                is_function = callable(found) and not isinstance(found, type)
                return _staying(f"{module}.{name}") if is_function else found
        found = getattr(sys.modules.get(module), name, None)
        if isinstance(found, type) and issubclass(found, Exception):
            return found
        is_new_class = name == classes.make_class.__name__
        what = "an object whose class a function defined" if is_new_class else f"{module}.{name}"
        return refuse(f"collecting a value that holds {what}", "convert it to plain data first")


def _row(names: Iterable[str], values: Iterable[Any]) -> Row:
    return named_row(list(names), values)


def _function(found: Source, *surroundings: object) -> Callable[..., NoReturn]:
    """Stands for a function in a result, such as the one in `defaultdict(lambda: 0)`."""
    return _staying(f"from line {found.first_line}")


def _staying(name: str) -> Callable[..., NoReturn]:
    def stay(*args: object, **kwargs: object) -> NoReturn:
        what = f"calling the function {name} that came back in a result"
        refuse(what, "it runs only in enclaves, so convert a defaultdict with dict()")

    return stay


def _nothing(*args: object) -> None:
    return None


def _unnamed_class(value: object) -> type:
    if type(value) not in classes.UNNAMED:
        refuse("collecting a value that calls type", "convert it to plain data first")
    return type(value)


_STAND_INS: dict[tuple[str, str], Any] = {
    ("davy.code.guest.rows", "make_row"): _row,
    (Source.__module__, Source.__name__): Source,
    (pickling.__name__, pickling.make_function.__name__): _function,
    (pickling.__name__, pickling.fill_function.__name__): _nothing,
    (pickling.__name__, pickling.make_cell.__name__): _nothing,
    (pickling.__name__, pickling.lookup.__name__): _nothing,
    (classes.__name__, classes.fill_class.__name__): _nothing,
    ("builtins", "type"): _unnamed_class,
}
