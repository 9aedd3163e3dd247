"""The workload of SafeSpark (Carvalho, Cruz, Pontes, Paulo and Oliveira).

Its three set-ups are rebuilt from the rules in the paper's section 6.2. Order is not offered for
strings, so one that a query sorts by is exposed by equality.
"""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from pyarrow import parquet

from benchmarks.tpc import TPCDS

QUERIES = (24, 27, 31, 37, 40, 46, 73, 82)

# The columns that the queries use, by how they use them.
_JOINED = {
    "address": "ca_address_sk c_current_addr_sk ss_addr_sk ws_bill_addr_sk",
    "customer": "c_customer_sk ss_customer_sk",
    "date": "d_date_sk cs_sold_date_sk inv_date_sk ss_sold_date_sk ws_sold_date_sk",
    "demographics": "cd_demo_sk ss_cdemo_sk",
    "household": "hd_demo_sk ss_hdemo_sk",
    "item": "i_item_sk cr_item_sk cs_item_sk inv_item_sk sr_item_sk ss_item_sk",
    "order": "cs_order_number cr_order_number",
    "store": "s_store_sk ss_store_sk",
    "ticket": "ss_ticket_number sr_ticket_number",
    "warehouse": "w_warehouse_sk cs_warehouse_sk",
    "zip": "ca_zip s_zip",
}
_MATCHED = """cd_education_status cd_gender cd_marital_status d_dow d_qoy d_year hd_buy_potential
    hd_dep_count i_color i_manufact_id s_city s_county s_market_id s_state"""
_RANGED = "d_date d_dom hd_vehicle_count i_current_price inv_quantity_on_hand"
_GROUPED_TEXT = """c_first_name c_last_name ca_city ca_county ca_state i_color i_item_desc i_item_id
    i_size i_units s_state s_store_name w_state"""
_GROUPED_NUMBERS = """d_qoy d_year i_current_price i_manager_id ss_addr_sk ss_customer_sk
    ss_ticket_number"""
_SORTED_NUMBERS = "ss_ticket_number"


def _schemes(equality: str, order: str, groups: Mapping[str, str]) -> dict[str, str]:
    """Map each column to its scheme. A group is exposed by order if any of its columns is."""
    schemes = dict.fromkeys(equality.split(), "equality") | dict.fromkeys(order.split(), "order")
    for group, columns in groups.items():
        scheme = "order" if set(columns.split()) & set(order.split()) else "equality"
        schemes |= dict.fromkeys(columns.split(), f"{scheme}:{group}")
    return schemes


_GROUPED = f"{_GROUPED_TEXT} {_GROUPED_NUMBERS}"

SETUPS: dict[str, dict[str, str]] = {
    # Every filter and join is left to enclaves.
    "SGX": _schemes(_GROUPED, _SORTED_NUMBERS, {}),
    # Order wherever a column is compared, grouped or sorted.
    "OPE": _schemes(f"{_MATCHED} {_GROUPED}", f"{_RANGED} {_GROUPED_NUMBERS}", _JOINED),
    # Order only for ranges.
    "DET": _schemes(f"{_MATCHED} {_GROUPED}", _RANGED, _JOINED),
}


def files(scale: float, queries: Iterable[str]) -> dict[str, Path]:
    """Return the file of each table that `queries` read."""
    words = set(re.findall(r"\w+", " ".join(queries)))
    return {table: path for table, path in TPCDS.files(scale).items() if table in words}


def seal_arguments(
    tables: Mapping[str, Path], schemes: Mapping[str, str], folder: Path
) -> list[list[object]]:
    """Write a set-up as TOML in `folder`, and return the `davy` arguments that seal each table."""
    lines = []
    for table, path in tables.items():
        own = [name for name in parquet.read_schema(path).names if name in schemes]
        lines += [f"[{table}]", *(f'{name} = "{schemes[name]}"' for name in own)]
    file = folder / "exposed.toml"
    file.write_text("\n".join(lines))
    return [["seal", path, "--table", name, "--expose-file", file] for name, path in tables.items()]
