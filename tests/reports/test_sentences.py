"""No report has a number, a plural or a full stop that a person would not write."""

import re

import pytest

import inspector
from inspector.regressions import GALLERY
from tests.support.models import cases

_COUNTED = "step|node|finding|value|element|input|output|name|file|rewrite|kind|trip"
BLEMISHES = {
    "a padded exponent": r"\de(\+|-0)\d",
    "a plural after 1": rf"(?<![\w.,])(?<!step )1 (more |WebGPU )?(({_COUNTED})s|copies|differ|give|are)\b",
    "a plural verb after 1": rf"(?<![\w.,])1 ({_COUNTED})\.? (differ|give|are|were|only handle|Their)\b",
    "a singular after several": rf"(?<![\w.,])(?<!step )([02-9]|\d[\d,]*\d) ({_COUNTED}|copy)\b(?! element)",
    "1 of 1": r"\b1 of (the )?1\b(?![,.]\d)",
    "doubled punctuation": r"(?<!\.)\.\.(?!\.)|\?\.| [.,](\s|$)",
    "a backtick without its pair": r"(?m)^[^`\n]*(`[^`\n]*`[^`\n]*)*`[^`\n]*$",
    "a Python value": r"\bNone\b|\bnan\b|\bnp\.",
}


def blemishes(text):
    text = re.sub(r"`[^`\n]*`", "`name`", text.partition(" · ")[2] or text)  # the file's name comes first
    return {kind: found[0] for kind, pattern in BLEMISHES.items() if (found := re.search(pattern, text))}


@pytest.mark.parametrize(
    "text",
    [
        "It differs by at most 1e+03.",
        "It turns 1.0e-04 into 2.",
        "1 steps by cse",
        "Own error: 1 nodes give the same bits",
        "1 differ in their bits.",
        "Amplified by 1 node. Their kernels are sound",
        "12 node ran",
        "1 of 1 elements differ",
        "Undo the step..",
        "Removed `a`b`.",
        "0.0 becomes nan.",
    ],
)
def test_the_scan_finds_each_blemish(text):
    assert blemishes(text)


@pytest.mark.parametrize("faulty", [True, False])
@pytest.mark.parametrize("name", GALLERY)
def test_a_gallery_entry_reads_well(gpu, name, faulty):
    result = GALLERY[name].check(faulty)
    steps = [] if isinstance(result, inspector.Comparison) else result
    assert blemishes("\n".join([repr(result), *map(repr, steps), GALLERY[name].story])) == {}


@pytest.mark.parametrize("case", cases("*"), ids=str)
def test_the_reports_on_a_shared_case_read_well(gpu, case):
    report = inspector.trace(case.model, "cse@1.32,insert-cast@1.24,cast@1.24").check(case.inputs)
    assert blemishes("\n".join(map(repr, [report, *report, inspector.compare(case.model, case.inputs)]))) == {}
