"""The check for cycles finds planted ones, however they are spelt, and no others."""

import pytest

from tests.layout.modules import ModuleGraph
from tests.layout.rust import count_code_lines


def cycles(folder, lib="", a="", inner=""):
    """The cycles of a crate in which `b` uses `a`, given more text for three of its files."""
    files = {
        "lib.rs": f"#![forbid(unsafe_code)]\nmod a;\nmod b;\n{lib}",
        "a/mod.rs": f"mod inner;\npub struct A;\n{a}",
        "a/inner.rs": inner,
        "b.rs": "use crate::a::A;\npub struct B(A);\nmacro_rules! shout { () => {} }",
    }
    (folder / "a").mkdir()
    for name, text in files.items():
        (folder / name).write_text(text)
    return ModuleGraph(folder / "lib.rs").cycles()


@pytest.mark.parametrize(
    "planted",
    [
        {"a": "use crate::b::B;"},
        {"a": "use crate::b;"},
        {"a": "use crate::{a::{self, A}, b::{self as other}};"},
        {"a": "use super::b::B;"},
        {"a": "fn f<'x>(_: &'x u8) { let _ = ('\"', crate::b::make::<u8>()); }"},
        {"a": "mod nested { use super::super::b::B; }"},
        {"a": "macro_rules! m { () => { $crate::b::B } }"},
        {"a": "fn f() { shout!(); }"},
        {"inner": "use super::super::b::B;"},
        {"lib": "pub use b::B;", "a": "use crate::B;"},
        {"lib": "pub use self::b::{B as Renamed};", "a": "fn f() { super::Renamed::new(); }"},
        {"lib": "pub use b::*;", "a": "use crate::B;"},
        {"lib": "use crate::b::B;", "a": "use super::*; fn f(_: B) {}"},
    ],
    ids=str,
)
def test_a_planted_cycle_is_found(tmp_path, planted):
    assert cycles(tmp_path, **planted) == [["a", "b"]]


@pytest.mark.parametrize(
    "lib",
    [
        "pub struct Root { field: b::B }",
        "use b::B; pub const Root: u8 = { 1 } + B::SIZE;",
        "pub struct Root; impl<T> From<Vec<T>> for Root { fn from(_: Vec<T>) { b::f() } }",
    ],
)
def test_a_cycle_through_an_item_of_the_root_is_found(tmp_path, lib):
    assert cycles(tmp_path, lib, a="use crate::Root;") == [["Root", "a", "b"]]


@pytest.mark.parametrize(
    "harmless",
    [
        {},
        {"a": '// crate::b::B\nconst T: [&str; 2] = ["crate::b::B", r#"" crate::b::B"#];'},
        {"a": "#[cfg(test)]\nmod tests { use crate::b::B; }"},
        {"inner": "use super::b::B;"},
        {"lib": "pub use b::B; pub struct Leaf { b: u8 }", "a": "use crate::Leaf;"},
        {"lib": "pub struct Leaf; pub fn top(_: b::B, _: Leaf) {}", "a": "use crate::Leaf;"},
        {"lib": "pub fn leaf(b: u8) -> u8 { b }", "a": "use crate::leaf;"},
    ],
    ids=str,
)
def test_what_only_looks_like_a_cycle_is_not_one(tmp_path, harmless):
    assert cycles(tmp_path, **harmless) == []


def test_comments_and_blank_lines_are_not_code():
    assert count_code_lines('//! Job.\n\nlet a = "\n// text"; // Why.\n/* b\nc */\n') == 2
