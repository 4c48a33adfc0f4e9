"""Drafts from reports in each layout that people use. All the text here is synthetic."""

import ast
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from repromatrix.cases.block import find_block
from repromatrix.intake.draft import draft_case
from repromatrix.intake.sources import Post, Report, read_report
from repromatrix.intake.symptom import symptom_in
from repromatrix.model.errors import InputError
from repromatrix.model.symptom import Symptom

SETUP = "import torch\n\ndef fold(t):\n    return t.view(2, -1)\n"
CALL = "torch.compile(fold)(torch.ones(6))"
CODE = f"{SETUP}\n{CALL}"
MENDED = CODE.replace("view", "reshape")
ERROR = """Traceback (most recent call last):
  File "/home/someone/fold.py", line 6, in <module>
    torch.compile(fold)(torch.ones(6))
  File "/opt/env/torch/_dynamo/shapes.py", line 88, in infer
    raise IndexError(text)
torch._dynamo.exc.InternalTorchDynamoError: IndexError: stride list is shorter than rank 3

from user code:
   File "/home/someone/fold.py", line 4, in fold
    return t.view(2, -1)"""
SYMPTOM = Symptom.of(exception="IndexError", message="stride list is shorter than rank")
MENU = "Skip to content\nSign in\nPricing\nIssues 5k+\nLabels: bug\n"


def fence(text, language="python", mark="```"):
    return f"{mark}{language}\n{text}\n{mark}\n"


def prompted(first, rest):
    lines = filter(None, CODE.split("\n"))
    return "\n".join(f"{rest if line[0] == ' ' else first}{line}" for line in lines)


LOG = fence(ERROR, "")
LAYOUTS = {
    **{f"fence {tag}": fence(CODE, tag) + LOG for tag in ("python", "", "py", "py3", "python3")},
    "tildes": fence(CODE, mark="~~~") + LOG,
    "four backticks": fence(CODE, mark="````") + LOG,
    "one backtick": f"It breaks:\n`{CODE}`\n\n{LOG}",
    "indented": f"It breaks:\n\n{textwrap.indent(CODE, '    ')}\n\n{LOG}",
    "in a list": f"1. Run:\n\n{textwrap.indent(fence(CODE), '   ')}\n{LOG}",
    "console": fence(f"{prompted('>>> ', '... ')}\n{ERROR}", "pycon"),
    "ipython": fence(f"{prompted('In [1]: ', '   ...: ')}\nOut[1]: 2\n{ERROR}"),
    "notebook": fence(f"!pip install torch\n{CODE}") + LOG,
    "timed": fence(f"{SETUP}%timeit -n 20 -r1 -q {CALL}") + LOG,
    "timed, bare": f"{SETUP}%time {CALL}\n{ERROR}",
    "continuation": f"{fence(SETUP)}Then:\n{fence(CALL)}{LOG}",
    "working contrast first": f"This works:\n{fence(MENDED)}But this fails:\n{fence(CODE)}{LOG}",
    "said not to be working": f"It is not working:\n{fence(CODE)}{LOG}Also:\n{fence(MENDED)}",
    "variants": f"{fence(CODE)}{LOG}And so does:\n{fence(CODE.replace('6', '8'))}",
    "workaround after": f"{fence(CODE)}{LOG}My workaround:\n{fence(MENDED)}",
    "shell first": f"{fence('python fold.py', 'sh')}{fence(CODE)}{LOG}",
    "traceback in comments": fence(f"{CODE}\n{textwrap.indent(ERROR, '# ')}"),
    "traceback in a string": fence(f'{CODE}\n"""\n{ERROR}\n"""'),
    "traceback in the same block": fence(f"{CODE}\n\n{ERROR}"),
    "traceback under a heading": f"{fence(CODE)}### Error logs\n\n{ERROR}\n\n### Versions",
    "traceback tagged python": fence(CODE) + fence(ERROR),
    "traceback first": LOG + fence(CODE),
    "traceback in details": f"{fence(CODE)}<details><summary>Log</summary>\n{LOG}</details>",
    "traceback quoted": f"{fence(CODE)}\n{textwrap.indent(ERROR, '> ', lambda _: True)}",
    "traceback flattened": f"{fence(CODE)}{' '.join(ERROR.split())} Versions nightly",
    "bare script under a title": f"Folding fails\n{CODE}\n{ERROR}",
    "an error in a comment too": fence(f"{CODE}\n# Before, TypeError: no views of views") + LOG,
    "bare, with a comment": f"{SETUP}# Fix the shape\n{CALL}\n{ERROR}",
    "browser": f"{MENU}{CODE}\n{CODE}\n{ERROR}\nAdvert\n{CODE}\n# Workaround\n{MENDED}\n{MENU}",
}


def draft(*texts):
    return draft_case(Report("report", tuple(map(Post, texts)), "Folding fails"))


def statements(code):
    return [line for line in code.split("\n") if line.strip() and line[0] != "#"]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_repro_and_its_symptom(layout):
    drafted = draft(LAYOUTS[layout])
    body = find_block(drafted.case.source, "").body.partition('"""')[0]
    assert statements(body) == statements(CODE)
    assert (drafted.case.symptoms, drafted.needs) == ((SYMPTOM,), [])


def test_a_crash_in_the_title_outranks_a_quoted_exception():
    report = Report("report", (Post(fence(CODE) + LOG),), "Folding segfaults")
    assert draft_case(report).case.symptoms == (Symptom.of(signal="SIGSEGV"),)


def test_the_repro_may_be_only_in_a_comment():
    case = draft(f"My model fails.\n{LOG}{fence('model.fit(data)')}", fence(CODE)).case
    assert (statements(case.source), case.symptoms) == (statements(CODE), (SYMPTOM,))


@pytest.mark.parametrize(
    ("text", "version"),
    [
        ("PyTorch version: 2.7.0.dev20250209+cu124\nPython version: 3.12.8", "2.7.0.dev20250209"),
        (fence("PyTorch version: 2.6.0a0+git1f2e3d\n[pip3] torch==2.1.0", ""), "2.6.0a0"),
        ("[pip3] torchvision==0.20.1\n[pip3] torch==2.5.1+cpu", "2.5.1"),
        ("numpy  2.1.0  pypi_0\npytorch   2.4.1   py3.11_cpu_0", "2.4.1"),
        ("### Versions\n\n2.10", "2.10.0"),
        ("Seen with torch 2.8.", "2.8.0"),
        ("With torch 2.6 it is 2, and with torch 2.7 it is 3.", ""),
        ("### Versions\n\nmain", ""),
    ],
)
def test_the_reported_version(text, version):
    assert draft(fence(CODE) + text).case.reported == version


def test_a_header_of_its_own_keeps_its_pin_and_gains_the_rest():
    header = '# /// script\n# dependencies = ["torch==2.9.1", "oddity"]\n# ///\n'
    drafted = draft(fence(f"{header}import einops, oddity\n{CODE}.cuda()") + LOG)
    case = drafted.case
    assert (case.reported, case.dependencies, case.device) == (
        "2.9.1",
        ("oddity", "einops"),
        "cuda",
    )
    assert drafted.notes[-1] == "its own header installs oddity: check that you trust it"


@pytest.mark.parametrize("words", ["einops==0.6.1", "einops 0.6.1", "`einops` version: 0.6.1"])
def test_the_reports_version_of_a_library_is_pointed_out(words):
    drafted = draft(
        fence(f"import einops, torchvision\n{CODE}") + LOG + f"{words}, torchvision 0.19"
    )
    assert drafted.case.dependencies == ("einops", "torchvision")
    assert [note.partition(",")[0] for note in drafted.notes] == ["the report has einops==0.6.1"]


@pytest.mark.parametrize(
    "code",
    [
        "torch.nn.EmbeddingBag.from_pretrained(torch.ones(2, 2))",
        "try:\n    torch.ones(-1)\nexcept OSError as e:\n    if 'size' in str(e):\n        raise",
    ],
)
def test_harmless_code_needs_nothing(code):
    assert draft(fence(f"import torch\n{code}") + LOG).needs == []


def test_a_version_that_is_said_to_work_is_not_the_reported_one():
    text = f"It works with torch 2.12.1.{fence(CODE)}{LOG}Seen on torch 2.13.0."
    assert draft(text).case.reported == "2.13.0"


def test_usual_imports_are_added_and_a_test_method_gets_its_class():
    method = "    def test_fold(self):\n        self.assertEqual(F.relu(torch.ones(1)), 1)"
    drafted = draft(fence(method) + LOG)
    assert (drafted.needs, "unittest.main()" in drafted.case.source) == ([], True)
    assert "import torch.nn.functional as F" in drafted.notes[0]


@pytest.mark.parametrize(
    ("text", "need"),
    [
        (fence("print(torch.ones(1))"), "it only prints"),
        (
            fence("print(torch.ones(1))") + "I get:\n" + fence("tensor([2.])", ""),
            "give `right-output`",
        ),
        (fence("assert torch.ones(1).any()"), "it has no symptom"),
        (fence(f"{CODE}\n!python train.py") + LOG, "IPython was left out"),
        (fence(CODE) + fence("AssertionError", ""), "it has no symptom"),
        (fence(f"{SETUP}try:\n    {CALL}\nexcept Exception:\n    pass") + LOG, "it swallows"),
        (fence(f"{CODE} + Net()(batch)"), "never defines or imports Net and batch"),
        (fence(f"import my_models\n{CODE}"), "it imports my_models"),
        (fence(f"{CODE} + torch.load('weights.pt')"), "loads a data file"),
        (fence(f"{SETUP}while True:\n    {CALL}"), "loops for ever"),
        (f"{CODE}\nlast = folded[0]]\nassert last.any()\n{ERROR}", "its end is unclear"),
        (fence(SETUP), "nothing calls `fold`"),
    ],
)
def test_what_needs_a_person_is_listed(text, need):
    assert any(need in line for line in draft(text).needs)


@pytest.mark.parametrize(
    ("text", "symptom"),
    [
        ("Segmentation fault (core dumped)", Symptom.of(signal="SIGSEGV")),
        (
            "E   ValueError: no layout at 0x7f3a21 for buf12",
            Symptom.of(exception="ValueError", message="no layout at"),
        ),
        ("KeyError: 14", Symptom.of(exception="KeyError", pattern=r"^\d+$")),
        ("KeyError: 'x'", Symptom.of()),
        ("KeyError: 'betas'", Symptom.of(exception="KeyError", pattern="^'betas'$")),
        (
            "TypeError:\xa0no\xa0such\xa0view",
            Symptom.of(exception="TypeError", message="no such view"),
        ),
        (
            "KeyError: 'the first of two'\n\ntorch._dynamo.exc.ArgsMismatch: too few arguments",
            Symptom.of(exception="ArgsMismatch", message="too few arguments"),
        ),
        ("InternalTorchDynamoError: list has no shape", Symptom.of(message="list has no shape")),
        (
            "BackendCompilerFailed: backend='inductor' raised:\nTypeError: cannot lower a dict",
            Symptom.of(exception="TypeError", message="cannot lower a dict"),
        ),
        ("    except KeyError:\n        raise ValueError(text)", None),
    ],
)
def test_a_symptom_keeps_only_what_repeats(text, symptom):
    found = symptom_in(text)
    assert (found and found.symptom) == symptom


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("When I compile my model, it fails. Any ideas (anyone)?", "there is no Python code"),
        (LOG, "there is no Python code"),
        (fence(f"{CODE}\nif x\n    f()\n{ERROR}"), "there is no Python code"),
        (CODE + "\nf(a," * 20_000, "over 20000 lines"),
        (fence(f"{CODE}\nif x: f({'x + ' * 900}x)"), "nested too deeply"),
        (fence(f"{SETUP}x = = 1\n{CALL}") + fence("x = f()"), "line 5 of its code is not valid"),
    ],
    ids=lambda text: text[:20],
)
def test_a_report_with_no_usable_code_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        draft(text)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_saved_page_gives_its_title_and_link_as_text(tmp_path, encoding):
    title, link = 'Folding "fails" \\ # /// twice', "https://github.com/owner/repo/issues/7"
    text = f"{MENU}{title} #7\n{link}\n{CODE}\n{ERROR}".replace("\n", "\r\n")
    (tmp_path / "a page.txt").write_bytes(text.encode(encoding))
    case = draft_case(read_report(str(tmp_path / "a page.txt"), None)).case
    assert (case.id, case.title, case.issue) == ("folding-fails-twice", title, link)


LINES = sorted({line for text in LAYOUTS.values() for line in text.split("\n")})


@given(
    st.lists(
        st.sampled_from([*LINES, "# /// script", "# ///", "(", "@", "\t", "\x0c"]), max_size=25
    )
)
def test_any_text_gives_a_case_or_a_message_that_names_the_report(lines):
    try:
        outcome = bool(ast.parse(draft("\n".join(lines)).case.source))
    except InputError as error:
        outcome = str(error).startswith("report")
    assert outcome
