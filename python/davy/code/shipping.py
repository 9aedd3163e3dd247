"""Pickles a value for enclaves with all the code that it needs, or says what cannot be sent."""

import dis
import inspect
import operator
import pickle
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from importlib.util import resolve_name
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NoReturn

from davy._unsupported import refuse
from davy.broadcast import Broadcast
from davy.code import imports
from davy.code.guest import pickling, source
from davy.code.guest.importer import ModuleSource
from davy.code.guest.task import Payload, Stage, Udf
from davy.code.local_zone import local_zone
from davy.errors import QueryError

_PURE_PYTHON = "use pure Python, or Davy's built-in functions"


@dataclass
class Needs:
    """What an enclave must be given before it can unpickle something."""

    modules: dict[str, ModuleSource] = field(default_factory=dict)
    classes: dict[type, None] = field(default_factory=dict)
    """The classes that travel by value, to which enclaves then refer by their tokens."""
    broadcasts: dict[str, bytes] = field(default_factory=dict)

    def add(self, *others: "Needs") -> "Needs":
        for other in others:
            self.modules |= other.modules
            self.classes |= other.classes
            self.broadcasts |= other.broadcasts
        return self

    def of_results(self) -> "Needs":
        """Return the needs for unpickling this code's output: the same, without the broadcasts."""
        return Needs(dict(self.modules), dict(self.classes))


@dataclass(frozen=True)
class Parcel:
    """A pickled value, with what an enclave needs to unpickle it."""

    data: bytes
    needs: Needs


def pack(value: object) -> Parcel:
    needs = Needs()
    return Parcel(dumps(value, needs), needs)


def dumps(value: object, needs: Needs) -> bytes:
    """Pickle `value`, and add the modules, classes and broadcasts that it uses to `needs`."""
    try:
        return _Shipper(needs).dumps(value)
    except QueryError:
        raise
    except (pickle.PicklingError, TypeError, AttributeError, RecursionError) as error:
        refuse(
            f"a value that cannot be sent to enclaves ({error})",
            "make it within the function, or leave it out",
        )


def payload(work: Udf | Stage, needs: Needs) -> bytes:
    """Build the payload with which an instance of the interpreter starts."""
    needs = Needs().add(needs)
    classes = dumps(list(needs.classes), needs)
    whole = Payload(work, needs.modules, needs.broadcasts, classes, local_zone())
    return pickle.dumps(whole, pickling.PROTOCOL)


class _Reduced:
    """An object that pickles as the given `__reduce__` tuple."""

    def __init__(self, *reduced: Any) -> None:
        self.reduced = reduced


class _Shipper(pickling.Pickler):
    def __init__(self, needs: Needs) -> None:
        super().__init__()
        self._needs = needs
        self._importable: dict[str, bool] = {}
        self._parts: dict[str, _Reduced] = {}
        self._checked: set[type] = set()

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, _Reduced):
            return value.reduced
        if isinstance(value, ModuleType):
            self._require(value.__name__)
        elif isinstance(value, Broadcast):
            self._include(value)
        elif callable(value) and (home := _standard_home(value)):
            return pickling.lookup, home
        elif isinstance(value, BuiltinFunctionType) and isinstance(value.__self__, ModuleType):
            self._require(value.__module__)
        elif type(value) not in self._checked:
            self._check_instance(value)
        return super().reducer_override(value)

    def is_importable(self, value: Any) -> bool:
        name = value.__module__
        if not super().is_importable(value):
            # A class or function that a library creates at run time still needs that library.
            self._check_library(name)
            return False
        if imports.is_standard(name) and name.startswith("_"):
            return True
        return self._can_import(name)

    def reduce_class(self, cls: type) -> Any:
        self._needs.classes[cls] = None
        return super().reduce_class(cls)

    def captured(self, function: FunctionType, code: CodeType, value: Any) -> Any:
        if not isinstance(value, ModuleType):
            return value
        names = {each.argval for each in source.instructions(code) if each.opcode in dis.hasname}
        return self._module(value, names, function)

    def check(self, function: FunctionType, code: CodeType) -> None:
        """Add the modules named by `import` statements in the function's body to the needs."""
        recent: list[Any] = []
        for each in source.instructions(code):
            if each.opname == "IMPORT_NAME":
                level, members = recent[-2:]
                name = resolve_name(
                    "." * level + each.argval, function.__globals__.get("__package__")
                )
                self._require(name, f", which {function.__qualname__} imports,")
                self._offer(f"{name}.{member}" for member in members or ())
            elif each.opname != "EXTENDED_ARG":
                recent.append(each.argval)

    def refuse(self, what: str, remedy: str) -> NoReturn:
        refuse(what, remedy)

    def _module(self, module: ModuleType, names: set[str], function: FunctionType) -> Any:
        """Return what to pickle for a module of which `function` uses `names`.

        If an enclave cannot import the module, only those members are sent.
        """
        name = module.__name__
        is_divisible = imports.is_divisible(name)
        if not is_divisible:
            self._require(name, f", which {function.__qualname__} uses,")
        members = {each: vars(module)[each] for each in sorted(names) if each in vars(module)}
        inner = {
            each: self._module(member, names, function)
            for each, member in members.items()
            if isinstance(member, ModuleType) and member.__name__ == f"{name}.{each}"
        }
        if is_divisible and not all(
            map(self._can_import, [name, *(f"{name}.{each}" for each in inner)])
        ):
            part = self._parts.setdefault(name, _Reduced(pickling.make_module, (name,)))
            return _Reduced(operator.getitem, ([part], 0), members | inner)
        # Unpickling the submodules imports them, which makes them members of the module.
        return _Reduced(operator.getitem, ([module, *inner.values()], 0))

    def _can_import(self, name: str) -> bool:
        """Add a module's source if it can be sent whole, and return whether it can."""
        if name not in self._importable:
            if not imports.is_divisible(name):
                self._require(name)
            try:
                self._needs.modules |= imports.sources(name, wholly=True)
                self._importable[name] = True
            except imports.Unavailable:
                self._importable[name] = False
        return self._importable[name]

    def _require(self, name: str, use: str = "") -> None:
        try:
            self._needs.modules |= imports.sources(name)
        except imports.Unavailable as reason:
            refuse(f"the module {name}{use}", f"it {reason}, so {_PURE_PYTHON}")

    def _offer(self, names: Iterable[str]) -> None:
        """Add each of `names` that is a module and can be sent, and ignore the others."""
        for name in names:
            try:
                self._needs.modules |= imports.sources(name)
            except imports.Unavailable:
                continue

    def _include(self, broadcast: Broadcast[Any]) -> None:
        if broadcast._parcel is None:
            raise QueryError("a function uses a broadcast that was destroyed")
        self._needs.add(broadcast._parcel.needs).broadcasts[broadcast._id] = broadcast._parcel.data

    def _check_instance(self, value: object) -> None:
        """Check that an object's class can be sent, since its pickle may never name the class."""
        cls = type(value)
        self._checked.add(cls)
        name = cls.__module__
        if name.partition(".")[0] == "davy" and name not in imports.BUILT_IN:
            refuse(
                f"a {cls.__name__} within a function or an RDD",
                "it works only in the program, so join with it, or broadcast its rows",
            )
        self._check_library(name)

    def _check_library(self, name: str) -> None:
        if name in sys.modules and not (imports.is_standard(name) or imports.is_divisible(name)):
            self._require(name)


def _standard_home(value: Any) -> tuple[str, str] | None:
    """Return the public module and name by which to pickle a standard object, or `None`.

    Default pickling is wrong for some such objects. Private modules differ between builds of
    Python, and `random.random` is a method of a hidden generator, a copy of which would give every
    task the same numbers.
    """
    if not isinstance(value, type | FunctionType | BuiltinFunctionType | MethodType):
        return None
    owner = value.__self__ if inspect.isroutine(value) and hasattr(value, "__self__") else value
    own_module = getattr(value, "__module__", None) or type(owner).__module__
    if not imports.is_standard(own_module):
        return None
    if own_module in imports.BUILT_IN and pickling.is_named(value):
        return None
    # Prefer the private module's public twin. Another module may import the object only in this
    # version of Python, as `enum` imports `functools.reduce`.
    facade = own_module.lstrip("_")
    for name in sorted(imports.BUILT_IN & sys.modules.keys(), key=lambda n: (n != facade, len(n))):
        for public, member in vars(sys.modules[name]).items():
            if member is value and not public.startswith("_"):
                return name, public
    return None
