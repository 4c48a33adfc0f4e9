"""What the scripts in fixtures/format-1/cases mean on real torch releases.

The outcomes are model-labelled, from the scripts and their logs. The stored attempts came from:

    repromatrix run --cases tests/fixtures/format-1/cases --reports tests/fixtures/format-1 \
        --torch 2.3.1,2.8.0,2.16.0 --python 3.11 --cuda cpu --backend docker --record-only

They are also the fixture of results format 1, with the other kinds of record in made-up/ and
stage-attempts/.
Add files to them, and never rewrite one.
"""

from support.workspace import REPOSITORY

FIXTURE = REPOSITORY / "tests/fixtures/format-1"
RELEASES = ["2.3.1", "2.8.0", "2.16.0"]

# The same on every release.
HAZARDS = {
    "caught-graph-break": "not-run",
    "dataloader-worker": "reproduces",
    "echoed-source": "fails-differently",
    "missing-api-while-tracing": "unsupported",
    "never-called": "not-run",
    "no-compiler": "error",
    "no-gpu": "not-run",
    "spawned-rank": "reproduces",
    "suppressed-errors": "not-run",
    "traced-then-reset": "passes",
    "wrapped-by-backend": "reproduces",
    "wrapped-in-unittest": "reproduces",
}
BUGS = {
    "eager-then-compile-rank": ["unsupported", "reproduces", "passes"],
    # On 2.8.0 Dynamo logs a backend failure, and itself turns that into a graph break.
    "einx-inference-mode": ["fails-differently", "passes", "reproduces"],
    # The fix is a graph break, so its passes make no graph at all.
    "native-property-getter": ["reproduces", "passes", "passes"],
}
