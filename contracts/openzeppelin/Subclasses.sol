// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

// The least that makes OpenZeppelin's abstract contracts deployable. Anyone can mint.

import {Ownable} from "@openzeppelin/contracts/access/Ownable.sol";
import {Initializable} from "@openzeppelin/contracts/proxy/utils/Initializable.sol";
import {UUPSUpgradeable} from "@openzeppelin/contracts/proxy/utils/UUPSUpgradeable.sol";
import {ERC1155} from "@openzeppelin/contracts/token/ERC1155/ERC1155.sol";
import {ERC20, IERC20} from "@openzeppelin/contracts/token/ERC20/ERC20.sol";
import {ERC20Permit} from "@openzeppelin/contracts/token/ERC20/extensions/ERC20Permit.sol";
import {ERC4626} from "@openzeppelin/contracts/token/ERC20/extensions/ERC4626.sol";
import {ERC721} from "@openzeppelin/contracts/token/ERC721/ERC721.sol";

contract PermitToken is ERC20Permit {
    constructor(string memory name, string memory symbol) ERC20(name, symbol) ERC20Permit(name) {}

    function mint(address to, uint256 value) external {
        _mint(to, value);
    }
}

contract Vault is ERC4626 {
    constructor(IERC20 asset) ERC20("Vault Share", "SHARE") ERC4626(asset) {}
}

contract Nft is ERC721("Pictures", "PIC") {
    function mint(address to, uint256 id) external {
        _mint(to, id);
    }
}

contract MultiToken is ERC1155("") {
    function mint(address to, uint256 id, uint256 value) external {
        _mint(to, id, value, "");
    }
}

contract Upgradeable is Initializable, UUPSUpgradeable, Ownable(msg.sender) {
    function initialize(address owner_) external initializer {
        _transferOwnership(owner_);
    }

    function _authorizeUpgrade(address) internal override onlyOwner {}
}
