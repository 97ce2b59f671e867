// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

/// Answers as ENS's universal resolver does, from a table of replies and reverts.
contract UniversalResolver {
    error ResolverNotFound(bytes name);

    mapping(bytes32 => bytes) replies;
    mapping(bytes32 => bool) reverts;

    function set(bytes calldata name, bytes calldata query, bytes calldata reply, bool fails) external {
        bytes32 key = keccak256(abi.encode(name, query));
        (replies[key], reverts[key]) = (reply, fails);
    }

    function resolveWithGateways(bytes calldata name, bytes calldata query, string[] calldata gateways)
        external
        view
        returns (bytes memory reply, address)
    {
        require(gateways.length == 0);
        bytes32 key = keccak256(abi.encode(name, query));
        reply = replies[key];
        if (reverts[key]) {
            assembly {
                revert(add(reply, 32), mload(reply))
            }
        }
        if (reply.length == 0) revert ResolverNotFound(name);
        return (reply, address(this));
    }
}
