// Preloaded. When the process ends, it notes each package that was loaded from CommonJS files, as the runtimes are.
const { appendFileSync } = require("node:fs");

process.on("exit", () => {
  const names = Object.keys(require.cache).map(
    (path) => /.*node_modules\/((@[^/]+\/)?[^/]+)/.exec(path)?.[1],
  );
  appendFileSync(process.env.LOADED, `${[...new Set(names)].join("\n")}\n`);
});
