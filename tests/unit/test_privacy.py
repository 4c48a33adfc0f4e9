"""What is masked in stored and published text."""

import json
import reprlib

import pytest

from repromatrix.cases.overrides import Overrides
from repromatrix.commands.packages import added_packages
from repromatrix.model.errors import InputError
from repromatrix.model.observations import ExceptionInfo, ProbeReport, Raised
from repromatrix.model.records import SetupFailureKind
from repromatrix.privacy import anonymous, masked, secrets
from repromatrix.privacy.secrets import keep_secret, secrets_in

RANDOM = "Zq8vK2mXp4Lr7TnB5wYc9HdJ"
WORDS = "correct-horse-battery-staple-again-and-again"


@pytest.fixture(autouse=True)
def given(monkeypatch):
    monkeypatch.setattr(secrets, "_given", set())
    keep_secret([RANDOM, WORDS, "two\nlines!", 'a "quoted" one'])
    yield
    secrets._secrets.cache_clear()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"a {RANDOM} b", "a *** b"),
        (repr("two\nlines!"), "'***'"),
        (json.dumps('a "quoted" one'), '"***"'),
        (reprlib.repr(WORDS), "'***...***'"),
        (f"{RANDOM[:6]}...{RANDOM[-6:]}", "***...***"),
        (f"got {RANDOM[3:20]}.", "got ***."),
        (f"{RANDOM[:12]}\n{RANDOM[12:]}", "***\n***"),
        ("Bearer ghp_" + "aB3" * 12, "Bearer ***"),
        ("key=sk-proj-" + "aB3" * 12, "key=***"),
    ],
)
def test_a_secret_is_masked_however_much_of_it_shows(text, expected):
    assert anonymous(text) == expected


@pytest.mark.parametrize(
    "text",
    ["a correct-horse", "hf_BertForSequenceClassification", "task-number-1-of-a-long-list-of-them"],
)
def test_ordinary_words_are_not_masked(text):
    assert anonymous(text) == text


def test_a_cases_own_words_are_not_masked_before_it_is_judged():
    assert anonymous(f"{RANDOM}, {WORDS}", public=f"print('{WORDS}')") == f"***, {WORDS}"
    # A class name in a .env file can look random, and a part of it can be the symptom.
    keep_secret(["Qwen2ForCausalLM"])
    assert anonymous("in OPTForCausalLM", public="ForCausalLM") == "in OPTForCausalLM"


@pytest.mark.parametrize(
    ("inputs", "name"),
    [
        ({"variables": [("DB_PASSWORD", RANDOM)]}, "DB_PASSWORD"),
        ({"arguments": [f"--api-key={RANDOM}"]}, "api-key"),
        ({"arguments": ["-q", "--hf-token", RANDOM]}, "hf-token"),
        ({"files": [(".env", f'\ufeffexport A_KEY="{RANDOM}"\r\n'.encode())]}, "A_KEY"),
        ({"files": [("tests/.env.local", f"EMPTY=\nWANDB={RANDOM} # mine".encode())]}, "WANDB"),
        ({"files": [("a.json", f'{{"a": {{"secret": "{RANDOM}"}}}}'.encode())]}, "secret"),
        ({"arguments": ["--key", RANDOM, "--pass=fuse_conv_bn"]}, "key"),
        ({"arguments": [f"--hub=https://{RANDOM}@a.test", "--repo=ssh://deployer@a.test"]}, "hub"),
        ({"variables": [("DATA", f"https://a.test/a?v=1&token={RANDOM}")]}, "DATA"),
        ({"arguments": ["--tokenizer", "bert-base-uncased", "--token", "--verbose"]}, None),
        ({"files": [("a.json", b'{"pad_token": "<|endoftext|>"}')]}, None),
        ({"files": [(".env", b"BACKEND=inductor")]}, None),
    ],
)
def test_where_secrets_are_found(inputs, name):
    assert secrets_in(**inputs) == ({RANDOM: name} if name else {})


def test_every_string_of_a_record_is_masked():
    def record(text):
        raised = Raised("main", (ExceptionInfo((text,), text, statement=text),))
        return {"a": [ProbeReport(raised=(raised,), cuda=text), SetupFailureKind.NO_GPU, 1]}

    assert masked(record(RANDOM), anonymous) == record("***")


def test_which_variables_a_header_may_not_hold():
    given = ("A", "B=1", "MY_TOKEN=long-enough", f"C={RANDOM}", "D=https://me:pw@host.test")
    assert Overrides(variables=given).private_variables == ["A", "MY_TOKEN", "C", "D"]


@pytest.mark.parametrize("url", ["https://me:pw@a.test/a.whl", "https://a.test/a.whl?token=pw"])
def test_a_packages_address_may_hold_no_login(url):
    with pytest.raises(InputError, match="would keep its login") as raised:
        added_packages([f"a @ {url}"])
    assert "pw" not in str(raised.value)
