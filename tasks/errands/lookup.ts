/** Multi-hop look-up: follow one to three records of a staff directory to a fact. */
import { z } from "zod";
import { shuffled } from "../../core/random.ts";
import type { Session } from "../environment.ts";
import { final, tool, toolbox } from "../tools.ts";
import { type Family, pick } from "./family.ts";

const NAMES = `Anna Omar Lena Ravi Maria Tom Sara Ivan Nina Paul Emma Hugo Rosa Ken Julia Ali Clara Ben
  Maya Leo Iris Sam Nora Max Eva Dan Lucy Amir Grace Oscar Helen Felix Alice Peter Laura Simon Diana
  Victor Ruth Adam Irene Carl Olga Mark Tina Noah Vera Luis Kate Eric Zoe Frank`.split(/\s+/);
const FACTS: Record<string, string[]> = {
  city: "Paris Tokyo Lima Cairo Oslo Delhi Rome Sydney Dublin Toronto Madrid Seoul".split(" "),
  pet: "cat dog rabbit parrot turtle horse goat snake mouse duck frog fish".split(" "),
  sport: "tennis golf soccer hockey rugby boxing skiing cricket cycling swimming".split(" "),
};
const RELATIONS = ["boss", "friend"];
const ASKS = ["What is", "Tell me", "Find", "Report"];
const PEOPLE = 8;

export const lookup: Family = (random, level) => {
  const names = pick(NAMES, PEOPLE, random);
  const records = new Map(
    names.map((name) => {
      const others = pick(
        names.filter((other) => other !== name),
        RELATIONS.length,
        random,
      );
      const fields = [
        ...RELATIONS.map((relation, i) => [relation, others[i]]),
        ...Object.entries(FACTS).map(([fact, values]) => [fact, ...pick(values, 1, random)]),
      ];
      return [name, Object.fromEntries(shuffled(fields, random)) as Record<string, string>];
    }),
  );
  const field = (name: string, key: string): string => records.get(name)?.[key] as string;
  const hops = Array.from({ length: level - 1 }, () => pick(RELATIONS, 1, random)[0]);
  const chain = [names[0]];
  for (const hop of hops) chain.push(field(chain[chain.length - 1], hop));
  const [fact] = pick(Object.keys(FACTS), 1, random);

  function start(): Session {
    const seen = new Set<string>();
    let given = "";
    const read = tool(
      "lookup",
      "show the record of one person",
      z.object({ name: z.string() }),
      ({ name }) => {
        const record = records.get(name);
        if (!record) return { text: "No such person.", error: true };
        seen.add(name);
        return {
          text: Object.entries(record)
            .map(([key, value]) => `${key}: ${value}`)
            .join("\n"),
        };
      },
    );
    const answer = tool(
      "answer",
      "give the answer in one word, and finish",
      z.object({ word: z.string() }),
      ({ word }) => {
        given = word;
        return { text: "Noted." };
      },
    );
    return {
      ...toolbox([read, final(answer)]),
      verify() {
        const followed = chain.filter((name) => seen.has(name)).length / chain.length;
        const right = given.toLowerCase() === field(chain[chain.length - 1], fact).toLowerCase();
        // A right word without the records that prove it is a guess.
        if (right && followed === 1) return { reward: 1, success: true };
        const reward = 0.4 * followed + (followed > 0 && FACTS[fact].includes(given) ? 0.1 : 0);
        return {
          reward,
          success: false,
          feedback: followed < 1 ? "A record was not read." : "The answer is wrong.",
        };
      },
    };
  }
  return {
    prompt: `${pick(ASKS, 1, random)} ${[names[0], ...hops].join("'s ")}'s ${fact}.`.replace(
      /^(What.*)\.$/,
      "$1?",
    ),
    start,
  };
};
