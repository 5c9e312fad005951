import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT, scratch, write } from "../buffer/setup.ts";

const LEVELS = { core: 0, buffer: 1, models: 1, tasks: 1, harness: 2, grpo: 2, pipeline: 3 };

test("the lint rule lets a folder import only those below it", () => {
  const dir = scratch();
  const { overrides } = JSON.parse(readFileSync(join(ROOT, "biome.json"), "utf8"));
  write(dir, "biome.json", JSON.stringify({ overrides }));
  const pairs = Object.keys(LEVELS).flatMap((from) =>
    Object.keys(LEVELS)
      .filter((to) => to !== from)
      .map((to) => [from, to]),
  );
  for (const [from, to] of pairs)
    write(dir, `${from}/deep/${to}.ts`, `export { x } from "../../${to}/deep/x.ts";\n`);
  const { stdout } = spawnSync(
    join(ROOT, "node_modules/.bin/biome"),
    ["lint", "--reporter=github", "--max-diagnostics=none"],
    { cwd: dir, encoding: "utf8" },
  );
  const refused = pairs.filter(([from, to]) => stdout.includes(`${from}/deep/${to}.ts`));
  expect(refused).toEqual(pairs.filter(([from, to]) => LEVELS[to] >= LEVELS[from]));
});
