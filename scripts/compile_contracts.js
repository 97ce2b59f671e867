// Prints {ContractName: creation bytecode in hex, without 0x} for the .sol files of a folder.
//
//   node scripts/compile_contracts.js contracts/demo > src/blockcite/local/contracts.json
//
// With --runtime it prints deployed code, for rules old enough to run on any chain at any recent block.

const fs = require("node:fs");
const path = require("node:path");

function fail(message, code) {
  console.error(message);
  process.exit(code);
}

const folder = process.argv[2];
const isRuntime = process.argv[3] === "--runtime";
const form = isRuntime ? "deployedBytecode" : "bytecode";
if (!folder || !fs.existsSync(folder)) fail("usage: node scripts/compile_contracts.js DIR", 2);

// Sources are named from the folder's parent, so that "../demo/Token.sol" finds a sibling folder.
const parent = path.dirname(path.resolve(folder));
const names = fs
  .readdirSync(folder)
  .filter((file) => file.endsWith(".sol"))
  .sort()
  .map((file) => `${path.basename(path.resolve(folder))}/${file}`);
if (names.length === 0) fail(`${folder} holds no .sol files`, 2);

// An import such as "@openzeppelin/contracts/access/Ownable.sol" comes from its npm package.
const locate = (name) => (name.startsWith("@") ? require.resolve(name) : path.join(parent, name));
const read = (name) => fs.readFileSync(locate(name), "utf8");

function findImport(name) {
  try {
    return { contents: read(name) };
  } catch (error) {
    return { error: error.message };
  }
}

const input = {
  language: "Solidity",
  sources: Object.fromEntries(names.map((name) => [name, { content: read(name) }])),
  settings: {
    evmVersion: isRuntime ? "istanbul" : "cancun",
    optimizer: { enabled: true, runs: 200 },
    // With the hash in it, editing a comment would change the bytecode and every block hash.
    metadata: { bytecodeHash: "none" },
    outputSelection: { "*": { "*": [`evm.${form}.object`] } },
  },
};
const output = JSON.parse(require("solc").compile(JSON.stringify(input), { import: findImport }));

const errors = (output.errors ?? []).filter((problem) => problem.severity === "error");
if (errors.length > 0) fail(errors.map((error) => error.formattedMessage).join("\n"), 1);

const bytecodes = {};
for (const name of names) {
  for (const [contract, { evm }] of Object.entries(output.contracts?.[name] ?? {})) {
    if (!evm[form].object) continue; // abstract, or an interface
    if (contract in bytecodes) fail(`two contracts are named ${contract}; rename one`, 1);
    bytecodes[contract] = evm[form].object;
  }
}
console.log(JSON.stringify(bytecodes, null, 2));
