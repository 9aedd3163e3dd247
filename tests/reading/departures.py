"""The cases in which Davy does not give Spark's answer, besides those that declare a refusal."""

from tests.reading.case import malformed

GARBLED = "the escape straight after a closing quote"
"""The refusal of a row that Spark's parser garbles. Some of the random lines are such rows."""

REFUSALS = {
    # Spark would drop values without a word.
    "columnar.unmerged": "mergeSchema",
    "columnar.unmerged_narrower": "mergeSchema",
    "folders.file_beside_partitions": "partition folders",
    "json_files.keys_by_case": "two columns are named a",
    "json_files.odd_keys": "empty key.*mode",
    "json_files.repeated_key_with_schema": malformed(1),
    # Spark would give no columns, or no name.
    "csv_layout.empty_file": "it is empty",
    "json_files.empty_file": "it is empty",
    "json_files.infer_only_empty_objects": "it is empty",
    "folders.file_name_of_no_file": "not supported: input_file_name",
    # Options that are not supported.
    "json_files.any_backslash": "allowBackslashEscapingAnyCharacter",
    "json_files.comments": "allowComments",
    "json_files.control_characters": "allowUnquotedControlChars",
    "json_files.infer_nan_disallowed": "allowNonNumericNumbers",
    "json_files.leading_zeros": "allowNumericLeadingZeros",
    "json_files.single_quotes_disallowed": "allowSingleQuotes",
    "json_files.unquoted_names": "allowUnquotedFieldNames",
    "writing.csv_empty_quote": "empty quote",
}

OWN_ROWS = {
    # Spark fails.
    "csv_layout.windows_1252": ["€", "“a”"],
    "folders.empty_value": ["0", ""],
    "folders.two_partitions": ["3", "1"],
    "json_files.corrupt_column_alone": ["["],
    "json_files.keys_by_case_nested": ["0", "{2, 1}"],
    # Spark changes what the file has.
    "columnar.orc_nested": ["[1, null]", "{b -> 1, a -> null}", "{1, a}", "[{1, a}, null]"],
    "columnar.orc_old_dates": ["0001-01-01"],
    "folders.escapes": ["8", "é"],
    # An object with single quotes is read as a string in standard JSON.
    "json_files.objects_as_strings": ["2", '{"a":1}', "1", None],
}
"""One row of Davy's answer, which Spark's lacks."""
