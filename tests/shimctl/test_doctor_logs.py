"""shimctl doctor --log on each kind of text that people paste."""

import html
import json
from dataclasses import dataclass

import pytest
from harness import TESTS, WRAPPER, doctor


@dataclass
class Kind:
    title: str
    expected: str
    pieces: list[str]
    log: str


def read_kinds():
    for entry in (TESTS / "doctor/logs/kinds.txt").read_text("utf-8").split("\n=== ")[1:]:
        heading, *lines = entry.splitlines()
        expected, title = heading.split(" | ")
        pieces = [line.removeprefix("==> ") for line in lines if line.startswith("==> ")]
        log = "".join(f"{line}\n" for line in lines if not line.startswith(("==> ", "# ")))
        yield Kind(title, expected, pieces, log)


KINDS = list(read_kinds())
FORMS = {
    "json": lambda log: json.dumps({"log": log}).replace(">", "\\u003e"),
    "html": lambda log: html.escape(log).replace("\n", "<br>"),
    "markdown": lambda log: log.replace("\\", "\\\\").replace("_", "\\_"),
}


def diagnose(tmp_path, log):
    (tmp_path / "log").write_text(log, "utf-8")
    return doctor("--log", tmp_path / "log")


def outcome(diagnosis):
    reasons = [f["reason"] for f in diagnosis["findings"] if f["severity"] != "note"]
    return " ".join(reasons) or diagnosis["verdict"]


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.title)
def test_each_kind(tmp_path, kind):
    diagnosis = diagnose(tmp_path, kind.log)
    assert outcome(diagnosis) == kind.expected
    for piece in kind.pieces:
        first = diagnosis["findings"][0]
        assert piece in first["message"] or piece in first["fix"]
    for finding in diagnosis["findings"]:
        assert finding["fix"].count("`") % 2 == 0


@pytest.mark.parametrize("form", FORMS)
def test_the_form_does_not_matter(tmp_path, form):
    for kind in KINDS[:: 4 if WRAPPER else 1]:  # Emulators start slowly.
        assert outcome(diagnose(tmp_path, FORMS[form](kind.log))) == kind.expected, kind.title
