// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

import {ERC20} from "../demo/ERC20.sol";

/// No name, symbol or decimals: the standard makes all three optional.
contract Bare is ERC20 {
    function mint(address to, uint256 value) external {
        _mint(to, value);
    }
}

contract Bytes32Labels is Bare {
    bytes32 public constant name = "Maker";
    bytes32 public constant symbol = "MKR";
    uint256 public constant decimals = 18;
}

contract UpperCase is Bare {
    string public constant NAME = "Loud";
    string public constant SYMBOL = "LOUD";
    uint8 public constant DECIMALS = 4;
}

/// Any decimals, and any bytes as its name and symbol.
contract Labelled is Bare {
    bytes public name;
    bytes public symbol;
    uint256 public decimals;

    constructor(bytes memory name_, bytes memory symbol_, uint256 decimals_) {
        (name, symbol, decimals) = (name_, symbol_, decimals_);
    }
}

/// No token at all, yet every call returns the same bool.
contract CatchAll {
    bool private immutable answer;

    constructor(bool answer_) {
        answer = answer_;
    }

    fallback(bytes calldata) external returns (bytes memory) {
        return abi.encode(answer);
    }
}

contract CatchAllToken is Bare, CatchAll {
    constructor(bool answer_) CatchAll(answer_) {}
}

/// Its decimals are real; its supply and its balances are the fallback's.
contract CatchAllWithDecimals is CatchAll(true) {
    uint8 public constant decimals = 6;
}

/// Each getter but `decimals` and the balances fails in a way of its own.
contract BrokenLabels is Bare {
    uint8 public constant decimals = 6;

    function name() external pure {
        while (true) {}
    }

    function symbol() external pure returns (uint256, uint256) {
        return (32, type(uint256).max); // a string that claims to be endless
    }
}

/// `balanceOf` does `rounds` of work, and then reverts if there is an `excuse`.
contract HardBalance {
    uint8 public constant decimals = 6;
    uint256 private immutable rounds;
    string private excuse;

    event Transfer(address indexed from, address indexed to, uint256 value);

    constructor(uint256 rounds_, string memory excuse_) {
        (rounds, excuse) = (rounds_, excuse_);
    }

    function mint(address to, uint256 value) external {
        emit Transfer(address(0), to, value);
    }

    function balanceOf(address) external view returns (uint256 held) {
        for (uint256 slot = 1; slot <= rounds; slot++) {
            assembly {
                held := add(held, sload(add(slot, 100)))
            }
        }
        require(bytes(excuse).length == 0, excuse);
        return held + 7_000_000;
    }
}
