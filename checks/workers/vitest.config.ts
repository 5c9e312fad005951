import { defineConfig } from "vitest/config";

export default defineConfig({
  test: { include: ["checks/workers/*.check.ts"], maxWorkers: 3, testTimeout: 120_000 },
});
