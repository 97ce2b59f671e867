// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

// Code that is never deployed. An `eth_call` lays it over an address, to see what a series of calls
// would do. After a change:
//
//   node scripts/compile_contracts.js contracts/probe --runtime > src/blockcite/evm/probe.json

interface Token {
    function balanceOf(address holder) external view returns (uint256);
    function approve(address spender, uint256 amount) external;
    function transfer(address to, uint256 amount) external;
    function transferFrom(address from, address to, uint256 amount) external;
}

interface Vault {
    function redeem(uint256 shares, address receiver, address owner) external;
}

interface V2Pool {
    function getReserves() external view returns (uint256, uint256);
    function swap(uint256 out0, uint256 out1, address to, bytes calldata data) external;
}

interface V3Pool {
    function swap(address to, bool zeroForOne, int256 amount, uint160 limit, bytes calldata data) external;
}

interface DemoPool {
    function swapExactIn(Token given, uint256 amount, uint256 least) external returns (uint256);
}

enum Form {
    V2,
    V3,
    Demo
}

struct Trade {
    Probe router;
    address pool;
    Form form;
    Token token;
    Token quote;
    uint256 amount;
}

enum Step {
    Done,
    Purchase,
    Approval,
    Sale
}

struct Outcome {
    Step stoppedAt;
    bool lackedGas;
    uint256 paid;
    uint256 bought;
    uint256 returned;
    bytes reason;
}

/// Buys with the router's quote tokens, and sells all that arrived. It runs as the buyer.
function buyAndSell(Trade memory trade, address buyer) returns (Outcome memory outcome) {
    Probe router = trade.router;
    uint256 funds = trade.quote.balanceOf(address(router));
    require(funds >= trade.amount);
    if (!attempt(outcome, Step.Purchase, address(router), abi.encodeCall(router.buy, (trade, buyer)))) {
        return outcome;
    }
    uint256 left = trade.quote.balanceOf(address(router));
    (outcome.paid, outcome.bought) = (funds - left, trade.token.balanceOf(buyer));
    bytes memory approval = abi.encodeCall(Token.approve, (address(router), outcome.bought));
    if (
        attempt(outcome, Step.Approval, address(trade.token), approval)
            && attempt(outcome, Step.Sale, address(router), abi.encodeCall(router.sell, (trade, outcome.bought)))
    ) outcome.returned = trade.quote.balanceOf(address(router)) - left;
}

/// A step that burns three million gas is blocked. One that was given less may only have lacked it.
function attempt(Outcome memory outcome, Step step, address to, bytes memory data) returns (bool passed) {
    uint256 given = gasleft();
    bytes memory reply;
    (passed, reply) = to.call(data);
    if (passed) return true;
    outcome.stoppedAt = step;
    outcome.lackedGas = given < 3_000_000 && gasleft() < given / 8;
    if (reply.length <= 1024) outcome.reason = reply;
}

/// While it is being made it has no code, as an ordinary account has none. It answers by reverting.
contract CodelessBuyer {
    constructor(Trade memory trade) {
        bytes memory answer = abi.encode(buyAndSell(trade, address(this)));
        assembly {
            revert(add(answer, 32), mload(answer))
        }
    }
}

contract Probe {
    uint160 private constant LOWEST_PRICE = 4295128740;
    uint160 private constant HIGHEST_PRICE = 1461446703485210103287273052203988822378723970341;

    function held(Token token) external view returns (uint256) {
        return token.balanceOf(address(this));
    }

    /// What this address really receives for its shares.
    function redeemed(Vault vault, Token asset, uint256 shares) external returns (uint256) {
        uint256 before = asset.balanceOf(address(this));
        vault.redeem(shares, address(this), address(this));
        return asset.balanceOf(address(this)) - before;
    }

    /// Whether a getter answers otherwise after a call.
    function changes(address token, bytes4 getter, bytes calldata data) external returns (bool) {
        (, bytes memory before) = token.staticcall(bytes.concat(getter));
        (bool passed,) = token.call(data);
        (, bytes memory afterwards) = token.staticcall(bytes.concat(getter));
        return passed && keccak256(before) != keccak256(afterwards);
    }

    // As the buyer

    function roundTrip(Trade calldata trade) external returns (Outcome memory) {
        return buyAndSell(trade, address(this));
    }

    function codelessRoundTrip(Trade calldata trade) external returns (Outcome memory outcome) {
        try new CodelessBuyer(trade) {}
        catch (bytes memory answer) {
            outcome = abi.decode(answer, (Outcome));
        }
    }

    // As the router

    function buy(Trade calldata trade, address buyer) external {
        swap(trade, trade.quote, trade.token, trade.amount, address(this), buyer);
    }

    function sell(Trade calldata trade, uint256 amount) external {
        swap(trade, trade.token, trade.quote, amount, msg.sender, address(this));
    }

    function uniswapV3SwapCallback(int256 delta0, int256 delta1, bytes calldata data) external {
        (Token token, address payer) = abi.decode(data, (Token, address));
        pay(token, payer, msg.sender, uint256(delta0 > 0 ? delta0 : delta1));
    }

    function swap(Trade calldata trade, Token given, Token taken, uint256 amount, address payer, address to) private {
        bool zeroForOne = given < taken;
        if (trade.form == Form.V3) {
            uint160 limit = zeroForOne ? LOWEST_PRICE : HIGHEST_PRICE;
            return V3Pool(trade.pool).swap(to, zeroForOne, int256(amount), limit, abi.encode(given, payer));
        }
        if (trade.form == Form.Demo) {
            pay(given, payer, address(this), amount);
            given.approve(trade.pool, amount);
            return taken.transfer(to, DemoPool(trade.pool).swapExactIn(given, amount, 0));
        }
        pay(given, payer, trade.pool, amount);
        (uint256 reserveIn, uint256 reserveOut) = V2Pool(trade.pool).getReserves();
        if (!zeroForOne) (reserveIn, reserveOut) = (reserveOut, reserveIn);
        uint256 afterFee = (given.balanceOf(trade.pool) - reserveIn) * 997; // what arrived, after any tax
        uint256 out = afterFee * reserveOut / (reserveIn * 1000 + afterFee);
        V2Pool(trade.pool).swap(zeroForOne ? 0 : out, zeroForOne ? out : 0, to, "");
    }

    function pay(Token token, address payer, address to, uint256 amount) private {
        if (payer == address(this)) token.transfer(to, amount);
        else token.transferFrom(payer, to, amount);
    }
}
