/** Writes a small model with random weights into the folder that is named. */
import { writeFolder } from "../../core/files.ts";
import { tinyFiles } from "../../tests/support/tiny-model.ts";

await writeFolder(process.argv[2], tinyFiles());
