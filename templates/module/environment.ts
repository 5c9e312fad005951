import { defineEnvironment, final, tool, z } from "coevo";

/** The columns of tasks.csv, besides the prompt. */
interface Order {
  product: string;
  status: string;
}

export default defineEnvironment<Order>({
  // Called for each episode, so no two share this state.
  start(task) {
    let status: string | undefined;
    const setStatus = tool(
      "set_status",
      "change the status of the order for a product",
      z.object({ product: z.string(), status: z.enum(["cancelled", "urgent", "paused"]) }),
      (args) => {
        if (args.product !== task.product) return { text: `No order for ${args.product}.`, error: true };
        status = args.status;
        return "Done.";
      },
    );
    return {
      // A call of a final tool that succeeds ends the episode.
      tools: [final(setStatus)],
      verify() {
        if (status === task.status) return 1;
        if (status) return { reward: 0.3, feedback: `The status should be ${task.status}.` };
        return { reward: 0, feedback: "The order was not changed." };
      },
    };
  },
});
