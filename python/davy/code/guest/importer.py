"""Imports the modules whose source came with a task."""

import linecache
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import ClassVar, NamedTuple


class ModuleSource(NamedTuple):
    filename: str
    text: str
    is_package: bool


class Importer:
    """The last finder on `sys.meta_path`, and the loader of what it finds."""

    sources: ClassVar[dict[str, ModuleSource]] = {}

    @classmethod
    def find_spec(cls, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in cls.sources:
            return None
        return ModuleSpec(name, cls, is_package=cls.sources[name].is_package)  # type: ignore[arg-type]

    @classmethod
    def create_module(cls, spec: ModuleSpec) -> None:
        return None

    @classmethod
    def exec_module(cls, module: ModuleType) -> None:
        filename, text, _ = cls.sources[module.__name__]
        module.__file__ = filename
        lines = [f"{line}\n" for line in text.split("\n")]
        linecache.cache[filename] = (len(text), None, lines, filename)
        exec(compile(text, filename, "exec", dont_inherit=True), vars(module))
