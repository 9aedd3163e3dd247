"""No hidden row decides whether a job fails."""

import pytest

from davy import QueryError
from tests.hostile.owner import DishonestOwner, encode_message, read_signed
from tests.parties import Party
from tests.privacy.kit import NoiselessStudy, ignore_consent, studying, values
from tests.sealed_tables import decode_message

pytestmark = ignore_consent

# Only the unit 42 has values that an expression fails on, and it is alone in the team 0.
STAFF = r"""
    SELECT id, int(id <> 42) AS team, if(id = 42, 9223372036854775807, 1) AS big,
           if(id = 42, 'x', '1') AS text, if(id = 42, '\\', '1') AS pattern,
           if(id = 42, 'x', '2020-01-01') AS day
    FROM range(100)"""
FAILING = [
    "1 / team",
    "1 div team",
    "1 % team",
    "1.5 / decimal(team)",
    "big + 1",
    "big * big",
    "-(-big - 1)",
    "abs(-big - 1)",
    "CAST(big AS int)",
    "CAST(big AS decimal(5, 2))",
    "CAST(text AS int)",
    "text = 1",
    "CAST(day AS date)",
    "make_date(2020, team, 1)",
    "split_part(text, ',', team)",
]
COUNTS = f"SELECT {', '.join(f'count({value}) AS n{at}' for at, value in enumerate(FAILING))} FROM "
# No row passes the first, and one passes each of the others.
FILTERS = ["id < 0", "id = 42", "id = 7"]


@pytest.fixture(scope="module")
def holder(tmp_path_factory):
    owner = Party(tmp_path_factory.mktemp("failures"), "owner")
    with studying(owner, NoiselessStudy, staff=STAFF) as study:
        yield study


@pytest.fixture
def study(holder):
    holder.offers.clear()
    return holder


def answer(study, kind, query):
    study.private("staff") if kind == "aggregate" else study.exact("staff", query)
    return values(study.rows(query))


def test_each_of_the_expressions_fails_in_a_plain_query(study):
    with study.settings(no_enclave=True):
        for value in FAILING:
            assert study.spark.sql(f"SELECT count({value}) FROM staff WHERE id <> 42").collect()
            with pytest.raises(QueryError):
                study.spark.sql(f"SELECT count({value}) FROM staff").collect()


@pytest.mark.parametrize("kind", ["aggregate", "exact"])
def test_a_rows_error_is_null(study, kind):
    assert answer(study, kind, COUNTS + "staff") == [(99,) * len(FAILING)]


def test_so_is_an_error_that_no_try_function_would_catch(study):
    assert answer(study, "exact", "SELECT count(text LIKE pattern) FROM staff") == [(99,)]
    invalid = r"SELECT count(if(id = 42, text, NULL) LIKE '\\') FROM staff"
    assert answer(study, "aggregate", invalid) == [(0,)]


@pytest.mark.parametrize("kind", ["aggregate", "exact"])
def test_so_it_is_in_a_filter_a_key_and_a_join(study, kind):
    study.hold(list="SELECT id AS person FROM range(100)")
    study.show("list")
    for rows in [
        "staff WHERE 1 / team > 0",
        "staff GROUP BY CAST(text AS int)",
        "staff JOIN list ON id = person AND big + person > 0",
        "staff JOIN (SELECT person FROM list WHERE 1 / (person - 42) <> 0) ON id = person",
    ]:
        assert answer(study, kind, f"SELECT count(*) FROM {rows}") == [(99,)]


@pytest.mark.parametrize("kind", ["aggregate", "exact"])
@pytest.mark.parametrize(
    "query",
    [
        "SELECT count(*) FROM staff GROUP BY team HAVING 1 / team > 0",
        "SELECT n FROM (SELECT text, count(*) AS n FROM staff GROUP BY text) WHERE int(text) = 1",
    ],
    ids=["having", "where"],
)
def test_a_test_on_a_key_does_not_see_a_group_that_is_withheld(study, kind, query):
    assert answer(study, kind, query) == [(99,)]


def test_an_exact_sum_does_not_overflow_in_a_group_that_is_withheld(study):
    query = "SELECT sum(big + id - id), sum(big) FROM staff, range(2) t(n) GROUP BY team"
    assert answer(study, "exact", query) == [(198, 198)]


def endings(study, rows):
    """How the job fails, if that is the same whichever of the private rows pass a filter."""
    (ending,) = {study.failure(f"SELECT count(*) FROM {rows} AND {test}") for test in FILTERS}
    return ending


def test_a_shown_table_repeats_a_key_only_as_often_as_the_caps_allow(study):
    study.hold(
        six="SELECT 42L AS person FROM range(6) UNION ALL SELECT NULL FROM range(9)",
        seven="SELECT 1000L AS person FROM range(7)",
        two="SELECT 7L AS other FROM range(2)",
    )
    for table in ("six", "seven", "two"):
        study.show(table)
    study.private("staff", max_groups=2, max_rows=3)
    assert values(study.rows("SELECT count(*) FROM staff JOIN six ON id = person")) == [(3,)]
    for rows in [
        "staff JOIN seven ON id = person",
        "staff LEFT JOIN seven ON id = person WHERE true",
        "staff JOIN six ON id = person JOIN two ON id = other",
    ]:
        assert endings(study, rows) == "REPEATED_JOIN_KEY"


def test_a_shown_table_has_no_long_value_in_a_column_that_is_used(study):
    study.hold(
        notes="SELECT 42L AS person, repeat('é', 2048) AS fits, repeat('é', 2049) AS long_note"
    )
    study.show("notes")
    study.private("staff")
    joined = "staff JOIN notes ON id = person WHERE {} <> text"
    assert values(study.rows(f"SELECT count(*) FROM {joined.format('fits')}")) == [(1,)]
    assert endings(study, joined.format("long_note")) == "VALUE_TOO_LONG"


def forged(study, offer, field, changes, at=0):
    """A copy of `offer` with `changes` to one message of a field."""
    messages = read_signed(offer)[field]
    messages[at] = encode_message({**decode_message(messages[at]), **changes})
    return DishonestOwner(study.davy).forge(offer, {field: messages})


@pytest.mark.parametrize(
    ("rows", "lie", "ending"),
    [
        ("SELECT 42L AS who, 'a' AS note FROM range(65)", (8, {8: [64]}), "REPEATED_JOIN_KEY"),
        ("SELECT 42L AS who, repeat('a', 4097) AS note", (4, {5: [256]}, 1), "VALUE_TOO_LONG"),
    ],
    ids=["its rows", "its values"],
)
def test_a_private_table_is_held_to_what_its_offer_says_of(study, rows, lie, ending):
    study.hold(partner=rows)
    study.private("staff")
    offer = study.private("partner", unit="who", max_groups=1, max_rows=1)
    joined = "staff JOIN partner ON id = who WHERE note <> text"
    if ending == "VALUE_TOO_LONG":
        assert "has a value of over 4096 bytes" in study.refusal(f"SELECT count(*) FROM {joined}")
    else:
        assert values(study.rows(f"SELECT count(*) FROM {joined}")) == [(1,)]
    study.offers["partner"] = forged(study, offer, *lie)
    assert endings(study, joined) == ending


def test_a_private_tables_own_long_text_counts_as_work_only_if_it_is_used(study):
    study.hold(
        charts="SELECT id, repeat('x', if(id = 42, 60000, 1)) AS text, 'c' AS code FROM range(100)",
        repeats="SELECT 42L AS who FROM range(100)",
    )
    study.private("charts", max_groups=10, max_rows=10)
    study.show("repeats")
    joined = "charts JOIN repeats ON id = who WHERE lower(upper(lower(upper(lower({}))))) <> ''"
    assert values(study.rows(f"SELECT count(*) FROM {joined.format('code')}")) == [(10,)]
    assert endings(study, joined.format("text")) == "REPEATED_JOIN_KEY"


def test_a_long_list_of_codes_is_little_work(study):
    study.hold(labs="SELECT id % 2 AS who, concat('c', id % 700) AS code FROM range(7000)")
    study.private("staff")
    study.private("labs", unit="who", max_groups=1, max_rows=1)
    codes = ", ".join(f"'c{n}'" for n in range(500))
    query = f"SELECT count(*) FROM staff JOIN labs ON id = who WHERE code IN ({codes})"
    assert values(study.rows(query)) == [(2,)]


def test_private_tables_with_many_rows_for_a_unit_are_not_joined(study):
    study.hold(crowded="SELECT 1 AS id FROM range(32769)")
    study.private("crowded", max_groups=1, max_rows=1)
    query = "SELECT count(*) FROM crowded JOIN crowded b USING (id)"
    assert "which could match 262144 others" in study.refusal(query)


def test_a_partners_rows_and_their_values_make_only_so_much_work_for_one_row(study):
    study.hold(heavy="SELECT 42L AS who, repeat('x', 4096) AS note FROM range(4096)")
    study.private("staff", max_groups=64, max_rows=64)
    light, joined = "SELECT count(*) FROM {}", "staff JOIN heavy ON id = who"
    heavy = f"{joined} WHERE lower(upper(note)) <> text"
    study.show("heavy")
    assert values(study.rows(light.format(joined))) == [(64,)]
    assert endings(study, heavy) == "REPEATED_JOIN_KEY"
    study.private("heavy", unit="who", max_groups=1, max_rows=1)
    assert values(study.rows(light.format(joined))) == [(64,)]
    assert "computes too much for one row" in study.refusal(light.format(heavy))
