import json
from xml.etree import ElementTree

import jsonschema
import pytest
from markdown_it import MarkdownIt

from repromatrix.report.markdown import comment
from support.sample import HOSTILE

MARKDOWN = MarkdownIt("commonmark").enable("table")


def closed(schema):
    """The schema, but refusing the keys that it does not describe."""
    if not isinstance(schema, dict):
        return schema
    inner = {key: closed(value) for key, value in schema.items()}
    return inner | {"additionalProperties": False} if "required" in schema else inner


def test_the_schema_describes_every_key_and_tolerates_new_ones(site):
    document, schema = (
        json.loads((site / name).read_text()) for name in ("status.json", "status.schema.json")
    )
    jsonschema.validate(document, closed(schema))
    document["cases"][0] |= {"status": "a new status", "new": 1}
    jsonschema.validate(document, schema)
    del document["cases"][0]["results"][0]["outcome"]
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(document, schema)


def test_junit_fails_only_on_the_bug_and_passes_only_on_a_pass(site):
    root = ElementTree.parse(site / "junit.xml").getroot()
    told = {(child.tag, child.get("type")) for test in root.iter("testcase") for child in test}
    assert told == {
        ("failure", "reproduces"),
        ("failure", "flaky"),
        ("error", "error"),
        ("skipped", "fails-differently"),
        ("skipped", "unsupported"),
        ("skipped", "not-run"),
        ("skipped", "passes"),
    }
    for key, tag in {"tests": "testcase", "failures": "failure", "skipped": "skipped"}.items():
        assert int(root.get(key)) == len(list(root.iter(tag)))
    assert any(HOSTILE in element.get("message", "") for element in root.iter())


def test_badges_claim_no_more_than_is_known(site):
    labels = {
        path.stem: ElementTree.parse(path).getroot().get("aria-label")
        for path in site.glob("badges/*.svg")
    }
    assert labels["fixed"] == "torch: fixed in 2.8.0"
    assert labels["regressed"] == "torch: regressed by 2.16.0"
    assert labels["gpu-only"] == "torch: fixed in 2.8.0 (unconfirmed)"
    assert len(labels) == 9


def test_a_strangers_text_stays_text_in_markdown(site, findings):
    summary = MARKDOWN.render((site / "summary.md").read_text())
    assert "On 2.16.0: 2 still broken" in summary
    assert summary.count("<td>") == 3 * len(findings.verdicts)
    assert summary.count("<a ") == 1
    assert "@me" not in summary
    for html in (summary, MARKDOWN.render(comment(findings.verdicts[-1]))):
        assert "&lt;img src=x" in html
        assert "<img" not in html
