// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

import {Token} from "../demo/Token.sol";

/// Keeps its target and its admin in whichever slots it is told to.
contract SlotProxy {
    bytes32 private immutable slot;

    constructor(bytes32 targetSlot, address target, bytes32 adminSlot, address admin) {
        slot = targetSlot;
        assembly {
            sstore(targetSlot, target)
            sstore(adminSlot, admin)
        }
    }

    fallback(bytes calldata input) external returns (bytes memory) {
        (bytes32 where, address target) = (slot, address(0));
        assembly { target := sload(where) }
        (bool ok, bytes memory output) = target.delegatecall(input);
        require(ok);
        return output;
    }
}

contract Vault is Token("Vault", "V", 18) {
    address public asset;
    uint256 public totalAssets;

    constructor(address asset_) {
        asset = asset_;
    }
}

contract Collection {
    bytes4 private immutable id;

    constructor(bytes4 id_) {
        id = id_;
    }

    function supportsInterface(bytes4 asked) external view returns (bool) {
        return asked == id || asked == 0x01ffc9a7;
    }
}

/// Like WETH9, it accepts any call and returns nothing.
contract Wrapped is Token("Wrapped", "W", 18) {
    fallback() external payable {}
}

contract BlockingCatchAll is Token("Blocking", "B", 6) {
    mapping(address => bool) private blocked;

    function blacklist(address who) external {
        blocked[who] = true;
    }

    fallback(bytes calldata) external returns (bytes memory) {
        return abi.encode(true);
    }
}

/// Gives each question an answer of its own that could be an address.
contract Babbler {
    fallback(bytes calldata input) external returns (bytes memory) {
        return abi.encode(uint160(uint256(keccak256(input))));
    }
}

/// Holds the selector of `mint` without having the function.
contract MintCaller {
    function run(Token token) external {
        token.mint(msg.sender, 1);
    }
}
