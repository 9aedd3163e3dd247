"""Takes apart a class that the other side cannot import, and builds it again there.

A class keeps one random token wherever it goes, so that an instance which comes back belongs to the
class that it left with. What `namedtuple`, `dataclass` and `Enum` generate has no source and
differs between versions of Python, so it is left out and generated again.
"""

import collections
import dataclasses
import enum
import inspect
import os
import types
from typing import Any, Generic, Protocol
from weakref import WeakKeyDictionary, WeakValueDictionary

from davy.code.guest import source

UNNAMED = (type(None), type(...), type(NotImplemented))
"""Classes that `pickle` knows, though they are not in their module."""

TOKENS: WeakKeyDictionary[type, str] = WeakKeyDictionary()
BY_TOKEN: WeakValueDictionary[str, type] = WeakValueDictionary()

_UNFILLED: set[type] = set()
_BOOKKEEPING = """
__dict__ __weakref__ __slots__ __slotnames__ __module__ __abstractmethods__ _abc_impl
__annotations__ __annotate__ __annotate_func__ __annotations_cache__ __orig_bases__ __parameters__
__type_params__ __dataclass_fields__ __dataclass_params__ _is_protocol _is_runtime_protocol
__protocol_attrs__ __non_callable_proto_members__
""".split()  # noqa: SIM905
_DATACLASS_OPTIONS = ("init", "repr", "eq", "order", "unsafe_hash", "frozen")
_FIELD_OPTIONS = ("default", "default_factory", "init", "repr", "hash", "compare", "kw_only")
_GENERATORS = ("collections", "dataclasses", "enum", "typing")


def reduce(cls: type) -> Any:
    """`cls` for `pickle`: an empty class first, since its members may lead back to it."""
    if cls not in TOKENS:
        TOKENS[cls] = token = os.urandom(16).hex()
        BY_TOKEN[token] = cls
    own = vars(cls)
    members = {name: value for name, value in own.items() if _is_written(cls, name, value)}
    names = {"__module__": cls.__module__, "__qualname__": cls.__qualname__}
    if tuple in cls.__bases__ and "_fields" in own:
        defaults = list(own["_field_defaults"].values())
        empty: Any = make_namedtuple, (TOKENS[cls], cls.__name__, own["_fields"], defaults, names)
    else:
        bases = tuple(base for base in cls.__bases__ if base not in (Generic, Protocol))
        if len(bases) < len(cls.__bases__):
            members["__class_getitem__"] = classmethod(types.GenericAlias)
        kind = type if type(cls) is type(Protocol) else type(cls)
        empty = make_class, (TOKENS[cls], kind, cls.__name__, bases, names | _early_members(cls))
    return *empty, (members, _dataclass_recipe(cls), _enum_attributes(cls)), None, None, fill_class


def known_class(token: str) -> type:
    return BY_TOKEN[token]


def make_class(
    token: str, kind: type, name: str, bases: tuple[type, ...], members: dict[str, Any]
) -> type:
    def body(namespace: dict[str, Any]) -> None:
        for key, value in members.items():
            namespace[key] = value

    if token in BY_TOKEN:
        return BY_TOKEN[token]
    return _register(token, types.new_class(name, bases, {"metaclass": kind}, body))


def make_namedtuple(
    token: str, name: str, fields: tuple[str, ...], defaults: list[Any], names: dict[str, str]
) -> type:
    if token in BY_TOKEN:
        return BY_TOKEN[token]
    cls = collections.namedtuple(name, fields, rename=True, defaults=defaults)  # type: ignore[misc]
    cls.__module__, cls.__qualname__ = names["__module__"], names["__qualname__"]
    return _register(token, cls)


def fill_class(cls: Any, state: Any) -> None:
    """Give a new class its members. One that was known already stays as it is."""
    if cls not in _UNFILLED:
        return
    _UNFILLED.remove(cls)
    members, recipe, attributes = state
    for name, value in members.items():
        setattr(cls, name, value)
    for name, values in attributes.items():
        vars(cls[name]).update(values)
    if recipe:
        _make_dataclass(cls, *recipe)


def _register(token: str, cls: type) -> type:
    TOKENS[cls], BY_TOKEN[token] = token, cls
    _UNFILLED.add(cls)
    return cls


def _early_members(cls: type) -> dict[str, Any]:
    """The members that count only if they are there when the class is made."""
    if issubclass(cls, enum.Enum):
        return {name: member.value for name, member in cls.__members__.items()}
    return {"__slots__": vars(cls)["__slots__"]} if "__slots__" in vars(cls) else {}


def _is_written(cls: type, name: str, value: Any) -> bool:
    """Whether a member is the author's, and not made by Python or its library."""
    if name in _BOOKKEEPING or isinstance(value, types.MemberDescriptorType):
        return False
    if issubclass(cls, enum.Enum):
        is_private = name.startswith("_") and name.endswith("_") and name != "_missing_"
        if name in cls.__members__ or name == "__new__" or "__new_member__" in name:
            return False
        if is_private and not (name.startswith("__") and inspect.isfunction(value)):
            return False
    fields = vars(cls).get("_fields", ()) if tuple in cls.__bases__ else None
    if fields and name in (*fields, "__new__", "_fields", "_field_defaults", "__class_getitem__"):
        return False
    function = inspect.unwrap(getattr(value, "__func__", value))
    if not inspect.isfunction(function):
        return not (name == "__hash__" and "__dataclass_params__" in vars(cls))
    if function.__globals__.get("__name__") in _GENERATORS:
        return False
    is_special = "__dataclass_params__" in vars(cls) and name.startswith("__")
    return not (
        is_special
        and function.__code__.co_filename == "<string>"
        and source.find(function.__code__) is None
    )


def _enum_attributes(cls: type) -> dict[str, dict[str, Any]]:
    """What an enumeration's own `__init__` gave to each member."""
    members = cls.__members__ if issubclass(cls, enum.Enum) else {}
    return {
        name: {key: value for key, value in vars(member).items() if not key.endswith("_")}
        for name, member in members.items()
    }


def _dataclass_recipe(cls: Any) -> Any:
    if "__dataclass_params__" not in vars(cls):
        return None
    options = {name: getattr(cls.__dataclass_params__, name) for name in _DATACLASS_OPTIONS}
    fields = {}
    for name, field in cls.__dataclass_fields__.items():
        given = {option: getattr(field, option) for option in _FIELD_OPTIONS}
        settings = {key: value for key, value in given.items() if value is not dataclasses.MISSING}
        if field._field_type.name != "_FIELD_CLASSVAR":
            fields[name] = (field._field_type.name == "_FIELD_INITVAR", settings)
    return options, fields


def _make_dataclass(cls: Any, options: dict[str, Any], fields: dict[str, Any]) -> None:
    slots = {
        name: slot
        for name in fields
        if isinstance(slot := getattr(cls, name, None), types.MemberDescriptorType)
    }
    cls.__annotations__ = {
        name: dataclasses.InitVar if is_argument else Any
        for name, (is_argument, _) in fields.items()
    }
    for name, (_, settings) in fields.items():
        setattr(cls, name, dataclasses.field(**settings))
    dataclasses.dataclass(cls, **options)
    for name, slot in slots.items():
        setattr(cls, name, slot)
    if slots and options["frozen"]:
        cls.__getstate__ = vars(dataclasses)["_dataclass_getstate"]
        cls.__setstate__ = vars(dataclasses)["_dataclass_setstate"]
