/** `coevo import`. A folder that no campaign has run in gets the `advantages` view with its defaults. */
import * as importer from "../buffer/import/import.ts";
import { advantagesView, DEFAULT_ADVANTAGES } from "../grpo/advantages.ts";

export const importTrajectories: typeof importer.importTrajectories = async (buffer, paths, options) => {
  const result = await importer.importTrajectories(buffer, paths, options);
  if (!buffer.views().includes("advantages"))
    await buffer.defineView("advantages", advantagesView(DEFAULT_ADVANTAGES));
  return result;
};
