"""What is offered is PySpark's, is pinned to its answers, and is listed in the manual."""

import re

from tests.snippets import REFUSED, TOPICS, recorded, snippets
from tests.snippets.surface import PAGE, offered, page, parameters

_FUNCTIONS = {name: value for name, value in offered().items() if name.startswith("functions.")}


def test_the_page_is_current():
    assert PAGE.read_text(encoding="utf-8") == page(), "run python -m tests.snippets.surface"


def test_functions_have_pysparks_names_and_parameters():
    theirs = recorded("pyspark")
    assert len(_FUNCTIONS) >= 200
    ours = {name: parameters(function) for name, function in _FUNCTIONS.items()}
    assert ours == {name: theirs.get(name, "absent") for name in ours}


def test_every_function_is_in_a_snippet():
    text = "\n".join(line for topic in TOPICS if topic != REFUSED for line in snippets(topic))
    used = {f"functions.{name}" for name in re.findall(r"\bF\.(\w+)", text)}
    assert _FUNCTIONS.keys() - used == set()
