"""Cutting a long value, and what our own agent's model is told of one."""

import json

from hypothesis import given
from hypothesis import strategies as st

from blockcite.runtime import Fact, Result, Status, Untrusted
from blockcite.runtime.excerpts import excerpt, most_that_fit, turns
from blockcite.runtime.untrusted import TO_BE_READ
from tests.support.excerpts import joined


def fenced(text):
    return Untrusted(text, (TO_BE_READ,)).for_model("fence")


texts = st.builds(
    lambda word, times, is_strangers: (fenced if is_strangers else str)(word * times),
    st.sampled_from(["lure ", "lure\n", "诱", "7"]),
    st.sampled_from([1, 600, 5000]),
    st.booleans(),
)
ids = st.sampled_from([3, 250]).map(lambda count: [f"f{n}" for n in range(count)])
values = st.recursive(
    st.none() | st.integers() | texts | ids,
    lambda inner: (
        st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from("abc"), inner, max_size=3)
    ),
    max_leaves=8,
)


@given(values, st.integers(1, 30))
def test_excerpts_together_are_the_whole_and_none_leaves_a_fence_open(value, size):
    whole = {"data": value, "table": {f"0x{n}": n for n in range(5)}}
    turn_of = turns(whole)
    order = sorted(turn_of, key=turn_of.get)
    excerpts = [excerpt(whole, order[n : n + size]) for n in range(0, len(order), size)]
    assert joined(excerpts) == whole
    for each, _ in excerpts:
        text = json.dumps(each, ensure_ascii=False)
        assert text.count("⟦") == text.count("⟧")


@given(st.integers(0, 500), st.integers(0, 500))
def test_the_most_that_fit(count, room):
    assert most_that_fit(count, lambda n: n <= room) == min(count, room)


def test_our_own_model_is_told_the_head_of_everything_in_a_long_result_and_that_it_is_cut():
    facts = [Fact("Cell is {value}", "x" * 900, id=f"f{n}") for n in range(70)]
    notes = [f"Token {n} was not read." for n in range(3000)]
    text = Result("t", {}, Status.OK, {}, facts, unknown=notes).for_model("withhold")
    view = json.loads(text)
    assert 30_000 < len(text) <= 50_000
    assert view["facts"]["f0"] == facts[0].claim and view["unknown"][0] == notes[0]
    assert len(view["facts"]) + view["facts_left_out"] == 70
    assert view["cut"]["unknown"] == {"from": 0, "shown": len(view["unknown"]), "of": 3000}


def test_a_strangers_long_text_reaches_our_own_model_cut_and_fenced():
    data = {"untrusted_text": "lure " * 100_000, "flags": [TO_BE_READ]}
    text = Result("t", {}, Status.OK, data).for_model("withhold")
    view = json.loads(text)
    assert len(text) <= 50_000 and "only a part" in view["next"]
    assert view["data"].startswith("⟦") and view["data"].endswith("lure ⟧")
