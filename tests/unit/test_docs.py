"""The examples and links in the documentation."""

import json
import re

import pytest

from repromatrix.cases.load import parse_case
from repromatrix.matrix.expand import offline_cell_ids
from repromatrix.matrix.file import parse_matrix
from repromatrix.report.document import status_document
from support.records import series, verdict_of
from support.workspace import REPOSITORY

PAGES = [*sorted(REPOSITORY.glob("*.md")), *sorted(REPOSITORY.glob("docs/*.md"))]


def examples(language):
    pattern = re.compile(rf"^```{language}\n(.*?)^```", re.DOTALL | re.MULTILINE)
    found = [example for page in PAGES for example in pattern.findall(page.read_text())]
    assert found
    return found


def test_example_cases_and_matrices_load():
    assert all(parse_case(source, "a", "a.py").symptoms for source in examples("python"))
    assert all(offline_cell_ids(parse_matrix(text, "a.yaml")) for text in examples("yaml"))


def test_the_example_document_has_the_real_ones_keys():
    def shape(value):
        if isinstance(value, dict):
            return {key: shape(inner) for key, inner in value.items()}
        return [shape(inner) for inner in value[:1]] if isinstance(value, list) else None

    real = status_document([verdict_of(series("2.7.1:RRR 2.8.0:PPP"))], [])
    assert shape(json.loads(examples("json")[0])) == shape(real)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
