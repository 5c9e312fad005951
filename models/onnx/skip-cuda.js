/**
 * coevo's install script. On Linux x64, the postinstall script of onnxruntime-node downloads CUDA libraries,
 * which coevo never uses, and fails the whole install where it cannot. npm runs every `install` script before
 * any `postinstall`, so this one can make "skip" the default of that script's own setting.
 *
 * It is JavaScript because it runs before the build.
 */
import { existsSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { resolve } from "node:path";

const require = createRequire(import.meta.url);
const RUNTIME = "onnxruntime-node";

const project = resolve(process.env.npm_config_local_prefix ?? ".", "package.json");
const { name, dependencies, devDependencies, optionalDependencies } = existsSync(project)
  ? require(project)
  : {};
// A project that asks for the runtime itself shares our copy, and may want CUDA.
const isShared =
  name !== "coevo" && RUNTIME in { ...dependencies, ...devDependencies, ...optionalDependencies };

// Its script is `node ./script/install`, for which Node tries this name before install.js.
if (!isShared)
  writeFileSync(
    resolve(require.resolve(`${RUNTIME}/package.json`), "../script/install"),
    `// Written by coevo. ONNXRUNTIME_NODE_INSTALL overrides it.
process.env.npm_config_onnxruntime_node_install ??= "skip";
require("./install.js");
`,
  );
