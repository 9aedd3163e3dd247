"""Unpickles, with restrictions, the values that users' functions return from enclaves.

The guard has already checked a result, so it is what the user's own code made. But a pickle can
call anything, and this process holds the keys. So a result may name only data classes and the
classes that the user sent, and may mutate only the objects that it has created.
"""

import contextlib
import copyreg
import enum
import io
import pickle
import sys
from collections import deque
from collections.abc import Callable, Iterable
from types import FunctionType
from typing import Any, ClassVar, NoReturn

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
_IMMUTABLE_TYPE_FLAG = 1 << 8


def loads(data: bytes, needs: Needs) -> Any:
    """Unpickle a result. `needs` lists the modules whose classes it may name."""
    with contextlib.suppress(Exception):
        return _PlainUnpickler(io.BytesIO(data)).load()
    return _CheckingUnpickler(data, needs).load()


class _PlainUnpickler(pickle.Unpickler):
    """The fast C unpickler. Its opcodes cannot be checked, so it may name nothing mutable."""

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == _MAKE_ROW:
            # Return a new function each time, since the pickle could set its attributes.
            return lambda names, values: _row(names, values)
        if name in _DATA.get(module, "").split():
            found = super().find_class(module, name)
            if _is_built_in_class(found):
                return found
        raise pickle.UnpicklingError("it needs the unpickler that checks")


def _checked(opcode: bytes, place: int | None, kinds: type | tuple[type, ...]) -> Any:
    """Wrap a mutating opcode, so that its target must be of `kinds` and made by the pickle.

    The target is at `place` on the stack or, if that is `None`, just below the last mark.
    """
    step = pickle._Unpickler.dispatch[opcode[0]]

    def checked_step(unpickler: Any) -> None:
        target = unpickler.metastack[-1][-1] if place is None else unpickler.stack[place]
        # A call such as `known_class` can return a class, function or enum member that existed
        # before.
        is_shared = isinstance(target, type | FunctionType | enum.Enum)
        if is_shared or id(target) in unpickler.named or not isinstance(target, kinds):
            refuse(
                "collecting a value that changes a class, a function or another shared object",
                "convert it to plain data first",
            )
        step(unpickler)

    return {opcode[0]: checked_step}


class _CheckingUnpickler(pickle._Unpickler):
    """The pure-Python unpickler, with a check on each opcode that mutates an object."""

    # Items go only to the built-in containers: a wrapper such as `UserList` would pass them on.
    dispatch: ClassVar[dict[int, Any]] = {
        **pickle._Unpickler.dispatch,
        **_checked(pickle.BUILD, -2, object),
        **_checked(pickle.APPEND, -2, (list, deque)),
        **_checked(pickle.APPENDS, None, (list, deque)),
        **_checked(pickle.SETITEM, -3, dict),
        **_checked(pickle.SETITEMS, None, dict),
        **_checked(pickle.ADDITEMS, None, set),
    }

    def __init__(self, data: bytes, needs: Needs) -> None:
        super().__init__(io.BytesIO(data))
        self._modules = needs.modules
        self.named: dict[int, object] = {}
        """The objects that the pickle has looked up by name, keyed by `id`."""

    def find_class(self, module: str, name: str) -> Any:
        found = self._allowed(module, name)
        self.named[id(found)] = found
        return found

    def _allowed(self, module: str, name: str) -> Any:
        if (module, name) in _STAND_INS:
            return _STAND_INS[module, name]
        if name in _DATA.get(module, "").split():
            return super().find_class(module, name)
        if module in self._modules:
            found = super().find_class(module, name)
            # Refuse a dict: an unpickled object could adopt it as `__dict__`, and change it.
            if getattr(found, "__module__", None) == module and not isinstance(found, dict):
                is_function = callable(found) and not isinstance(found, type)
                return _uncallable(f"{module}.{name}") if is_function else found
        found = getattr(sys.modules.get(module), name, None)
        if isinstance(found, type) and issubclass(found, Exception):
            return found
        is_new_class = name == classes.make_class.__name__
        what = "an object whose class a function defined" if is_new_class else f"{module}.{name}"
        return refuse(f"collecting a value that holds {what}", "convert it to plain data first")


def _is_built_in_class(value: object) -> bool:
    return isinstance(value, type) and bool(value.__flags__ & _IMMUTABLE_TYPE_FLAG)


def _reconstructed(cls: type, base: type, state: object) -> object:
    """Replace `copyreg._reconstructor`, which could initialise a shared object again.

    Only a base that is not built in, such as an enumeration, allows that, so it is refused.
    """
    if not _is_built_in_class(base):
        refuse("collecting a value that calls __init__ again", "convert it to plain data first")
    return vars(copyreg)["_reconstructor"](cls, base, state)


def _row(names: Iterable[str], values: Iterable[Any]) -> Row:
    return named_row(list(names), values)


def _function(found: Source, *surroundings: object) -> Callable[..., NoReturn]:
    """Make a stub for a function in a result, such as the one in `defaultdict(lambda: 0)`."""
    return _uncallable(f"from line {found.first_line}")


def _uncallable(name: str) -> Callable[..., NoReturn]:
    def stub(*args: object, **kwargs: object) -> NoReturn:
        what = f"calling the function {name} that came back in a result"
        refuse(what, "it runs only in enclaves, so convert a defaultdict with dict()")

    return stub


def _nothing(*args: object) -> None:
    return None


def _unnamed_class(value: object) -> type:
    if type(value) not in classes.UNNAMED:
        refuse("collecting a value that calls type", "convert it to plain data first")
    return type(value)


_MAKE_ROW = ("davy.code.guest.rows", "make_row")
_STAND_INS: dict[tuple[str, str], Any] = {
    _MAKE_ROW: _row,
    ("copyreg", "_reconstructor"): _reconstructed,
    (Source.__module__, Source.__name__): Source,
    (pickling.__name__, pickling.make_function.__name__): _function,
    (pickling.__name__, pickling.fill_function.__name__): _nothing,
    (pickling.__name__, pickling.make_cell.__name__): _nothing,
    (pickling.__name__, pickling.lookup.__name__): _nothing,
    (classes.__name__, classes.fill_class.__name__): _nothing,
    ("builtins", "type"): _unnamed_class,
}
