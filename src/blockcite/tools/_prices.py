"""Prices as facts whose units cancel, so that `calculate` can multiply an amount by one."""

from dataclasses import replace
from decimal import Context
from fractions import Fraction

from blockcite.evm.chains import NATIVE
from blockcite.evm.reader import Reader
from blockcite.evm.task import ChainTask
from blockcite.evm.values import Address, Amount
from blockcite.runtime import Fact
from blockcite.runtime.arithmetic import format_number, format_units
from blockcite.runtime.facts import Quantity
from blockcite.tools._facts import token_fact

_DIGITS_SHOWN = 18


def unit_of(task: ChainTask, reader: Reader, asset: str, decimals: int | None) -> str:
    """The unit that a balance of this token, or of the native coin, is stated in."""
    if asset == NATIVE:
        return reader.chain.coin
    return token_fact(task, reader, "", "", "", Address(asset), Amount.of(0, decimals)).unit or ""


def price_fact(name: str, wording: str, subject: str, price: Fraction, of: str, in_: str) -> Fact:
    """The price of one `of`. It prints rounded, since a square over 2**192 has 192 places."""
    context = Context(prec=_DIGITS_SHOWN)
    value = f"{context.create_decimal(format_number(price)[0]).normalize(context):f}"
    exact = Quantity(price, () if of == in_ else tuple(sorted([(in_, 1), (of, -1)])))
    fact = Fact(wording, value, format_units(exact.units), subject=subject, name=name, exact=exact)
    return fact if Fraction(value) == price else replace(fact, display=f"≈{fact.shown}")
