from pytest import approx

from blockcite.lab.intervals import all_of_k, difference, rate, significant


def test_wilsons_interval_matches_newcombes_published_examples():
    for count, of, low, high in [
        (81, 263, 0.2553, 0.3662),
        (0, 20, 0, 0.1611),
        (1, 29, 0.0061, 0.1718),
    ]:
        found = rate([True] * count + [False] * (of - count))
        assert (found["low"], found["high"]) == approx((low, high), abs=1e-4)


def test_only_pairs_that_differ_count_as_evidence():
    found = difference([(False, True)] * 9 + [(True, False)] + [(True, True)] * 10)
    assert (found["difference"], found["p"]) == approx((0.4, 22 / 1024))
    assert 0 < found["low"] < 0.4 < found["high"]
    assert difference([(True, True)] * 50)["p"] == 1


def test_all_of_k_falls_with_one_failed_repeat():
    repeats = [[True] * 4, [True, True, True, False]]
    assert [all_of_k(repeats, k) for k in (1, 2, 4)] == [0.875, 0.75, 0.5]


def test_many_tests_need_more_evidence_each():
    assert significant({"a": 0.04}) == {"a"}
    assert significant({"a": 0.04, "b": 0.03, "c": 0.01}) == {"c"}
