/** DuckDB's client. `import` would first parse its 190 files for their names, which doubles the time that it takes to load. */
import { createRequire } from "node:module";
import type * as Api from "@duckdb/node-api";

export const api: typeof Api = createRequire(import.meta.url)("@duckdb/node-api");
