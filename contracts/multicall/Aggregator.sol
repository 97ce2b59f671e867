// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

/// The one function of Multicall3 that blockcite uses. Tests put its code at the usual address.
contract Aggregator {
    struct Call {
        address target;
        bool mayFail;
        bytes data;
    }

    struct Outcome {
        bool succeeded;
        bytes data;
    }

    function aggregate3(Call[] calldata calls) external payable returns (Outcome[] memory all) {
        all = new Outcome[](calls.length);
        for (uint256 i; i < calls.length; i++) {
            (all[i].succeeded, all[i].data) = calls[i].target.call(calls[i].data);
            require(all[i].succeeded || calls[i].mayFail, "a call failed");
        }
    }
}

/// Spends all the gas that it is given.
contract Burner {
    fallback() external {
        assembly {
            invalid()
        }
    }
}

/// Reverts with words of its deployer's choice.
contract Mimic {
    string private words;

    constructor(string memory words_) {
        words = words_;
    }

    fallback() external {
        revert(words);
    }
}
