// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

import {ERC20} from "./ERC20.sol";
import {Factory} from "./Factory.sol";
import {Pool} from "./Pool.sol";
import {WrappedEther} from "./WrappedEther.sol";

/// Trades a token for the coin and back in one pool, by the functions of Uniswap V2's router.
/// A pool deals only with its caller, so the tokens pass through here both ways.
contract Router {
    Factory public immutable factory;
    WrappedEther public immutable WETH;

    constructor(Factory factory_, WrappedEther wrapped) {
        factory = factory_;
        WETH = wrapped;
    }

    receive() external payable {
        require(msg.sender == address(WETH), "only from WETH");
    }

    function swapExactTokensForETH(
        uint256 amountIn,
        uint256 minOut,
        address[] calldata path,
        address to,
        uint256 deadline
    ) external {
        require(path[1] == address(WETH), "path must end in WETH");
        require(ERC20(path[0]).transferFrom(msg.sender, address(this), amountIn));
        uint256 out = _swap(amountIn, minOut, path, deadline);
        WETH.withdraw(out);
        (bool paid,) = to.call{value: out}("");
        require(paid, "payment failed");
    }

    function swapExactETHForTokens(uint256 minOut, address[] calldata path, address to, uint256 deadline)
        external
        payable
    {
        require(path[0] == address(WETH), "path must start with WETH");
        WETH.deposit{value: msg.value}();
        require(ERC20(path[1]).transfer(to, _swap(msg.value, minOut, path, deadline)));
    }

    function _swap(uint256 amountIn, uint256 minOut, address[] calldata path, uint256 deadline)
        private
        returns (uint256)
    {
        require(block.timestamp <= deadline, "expired");
        require(path.length == 2, "one pool only");
        Pool pool = Pool(factory.getPair(path[0], path[1]));
        require(ERC20(path[0]).approve(address(pool), amountIn));
        return pool.swapExactIn(path[0], amountIn, minOut);
    }
}
