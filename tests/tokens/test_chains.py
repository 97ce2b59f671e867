import json

import pytest

from tests.support.forked import blockcite
from tests.support.proxy import on, per_call, proxy


@pytest.mark.parametrize("size", [97, 280])
def test_long_extra_data_and_an_l1_number_change_nothing(bench, anvil, holder, size):
    @per_call
    def odd_header(call, send):
        reply = send(call)
        reply["result"] |= {"extraData": "0x" + "cd" * size, "l1BlockNumber": hex(21_000_000)}
        return reply

    bench.mint(bench.labelled(b"OK"), holder, 5)
    with proxy(anvil.url, on("eth_getBlockByNumber", odd_header)) as front:
        odd = blockcite("profile", holder, "--rpc", front.url, "--json")
    plain = blockcite("profile", holder, "--rpc", anvil.url, "--json")
    first, second = (json.loads(run.stdout) | {"audit_head": None} for run in (odd, plain))
    assert (odd.returncode, first) == (0, second)
