"""Aave V3: a pool behind its proxy, with a mock oracle."""

import json

from eth_utils import to_checksum_address

from tests.support.anvil import NODE_MODULES
from tests.support.makers.base import NOBODY, Contract, Token

_ARTIFACTS = NODE_MODULES / "@aave/core-v3/artifacts"
_VARIABLE_RATE = 2
_PERCENT = 10**25  # of a ray
_RESERVE = f"({'address,' * 3}uint8,{'address,' * 4}{'string,' * 6}bytes)"


class AaveV3(Contract):
    """The pool. `list_token` comes first, for each token. Failures give a number as the reason."""

    def __init__(self, node):
        self.node, self._libraries, admin = node, {}, node.accounts[0]
        name = "protocol/configuration/PoolAddressesProvider"
        self.provider = self._deploy(name, "(string,address)", "Test", admin)
        node.send(self.provider, "setACLAdmin(address)", admin)
        roles = self._deploy("protocol/configuration/ACLManager", "(address)", self.provider)
        node.send(self.provider, "setACLManager(address)", roles)
        node.send(roles, "addPoolAdmin(address)", admin)
        self.oracle = self._deploy("mocks/oracle/PriceOracle")
        node.send(self.provider, "setPriceOracle(address)", self.oracle)

        pool = self._deploy("protocol/pool/Pool", "(address)", self.provider)
        super().__init__(node, self._behind_proxy("Pool", pool))
        configurator = self._deploy("protocol/pool/PoolConfigurator")
        self.configurator = self._behind_proxy("PoolConfigurator", configurator)
        name = "misc/AaveProtocolDataProvider"
        self.data_provider = self._deploy(name, "(address)", self.provider)
        node.send(self.provider, "setPoolDataProvider(address)", self.data_provider)

        self._token_code = [
            self._deploy(f"protocol/tokenization/{name}", "(address)", self.address)
            for name in ("AToken", "StableDebtToken", "VariableDebtToken")
        ]
        # Best used at 80%; the variable rate rises to 4% there, and by 75% more beyond.
        rates = [percent * _PERCENT for percent in (80, 0, 4, 75, 2, 75, 1, 8, 20)]
        name = "protocol/pool/DefaultReserveInterestRateStrategy"
        self._strategy = self._deploy(name, f"(address{',uint256' * 9})", self.provider, *rates)

    def list_token(self, token, dollars=1):
        """Lets it be borrowed, and be collateral for 75% of its worth."""
        about = Contract(self.node, token)
        symbol, decimals = about.view("symbol()", returns="string"), about.view("decimals()")
        labels = [kind + symbol for kind in ("a", "variableDebt", "stableDebt") for _ in range(2)]
        treasury = self.node.accounts[0]
        reserve = (*self._token_code, decimals, self._strategy, token, treasury, NOBODY, *labels)
        self.node.send(self.configurator, f"initReserves({_RESERVE}[])", [(*reserve, b"")])
        collateral = "configureReserveAsCollateral(address,uint256,uint256,uint256)"
        self.node.send(self.configurator, collateral, token, 7500, 8000, 10500)
        self.node.send(self.configurator, "setReserveBorrowing(address,bool)", token, True)
        return self.set_price(token, dollars)

    def set_price(self, token, dollars):
        price = round(dollars * 10**8)
        return self.node.send(self.oracle, "setAssetPrice(address,uint256)", token, price)

    def tokens_of(self, token):
        """The reserve's aToken and its variable debt token."""
        getter, provider = "getReserveTokensAddresses(address)", self.data_provider
        found = Contract(self.node, provider).view(getter, token, returns="address[3]")
        return tuple(Token(self.node, to_checksum_address(found[at])) for at in (0, 2))

    def supply(self, token, amount, sender=None, on_behalf_of=None):
        sender = sender or self.node.accounts[0]
        self.be_approved(token, amount, sender)
        signature = "supply(address,uint256,address,uint16)"
        return self.attempt(signature, token, amount, on_behalf_of or sender, 0, sender=sender)

    def borrow(self, token, amount, sender=None):
        sender = sender or self.node.accounts[0]
        signature = "borrow(address,uint256,uint256,uint16,address)"
        return self.attempt(signature, token, amount, _VARIABLE_RATE, 0, sender, sender=sender)

    def repay(self, token, amount, sender=None, on_behalf_of=None):
        sender = sender or self.node.accounts[0]
        self.be_approved(token, amount, sender)
        signature, debtor = "repay(address,uint256,uint256,address)", on_behalf_of or sender
        return self.attempt(signature, token, amount, _VARIABLE_RATE, debtor, sender=sender)

    def withdraw(self, token, amount, sender=None, to=None):
        sender = sender or self.node.accounts[0]
        signature = "withdraw(address,uint256,address)"
        return self.attempt(signature, token, amount, to or sender, sender=sender)

    def _behind_proxy(self, name, implementation):
        self.node.send(self.provider, f"set{name}Impl(address)", implementation)
        return Contract(self.node, self.provider).view(f"get{name}()", returns="address")

    def _deploy(self, path, *constructor):
        file = f"contracts/{path}.sol/{path.rpartition('/')[2]}.json"
        return self.node.deploy(self._linked(file), *constructor)

    def _linked(self, file):
        built = json.loads((_ARTIFACTS / file).read_text())
        code = built["bytecode"].removeprefix("0x")
        for source, libraries in built["linkReferences"].items():
            for name, places in libraries.items():
                if name not in self._libraries:
                    self._libraries[name] = self.node.deploy(self._linked(f"{source}/{name}.json"))
                for place in places:
                    at = 2 * place["start"]
                    code = code[:at] + self._libraries[name][2:] + code[at + 40 :]
        return code
