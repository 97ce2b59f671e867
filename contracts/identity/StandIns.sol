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

/// EIP-2535, with one facet for the loupe and one for all else.
contract Diamond {
    address private immutable loupe;
    address private immutable other;

    constructor(address facet) {
        (loupe, other) = (address(new Loupe(facet)), facet);
    }

    fallback(bytes calldata input) external returns (bytes memory) {
        address facet = msg.sig == Loupe.facetAddresses.selector ? loupe : other;
        (bool ok, bytes memory output) = facet.delegatecall(input);
        require(ok);
        return output;
    }
}

contract Loupe {
    address private immutable self = address(this);
    address private immutable other;

    constructor(address facet) {
        other = facet;
    }

    function facetAddresses() external view returns (address[] memory facets) {
        facets = new address[](2);
        (facets[0], facets[1]) = (self, other);
    }
}

/// A clone as a compiler makes it.
contract Forwarder {
    address private immutable target;

    constructor(address code) {
        target = code;
    }

    fallback(bytes calldata input) external returns (bytes memory) {
        (bool ok, bytes memory output) = target.delegatecall(input);
        require(ok);
        return output;
    }
}

/// It delegates only to itself, and names an implementation as a factory would.
contract Batcher {
    address public implementation = address(0xC0DE);

    function batch(bytes[] calldata calls) external {
        for (uint256 n; n < calls.length; n++) {
            (bool ok,) = address(this).delegatecall(calls[n]);
            require(ok);
        }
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
