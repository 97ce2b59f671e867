// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

import {Bare} from "./Getters.sol";

contract Rebasing {
    uint8 public constant decimals = 0;
    uint256 private factor = 1;
    mapping(address => uint256) private shares;

    event Transfer(address indexed from, address indexed to, uint256 value);

    function mint(address to, uint256 value) external {
        shares[to] += value / factor;
        emit Transfer(address(0), to, value);
    }

    function rebase(uint256 factor_) external {
        factor = factor_;
    }

    function balanceOf(address holder) external view returns (uint256) {
        return shares[holder] * factor;
    }
}

/// Keeps one part in a hundred, and takes the largest amount to mean the whole balance.
contract FeeOnTransfer is Bare {
    uint8 public constant decimals = 0;

    function _move(address from, address to, uint256 value) internal override {
        if (value == type(uint256).max) value = balanceOf[from];
        super._move(from, address(this), value / 100);
        super._move(from, to, value - value / 100);
    }
}

contract ReturnsFalse {
    uint8 public constant decimals = 0;
    mapping(address => uint256) public balanceOf;

    function transfer(address, uint256) external pure returns (bool) {
        return false;
    }
}

abstract contract Collection {
    string public constant name = "Pictures";
    uint256 public totalSupply;
    mapping(address => uint256) public balanceOf;

    function supportsInterface(bytes4 id) external pure returns (bool) {
        return id == 0x80ac58cd || id == 0x01ffc9a7;
    }

    function mint(address to, uint256 id) external {
        totalSupply++;
        balanceOf[to]++;
        _log(to, id);
    }

    function _log(address to, uint256 id) internal virtual;
}

contract Nft is Collection {
    event Transfer(address indexed from, address indexed to, uint256 indexed id);

    function _log(address to, uint256 id) internal override {
        emit Transfer(address(0), to, id);
    }
}

contract NftWithDecimals is Nft {
    uint8 public constant decimals = 0;
}

/// Leaves the id unindexed, as drafts of ERC-721 did, so its log is shaped like a token's.
contract DraftNft is Collection {
    event Transfer(address indexed from, address indexed to, uint256 id);

    function _log(address to, uint256 id) internal override {
        emit Transfer(address(0), to, id);
    }
}

contract Unindexed {
    uint8 public constant decimals = 0;
    mapping(address => uint256) public balanceOf;

    event Transfer(address from, address to, uint256 value);

    function mint(address to, uint256 value) external {
        balanceOf[to] += value;
        emit Transfer(address(0), to, value);
    }
}

/// Like WETH9: no Transfer on a wrap, and a fallback that writes state and returns nothing.
contract Wrapper {
    uint8 public constant decimals = 18;
    mapping(address => uint256) public balanceOf;

    event Deposit(address indexed to, uint256 value);
    event Withdrawal(address indexed from, uint256 value);

    fallback() external payable {
        balanceOf[msg.sender] += msg.value;
        emit Deposit(msg.sender, msg.value);
    }

    function withdraw(uint256 value) external {
        balanceOf[msg.sender] -= value;
        emit Withdrawal(msg.sender, value);
        payable(msg.sender).transfer(value);
    }
}

/// Logs whatever it is told to.
contract Spoofer {
    event Transfer(address indexed from, address indexed to, uint256 value);

    function spoof(address from, address to, uint256 value) external {
        emit Transfer(from, to, value);
    }
}

/// A real token that also logs whatever it is told to.
contract Boastful is Bare {
    uint8 public constant decimals = 0;

    function spoof(address from, address to, uint256 value) external {
        emit Transfer(from, to, value);
    }
}

/// Every balance grows by one in each block, as with interest.
contract Accruing {
    uint8 public constant decimals = 0;

    event Transfer(address indexed from, address indexed to, uint256 value);

    function greet(address to) external {
        emit Transfer(address(0), to, 0);
    }

    function balanceOf(address) external view returns (uint256) {
        return block.number;
    }
}
