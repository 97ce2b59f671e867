"""Signatures as people paste them."""

import pytest

from blockcite.evm.abi.signatures import parse_signature

DOCUMENTED = """/**
 * @dev See {IERC20-balanceOf}: shares * price, as at https://example.com.
 */
function balanceOf(address /* holder */) public view returns (uint256) { /* a body"""


@pytest.mark.parametrize(
    "pasted",
    [
        DOCUMENTED,
        "/** One line. */ function balanceOf(address) view returns (uint256); // and more",
        "function balanceOf(address) external view noDelegateCall returns (uint256)",
        "function balanceOf(address) override(A, B.C) onlyRole(role(1)) view returns (uint256) {",
    ],
)
def test_comments_and_modifiers_are_passed_over(pasted):
    assert str(parse_signature(pasted, "function")) == "balanceOf(address)(uint256)"


def test_an_event_may_be_as_etherscan_shows_it():
    shown = "Transfer (index_topic_1 address from, index_topic_2 address to, uint256 value)"
    declared = "Transfer(address indexed from, address indexed to, uint256 value)"
    assert str(parse_signature(shown, "event")) == declared


@pytest.mark.parametrize(
    ("text", "kind", "said"),
    [
        ("Transfer", "event", 'as in "Staked'),
        ("balanceOf(0x12)(uint256)", "function", "values are no part of a signature"),
        ("f()(uint256) returns (bool)", "function", "after its last bracket"),
        ("f(index_topic_1 address)(bool)", "function", "needs a type"),
    ],
)
def test_a_faulty_one_is_told_why(text, kind, said):
    with pytest.raises(ValueError, match=said):
        parse_signature(text, kind)
