import json
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from blockcite.runtime import Fact, Result, Status, ToolError, Untrusted
from blockcite.runtime.untrusted import escape, to_safe_json

TEXT = st.text(st.sampled_from('⟦⟧"\\\n\x1b\x7f\x85\u202e\u200b\u2028\U000e0041') | st.characters())


def is_inert(text):
    return not any(unicodedata.category(c)[0] == "C" or c in "\u2028\u2029" for c in text)


@given(TEXT)
def test_no_text_closes_its_fence(text):
    fenced = Untrusted.of(text).for_model("fence")
    assert (fenced[0], fenced.count("⟦"), fenced.count("⟧")) == ("⟦", 1, 1)
    assert is_inert(fenced)


@given(TEXT)
def test_escaping_leaves_no_control_character_and_loses_nothing(text):
    quoted, safe = Untrusted(text).quoted(), to_safe_json(text)
    assert is_inert(escape(text) + quoted + safe)
    assert json.loads(quoted) == json.loads(safe) == json.loads(json.dumps(text))


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("Demo Dollar", ()),
        ("USDС", ("non_ascii",)),
        ("a\x1bb", ("hidden_characters",)),
        ("Visit gift.xyz", ("link", "reads_like_instruction")),
        ("{f1}", ("markup",)),
        ("x" * 257, ("truncated",)),
    ],
)
def test_text_is_bounded_and_flagged(text, flags):
    assert Untrusted.of(text) == Untrusted(text[:256], flags)


LURE = Untrusted.of("lure")


@pytest.mark.parametrize(
    "parts",
    [
        {"facts": [Fact.of_text("It is called {value}", LURE, subject="it", name="name")]},
        {"data": {"rows": [{"untrusted_text": "lure", "flags": []}]}},
        {"data": {"untrusted_text": "lure"}},
        {"error": ToolError(Status.NOT_FOUND, "code", "it reverted", "Stop.", detail=LURE)},
    ],
)
def test_text_is_withheld_or_fenced_wherever_a_result_holds_it(parts):
    result = Result("tool", {}, Status.OK, **parts)
    assert "lure" not in result.for_model("withhold")
    assert result.for_model("fence").count("lure") == result.for_model("fence").count("lure⟧") == 1
