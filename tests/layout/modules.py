"""Finds the cycles among a crate's top-level modules.

The graph has a node for each top-level module, and one for each item that `lib.rs` or `main.rs`
defines. Using a name that the root re-exports counts as using the module that defines it. Unit
tests are left out.
"""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from tests.layout.rust import Item, imports, is_braced, items, paths, tokenize


@dataclass
class Located:
    """An item, its file, and the path of its module from the crate's root."""

    item: Item
    file: Path
    module: tuple[str, ...]

    @property
    def node(self):
        return self.module[0] if self.module else self.item.name


def walk(file, folder, module=(), tokens=None):
    """Yields the items of a module and its descendants, whose files are in `folder`."""
    for item in items(tokenize(file.read_text()) if tokens is None else tokens):
        yield Located(item, file, module)
        if item.keyword != "mod":
            continue
        child, inner = folder / item.name, (*module, item.name)
        if is_braced(item.tokens[-1]):
            yield from walk(file, child, inner, item.tokens[-1].tokens)
        for source in (child.with_suffix(".rs"), child / "mod.rs"):
            if item.tokens[-1] == ";" and source.exists():
                yield from walk(source, child, inner)


class ModuleGraph:
    """Which top-level module uses which, in the crate whose root is the file `root`."""

    def __init__(self, root):
        found = list(walk(root, root.parent))
        self.modules = {each.module[0] for each in found if each.module}
        self.nodes = self._nodes_by_name(found)
        # For each user and each node that it uses, the first file that does so and the name used.
        self.edges = defaultdict(dict)
        importing_all = {each.module for each in found if _imports_whole_root(each)}
        for each in found:
            if each.item.keyword == "mod" or (each.item.keyword == "use" and not each.module):
                continue
            sees_root = not each.module or each.module in importing_all
            for path in paths(each.item.tokens):
                name, used = self._resolve(path, each.module, sees_root)
                for node in used if each.node not in used else ():
                    self.edges[each.node].setdefault(node, (each.file, name))

    def _resolve(self, path, module, sees_root):
        """Returns the name in the root's scope that `path` starts from, and the nodes it means.

        `sees_root` says that the root's names are in scope in `module` without a prefix.
        """
        rest = _climb(path, module)
        is_prefixed = rest is not None
        if not is_prefixed and (sees_root or path[0].endswith("!")):
            rest = path[1:] if path[0] == "self" and not module else path
        if not rest:
            return None, ()
        name = rest[0]
        # A lone word that is also a module's name may be a function or a variable.
        if name in self.modules and (len(rest) > 1 or (is_prefixed and not self.nodes[name])):
            return name, {name}
        return name, self.nodes[name]

    def _nodes_by_name(self, found):
        """Maps each name in the root's scope, and each macro, to the nodes that define it."""
        nodes, exported_whole = defaultdict(set), set()
        for each in found:
            if each.item.keyword == "macro_rules":
                nodes[f"{each.item.name}!"].add(each.node)
            elif not each.module and each.item.keyword == "use":
                for name, path in imports(each.item.rest):
                    source = path[1] if path[0] == "crate" else path[0]
                    if source in self.modules:
                        nodes[name].add(source)
                        if name == "*":
                            exported_whole.add(source)
            elif not each.module and each.item.keyword not in ("impl", "mod"):
                nodes[each.node].add(each.node)
        nodes.pop("*", None)
        for each in found:
            if each.module and each.node in exported_whole and "pub" in each.item.tokens:
                is_use = each.item.keyword == "use"
                for name in dict(imports(each.item.rest)) if is_use else [each.item.name]:
                    nodes[name].add(each.node)
        return nodes

    def cycles(self):
        """Returns each largest set of nodes that all reach one another and include a module."""
        reached = {node: self._reachable(node) for node in list(self.edges)}
        sets = {
            frozenset(other for other in reached[module] if module in reached.get(other, ()))
            for module in self.modules & reached.keys()
        }
        return sorted(sorted(nodes) for nodes in sets if nodes)

    def _reachable(self, start):
        seen, waiting = set(), [start]
        while waiting:
            new = self.edges[waiting.pop()].keys() - seen
            seen |= new
            waiting += new
        return seen

    def explain(self, cycle):
        """Returns a line for each use that is part of `cycle`."""
        return [
            f"{user} -> {used}: {file.as_posix().rpartition('/src/')[2]} uses {name}"
            for user in cycle
            for used, (file, name) in sorted(self.edges[user].items())
            if used in cycle
        ]


def _climb(path, module):
    """Returns the rest of a path that reaches the crate's root by `crate` or `super`, or `None`."""
    if path[0] == "crate":
        return path[1:]
    if module and path[: len(module)] == ("super",) * len(module):
        return path[len(module) :]
    return None


def _imports_whole_root(located):
    found = paths(located.item.tokens) if located.item.keyword == "use" else ()
    return any(_climb(path, located.module) == ("*",) for path in found)
