// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

// Tokens that claim to stand for something, truly or not.

import {ERC20, IERC20} from "@openzeppelin/contracts/token/ERC20/ERC20.sol";
import {ERC4626} from "@openzeppelin/contracts/token/ERC20/extensions/ERC4626.sol";
import {Token} from "../demo/Token.sol";

/// Says that each share is worth `rate` of any asset, and that a withdrawal worked. It pays nothing.
contract FalseVault is Token("Vault", "vUSDC", 18) {
    address public asset;
    uint256 private rate;

    constructor(address claimed, uint256 assetsPerShare) {
        (asset, rate) = (claimed, assetsPerShare);
    }

    function totalAssets() external view returns (uint256) {
        return totalSupply * rate;
    }

    function convertToAssets(uint256 shares) public view returns (uint256) {
        return shares * rate;
    }

    function redeem(uint256 shares, address, address) external view returns (uint256) {
        return convertToAssets(shares);
    }
}

contract Strategy {
    constructor(IERC20 asset) {
        asset.approve(msg.sender, type(uint256).max);
    }
}

/// As most real vaults do, it keeps its assets elsewhere.
contract InvestingVault is ERC4626 {
    address private immutable strategy;

    constructor(IERC20 asset_) ERC20("Investing", "INV") ERC4626(asset_) {
        strategy = address(new Strategy(asset_));
    }

    function totalAssets() public view override returns (uint256) {
        return IERC20(asset()).balanceOf(strategy);
    }

    function _deposit(address caller, address receiver, uint256 assets, uint256 shares) internal override {
        super._deposit(caller, receiver, assets, shares);
        IERC20(asset()).transfer(strategy, assets);
    }

    function _withdraw(address caller, address to, address owner, uint256 assets, uint256 shares) internal override {
        IERC20(asset()).transferFrom(strategy, address(this), assets);
        super._withdraw(caller, to, owner, assets, shares);
    }
}

/// Gives the answers of a real pair or of a real Aave token, and has balances of its own.
contract Mimic is Token("Mimic", "M", 18) {
    address private immutable original;

    constructor(address real) {
        original = real;
    }

    fallback(bytes calldata query) external returns (bytes memory) {
        (bool ok, bytes memory reply) = original.staticcall(query);
        require(ok);
        return reply;
    }
}

/// Stores allowances in 96 bits, as UNI and COMP do.
contract NarrowToken is ERC20("Narrow", "NAR") {
    function mint(address to, uint96 value) external {
        _mint(to, value);
    }

    function approve(address spender, uint256 value) public override returns (bool) {
        require(value == type(uint256).max || value < 2 ** 96);
        return super.approve(spender, uint96(value));
    }
}
