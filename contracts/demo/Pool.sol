// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

import {ERC20} from "./ERC20.sol";

/// A constant-product pool with the views and events of a Uniswap V2 pair. It is its own share
/// token. It exists to be read: liquidity cannot be withdrawn, and it trusts both its tokens.
contract Pool is ERC20 {
    string public constant name = "Demo Pool Share";
    string public constant symbol = "DPS";
    uint8 public constant decimals = 18;

    address public factory;
    address public token0;
    address public token1;

    uint112 private reserve0;
    uint112 private reserve1;
    uint32 private updatedAt;

    event Mint(address indexed sender, uint256 amount0, uint256 amount1);
    event Sync(uint112 reserve0, uint112 reserve1);
    event Swap(
        address indexed sender,
        uint256 amount0In,
        uint256 amount1In,
        uint256 amount0Out,
        uint256 amount1Out,
        address indexed to
    );

    constructor(address token0_, address token1_) {
        factory = msg.sender;
        token0 = token0_;
        token1 = token1_;
    }

    function getReserves() external view returns (uint112, uint112, uint32) {
        return (reserve0, reserve1, updatedAt);
    }

    /// Issues shares for whatever the pool has received beyond its reserves.
    function mint(address to) external returns (uint256 shares) {
        (uint256 old0, uint256 old1) = (reserve0, reserve1);
        _sync();
        (uint256 added0, uint256 added1) = (reserve0 - old0, reserve1 - old1);
        shares = totalSupply == 0
            ? _sqrt(added0 * added1)
            : _min(added0 * totalSupply / old0, added1 * totalSupply / old1);
        require(shares > 0, "nothing added");
        _mint(to, shares);
        emit Mint(msg.sender, added0, added1);
    }

    /// Pulls `amountIn` from the caller and pays out the other token, less a fee of 0.3%.
    function swapExactIn(address tokenIn, uint256 amountIn, uint256 minOut) external returns (uint256 out) {
        bool sells0 = tokenIn == token0;
        require(sells0 || tokenIn == token1, "not in this pool");
        (uint256 reserveIn, uint256 reserveOut) = sells0 ? (reserve0, reserve1) : (reserve1, reserve0);
        out = amountIn * 997 * reserveOut / (reserveIn * 1000 + amountIn * 997);
        require(out >= minOut, "price moved");

        require(ERC20(tokenIn).transferFrom(msg.sender, address(this), amountIn));
        require(ERC20(sells0 ? token1 : token0).transfer(msg.sender, out));
        _sync();
        if (sells0) emit Swap(msg.sender, amountIn, 0, 0, out, msg.sender);
        else emit Swap(msg.sender, 0, amountIn, out, 0, msg.sender);
    }

    function _sync() private {
        uint256 held0 = ERC20(token0).balanceOf(address(this));
        uint256 held1 = ERC20(token1).balanceOf(address(this));
        require(held0 <= type(uint112).max && held1 <= type(uint112).max, "reserve too large");
        (reserve0, reserve1, updatedAt) = (uint112(held0), uint112(held1), uint32(block.timestamp));
        emit Sync(reserve0, reserve1);
    }

    function _min(uint256 a, uint256 b) private pure returns (uint256) {
        return a < b ? a : b;
    }

    /// Newton's method, rounding down. A product of two reserves is too small to overflow it.
    function _sqrt(uint256 square) private pure returns (uint256 root) {
        unchecked {
            root = square;
            for (uint256 next = (square + 1) / 2; next < root; next = (square / next + next) / 2) {
                root = next;
            }
        }
    }
}
