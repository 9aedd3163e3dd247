"""Cuts a script into its statements."""

import re

_TOKEN = re.compile(
    r"""(?P<comment> --[^\n]* )
      | \b[rR]'[^']*' | \b[rR]"[^"]*" | '(?:[^'\\]|\\.)*' | "(?:[^"\\]|\\.)*" | `[^`]*`
      | (?P<unclosed> ['"`] )
      | /\* | \S""",
    re.DOTALL | re.VERBOSE,
)
_COMMENT_MARK = re.compile(r"/\*|\*/")


def split(text: str, finished: bool = False) -> tuple[list[str], str]:
    """Return the statements that end in a semicolon, and the unfinished text after them.

    That text is empty if it holds only comments. With `finished`, it becomes the last statement.
    """
    statements, start, at, is_blank = [], 0, 0, True
    while token := _TOKEN.search(text, at):
        at = token.end()
        if token[0] == ";":
            if not is_blank:
                statements.append(text[start : token.start()].strip())
            start, is_blank = at, True
        elif token[0] == "/*" and (end := _comment_end(text, token.start())):
            at = end
        elif not token["comment"]:
            is_blank = False
            if token["unclosed"] or token[0] == "/*":
                break
    rest = "" if is_blank else text[start:].lstrip()
    return ([*statements, rest], "") if finished and rest else (statements, rest)


def _comment_end(text: str, start: int) -> int | None:
    """Return the end of the comment at `start`, or None if it is not closed. Comments nest."""
    depth = 0
    for mark in _COMMENT_MARK.finditer(text, start):
        depth += 1 if mark[0] == "/*" else -1
        if depth == 0:
            return mark.end()
    return None
