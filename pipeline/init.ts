/** A starter campaign: route support requests to one of four teams. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { InputError } from "../core/errors.ts";
import { writeWhole } from "../core/files.ts";

const CONFIG = `tasks: { file: requests.csv, verifier: exact } # columns: prompt, answer; optional id, split
harness: ./harness
policy: { provider: embedded, model: HuggingFaceTB/SmolLM2-135M-Instruct }
cycles: 3
`;

const SYSTEM = `Route the customer's request to a team.
Reply with one word: billing, shipping, returns or repairs.
`;

const PRODUCTS =
  "kettle lamp printer bicycle blender monitor toaster camera heater speaker drill watch".split(" ");
const REQUESTS = {
  billing: [
    "I was charged twice for the #",
    "Send me the invoice for my #",
    "Can I pay for the # monthly?",
    "My card was declined for the #",
  ],
  shipping: [
    "Where is my #?",
    "When will the # arrive?",
    "Deliver the # to my office instead",
    "The courier lost my #",
  ],
  returns: [
    "I want to send the # back",
    "I changed my mind about the #",
    "Can I exchange the # for another?",
    "I no longer need the #",
  ],
  repairs: [
    "My # stopped working",
    "The # makes a strange noise",
    "Can you fix my #?",
    "A part of the # broke off",
  ],
};

/** Writes the starter's files and gives their paths. It never overwrites one. */
export async function initCampaign(dir: string): Promise<string[]> {
  const rows = PRODUCTS.flatMap((product) =>
    Object.entries(REQUESTS).flatMap(([team, forms]) =>
      forms.map((form) => `${form.replace("#", product)},${team}\n`),
    ),
  );
  const files = [
    [join(dir, "coevo.yaml"), CONFIG],
    [join(dir, "requests.csv"), `prompt,answer\n${rows.join("")}`],
    [join(dir, "harness", "system.md"), SYSTEM],
  ];
  const taken = files.find(([path]) => existsSync(path));
  if (taken) throw new InputError(`${taken[0]} already exists. Give coevo init another folder.`);
  for (const [path, text] of files) await writeWhole(path, text);
  return files.map(([path]) => path);
}
