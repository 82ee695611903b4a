import subprocess
import sys

import pytest

from coherence.cli.flags import with_flags
from tests.support import dialogue, write_lines


@pytest.fixture
def files(tmp_path):
    data = [dialogue("a", type="[bold]x"), dialogue("b", label="not_entailment", evidence=None)]
    lines = [
        {"id": name, "first": first, "last": last, "label": "entailment"}
        for name in "ab"
        for first in range(3)
        for last in range(first, 3)
    ]
    return write_lines(tmp_path / "data.jsonl", data), "--predictions", write_lines(tmp_path / "p", lines)


def test_the_terminal_shows_the_papers_layout(files, cli):
    lines = [" ".join(line.split()) for line in cli("score", *files, "--by", "type").out.splitlines()]
    assert "| Accuracy (%) | Strict Coherence (Δ; %) | Lenient Coherence (Δ; %)" in lines
    assert "Model | 100.0 (50.0) | 0.0 (-100.0) | 66.7 (-33.3)" in lines
    assert "[bold]x | 1 | 100.0 | 0.0 (-100.0) | 66.7 (-33.3)" in lines
    assert "1 full text right, and that label also given with none of the evidence" in lines
    assert lines[-1].startswith("Signature: protocol:stated|")


def test_json_has_the_promised_keys(files, cli):
    result = cli("score", *files, "--json").json
    promised = {"examples": 1, "spans": 6, "accuracy": 1, "accuracy_all": 0.5, "strict": 0, "majority": 1}
    assert promised.items() <= result.items()
    assert result["lenient"] == pytest.approx(4 / 6)
    assert set(result["intervals"]) == {"accuracy", "strict", "lenient"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--model", "m"], "either --model or --predictions"),
        (["--protocol", "paper"], "'stated', 'subsets' or 'emnlp2021'"),
        (["--match", "f1"], "applies to questions"),
        (["--threshold", "50"], "less than or equal to 1"),
        (["--template", "{speaker}"], "must hold {text}"),
        (["--template", "{text.__class__}"], "must hold {text}"),
        (["--truncate"], "applies only to"),
        (["--full-set", "absent.jsonl"], "absent.jsonl: no such file"),
    ],
)
def test_a_mistake_gets_one_line_on_stderr(options, message, files, cli):
    result = cli("score", *files, *options)
    *before, last = result.err.splitlines()
    assert (result.status, result.out) == (1, "")
    assert last.startswith("error: ")
    assert message in last
    assert all(": Read " in line for line in before)


def imports_of(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "coherence", *map(str, arguments)]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return {line.rpartition("|")[2].strip() for line in report.splitlines()}


def test_heavy_libraries_are_imported_only_where_they_are_needed(files):
    heavy = {"torch", "transformers", "pandas", "scipy", "label_studio_sdk", "openai"}
    assert imports_of("--help").isdisjoint({*heavy, "numpy"})
    assert imports_of("score", *files).isdisjoint(heavy)


@pytest.mark.parametrize(
    "flags",
    [("--model", "a", "--model", "b"), ("--threshold", 0.2, "--threshold=0.3"), ("--two-way", "--three-way")],
)
def test_a_flag_takes_one_value(flags, cli):
    result = cli("score", "starter-dialogues", *flags)
    assert (result.status, f"{flags[0]}" in result.err, "is given 2 times" in result.err) == (1, True, True)


@pytest.mark.parametrize(
    ("keyword", "flag"),
    {
        "`max_spans=`": "--max-spans",
        "`truncate=True`": "--truncate",
        "`cache=False`": "--no-cache",
        '`cluster="id"`': "--cluster id",
        '`template="{text}"`': '--template "{text}"',
        "`ways=2`": "--two-way",
        "`label_words=`": "--label-word",
        "`split=test`": "`split=test`",
    }.items(),
)
def test_the_command_line_spells_a_keyword_as_its_flag(keyword, flag):
    assert with_flags(f"pass {keyword}.") == f"pass {flag}."
