import { defineConfig } from "vitest/config";

export default defineConfig({
  test: { include: ["checks/gpu/*.check.ts"], testTimeout: 1_200_000 },
});
