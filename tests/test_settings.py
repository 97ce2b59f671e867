from pathlib import Path

import pytest

from blockcite.evm.chains import known_chains
from blockcite.runtime.errors import UsageError
from blockcite.session.settings import Settings, find_chain, load_settings
from tests.support.product import within


def write(text, encoding="utf-8"):
    Path("blockcite.toml").write_text(text, encoding=encoding)


def allowed(**settings):
    async def work(session):
        return set(session.chains)

    return within(work, **settings)


def test_flags_beat_the_environment_which_beats_the_files(home, monkeypatch):
    (home / "blockcite.toml").write_text('rpc = "http://localhost/home"')
    assert load_settings().rpc == ("http://localhost/home",)
    write('rpc = ["http://localhost/here"]\nmodel = "openai:m"', "utf-8-sig")
    monkeypatch.setenv("ETH_RPC_URL", "")
    assert load_settings().rpc == ("http://localhost/here",)
    for variable in ("ETH_RPC_URL", "BLOCKCITE_RPC"):
        monkeypatch.setenv(variable, f"http://localhost/{variable}")
        assert load_settings(rpc=None).rpc == (f"http://localhost/{variable}",)
    settings = load_settings(rpc=["http://localhost/flag"])
    assert (settings.rpc, settings.model) == (("http://localhost/flag",), "openai:m")
    assert "localhost" not in repr(settings)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rpc = http://localhost/SECRET", "not valid TOML.*line 1"),
        ("x = " + "[" * 1000, "nested over 32 deep"),
        ('rcp = "http://localhost/SECRET"', "rcp: is not a known name"),
        ('rpc = "wss://localhost/SECRET"', "http:// or https://"),
        ('rpc = "http://localhost:99999/SECRET"', "http:// or https://"),
        ('chains.local.rpc = "localhost/SECRET"', "http:// or https://"),
        ("chain = true", "chain"),
        ("limits.calls = 0", "limits.calls"),
        ("format = 2", "format"),
        ('chains.mine.coin = "X"', r"\[chains.mine\] id: is required"),
        ("chains.local.self = 1", "self: is not a known name"),
        ('chains.local.tokens.USD = "0x12"', "tokens.USD: must be an address"),
    ],
    ids=lambda value: value[:30],
)
def test_a_faulty_file_is_refused_by_name_and_without_its_urls(text, message):
    write(text)
    with pytest.raises(UsageError, match=message) as raised:
        load_settings()
    assert "SECRET" not in str(raised.value)


def test_a_file_in_another_encoding_is_refused_with_the_fix():
    write('chain = "demo"', "utf-16")
    with pytest.raises(UsageError, match="save it as UTF-8"):
        load_settings()


def test_only_the_operator_adds_a_mainnet_to_the_allow_list():
    default = allowed()
    assert default >= {31337, 1337, 11155111}
    assert not default & {chain.id for chain in known_chains() if not chain.testnet}
    assert allowed(chain="Base") - default == {8453}
    assert allowed(chains={"base": {}}) - default == {8453}
    assert allowed(chain="my-chain", chains={"My_Chain": {"id": 77}}) - default == {77}
    with pytest.raises(UsageError, match="no chain is called 'nowhere'"):
        allowed(chain="nowhere")


def test_a_testnet_under_a_name_that_is_now_built_in_stays_its_own_chain():
    own = {"bnb": {"id": 97, "rpc": "http://127.0.0.1:1"}, "avalanche": {"id": 43113}}
    table = Settings(chains=own | {"bsc": {"id": 56}}).chain_table()
    testnet, fuji, mainnet = (find_chain(table, name) for name in ("bnb", "avalanche", "bsc"))
    assert (testnet.id, testnet.tokens, fuji.id, fuji.rpc, fuji.feeds) == (97, {}, 43113, (), {})
    assert (mainnet.id, mainnet.coin) == (56, "BNB") and mainnet.rpc != testnet.rpc
