// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

/// Repeats whatever a real pool answers, its `factory()` too.
contract Imitation {
    address immutable original;

    constructor(address pool) {
        original = pool;
    }

    fallback(bytes calldata query) external returns (bytes memory) {
        (bool ok, bytes memory reply) = original.staticcall(query);
        require(ok);
        return reply;
    }
}

interface V3Pool {
    function token0() external view returns (Payable);
    function token1() external view returns (Payable);
    function mint(address, int24, int24, uint128, bytes calldata) external;
}

interface Payable {
    function transfer(address, uint256) external;
}

/// Opens a V3 position with the tokens that it holds.
contract V3Depositor {
    function deposit(V3Pool pool, int24 lower, int24 upper, uint128 liquidity) external {
        pool.mint(address(this), lower, upper, liquidity, "");
    }

    function uniswapV3MintCallback(uint256 owed0, uint256 owed1, bytes calldata) external {
        V3Pool(msg.sender).token0().transfer(msg.sender, owed0);
        V3Pool(msg.sender).token1().transfer(msg.sender, owed1);
    }
}

/// Answers as a pair of Solidly's kind does.
contract SolidlyPair {
    address public token0;
    address public token1;
    bool public stable;
    uint256[2] private reserves;

    constructor(address first, uint256 reserve0, address second, uint256 reserve1, bool isStable) {
        (token0, token1, reserves, stable) = (first, second, [reserve0, reserve1], isStable);
    }

    function getReserves() external view returns (uint256, uint256, uint256) {
        return (reserves[0], reserves[1], 0);
    }
}
