// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

/// Views and events of every shape, and every way for a view to fail.
contract Shapes {
    struct Order {
        address maker;
        int128 price;
        string memo;
        uint16[] fills;
    }

    event Staked(address indexed who, uint256 amount);
    event Placed(string indexed market, Order order, bool urgent);
    event Pinged();

    error Unheard(uint256 code);

    address public owner = msg.sender;
    bool public paused;
    uint256 public feeGrowthGlobal0X128 = 2 ** 200;
    mapping(address => uint256) public staked;

    function stake(address who, uint256 amount, uint256 times) external {
        for (uint256 i = 0; i < times; i++) emit Staked(who, amount + i);
        staked[who] += amount;
    }

    function place(string calldata market, Order calldata order) external {
        emit Placed(market, order, true);
    }

    function ping() external {
        emit Pinged();
    }

    /// The hash of `Staked`, with nothing indexed.
    function stakeUnindexed(address who, uint256 amount) external {
        bytes32 topic = keccak256("Staked(address,uint256)");
        bytes memory data = abi.encode(who, amount);
        assembly {
            log1(add(data, 32), mload(data), topic)
        }
    }

    function negate(int256 x) external pure returns (int256) {
        return -x;
    }

    function say(string calldata text) external pure returns (string memory) {
        return text;
    }

    function mirror(Order[] calldata orders, bytes4 tag, bool[2] calldata flags)
        external
        pure
        returns (Order[] memory, bytes4, bool[2] memory)
    {
        return (orders, tag, flags);
    }

    function upTo(uint256 count) external pure returns (uint256[] memory list) {
        list = new uint256[](count);
        for (uint256 i = 0; i < count; i++) list[i] = i;
    }

    function blob(uint256 size) external pure returns (bytes memory) {
        return new bytes(size);
    }

    function refuse(string calldata why) external pure returns (uint256) {
        revert(why);
    }

    function divide(uint256 by) external pure returns (uint256) {
        return 1 / by;
    }

    function unheard() external pure returns (uint256) {
        revert Unheard(7);
    }

    function nothing() external pure {}
}

/// It answers every function, whatever that is called.
contract Agreeable {
    fallback(bytes calldata) external returns (bytes memory) {
        return abi.encode(true);
    }
}
