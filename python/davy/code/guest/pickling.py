"""Pickles functions as source and captured values, and the classes that cannot be imported.

The client sends code this way, and enclaves pickle the elements of RDDs this way, since an element
may hold a function: `defaultdict(lambda: 0)` does.
"""

import functools
import io
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from types import CellType, CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any, NewType, NoReturn, TypeVar, is_typeddict

from davy.code.guest import classes, source
from davy.code.guest.source import Source

PROTOCOL = 5

_GLOBAL_USES = ("LOAD_GLOBAL", "STORE_GLOBAL", "DELETE_GLOBAL", "LOAD_NAME")
_ATTRIBUTES = (
    "__name__",
    "__qualname__",
    "__module__",
    "__doc__",
    "__defaults__",
    "__kwdefaults__",
)
_CACHED = type(functools.cache(len))
_DISPATCHER = getattr(functools.singledispatch(len), "__code__", None)


class Pickler(pickle.Pickler):
    """Pickles one value."""

    def __init__(self) -> None:
        self._buffer = io.BytesIO()
        self._scopes: dict[int, dict[str, Any]] = {}
        super().__init__(self._buffer, PROTOCOL)

    def dumps(self, value: object) -> bytes:
        self.dump(value)
        return self._buffer.getvalue()

    def reducer_override(self, value: Any) -> Any:
        kind = type(value)
        if kind in _REDUCERS:
            return _REDUCERS[kind](value)
        if kind is FunctionType:
            return NotImplemented if self.is_importable(value) else self._function(value)
        if kind is _CACHED and not self.is_importable(value):
            return make_cached, (value.__wrapped__, value.cache_parameters())
        if isinstance(value, type) and not self.is_importable(value):
            return (
                (lookup, ("builtins", "dict")) if is_typeddict(value) else self.reduce_class(value)
            )
        if isinstance(value, ModuleType):
            return lookup, (value.__name__, "")
        return NotImplemented

    def is_importable(self, value: Any) -> bool:
        """Whether the other side finds a function or class by its name."""
        return is_named(value) and value.__module__ != "__main__"

    def reduce_class(self, cls: type) -> Any:
        return classes.reduce(cls)

    def captured(self, function: FunctionType, code: CodeType, value: Any) -> Any:
        """What to send for a value that a function takes from around it."""
        return value

    def check(self, function: FunctionType, code: CodeType) -> None:
        """Called for each function that travels as source."""

    def refuse(self, what: str, remedy: str) -> NoReturn:
        raise pickle.PicklingError(f"{what} is not supported; {remedy}")

    def _function(self, function: FunctionType) -> Any:
        if function.__code__ is _DISPATCHER:
            return make_dispatcher, (dict(vars(function)["registry"]),)
        found = source.find(function.__code__)
        if found is None:
            self.refuse(
                f"the function {function.__qualname__}, whose source is missing from "
                f"{function.__code__.co_filename} or has changed since it was loaded,",
                "enclaves run functions from source, so define it in a file or a notebook",
            )
        code, around = source.compiled(found), function.__globals__
        self.check(function, code)
        used = {
            name: self.captured(function, code, around[name])
            for name in _global_names(code)
            if name in around
        }
        cells, contents = function.__closure__ or (), []
        for cell in cells:
            with suppress(ValueError):
                contents.append((cell, self.captured(function, code, cell.cell_contents)))
        attributes = {name: getattr(function, name) for name in _ATTRIBUTES} | vars(function)
        # Functions that share globals or cells here share them there. Their values come once the
        # function exists, because they may lead back to it.
        scope = self._scopes.setdefault(
            id(around), {name: around.get(name) for name in ("__name__", "__package__")}
        )
        state = (used, contents, attributes)
        return make_function, (found, scope, cells), state, None, None, fill_function


def is_named(value: Any) -> bool:
    """Whether a function or class is where its module and name say."""
    found: Any = sys.modules.get(value.__module__)
    for part in value.__qualname__.split("."):
        found = getattr(found, part, None)
    return found is value or (isinstance(value, type) and value in classes.UNNAMED)


def lookup(module: str, name: str) -> Any:
    """A module's attribute, or with no name the module."""
    return getattr(import_module(module), name) if name else import_module(module)


def make_function(found: Source, scope: dict[str, Any], cells: tuple[CellType, ...]) -> Any:
    source.LOADED[found] = None
    code, named = source.compiled(found), dict(zip(found.free, cells, strict=True))
    closure = tuple(named.get(name, CellType()) for name in code.co_freevars)
    scope.setdefault("__builtins__", vars(sys.modules["builtins"]))
    return FunctionType(code, scope, closure=closure)


def fill_function(function: FunctionType, state: Any) -> None:
    used, contents, attributes = state
    function.__globals__.update(used)
    for cell, value in contents:
        cell.cell_contents = value
    for name, value in attributes.items():
        setattr(function, name, value)


def make_cell() -> CellType:
    return CellType()


def make_cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def make_dispatcher(registry: dict[type, Callable[..., Any]]) -> Any:
    dispatcher = functools.singledispatch(registry[object])
    for cls, function in registry.items():
        dispatcher.register(cls, function)
    return dispatcher


def make_cached_property(function: Callable[..., Any], name: str) -> Any:
    made = functools.cached_property(function)
    made.attrname = name
    return made


def make_module(name: str) -> ModuleType:
    return ModuleType(name)


def make_proxy(mapping: dict[Any, Any]) -> Any:
    return MappingProxyType(mapping)


@functools.lru_cache(maxsize=1024)
def _global_names(code: CodeType) -> list[str]:
    return sorted(
        {each.argval for each in source.instructions(code) if each.opname in _GLOBAL_USES}
    )


_REDUCERS: dict[type, Callable[[Any], Any]] = {
    TypeVar: lambda variable: (TypeVar, (variable.__name__,)),
    NewType: lambda alias: (NewType, (alias.__name__, alias.__supertype__)),
    CellType: lambda cell: (make_cell, ()),
    MappingProxyType: lambda proxy: (make_proxy, (dict(proxy),)),
    classmethod: lambda method: (classmethod, (method.__func__,)),
    staticmethod: lambda method: (staticmethod, (method.__func__,)),
    property: lambda member: (property, (member.fget, member.fset, member.fdel)),
    functools.cached_property: lambda it: (make_cached_property, (it.func, it.attrname)),
    type({}.keys()): lambda view: (list, (list(view),)),
    type({}.values()): lambda view: (list, (list(view),)),
    type({}.items()): lambda view: (list, (list(view),)),
}
