"""Decides whether an enclave can import a module, and finds the source that it needs for that."""

import ast
import os
import sys
import sysconfig
from collections.abc import Iterator
from functools import cache
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec, PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import NamedTuple

from davy.code import interpreter
from davy.code.guest import stdlib
from davy.code.guest.importer import ModuleSource

BUILT_IN = frozenset(stdlib.MODULES) | interpreter.MODULES
"""The modules that are built into the enclave's interpreter."""

_INSTALLED = ("site-packages", "dist-packages")


class Unavailable(Exception):
    """An enclave cannot import a module. The message gives the reason, as in "opens files"."""


class _Import(NamedTuple):
    name: str
    is_optional: bool
    """Whether a failure is tolerated: the import is conditional, or may name an attribute."""
    is_late: bool
    """Whether the import is inside a function, and so runs only when that is called."""


def sources(name: str, wholly: bool = False) -> dict[str, ModuleSource]:
    """Return the sources to send so that an enclave can import `name`.

    With `wholly`, the user's own modules must not open files, or import anything unavailable even
    inside a function. Installed packages are exempt.
    """
    found: dict[str, ModuleSource] = {}
    _gather(name, wholly, found)
    return found


def is_standard(name: str) -> bool:
    """Whether a module is in the standard library, and not a file that shadows its name."""
    if name.partition(".")[0] not in sys.stdlib_module_names:
        return False
    file = getattr(sys.modules.get(name), "__file__", None)
    return file is None or _is_in_standard_library(os.path.abspath(file))


def is_divisible(name: str) -> bool:
    """Whether single functions and classes of a module may be sent, if the whole cannot."""
    top = name.partition(".")[0]
    return not (is_standard(name) or top == "davy" or _is_compiled_library(top))


@cache
def _is_in_standard_library(file: str) -> bool:
    return Path(file).resolve().is_relative_to(Path(sysconfig.get_path("stdlib")).resolve())


def _is_installed(name: str) -> bool:
    spec = _spec(name)
    places = [spec.origin or "", *(spec.submodule_search_locations or ())] if spec else []
    return any(part in _INSTALLED for place in places for part in Path(place).parts)


def _is_compiled_library(top: str) -> bool:
    spec = _spec(top)
    if spec and (spec.origin or "").endswith(tuple(EXTENSION_SUFFIXES)):
        return True
    folders = (spec and spec.submodule_search_locations) or ()
    return _is_installed(top) and any(map(_has_compiled_code, folders))


def _gather(name: str, wholly: bool, found: dict[str, ModuleSource]) -> None:
    if name in found or (name in BUILT_IN and (name.startswith("davy") or is_standard(name))):
        return
    parent = name.rpartition(".")[0]
    if name.partition(".")[0] in ("davy", "__main__"):
        raise Unavailable("works only in the program, and not within its functions")
    if is_standard(name):
        raise Unavailable("is a part of Python's library that enclaves do not have")
    if parent:
        _gather(parent, wholly, found)
    module = found[name] = _source(name)
    is_strict = wholly and not _is_installed(name)
    imports, opens_files = _scan(module.text, name if module.is_package else parent)
    if is_strict and opens_files:
        raise Unavailable("opens files")
    for needed, is_optional, is_late in imports:
        before = set(found)
        try:
            _gather(needed, wholly, found)
        except Unavailable as reason:
            for abandoned in found.keys() - before:
                del found[abandoned]
            if not is_optional and (is_strict or not is_late):
                raise Unavailable(f"imports {needed}, which {reason}") from None


def _source(name: str) -> ModuleSource:
    spec = _spec(name)
    if spec is None:
        raise Unavailable("is not installed")
    folders = tuple(spec.submodule_search_locations or ())
    if "." not in name and _is_compiled_library(name):
        raise Unavailable("has compiled code")
    if folders and not spec.has_location:
        return ModuleSource(name, "", is_package=True)
    text = getattr(spec.loader, "get_source", lambda _: None)(name)
    if text is None and (spec.origin or "").endswith(".py") and Path(spec.origin or "").is_file():
        text = Path(spec.origin or "").read_text("utf-8")
    if text is None:
        raise Unavailable("has compiled code, or no source")
    return ModuleSource(spec.origin or name, text, is_package=bool(folders))


def _spec(name: str) -> ModuleSpec | None:
    """Find a module without importing it or its package."""
    if name in sys.modules:
        return getattr(sys.modules[name], "__spec__", None)
    parent = name.rpartition(".")[0]
    if not parent:
        return find_spec(name)
    package = _spec(parent)
    folders = package and package.submodule_search_locations
    try:
        return PathFinder.find_spec(name, list(folders)) if folders else None
    except KeyError:
        # For a namespace package, `PathFinder` looks up the parent in `sys.modules`, and fails.
        places = [str(Path(folder, name.rpartition(".")[2])) for folder in folders or ()]
        spec = ModuleSpec(name, None)
        spec.submodule_search_locations = places
        return spec


@cache
def _has_compiled_code(folder: str) -> bool:
    return any(file.name.endswith(tuple(EXTENSION_SUFFIXES)) for file in Path(folder).rglob("*"))


@cache
def _scan(text: str, package: str) -> tuple[list[_Import], bool]:
    """Return a module's imports, and whether it mentions `open`."""
    try:
        tree = ast.parse(text)
    except SyntaxError as error:
        raise Unavailable(f"has a syntax error on line {error.lineno}") from None
    opens_files = any(isinstance(node, ast.Name) and node.id == "open" for node in ast.walk(tree))
    return list(_imports(tree, package, is_optional=False, is_late=False)), opens_files


def _imports(node: ast.AST, package: str, is_optional: bool, is_late: bool) -> Iterator[_Import]:
    match node:
        case ast.Import():
            yield from (_Import(each.name, is_optional, is_late) for each in node.names)
        case ast.ImportFrom() if package or not node.level:
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield _Import(module, is_optional, is_late)
            for each in node.names:
                # Davy's packages have only some of their names in an enclave.
                is_absent = module in ("davy", "davy.sql") and each.name not in interpreter.NAMES
                yield _Import(f"{module}.{each.name}", is_optional or not is_absent, is_late)
        case _:
            is_optional |= isinstance(node, ast.Try | ast.If)
            is_late |= isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
            for child in ast.iter_child_nodes(node):
                yield from _imports(child, package, is_optional, is_late)
