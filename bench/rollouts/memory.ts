/** That 1,000 episodes run at once, and memory over 200 cycles. Run it with node --expose-gc. */
import { runCampaign } from "../../pipeline/campaign.ts";
import { loadConfig } from "../../pipeline/config.ts";
import type { Listener } from "../../pipeline/events.ts";
import { configFor, expectEqual, expectStored, scratch, startEndpoint } from "./setup.ts";

const [TURNS, AT_ONCE, CYCLES] = [4, 1000, 200];
const [TEST, TASKS, SAMPLES] = [16, 16, 4];
const megabytes = (bytes: number): number => Number((bytes / 1e6).toFixed(1));

const endpoint = await startEndpoint(TURNS);
const settings = { cycles: CYCLES, collect: { tasks: TASKS, samples: SAMPLES } };
const rows: { cycle: number; "heap and buffers, MB": number; "resident, MB": number }[] = [];
const onEvent: Listener = (event) => {
  if (event.type !== "step" || event.step !== "measure" || event.cycle % 25 !== 0) return;
  (gc as () => void)();
  const { heapUsed, external, rss } = process.memoryUsage();
  rows.push({
    cycle: event.cycle,
    "heap and buffers, MB": megabytes(heapUsed + external),
    "resident, MB": megabytes(rss),
  });
};
const [dir, episodes] = [scratch(), TEST + CYCLES * (TEST + TASKS * SAMPLES)];
await runCampaign(await loadConfig(configFor(endpoint.url, TEST, 64, settings)), { dir, onEvent });
await expectStored(dir, episodes, TURNS);
console.log(`${episodes} episodes of ${TURNS} calls in ${CYCLES} cycles`);
console.table(rows);

// This endpoint answers no call until it holds one of every episode.
const [gate, crowded] = [await startEndpoint(TURNS, { gathering: AT_ONCE }), scratch()];
await runCampaign(await loadConfig(configFor(gate.url, AT_ONCE, AT_ONCE)), { dir: crowded });
expectEqual("calls", await gate.count(), AT_ONCE * TURNS);
await expectStored(crowded, AT_ONCE, TURNS);
console.log(
  `${AT_ONCE} episodes ran at once. Peak resident memory: ${megabytes(1024 * process.resourceUsage().maxRSS)} MB`,
);
process.exit();
