export { keysAmong } from "../core/variables.ts";
