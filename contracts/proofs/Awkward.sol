// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

/// A token whose balances depend on a call to `helper`, even one that fails.
contract Asker {
    uint8 public constant decimals = 6;
    address immutable helper;

    constructor(address helper_) {
        helper = helper_;
    }

    function balanceOf(address) external view returns (uint256) {
        (bool ok, bytes memory reply) = helper.staticcall{gas: 200_000}("");
        return ok ? 10 + uint32(uint256(keccak256(reply))) : 5;
    }
}

/// A token that logs as many transfers as it is asked to.
contract Sprayer {
    event Transfer(address indexed from, address indexed to, uint256 value);

    uint8 public constant decimals = 2;
    mapping(address => uint256) public balanceOf;

    function spray(address to, uint256 count) external {
        for (uint256 value = 1; value <= count; value++) emit Transfer(msg.sender, to, value);
        balanceOf[to] += (count * (count + 1)) / 2;
    }
}

/// Returns, without reverting, the bytes of a panic.
contract FalseAlarm {
    uint8 public constant decimals = 6;

    function totalSupply() external pure returns (uint256) {
        return 7;
    }

    fallback(bytes calldata) external returns (bytes memory) {
        return abi.encodeWithSignature("Panic(uint256)", 1);
    }
}
