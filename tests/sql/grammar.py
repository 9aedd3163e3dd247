"""Draws random statements from a grammar, and shrinks them.

A rule is `symbol: ALTERNATIVES`, then indented lines of more alternatives. ` ; ` separates
alternatives on a line, and `{symbol}` is a hole. If the first line has any, they end the
recursion, and grow likelier as the depth is used up. The start symbol is `statement`.
"""

import re
from dataclasses import dataclass, replace
from pathlib import Path

_HOLE = re.compile(r"\{([a-z_]+)\}")


@dataclass(frozen=True)
class Tree:
    symbol: str
    template: str
    children: tuple["Tree", ...]

    def __str__(self):
        children = iter(self.children)
        return _HOLE.sub(lambda _: str(next(children)), self.template)

    def descendants(self):
        for child in self.children:
            yield child
            yield from child.descendants()


class Grammar:
    def __init__(self, name):
        self._endings, self._others = {}, {}
        text = (Path(__file__).parent / f"{name}.grammar").read_text(encoding="utf-8")
        for line in text.splitlines():
            if head := re.fullmatch(r"([a-z_]+):(.*)", line):
                symbol = head[1]
                self._endings[symbol] = _split(head[2])
                self._others[symbol] = []
            elif line.startswith(" "):
                self._others[symbol] += _split(line)

    def draw(self, random, depth, symbol="statement"):
        endings, others = self._endings[symbol], self._others[symbol]
        ends = depth <= 0 or random.random() < 0.5**depth
        template = random.choice((endings or others) if ends else (others or endings))
        if not _HOLE.fullmatch(template):
            depth -= 1
        holes = _HOLE.findall(template)
        return Tree(symbol, template, tuple(self.draw(random, depth, hole) for hole in holes))

    def shrink(self, tree, differs):
        """A tree of this grammar whose text `differs`, and no simplification of which does."""
        tried = set()
        while True:
            simpler = sorted(self._simplifications(tree), key=lambda each: len(str(each)))
            for candidate in simpler:
                text = str(candidate)
                if len(text) < len(str(tree)) and text not in tried:
                    tried.add(text)
                    if differs(text):
                        tree = candidate
                        break
            else:
                return tree

    def _simplifications(self, tree):
        """The trees in which one node gave way to a descendant that fits there, or to a leaf."""
        fitting = self._stand_ins(tree.symbol)
        for descendant in tree.descendants():
            if descendant.symbol in fitting:
                yield Tree(tree.symbol, f"{{{descendant.symbol}}}", (descendant,))
        for ending in self._endings[tree.symbol][:2]:
            if not _HOLE.search(ending):
                yield Tree(tree.symbol, ending, ())
        for place, child in enumerate(tree.children):
            for simpler in self._simplifications(child):
                before, after = tree.children[:place], tree.children[place + 1 :]
                yield replace(tree, children=(*before, simpler, *after))

    def _stand_ins(self, symbol):
        """`symbol`, and those that it leads to through alternatives that are just one hole."""
        holes = filter(None, map(_HOLE.fullmatch, self._others[symbol]))
        return {symbol}.union(*(self._stand_ins(hole[1]) for hole in holes))


def _split(line):
    return [alternative.strip() for alternative in line.split(" ; ") if alternative.strip()]
