"""`davy demo`. Every claim that it prints is checked first."""

import csv
import json
import os
import shutil
import tempfile
import textwrap
from contextlib import closing
from pathlib import Path
from typing import Literal

import click

from davy._client import connect
from davy._native import IntegrityError, ReadOptions, Rows, Table
from davy.cli import options
from davy.cli.describe import summary
from davy.settings import Settings

_PENGUINS = Path(__file__).parent.parent / "data" / "penguins.csv"
_TABLE = "penguins"
_QUERY = """\
SELECT species, count(*) AS birds, max(body_mass_g) AS heaviest_g
FROM penguins GROUP BY species ORDER BY species"""

# The shortest word to search the store for. Ciphertext often holds a shorter one by chance.
_SHORTEST_WORD = 6


@click.command("demo")
@options.location
def command() -> None:
    """Seal real data, query it, then tamper with the store and see the refusal.

    Everything happens in a temporary folder. Your own home, store and settings are not used.
    """
    for name in [name for name in os.environ if name.startswith("DAVY_")]:
        del os.environ[name]
    with tempfile.TemporaryDirectory(prefix="davy-demo-") as folder:
        demo = _Demo(Path(folder))
        demo.seal()
        demo.look_as_the_host()
        demo.query()
        demo.tamper()
    _heading("Try your own data")
    _say("davy seal visits.csv --table visits")
    _say('davy sql "SELECT count(*) FROM visits"')


class _Demo:
    def __init__(self, folder: Path) -> None:
        self._store = folder / "store"
        self._backup = folder / "backup"
        self._settings = Settings(home=str(folder / "home"), store=str(self._store))
        with _PENGUINS.open(encoding="utf-8", newline="") as file:
            self._birds = list(csv.DictReader(file))

    def seal(self) -> None:
        _heading("1. Seal a CSV file", first=True)
        table = self._seal("error")
        _require(table.rows == len(self._birds), "the table lacks some of the file's rows")
        _say("Palmer penguins (CC0), collected by Kristen Gorman and the Palmer Station LTER.")
        _say(summary(table))

    def look_as_the_host(self) -> None:
        _heading("2. What the host can see")
        objects = {
            str(path.relative_to(self._store)): path.read_bytes()
            for path in sorted(self._store.rglob("*"))
            if path.is_file()
        }
        for name, data in objects.items():
            short = "/".join(_shorten(part) for part in name.split("/"))
            _say(f"{short:<54}{len(data):>6,} bytes  ..{data[len(data) // 2 :][:6].hex()}..")

        words = {_TABLE, *self._birds[0], *(text for row in self._birds for text in row.values())}
        words = {word for word in words if len(word) >= _SHORTEST_WORD}
        seen = b"".join(name.encode() + data for name, data in objects.items())
        _require(not any(word.encode() in seen for word in words), "the store holds plain text")
        _say(f"Searched for {len(words)} names and values, such as 'species' and 'Adelie': none.")

    def query(self) -> None:
        _heading("3. Query it in an attested enclave")
        _say(_QUERY)
        rows, report = self._run()
        _require(rows.cells() == self._plain_answer(), "the answer differs from the plain file's")
        rows.write("table", None)
        _say("Plain Python gets the same answer from the CSV file.")
        _say(f"Keys went only to the enclave measured as {report['measurement'][:16]}..")
        if report["platform"] == "simulated":
            _say("This enclave is SIMULATED: the real code and protocol in an ordinary process.")
            _say("It hides nothing from this machine's administrator.")

    def tamper(self) -> None:
        _heading("4. Tamper with the store, and ask again")
        shutil.copytree(self._store, self._backup)
        file = next(self._store.rglob("*.parquet"))

        damaged = bytearray(file.read_bytes())
        damaged[-16] ^= 1  # In the footer, which every query reads.
        file.write_bytes(damaged)
        self._expect_refusal("Flip one bit")

        file.unlink()
        self._expect_refusal("Delete the file")

        self._restore_store()
        _require(self._run()[0].cells() == self._plain_answer(), "the mended store is not read")
        _say("Put the file back: the right answer again.")

        self._seal("append")
        self._restore_store()
        self._expect_refusal("Append rows, then roll the whole store back")

    def _seal(self, mode: Literal["error", "append"]) -> Table:
        with closing(connect(self._settings)) as session:
            return session.seal([str(_PENGUINS)], _TABLE, mode, ReadOptions(header=True, null="NA"))

    def _run(self) -> tuple[Rows, dict[str, str]]:
        """Run the query in a new session, so that nothing is cached from before the tampering."""
        with closing(connect(self._settings)) as session:
            return session.sql(_QUERY).run(), json.loads(session.last_report() or "{}")

    def _plain_answer(self) -> list[list[str]]:
        answer = []
        for species in sorted({bird["species"] for bird in self._birds}):
            masses = [bird["body_mass_g"] for bird in self._birds if bird["species"] == species]
            heaviest = max(int(mass) for mass in masses if mass != "NA")
            answer.append([species, str(len(masses)), str(heaviest)])
        return answer

    def _expect_refusal(self, attack: str) -> None:
        try:
            self._run()
        except IntegrityError as error:
            _say(f"{attack}: {click.style('refused', fg='green', bold=True)}, with no rows.")
            _say(textwrap.indent(textwrap.fill(str(error), width=90), "  "))
        else:
            raise click.ClickException(f"the demo failed: '{attack}' went unnoticed")

    def _restore_store(self) -> None:
        shutil.rmtree(self._store)
        shutil.copytree(self._backup, self._store)


def _require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise click.ClickException(f"the demo failed: {otherwise}")


def _shorten(name: str) -> str:
    stem, dot, suffix = name.partition(".")
    return name if len(stem) <= 10 else f"{stem[:8]}~{dot}{suffix}"


def _heading(text: str, first: bool = False) -> None:
    click.secho(text if first else f"\n{text}", bold=True)


def _say(text: str) -> None:
    click.echo(textwrap.indent(text, "   "))
