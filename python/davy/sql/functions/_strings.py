"""Strings and bytes. Positions count from 1."""

from davy._unsupported import refuse
from davy.sql.column import Column, ColumnOrName
from davy.sql.functions._basic import lit
from davy.sql.functions._calls import call, columns, default, given


def length(col: ColumnOrName) -> Column:
    """Return the number of characters, or of bytes in a binary value."""
    return call("length", col)


def char_length(str: ColumnOrName) -> Column:
    """Return the number of characters."""
    return call("char_length", str)


def character_length(str: ColumnOrName) -> Column:
    """Return the number of characters."""
    return call("character_length", str)


def octet_length(col: ColumnOrName) -> Column:
    """Return the number of bytes."""
    return call("octet_length", col)


def bit_length(col: ColumnOrName) -> Column:
    """Return the number of bits."""
    return call("bit_length", col)


def upper(col: ColumnOrName) -> Column:
    """Return the string in upper case."""
    return call("upper", col)


def ucase(str: ColumnOrName) -> Column:
    """Return the string in upper case."""
    return call("ucase", str)


def lower(col: ColumnOrName) -> Column:
    """Return the string in lower case."""
    return call("lower", col)


def lcase(str: ColumnOrName) -> Column:
    """Return the string in lower case."""
    return call("lcase", str)


def initcap(col: ColumnOrName) -> Column:
    """Return each word in lower case, with a capital first letter."""
    return call("initcap", col)


def trim(col: ColumnOrName, trim: ColumnOrName | None = None) -> Column:
    """Strip spaces, or the characters of `trim`, from both ends."""
    return call("trim", *given(trim), col)


def ltrim(col: ColumnOrName, trim: ColumnOrName | None = None) -> Column:
    """Strip spaces, or the characters of `trim`, from the start."""
    return call("ltrim", *given(trim), col)


def rtrim(col: ColumnOrName, trim: ColumnOrName | None = None) -> Column:
    """Strip spaces, or the characters of `trim`, from the end."""
    return call("rtrim", *given(trim), col)


def btrim(str: ColumnOrName, trim: ColumnOrName | None = None) -> Column:
    """Strip spaces, or the characters of `trim`, from both ends."""
    return call("btrim", str, *given(trim))


def lpad(col: ColumnOrName, len: Column | int, pad: Column | str) -> Column:
    """Pad on the left, or cut, to `len` characters."""
    return call("lpad", col, len, lit(pad))


def rpad(col: ColumnOrName, len: Column | int, pad: Column | str) -> Column:
    """Pad on the right, or cut, to `len` characters."""
    return call("rpad", col, len, lit(pad))


def concat(*cols: ColumnOrName) -> Column:
    """Return strings, bytes or arrays end to end, or NULL if any is NULL."""
    return call("concat", *columns(cols))


def concat_ws(sep: str, *cols: ColumnOrName) -> Column:
    """Return the strings that are not NULL, with `sep` between them."""
    return call("concat_ws", lit(sep), *columns(cols))


def repeat(col: ColumnOrName, n: ColumnOrName | int) -> Column:
    """Return the string `n` times."""
    return call("repeat", col, n)


def reverse(col: ColumnOrName) -> Column:
    """Return a string or an array, backwards."""
    return call("reverse", col)


def left(str: ColumnOrName, len: ColumnOrName) -> Column:
    """Return the first `len` characters."""
    return call("left", str, len)


def right(str: ColumnOrName, len: ColumnOrName) -> Column:
    """Return the last `len` characters."""
    return call("right", str, len)


def substring(str: ColumnOrName, pos: ColumnOrName | int, len: ColumnOrName | int) -> Column:
    """Return `len` characters from `pos`, which counts from the end if negative."""
    return call("substring", str, pos, len)


def substr(str: ColumnOrName, pos: ColumnOrName, len: ColumnOrName | None = None) -> Column:
    """Return `len` characters from `pos`, or all the rest."""
    return call("substr", str, pos, *given(len))


def substring_index(str: ColumnOrName, delim: str, count: int) -> Column:
    """Return what precedes the `count`th `delim`, or follows it if `count` is negative."""
    return call("substring_index", str, lit(delim), count)


def overlay(
    src: ColumnOrName, replace: ColumnOrName, pos: ColumnOrName | int, len: ColumnOrName | int = -1
) -> Column:
    """Return `src` with `replace` written over `len` characters from `pos`."""
    return call("overlay", src, replace, pos, len)


def replace(src: ColumnOrName, search: ColumnOrName, replace: ColumnOrName | None = None) -> Column:
    """Replace or remove every `search`."""
    return call("replace", src, search, *given(replace))


def translate(srcCol: ColumnOrName, matching: str, replace: str) -> Column:
    """Swap each character of `matching` for the one at its place in `replace`."""
    return call("translate", srcCol, lit(matching), lit(replace))


def mask(
    col: ColumnOrName,
    upperChar: ColumnOrName | None = None,
    lowerChar: ColumnOrName | None = None,
    digitChar: ColumnOrName | None = None,
    otherChar: ColumnOrName | None = None,
) -> Column:
    """Hide capitals as X, small letters as x and digits as n, or as the characters given."""
    return call(
        "mask",
        col,
        default(upperChar, "X"),
        default(lowerChar, "x"),
        default(digitChar, "n"),
        default(otherChar, None),
    )


def contains(left: ColumnOrName, right: ColumnOrName) -> Column:
    """Return whether `right` is part of `left`."""
    return call("contains", left, right)


def startswith(str: ColumnOrName, prefix: ColumnOrName) -> Column:
    """Return whether the string starts with `prefix`."""
    return call("startswith", str, prefix)


def endswith(str: ColumnOrName, suffix: ColumnOrName) -> Column:
    """Return whether the string ends with `suffix`."""
    return call("endswith", str, suffix)


def instr(
    str: ColumnOrName,
    substr: Column | str,
    start: Column | int | None = None,
    occurrence: Column | int | None = None,
) -> Column:
    """Return where `substr` first is, or 0."""
    if start is not None or occurrence is not None:
        refuse("instr with a start or an occurrence", "use locate")
    return call("instr", str, lit(substr))


def locate(substr: str, str: ColumnOrName, pos: int = 1) -> Column:
    """Return where `substr` first is from `pos` on, or 0."""
    return call("locate", lit(substr), str, pos)


def position(substr: ColumnOrName, str: ColumnOrName, start: ColumnOrName | None = None) -> Column:
    """Return where `substr` first is from `start` on, or 0."""
    return call("position", substr, str, *given(start))


def find_in_set(str: ColumnOrName, str_array: ColumnOrName) -> Column:
    """Return the string's place in a comma-separated list, or 0."""
    return call("find_in_set", str, str_array)


def elt(*inputs: ColumnOrName) -> Column:
    """Return the one of the later arguments that the first one numbers."""
    return call("elt", *columns(inputs))


def split(str: ColumnOrName, pattern: Column | str, limit: ColumnOrName | int = -1) -> Column:
    """Return the parts between matches of a regular expression: at most `limit`, if positive."""
    return call("split", str, lit(pattern), limit)


def split_part(src: ColumnOrName, delimiter: ColumnOrName, partNum: ColumnOrName) -> Column:
    """Return one of the parts between delimiters."""
    return call("split_part", src, delimiter, partNum)


def like(str: ColumnOrName, pattern: ColumnOrName, escapeChar: Column | None = None) -> Column:
    """Return whether the string matches a pattern of `%` and `_`."""
    return call("like", str, pattern, *given(escapeChar))


def ilike(str: ColumnOrName, pattern: ColumnOrName, escapeChar: Column | None = None) -> Column:
    """Do the same as `like`, in any letter case."""
    return call("ilike", str, pattern, *given(escapeChar))


def rlike(str: ColumnOrName, regexp: ColumnOrName) -> Column:
    """Return whether a Java regular expression matches anywhere in the string."""
    return call("rlike", str, regexp)


def regexp(str: ColumnOrName, regexp: ColumnOrName) -> Column:
    """Return whether a Java regular expression matches anywhere in the string."""
    return call("regexp", str, regexp)


def regexp_like(str: ColumnOrName, regexp: ColumnOrName) -> Column:
    """Return whether a Java regular expression matches anywhere in the string."""
    return call("regexp_like", str, regexp)


def regexp_count(str: ColumnOrName, regexp: ColumnOrName) -> Column:
    """Return the number of matches."""
    return call("regexp_count", str, regexp)


def regexp_extract(str: ColumnOrName, pattern: str, idx: int) -> Column:
    """Return the group `idx` of the first match, or an empty string."""
    return call("regexp_extract", str, lit(pattern), idx)


def regexp_extract_all(
    str: ColumnOrName, regexp: ColumnOrName, idx: Column | int | None = None
) -> Column:
    """Return the group `idx`, by default 1, of every match."""
    return call("regexp_extract_all", str, regexp, *given(idx))


def regexp_instr(
    str: ColumnOrName, regexp: ColumnOrName, idx: Column | int | None = None
) -> Column:
    """Return where the first match starts, or 0."""
    return call("regexp_instr", str, regexp, *given(idx))


def regexp_substr(str: ColumnOrName, regexp: ColumnOrName) -> Column:
    """Return the first match, or NULL."""
    return call("regexp_substr", str, regexp)


def regexp_replace(
    string: ColumnOrName,
    pattern: Column | str,
    replacement: Column | str,
    position: Column | int | None = None,
) -> Column:
    """Replace every match. `$1` stands for the first group."""
    return call("regexp_replace", string, lit(pattern), lit(replacement), *given(position))


def levenshtein(left: ColumnOrName, right: ColumnOrName, threshold: int | None = None) -> Column:
    """Return the edit distance, or -1 if it is over `threshold`."""
    return call("levenshtein", left, right, *given(threshold))


def soundex(col: ColumnOrName) -> Column:
    """Return the Soundex code."""
    return call("soundex", col)


def ascii(col: ColumnOrName) -> Column:
    """Return the code point of the first character."""
    return call("ascii", col)


def char(col: ColumnOrName) -> Column:
    """Return the character whose code is the number modulo 256."""
    return call("char", col)


def chr(n: ColumnOrName) -> Column:
    """Return the character whose code is the number modulo 256."""
    return call("chr", n)


def encode(col: ColumnOrName, charset: str) -> Column:
    """Return a string's bytes in this character set."""
    return call("encode", col, lit(charset))


def decode(col: ColumnOrName, charset: str) -> Column:
    """Return the string that bytes spell in this character set."""
    return call("decode", col, lit(charset))


def base64(col: ColumnOrName) -> Column:
    """Encode bytes in Base64."""
    return call("base64", col)


def unbase64(col: ColumnOrName) -> Column:
    """Return the bytes that Base64 spells."""
    return call("unbase64", col)


def format_number(col: ColumnOrName, d: int) -> Column:
    """Return the number with `d` places, and commas between thousands."""
    return call("format_number", col, d)


def format_string(format: str, *cols: ColumnOrName) -> Column:
    """Return the values in a printf-style format."""
    return call("format_string", lit(format), *columns(cols))


def printf(format: ColumnOrName, *cols: ColumnOrName) -> Column:
    """Return the values in a printf-style format, which is a column."""
    return call("printf", format, *columns(cols))


def url_encode(str: ColumnOrName) -> Column:
    """Return the string in the encoding of HTML forms."""
    return call("url_encode", str)


def url_decode(str: ColumnOrName) -> Column:
    """Return the string that the encoding of HTML forms spells."""
    return call("url_decode", str)


def parse_url(
    url: ColumnOrName, partToExtract: ColumnOrName, key: ColumnOrName | None = None
) -> Column:
    """Return one part of a URL, such as HOST, or the value of `key` in its QUERY."""
    return call("parse_url", url, partToExtract, *given(key))
