"""CSV's shape: headers, modes, quotes, separators, comments and encodings."""

from tests.reading.case import BAD_ENCODING, CORRUPT, csv, malformed, open_quote

INTS = "a int, b int"
STRINGS = "a string, b string, c string"
RAGGED = "1,2\n3\n4,5,6\nx,7\n8,9,\n,\n"
BROKEN_LINE = 'a,b,c\n1,"x\ny",2\n3,z,4\n'
UNCLOSED = '1,x,2\n3,"y,4\n5,z,6\n'
DOUBLED = '1,x,2\n3,"say ""hi"" now",4\n'
STRAY = '1,5" pipe,2\n3,"a"b,4\n5,"a" b "c",6\n7, "a,b",8\n9,"a" ,10\n'
PADDED = ' a , b ,\tc\t\n " x " ," y " ,  \n'
SWAPPED = {"a.csv": "a,b\n1,2\n", "b.csv": "b,a\n3,4\n"}
ACCENTS = "név,b\ncafé,ü\n"


def headed(files, schema=None, **options):
    return csv(files, schema, header=True, **options)


def loose(files, **options):
    return csv(files, STRINGS, mode="PERMISSIVE", **options)


CASES = {
    "no_header": csv("a,b\n1,2"),
    "header_only": headed("a,b\n", inferSchema=True),
    "header_blank_names": headed(',a,"", \n1,2,3,4\n'),
    "header_repeated_names": headed("a,b,a,B,c\n1,2,3,4,5\n"),
    "header_renamed_into_a_clash": headed("a,a,a1\n1,2,3\n"),
    "header_odd_names": headed('a b, c ,d.e,"f,g",h`i,1\n1,2,3,4,5,6\n'),
    "header_is_null_value": headed("NA,b\n1,NA\n", nullValue="NA"),
    "header_after_blank_lines": headed("\n  \na,b\n1,2\n"),
    "header_mid_file": headed("a,b\n1,2\na,b\n3,4\n"),
    "header_mid_file_inferred": headed("a,b\n1,2\na,b\n3,4\n", inferSchema=True, mode="PERMISSIVE"),
    "header_mid_file_multiline": headed("a,b\n1,2\na,b\n", inferSchema=True, multiLine=True),
    "header_mid_file_refused": headed("a,b\n1,2\na,b\n", INTS, refused=malformed(3)),
    "header_in_each_file": headed({"a.csv": "a,b\n1,2\n", "b.csv": "a,b\n3,4\n"}, inferSchema=True),
    "header_of_the_largest_file": headed({"a.csv": "a,b\n1,2\n", "b.csv": "c,d\n3,4\n5,6\n"}),
    "header_swapped": headed(SWAPPED, INTS),
    "header_swapped_checked": headed(SWAPPED, INTS, enforceSchema=False),
    "header_checked_in_any_case": headed("A,B\n1,2\n", INTS, enforceSchema=False),
    "header_checked_too_long": headed("a,b,c\n1,2\n", INTS, enforceSchema=False),
    "header_checked_with_corrupt": headed("a,b\n1,x\n", f"{INTS}, {CORRUPT}", enforceSchema=False),
    "header_unchecked_too_long": headed("x,y,z\n1,2\n", INTS),
    "permissive": csv(RAGGED, INTS, mode="PERMISSIVE"),
    "dropmalformed": csv(RAGGED, INTS, mode="DROPMALFORMED"),
    "failfast": csv(RAGGED, INTS, mode="FAILFAST"),
    "failfast_clean": csv("1,2\n,\n", INTS, mode="FAILFAST"),
    "mode_in_lower_case": csv(RAGGED, INTS, mode="dropMalformed"),
    "ragged_inferred": csv(RAGGED, inferSchema=True, mode="PERMISSIVE"),
    "ragged_inferred_dropped": csv("1,2\nx\n3,4\n", inferSchema=True, mode="DROPMALFORMED"),
    "corrupt_column": csv(RAGGED, f"{INTS}, {CORRUPT}"),
    "corrupt_column_first": csv(RAGGED, f"{CORRUPT}, {INTS}"),
    "corrupt_column_named": csv(
        RAGGED, "a int, bad string, b int", columnNameOfCorruptRecord="bad"
    ),
    "corrupt_column_absent": csv(RAGGED, INTS, columnNameOfCorruptRecord="bad", mode="PERMISSIVE"),
    "corrupt_column_not_a_string": csv("1,2\n", f"{INTS}, _corrupt_record int"),
    "corrupt_column_dropped": csv(RAGGED, f"{INTS}, {CORRUPT}", mode="DROPMALFORMED"),
    "corrupt_column_crlf": csv(' x ,"1"\r\n1,2\r\n', f"{INTS}, {CORRUPT}"),
    "corrupt_column_multiline": csv('1,2\n"x\ny",3\n4\n5,z', f"{INTS}, {CORRUPT}", multiLine=True),
    "corrupt_column_filtered": csv(
        RAGGED, f"{INTS}, {CORRUPT}", query="SELECT * FROM t WHERE _corrupt_record IS NOT NULL"
    ),
    "refused_bad_value": headed("a,b\n1,2\n\n3,x\n", INTS, refused=malformed(4)),
    "refused_few_fields": headed("a,b\n1,2\n3\n", refused=malformed(3)),
    "refused_many_fields": csv("1,2\n3,4,5\n", refused=malformed(2)),
    "refused_after_a_line_break": csv('"x\ny",1\nz\n', multiLine=True, refused=malformed(3)),
    "refused_doubled_quotes": csv(DOUBLED, refused=malformed(2)),
    "refused_line_break": headed(BROKEN_LINE, refused=open_quote(2)),
    "refused_line_break_with_a_mode": loose(BROKEN_LINE, refused=open_quote(2)),
    "refused_unclosed_quote": csv(UNCLOSED, refused=open_quote(2)),
    "refused_latin1": headed(ACCENTS.encode("latin-1"), refused=BAD_ENCODING),
    "quoted": csv('"a,b","",c\n"1"," ",\n'),
    "line_break": headed(BROKEN_LINE, multiLine=True, inferSchema=True),
    "line_break_in_lines": loose(BROKEN_LINE, multiLine=False),
    "line_break_in_header": headed('"a\nb",c\n1,2\n', multiLine=True),
    "line_break_crlf": csv('1,"x\r\ny"\r\n2,"z\n\nw"\r\n', multiLine=True),
    "unclosed_in_lines": loose(UNCLOSED, multiLine=False),
    "unclosed_multiline": loose(UNCLOSED, multiLine=True),
    "stray_in_lines": loose(STRAY, multiLine=False),
    "stray_multiline": loose(STRAY, multiLine=True),
    "stray_with_quote_escape": loose(STRAY, multiLine=False, escape='"'),
    "inch_mark": csv('1,5" pipe,2\n3,6" nail,4\n'),
    "doubled_quotes": loose(DOUBLED + '5,"a ""b"", c",6\n7,"""",8\n', multiLine=False),
    "doubled_quotes_escaped": csv(DOUBLED + '5,"a ""b"", c",6\n7,"""",8\n9,a\\b,""\n', escape='"'),
    "backslashes": csv('"a\\"b","c\\\\d","e\\f"\ng\\h,i\\\\j,k\\\n'),
    "backslash_before_closing_quote": loose('1,"C:\\dir\\",2\n', multiLine=False),
    "backslash_before_separator": loose("a\\,b,c\n"),
    "other_escape": csv('"a~"b","c~~d","e\\f"\n', escape="~"),
    "empty_escape": csv('"a\\",b\n', escape=""),
    "other_quote": csv("'a,b',\"c\",'d\\'e'\n", quote="'"),
    "empty_quote": csv('"a,b","\n"",c,d\n', quote=""),
    "nul_quote": csv('"a,b"\n', quote="\0"),
    "long_quote": csv("a,b\n", quote="''"),
    "comment": headed("#top\na,b\n#1,2\n3,#4\n5,6 #x\n", comment="#"),
    "comment_indented": loose("1,2,3\n #4,5,6\n", comment="#"),
    "comment_multiline": headed('#top\na,b\n#"\n1,"x\n#y"\n', comment="#", multiLine=True),
    "no_comment": csv("#a,b\n1,2\n"),
    "no_comment_multiline": csv("#a,b\n1,2\n", multiLine=True),
    "sep_tab": csv("a\t\tb,c\n\t1\t\n", sep="\t"),
    "sep_tab_spelt": csv("a\tb\n", sep="\\t"),
    "sep_space": csv('a  "b c"\n1 2 3\n', sep=" "),
    "sep_control": csv("a\x01b\n", sep="\x01"),
    "sep_not_ascii": csv("a§b\n", sep="§"),
    "sep_long": csv('a||b|c||"d||e"\n1||||3\n', sep="||"),
    "sep_comma_space": csv('a, b,c, "d, e"\n', sep=", "),
    "sep_as_delimiter": csv("a;b\n", delimiter=";"),
    "sep_empty": csv("a,b\n", sep=""),
    "sep_not_guessed": headed("a;b\n1;2\n"),
    "line_sep": headed("a,b;1,2;3,4;", lineSep=";"),
    "line_sep_keeps_newlines": csv("1,x\ny;2,z\n", lineSep=";"),
    "line_sep_multiline": csv('1,"x;y";2,z', lineSep=";", multiLine=True),
    "line_sep_crlf": csv("1,2\r\n3,4\r\n", lineSep="\r\n"),
    "line_sep_lf_on_crlf": csv("1,x\r\n3,y\r\n", lineSep="\n"),
    "crlf": headed("a,b\r\n1,2\r\n\r\n3,4\r\n", inferSchema=True),
    "cr": headed("a,b\r1,2\r3,4"),
    "mixed_line_ends": csv("1,a\r\n2,b\n3,c\r4,d"),
    "mixed_line_ends_multiline": loose("1,a,b\n2,c,d\r\n3,e,f\n", multiLine=True),
    "bom": headed("\ufeffa,b\n1,2\n", inferSchema=True),
    "bom_quoted_multiline": headed('\ufeff"a",b\n1,2\n', multiLine=True),
    "bom_before_data": csv("\ufeff1,2\n", INTS),
    "latin1": headed(ACCENTS.encode("latin-1"), encoding="ISO-8859-1"),
    "latin1_as_charset": headed(ACCENTS.encode("latin-1"), charset="iso-8859-1", multiLine=True),
    "latin1_controls": csv(b"\x80,\x93\n", encoding="ISO-8859-1"),
    "windows_1252": csv("€,“a”\n".encode("cp1252"), encoding="windows-1252"),
    "utf16_multiline": headed(ACCENTS.encode("utf-16"), encoding="UTF-16", multiLine=True),
    "utf16le_multiline": headed(ACCENTS.encode("utf-16le"), encoding="UTF-16LE", multiLine=True),
    "unknown_encoding": csv("a\n", encoding="klingon"),
    "padded": csv(PADDED),
    "padded_leading": csv(PADDED, ignoreLeadingWhiteSpace=True),
    "padded_trailing": csv(PADDED, ignoreTrailingWhiteSpace=True),
    "padded_both": headed(PADDED, ignoreLeadingWhiteSpace=True, ignoreTrailingWhiteSpace=True),
    "blank_lines": csv("\n1,2\n\n  \n\t\n3,4\n\n"),
    "blank_lines_multiline": loose("\n1,2,3\n\n  \n4,5,6\n\n", multiLine=True),
    "blank_lines_of_one_column": headed('a\n1\n\n""\n2\n'),
    "trailing_separator": headed("a,b,\n1,2,\n", inferSchema=True),
    "empty_file": csv(""),
    "empty_file_with_schema": headed("", INTS),
    "empty_file_among_others": headed({"a.csv": "", "b.csv": "a,b\n1,2\n"}),
    "options_in_any_case": csv("a;b\n1;2\n", HEADER="TRUE", inferschema="True", Sep=";"),
    "option_not_a_boolean": csv("a\n", header="yes"),
    "schema_repeats_a_name": csv("1,2\n", "a int, A int"),
}
