// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

/// A minimal EIP-1967 proxy. Its deployer is its admin.
contract Proxy {
    uint256 private constant IMPLEMENTATION = uint256(keccak256("eip1967.proxy.implementation")) - 1;
    uint256 private constant ADMIN = uint256(keccak256("eip1967.proxy.admin")) - 1;

    event Upgraded(address indexed implementation);
    event AdminChanged(address previousAdmin, address newAdmin);

    /// `setup` runs in the same transaction, so that nobody else can initialize first.
    constructor(address implementation, bytes memory setup) {
        _store(ADMIN, msg.sender);
        emit AdminChanged(address(0), msg.sender);
        _upgrade(implementation);
        if (setup.length > 0) {
            (bool ok,) = implementation.delegatecall(setup);
            require(ok, "setup failed");
        }
    }

    function upgradeTo(address implementation) external {
        require(msg.sender == _load(ADMIN), "not the admin");
        _upgrade(implementation);
    }

    fallback(bytes calldata input) external payable returns (bytes memory) {
        (bool ok, bytes memory output) = _load(IMPLEMENTATION).delegatecall(input);
        if (!ok) {
            assembly { revert(add(output, 32), mload(output)) }
        }
        return output;
    }

    function _upgrade(address implementation) private {
        require(implementation.code.length > 0, "not a contract");
        _store(IMPLEMENTATION, implementation);
        emit Upgraded(implementation);
    }

    function _load(uint256 slot) private view returns (address value) {
        assembly { value := sload(slot) }
    }

    function _store(uint256 slot, address value) private {
        assembly { sstore(slot, value) }
    }
}
