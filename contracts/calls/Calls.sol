// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

/// Logs what is left of an allowance each time that some is spent, as OpenZeppelin 4 does.
contract ApprovalOnSpend {
    string public constant name = "Old Token";
    string public constant symbol = "OLD";
    uint8 public constant decimals = 18;
    uint256 public totalSupply;
    mapping(address => uint256) public balanceOf;
    mapping(address => mapping(address => uint256)) public allowance;

    event Transfer(address indexed from, address indexed to, uint256 value);
    event Approval(address indexed owner, address indexed spender, uint256 value);

    function mint(address to, uint256 value) external {
        totalSupply += value;
        balanceOf[to] += value;
        emit Transfer(address(0), to, value);
    }

    function approve(address spender, uint256 value) external returns (bool) {
        allow(msg.sender, spender, value);
        return true;
    }

    function transfer(address to, uint256 value) external returns (bool) {
        move(msg.sender, to, value);
        return true;
    }

    function transferFrom(address from, address to, uint256 value) external returns (bool) {
        uint256 allowed = allowance[from][msg.sender];
        require(allowed >= value, "allowance too low");
        if (allowed != type(uint256).max) allow(from, msg.sender, allowed - value);
        move(from, to, value);
        return true;
    }

    function allow(address owner, address spender, uint256 value) private {
        allowance[owner][spender] = value;
        emit Approval(owner, spender, value);
    }

    function move(address from, address to, uint256 value) private {
        require(balanceOf[from] >= value, "balance too low");
        balanceOf[from] -= value;
        balanceOf[to] += value;
        emit Transfer(from, to, value);
    }
}

/// Moves the coin in ways that leave no log.
contract Payer {
    function forward(address to) public payable {
        (bool ok,) = to.call{value: msg.value}("");
        require(ok, "payment refused");
    }

    function payAndRevert(address to) external payable {
        forward(to);
        revert("undone");
    }

    /// Pays `undone` in a sub-call that reverts, and then pays `paid` for good.
    function payAfterCaughtRevert(Payer helper, address undone, address paid) external payable {
        try helper.payAndRevert{value: msg.value}(undone) {} catch {}
        forward(paid);
    }

    /// A trace gives the DELEGATECALL frame the caller's value, though `helper` gets nothing.
    function payByDelegateCall(address helper, address to) external payable {
        (bool ok,) = helper.delegatecall(abi.encodeCall(this.forward, (to)));
        require(ok);
    }

    function destroy(address payable heir) external payable {
        selfdestruct(heir);
    }
}

contract Failing {
    error TooLittle(address who, uint256 has, uint256 needs);

    function withReason(string calldata reason) external payable {
        revert(reason);
    }

    function divide(uint256 a, uint256 b) external payable returns (uint256) {
        return a / b;
    }

    function withCustomError(uint256 has, uint256 needs) external payable {
        revert TooLittle(msg.sender, has, needs);
    }

    function withData(bytes memory data) external payable {
        assembly {
            revert(add(data, 32), mload(data))
        }
    }

    function bare() external payable {
        revert();
    }

    function spin() external payable {
        while (true) {}
    }
}

interface Permitting {
    function permit(address, address, uint256, uint256, uint8, bytes32, bytes32) external;
}

/// Does things under names that no table knows.
contract Stranger {
    event UserOperationEvent(
        bytes32 indexed, address indexed, address indexed, uint256, bool, uint256, uint256
    );

    function claimOperationOf(address account) external {
        emit UserOperationEvent(0, account, address(0), 0, false, 0, 0);
    }

    function redeem(
        Permitting token, address owner, uint256 value, uint256 deadline,
        uint8 v, bytes32 r, bytes32 s
    ) external {
        token.permit(owner, address(this), value, deadline, v, r, s);
    }

    function openUp(ApprovalOnSpend token, address spender) external {
        token.approve(spender, type(uint256).max);
    }

    function giveUpAfter(Failing other) external {
        try other.withReason("caught") {} catch {}
        revert();
    }

    function incinerate() external payable {
        new Ashes{value: msg.value}();
    }
}

contract Ashes {
    constructor() payable {
        selfdestruct(payable(address(this)));
    }
}
