// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

import {ERC20} from "./ERC20.sol";

/// A token that its owner can mint and pause, made to run behind a proxy.
contract PausableToken is ERC20 {
    string public name;
    string public symbol;
    uint8 public decimals;
    address public owner;
    bool public paused;
    bool private initialized;

    event Paused(address account);
    event Unpaused(address account);

    modifier onlyOwner() {
        require(msg.sender == owner, "not the owner");
        _;
    }

    /// Nobody may claim the implementation itself. A proxy's storage never sees this write.
    constructor() {
        initialized = true;
    }

    function initialize(string memory name_, string memory symbol_, uint8 decimals_) external {
        require(!initialized, "already initialized");
        initialized = true;
        name = name_;
        symbol = symbol_;
        decimals = decimals_;
        owner = msg.sender;
    }

    function mint(address to, uint256 value) external onlyOwner {
        _mint(to, value);
    }

    function pause() external onlyOwner {
        paused = true;
        emit Paused(msg.sender);
    }

    function unpause() external onlyOwner {
        paused = false;
        emit Unpaused(msg.sender);
    }

    function _move(address from, address to, uint256 value) internal override {
        require(!paused, "paused");
        super._move(from, to, value);
    }
}
