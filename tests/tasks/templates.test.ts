import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import {
  Config,
  checkCampaign,
  checkEnvironment,
  initCampaign,
  loadConfig,
  loadTasks,
  readHarnessSet,
} from "../../index.ts";
import { ROOT, scratch } from "../buffer/setup.ts";

async function configOf(template) {
  const dir = scratch();
  await initCampaign(dir, template);
  return loadConfig(join(dir, "coevo.yaml"));
}

test.each(readdirSync(join(ROOT, "templates")))(
  "the %s template has a config that survives saving, and a harness",
  async (name) => {
    const config = await configOf(name);
    expect(Config.parse(JSON.parse(JSON.stringify(config)))).toEqual(config);
    expect((await readHarnessSet(config.harness)).version).toMatch(/^h-/);
  },
);

test.each([
  ["file", async () => "billing"],
  ["module", async ({ call }) => (await call("set_status", { product: "kettle", status: "cancelled" })).text],
  ["mcp", async ({ call }) => (await call("stock", { product: "kettle", city: "Oslo" })).text],
])("the %s template has tasks enough for a campaign, and its first can be solved", async (name, solve) => {
  const config = await configOf(name);
  await checkCampaign(config, join(scratch(), "campaign"));
  const environment = await loadTasks(config.tasks);
  expect((await checkEnvironment(environment)).reward).toBe(0);
  const session = await environment.start(environment.tasks[0]);
  expect((await session.verify(await solve(session))).reward).toBe(1);
  await session.close();
  await environment.close();
});

test("an unknown template is refused with the list", async () => {
  await expect(initCampaign(scratch(), "../tasks")).rejects.toThrow(/There are: .*mcp, module/);
});
