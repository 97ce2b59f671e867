// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

/// Passes on the coin that it is paid, at once and with no log: 40% to one, the rest to another.
contract Splitter {
    address private immutable first;
    address private immutable second;

    constructor(address first_, address second_) {
        first = first_;
        second = second_;
    }

    receive() external payable {
        uint256 share = msg.value * 40 / 100;
        _pay(first, share);
        _pay(second, msg.value - share);
    }

    function _pay(address to, uint256 value) private {
        (bool paid,) = to.call{value: value}("");
        require(paid, "payment failed");
    }
}
