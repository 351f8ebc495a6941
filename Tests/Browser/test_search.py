"""The app searches its own copy by the table of cases that the node and the Swift library follow too."""

import json
from pathlib import Path

CASES = json.loads((Path(__file__).parent.parent / "Fixtures/search.json").read_text(encoding="utf-8"))


def test_the_app_follows_the_table_of_search_cases(ana, new_device):
    device = new_device()
    for function, cases in {"searchForm": CASES["forms"], "phrasesIn": CASES["queries"]}.items():
        found = device.module("model/search", f"argument.map(([text]) => [text, it.{function}(text)])", cases)
        assert found == cases
