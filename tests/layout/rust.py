"""Reads as much of Rust's syntax as the checks of the layout need: tokens, items and paths."""

import re
from dataclasses import dataclass, field
from itertools import pairwise

TOKEN = re.compile(
    r"""(?P<comment>//[^\n]*|/\*.*?\*/)
    | [bc]?r(?P<hashes>\#*)".*?"(?P=hashes)
    | [bc]?"(?:\\.|[^"\\])*"
    | b?'(?:\\.[^']*|[^'\\])'
    | '?\w+ | :: | \S""",
    re.VERBOSE | re.DOTALL,
)
# Items that end at a semicolon, though they may hold braces.
STATEMENTS = {"const", "static", "type", "use"}
KEYWORDS = STATEMENTS | {"enum", "fn", "impl", "macro_rules", "mod", "struct", "trait", "union"}


@dataclass
class Group:
    """The tokens between a pair of brackets. A token is a string or another group."""

    bracket: str
    tokens: list = field(default_factory=list)


def tokenize(text):
    """Returns the tokens of a file, without comments."""
    open_groups = [Group("")]
    for match in TOKEN.finditer(text):
        token = match[0]
        if token in ("(", "[", "{"):
            open_groups[-1].tokens.append(Group(token))
            open_groups.append(open_groups[-1].tokens[-1])
        elif token in (")", "]", "}"):
            open_groups.pop()
        elif not match["comment"]:
            open_groups[-1].tokens.append(token)
    return open_groups[0].tokens


def count_code_lines(text):
    """Counts the lines that are neither blank nor only a comment."""
    code = TOKEN.sub(lambda match: "" if match["comment"] else match[0], text)
    return sum(1 for line in code.splitlines() if line.strip())


def is_braced(token):
    return isinstance(token, Group) and token.bracket == "{"


def is_word(token):
    return isinstance(token, str) and token.isidentifier()


@dataclass
class Item:
    """A function, type, module, import or the like, with its attributes."""

    tokens: list

    @property
    def keyword(self):
        for token, following in pairwise(self.tokens):
            is_const_fn = token == "const" and following in ("fn", "unsafe")
            if is_word(token) and token in KEYWORDS and not is_const_fn:
                return token
        return None

    @property
    def rest(self):
        """The tokens after the keyword."""
        return self.tokens[self.tokens.index(self.keyword) + 1 :]

    @property
    def name(self):
        """The item's name, which for an `impl` is the name of its type."""
        rest = self.rest if self.keyword else self.tokens
        if self.keyword == "impl":
            rest = without_generics(rest)
            rest = rest[rest.index("for") + 1 :] if "for" in rest else rest
        return next((token for token in rest if is_word(token) and token != "mut"), "")

    def has_attribute(self, *tokens):
        return Group("[", list(tokens)) in self.tokens


def without_generics(tokens):
    kept, depth = [], 0
    for token in tokens:
        depth += token == "<"
        if depth == 0:
            kept.append(token)
        depth -= token == ">" and depth > 0
    return kept


def items(tokens):
    """Splits the tokens of a module into its items, leaving out those that only tests compile."""
    item = Item([])
    for token in tokens:
        item.tokens.append(token)
        if token == ";" or (is_braced(token) and item.keyword not in STATEMENTS):
            if not item.has_attribute("cfg", Group("(", ["test"])):
                yield item
            item = Item([])


def paths(tokens, prefix=()):
    """Yields every path in `tokens`, as a tuple of names.

    A lone identifier is a path too, a macro's name ends in `!`, and `a::{b, c}` yields two paths.
    """
    path, previous = prefix, None
    for token, following in pairwise([*tokens, None]):
        if isinstance(token, Group):
            yield from paths(token.tokens, path if previous == "::" else ())
        elif is_word(token) or (token == "*" and (previous == "::" or prefix)):
            path = (*(path if previous == "::" else prefix), token + "!" * (following == "!"))
            is_member = previous == "." or following == ":"
            if following != "::" and not is_member:
                yield path
        elif token == "<" and previous == "::":
            yield path
        previous = token


def imports(tokens, prefix=()):
    """Yields each name that the tokens after a `use` bring into scope, with its path."""
    path, previous = prefix, None
    for token, following in pairwise([*tokens, None]):
        if isinstance(token, Group):
            yield from imports(token.tokens, path)
        elif token == ",":
            path = prefix
        elif token not in ("::", "as", ";"):
            if previous != "as" and token != "self":
                path = (*path, token)
            if following not in ("::", "as"):
                yield path[-1] if token == "self" else token, path
        previous = token
