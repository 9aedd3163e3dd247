"""Finds a function's source, and compiles it again under another version of Python.

Bytecode does not carry over between versions, and a code object does not say where its text ends.
So each function that starts on the right line is compiled, and the one that gives the same
instructions is taken. That also notices a file that has changed since it was loaded.
"""

import __future__

import ast
import dis
import linecache
import re
import sys
from bisect import bisect_left
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType
from typing import NamedTuple

_Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

# A call of `module.function` compiles differently when the compiler sees the module's import.
_PADDING = ("PUSH_NULL", "EXTENDED_ARG", "NOP", "COPY_FREE_VARS")
_SYNONYMS = {"LOAD_METHOD": "LOAD_ATTR"}
_JUMPS = {*dis.hasjrel, *dis.hasjabs}


class Source(NamedTuple):
    """One `def` or `lambda`, and what the compiler must know of its surroundings."""

    filename: str
    first_line: int
    lines: tuple[str, ...]
    """Whole lines, to show in an error."""
    text: str
    owner: str
    """The class around it, whose name is part of each `__private` name."""
    free: tuple[str, ...]
    flags: int

    def padded(self) -> str:
        """A module that has the function on its own lines."""
        if self.text[0].isspace():
            return "\n" * (self.first_line - 2) + "if 1:\n" + self.text
        return "\n" * (self.first_line - 1) + self.text


LOADED: dict[Source, None] = {}
"""The functions that came to this interpreter as source, whose files are elsewhere."""


def find(code: CodeType) -> Source | None:
    """The source that `code` was compiled from, if it is to be had."""
    return _find(code, code.co_filename)


@lru_cache(maxsize=1024)
def compiled(source: Source, after: str = "") -> CodeType:
    """The function's code. Its free variables are among `source.free`, or are `__class__`."""
    top = ast.parse(source.padded()).body[0]
    statement = top.body[0] if isinstance(top, ast.If) else top
    node = statement.value if isinstance(statement, ast.Expr) else statement
    assert isinstance(node, _Function)
    # Defaults travel as values, and may hold lambdas of their own.
    node.args.defaults = []
    node.args.kw_defaults = [None] * len(node.args.kwonlyargs)
    if hasattr(node, "type_params"):
        node.type_params = []
    # A name that is bound in a class is hidden from the function, which keeps its own name global.
    is_global = "pass" if source.owner in source.free else f"global {source.owner}"
    shell = f"def shell({', '.join(source.free)}):\n {is_global}\n class {source.owner}: pass"
    module = ast.parse(f"{shell}\n{after}")
    module.body[0].body[1].body = [statement]  # type: ignore[attr-defined]
    code: CodeType = compile(module, source.filename, "exec", source.flags, dont_inherit=True)
    for name in ("shell", source.owner, getattr(node, "name", "<lambda>")):
        *_, code = (inner for inner in _inner(code) if inner.co_name == name)
    return code


def instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """The instructions of a function, and of those within it."""
    yield from dis.get_instructions(code)
    for inner in _inner(code):
        yield from instructions(inner)


@lru_cache(maxsize=1024)
def _find(code: CodeType, filename: str) -> Source | None:
    # pytest rewrites `assert`, so such a function is known by its name and line alone.
    is_rewritten = any(each.argval == "@pytest_ar" for each in instructions(code))
    for text, owner in _texts(code):
        lines = text.split("\n")
        for node, inner_owner in _functions(text).get((code.co_name, code.co_firstlineno), ()):
            source = _cut(code, lines, node, inner_owner or owner)
            try:
                # `super()` compiles differently in a module whose top level mentions that name.
                forms = (_outline(compiled(source, after)) for after in ("", "super"))
                if is_rewritten or _outline(code) in forms:
                    return source
            except SyntaxError:
                continue
    return None


def _texts(code: CodeType) -> Iterator[tuple[str, str]]:
    """Each text that may hold the function, with the class around that text."""
    filename = code.co_filename
    yield from ((each.padded(), each.owner) for each in list(LOADED) if each.filename == filename)
    yield "".join(linecache.getlines(filename)), "_"
    linecache.checkcache(filename)
    yield "".join(linecache.getlines(filename)), "_"
    if typed_at_the_prompt := getattr(linecache, "_getlines_from_code", None):
        yield "".join(typed_at_the_prompt(code)), "_"
    if filename == "<string>" and "-c" in sys.orig_argv[:-1]:
        yield sys.orig_argv[sys.orig_argv.index("-c") + 1], "_"
    if filename.startswith("<timed ") and "IPython" in sys.modules:
        yield from ((text, "_") for text in _timed_texts())


def _timed_texts() -> Iterator[str]:
    """What IPython's `%time` and `%%time` have run, which only its history has."""
    shell = sys.modules["IPython"].get_ipython()
    for cell in reversed(shell.history_manager.input_hist_raw):
        if cell.lstrip().startswith("%%"):
            yield shell.transform_cell(cell.lstrip().partition("\n")[2])
        yield from re.findall(r"%time[ \t]+(.*)", cell)


@lru_cache(maxsize=64)
def _functions(text: str) -> dict[tuple[str, int], list[tuple[_Function, str]]]:
    """A text's functions, each with the class around it, by name and first line."""
    found: dict[tuple[str, int], list[tuple[_Function, str]]] = {}
    try:
        pending: list[tuple[ast.AST, str]] = [(ast.parse(text), "")]
    except (SyntaxError, ValueError):
        return found
    while pending:
        node, owner = pending.pop()
        if isinstance(node, _Function):
            first = next(iter(getattr(node, "decorator_list", ())), node)
            key = (getattr(node, "name", "<lambda>"), first.lineno)
            found.setdefault(key, []).append((node, owner))
        owner = node.name if isinstance(node, ast.ClassDef) else owner
        pending += [(child, owner) for child in ast.iter_child_nodes(node)]
    return found


def _cut(code: CodeType, lines: list[str], node: _Function, owner: str) -> Source:
    own = lines[node.lineno - 1 : node.end_lineno]
    text = "\n".join(own)
    if isinstance(node, ast.Lambda):
        # Columns count bytes.
        data = text.encode()
        end = len(data) - len(own[-1].encode()) + (node.end_col_offset or 0)
        text = f"({data[node.col_offset : end].decode(errors='replace')})"
    flags = code.co_flags & __future__.annotations.compiler_flag
    return Source(code.co_filename, node.lineno, tuple(own), text, owner, code.co_freevars, flags)


def _outline(code: CodeType) -> list[object]:
    """What a function does, less all that depends on where it was compiled."""
    kept = [each for each in dis.get_instructions(code) if each.opname not in _PADDING]
    offsets = [each.offset for each in kept]
    arguments = (code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount)
    outline: list[object] = [arguments, code.co_varnames]
    for each in kept:
        if each.opcode in _JUMPS:
            argument: object = bisect_left(offsets, each.argval)
        elif each.opcode in dis.hasconst:
            argument = _constant(code.co_consts[each.arg or 0])
        else:
            argument = each.argval
        outline.append((_SYNONYMS.get(each.opname, each.opname), argument))
    return outline


def _constant(value: object) -> object:
    if isinstance(value, CodeType):
        return _outline(value)
    if isinstance(value, str) and ".<locals>." in value:
        return value.rpartition(".<locals>.")[2]
    # The texts of 1, 1.0 and True differ, though the values are equal.
    return sorted(map(repr, value)) if isinstance(value, frozenset) else repr(value)


def _inner(code: CodeType) -> list[CodeType]:
    return [value for value in code.co_consts if isinstance(value, CodeType)]
