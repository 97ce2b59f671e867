// Prints, as one JSON object, what the makers' packages say of chains, tokens, feeds and factories.
import { createRequire } from "node:module";
import * as aave from "@aave-dao/aave-address-book";
import * as viemChains from "viem/chains";
import * as viemTokens from "viem/tokens";

const require = createRequire(import.meta.url);
const uniswap = require("@uniswap/sdk-core");

const lists = {
  aave: require("../node_modules/@aave-dao/aave-address-book/tokenlist.json").tokens,
  superchain: require("@eth-optimism/tokenlist").default.tokens,
  "uniswap-sdk": Object.values(uniswap.WETH9),
  viem: Object.values(viemTokens).flatMap((token) =>
    Object.entries(token.addresses ?? {}).map(([id, address]) => ({
      chainId: Number(id),
      address,
      symbol: token.symbol,
      name: token.name,
    })),
  ),
  uniswap: require("@uniswap/default-token-list").tokens,
  sushiswap: require("@sushiswap/default-token-list").tokens,
  quickswap: require("quickswap-default-token-list").tokens,
  honeyswap: require("honeyswap-default-token-list").tokens,
};

const tokens = Object.entries(lists).flatMap(([source, list]) =>
  list.map(({ chainId, address, symbol, name }) => ({ source, chainId, address, symbol, name })),
);

const feeds = Object.entries(aave)
  .filter(([name]) => name.startsWith("Chainlink"))
  .map(([, book]) => [book.CHAIN_ID, book]);

// In the order of their names, a chain's main market comes before its others, such as Lido's.
const markets = Object.keys(aave)
  .filter((name) => name.startsWith("AaveV3"))
  .sort()
  .map((name) => aave[name]);

// Of several definitions with one id, such as Base's with preconfirmations, the plain one is first.
const chains = Object.values(viemChains)
  .reverse()
  .map((chain) => [
    chain.id,
    {
      coin: chain.nativeCurrency?.symbol,
      explorer: chain.blockExplorers?.default.url,
      ens_resolver: chain.contracts?.ensUniversalResolver?.address,
      uniswap_v2_factory: uniswap.V2_FACTORY_ADDRESSES[chain.id],
      uniswap_v3_factory: uniswap.V3_CORE_FACTORY_ADDRESSES[chain.id],
      uniswap_v3_positions: uniswap.NONFUNGIBLE_POSITION_MANAGER_ADDRESSES[chain.id],
      aave_v3_pool: markets.find((market) => market.CHAIN_ID === chain.id)?.POOL,
      uniswap_v4_manager: uniswap.CHAIN_TO_ADDRESSES_MAP[chain.id]?.v4PoolManagerAddress,
    },
  ]);

console.log(
  JSON.stringify({ tokens, feeds: Object.fromEntries(feeds), chains: Object.fromEntries(chains) }),
);
