"""The part of the standard library that enclaves have.

The interpreter has no files to import from, so whatever a module imports late must be here too.
"""

from importlib import import_module

MODULES = """
__future__ abc annotationlib array ast base64 binascii bisect builtins calendar cmath codecs
collections collections.abc colorsys configparser contextlib contextvars copy copyreg csv
dataclasses datetime decimal difflib dis email email.errors email.header email.message email.parser
email.policy email.utils encodings enum errno fnmatch fractions functools gc graphlib gzip hashlib
heapq hmac html html.entities html.parser importlib inspect io ipaddress itertools json json.decoder
json.encoder keyword linecache locale logging math numbers operator os os.path pathlib pickle
posixpath pprint queue quopri random re reprlib secrets shlex stat statistics string struct sys
textwrap threading time token tokenize tomllib traceback types typing unicodedata urllib
urllib.parse uuid warnings weakref xml xml.etree xml.etree.ElementTree zlib
""".split()  # noqa: SIM905

_IMPORTED_LATE = ("_ast_unparse", "_pylong", "_strptime", "email.generator", "email.iterators")
_ENCODINGS = """
ascii big5 cp437 cp850 cp932 cp1250 cp1251 cp1252 euc_jp euc_kr gb18030 gbk idna iso8859_2
iso8859_15 koi8_r latin_1 mac_roman punycode raw_unicode_escape shift_jis unicode_escape utf_7 utf_8
utf_8_sig utf_16 utf_16_be utf_16_le utf_32 utf_32_be utf_32_le base64_codec hex_codec rot_13
zlib_codec
""".split()  # noqa: SIM905


def import_all() -> None:
    """Load everything, while the build still has the files."""
    for name in (*MODULES, *_IMPORTED_LATE, *(f"encodings.{each}" for each in _ENCODINGS)):
        import_module(name)
