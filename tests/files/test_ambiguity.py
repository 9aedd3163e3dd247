"""Text that can be read in two ways is refused, or read in the way that the user has chosen."""

from datetime import date

import pytest

from tests.files.kit import lines, rows
from tests.files.refusals import assert_not_sealed, refused

SPARKS_NAME = "part-00000-0a1b2c3d-0a1b-4c2d-8e3f-0a1b2c3d4e5f-c000.csv"
SHARE = r"\\server\share"
# More than the reader takes at once.
FILLER = 5000 * ["x" * 1000]


@pytest.mark.parametrize("path", ["b.csv", "zip=02134/b.csv"])
def test_a_schema_of_strings_does_not_make_an_appended_code_a_number(sealer, file, path):
    name = sealer.seal(file("id,zip\n1,10001\n"))
    path = file("id\n2\n" if "=" in path else "id,zip\n2,02134\n", path)
    assert_not_sealed(sealer, "zip.*02134|02134.*zip", path, into=name, schema="id INT, zip STRING")
    sealer.seal(path, into=name, schema="id INT, zip BIGINT")
    assert rows(sealer.rows(name).to_arrow()) == [[1, 10001], [2, 2134]]


@pytest.mark.parametrize("name", ["part-0.csv", "part-00000.csv", "part-numbers-2026.csv"])
def test_a_users_file_keeps_its_backslashes(sealer, file, name):
    assert rows(sealer.table(file(f'id,path\n1,"{SHARE}"\n', name))) == [[1, SHARE]]
    assert not sealer.notices


def test_a_file_that_is_named_as_sparks_has_escapes_with_a_notice(sealer, file):
    path = file('id,path\n1,"a\\\\b"\n', SPARKS_NAME)
    assert rows(sealer.table(path)) == [[1, r"a\b"]]
    assert "give --quotes doubled" in " ".join(sealer.notices)
    assert rows(sealer.table(path, quotes="doubled")) == [[1, r"a\\b"]]
    assert not sealer.notices


@pytest.mark.parametrize("between", [[], FILLER], ids=["near", "far"])
@pytest.mark.parametrize(
    ("ty", "first", "second", "remedy", "option", "kept"),
    [
        ("DOUBLE", "1,5", "2.5", "--decimal point or", {"decimal_comma": False}, 2.5),
        ("DOUBLE", "1.5", "2,5", "--decimal point or", {"decimal_comma": True}, 2.5),
        ("DATE", "13/04/2026", "04/14/2026", "--dates dmy or", {"dates": "mdy"}, date(2026, 4, 14)),
    ],
)
def test_the_first_row_does_not_choose_which_convention_is_rejected(
    sealer, file, tmp_path, between, ty, first, second, remedy, option, kept
):
    path = file(lines("v;w", f"{first};x", *(f";{text}" for text in between), f"{second};x"))
    options = {"schema": f"v {ty}, w STRING", "rejects": str(tmp_path / "rejects.csv")}
    cause = f'line {len(between) + 3}: "{second}".* not written as "{first}" is; give {remedy}'
    assert_not_sealed(sealer, cause, path, **options)
    assert sealer.table(path, **options, **option)["v"].drop_null().to_pylist() == [kept]
    assert first in (tmp_path / "rejects.csv").read_text()


def test_a_date_among_numbers_is_a_bad_row_and_shows_no_convention(sealer, file, tmp_path):
    path, out = file(lines("v;w", "13/04/2026;x", "2.5;y")), tmp_path / "rejects.csv"
    assert rows(sealer.table(path, schema="v DOUBLE, w STRING", rejects=str(out))) == [[2.5, "y"]]


@pytest.mark.parametrize("between", [[], FILLER], ids=["near", "far"])
@pytest.mark.parametrize("encodings", [("cp1252", "utf-8"), ("utf-8", "cp1252")], ids=" ".join)
def test_windows_1252_and_utf_8_in_one_file(sealer, file, encodings, between):
    first, second = ("Köln\n".encode(encoding) for encoding in encodings)
    path = file(b"town\n" + first + lines(*between).encode() + second)
    assert_not_sealed(sealer, "the text is not .*; name its encoding with --encoding", path)


def test_a_named_encoding_holds_for_what_looks_like_utf_8(sealer, file):
    path = file(b"town\nK\xf6ln\n" + "Köln\n".encode())
    assert rows(sealer.table(path, encoding="cp1252")) == [["KÃ¶ln"], ["Köln"]]


@pytest.mark.parametrize("name", ["ASCII", "US-ASCII"])
@pytest.mark.parametrize("actual", ["utf-8", "cp1252"])
def test_ascii_has_no_high_bytes(spark, file, name, actual):
    assert rows(spark.read.csv(str(file("Bonn\n")), encoding=name)) == [["Bonn"]]
    with refused("line 2: the text is not US-ASCII"):
        spark.read.csv(str(file("Bonn\nKöln\n".encode(actual))), encoding=name).collect()


@pytest.mark.parametrize("has_rejects", [False, True])
@pytest.mark.parametrize(
    ("last", "cause"),
    [("2,Bo", "a quote is never closed"), ('2,"Bo"', "a quote is closed only on a later line")],
)
def test_a_quote_that_the_header_leaves_open(sealer, file, tmp_path, last, cause, has_rejects):
    path = file(lines('id,"name', "1,Ada", last))
    options = {"rejects": str(tmp_path / "rejects.csv")} if has_rejects else {}
    assert_not_sealed(sealer, f"line 1: {cause}.*--quotes none", path, **options)
    assert sealer.table(path, quotes="none")["id"].to_pylist() == [1, 2]


@pytest.mark.parametrize(
    "notes",
    [
        ['"say ""hi"" now"', r'"say \"ho\" now"'],
        [r'"say \"ho\" now"', '"say ""hi"" now"'],
        [r'"say \"ho\" now"', r'"12\" pipe"', '"say ""hi"" now"'],
        ['"say ""hi"" now"', *FILLER, r'"say \"ho\" now"'],
        [r'"say \"ho\" now"', *FILLER, '"say ""hi"" now"'],
    ],
    ids=["doubled first", "backslash first", "more backslashes", "late backslash", "late doubled"],
)
def test_quotes_that_are_escaped_in_both_ways(sealer, file, notes):
    path = file(lines("id,note", *(f"{at},{note}" for at, note in enumerate(notes))))
    assert_not_sealed(sealer, "doubled.*backslash.*give --quotes", path)


@pytest.mark.parametrize("time", ["", " 10:30"])
def test_a_dotted_date_has_its_month_first_only_if_the_user_says_so(sealer, file, time):
    path = file(lines("dotted,slashed", f"03.04.2026{time},04/13/2026{time}"))
    for option, expected in [({"dates": "mdy"}, "2026-03-04"), ({}, "2026-04-03")]:
        (cells,) = sealer.rows(sealer.seal(path, **option)).cells()
        assert [cell[:10] for cell in cells] == [expected, "2026-04-13"]
