// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

import {Pool} from "./Pool.sol";

/// Makes one pool per pair of tokens and vouches for it, as a Uniswap V2 factory does.
contract Factory {
    mapping(address => mapping(address => address)) public getPair;
    uint256 public allPairsLength;

    event PairCreated(address indexed token0, address indexed token1, address pair, uint256 count);

    function createPair(address a, address b) external returns (address pair) {
        require(a != b, "same token twice");
        require(getPair[a][b] == address(0), "pair exists");
        (address token0, address token1) = a < b ? (a, b) : (b, a);
        pair = address(new Pool(token0, token1));
        getPair[a][b] = pair;
        getPair[b][a] = pair;
        emit PairCreated(token0, token1, pair, ++allPairsLength);
    }
}
