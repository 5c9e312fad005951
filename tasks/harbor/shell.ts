/** Runs commands in a sandbox, through a bash that is its first process and reads them from us. */
import { randomUUID } from "node:crypto";
import { type Child, type StartOptions, startProgram, timerMs } from "../../core/process.ts";

export const BASH = ["bash", "--norc", "--noprofile"];
/** Characters from each end of a command's output. */
const KEPT = 8000;
const PATIENCE = 60;
/** Ends every other process of the sandbox. The test keeps it from ever running outside one. */
const END_ALL = "{ [ $$ = 1 ] || [ $PPID = 1 ]; } && kill -KILL -1";

export const quote = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;

export interface Ran {
  output: string;
  /** Missing if it was cut short. */
  exitCode?: number;
}

export class Shell {
  /** False once the sandbox has ended. */
  alive = true;
  readonly #child: Child;
  #errors = "";
  #head = "";
  #tail = "";
  #length = 0;
  #onOutput = (): void => {};

  private constructor(command: string[], options: StartOptions) {
    this.#child = startProgram(command, options);
    this.#child.stderr.setEncoding("utf8").on("data", (text) => {
      this.#errors = (this.#errors + text).slice(-2000);
    });
    this.#child.stdout.setEncoding("utf8").on("data", (text: string) => {
      this.#head += text.slice(0, KEPT - this.#head.length);
      this.#tail = this.#tail.slice(-3 * KEPT) + text;
      this.#length += text.length;
      this.#onOutput();
    });
    void this.#child.ended.then(({ failure = "" }) => {
      this.#errors += failure;
      this.alive = false;
      this.#onOutput();
    });
  }

  /** `command` starts BASH in a sandbox, where `setup` runs first. */
  static async open(command: string[], options: StartOptions, setup: string): Promise<Shell> {
    const shell = new Shell(command, options);
    // With job control, commands start with SIGINT not ignored, as in a terminal.
    const { exitCode } = await shell.#send((report) => `set -m\n${setup}\n${report}`, PATIENCE);
    if (exitCode !== undefined) return shell;
    await shell.close();
    throw new Error(`${command[0]} did not start: ${shell.#errors.trim()}`);
  }

  /** Past its time, every process in the sandbox is ended. */
  async run(script: string, seconds: number, variables: Record<string, string> = {}): Promise<Ran> {
    const words = Object.entries(variables).map(([name, value]) => `${name}=${quote(value)}`);
    const line = `${[...words, ...BASH].join(" ")} -c ${quote(script)} 2>&1`;
    const ran = await this.#send((report) => `( ${line}; ${report} ) </dev/null &`, seconds);
    if (ran.exitCode === undefined) await this.endProcesses();
    return ran;
  }

  async endProcesses(): Promise<void> {
    const { exitCode } = await this.#send((report) => `${END_ALL}; ${report}`, PATIENCE);
    if (exitCode === undefined) await this.close();
  }

  /** Returns once the sandbox has ended. */
  close(): Promise<void> {
    return this.#child.close(PATIENCE / 10);
  }

  /** What background processes wrote since the last command comes with this one, as in a terminal. */
  #send(lineWith: (report: string) => string, seconds: number): Promise<Ran> {
    const mark = randomUUID();
    const ending = new RegExp(`${mark} (\\d+)\\n`);
    return new Promise((resolve) => {
      const finish = (found: RegExpExecArray | null): void => {
        clearTimeout(timer);
        this.#onOutput = () => {};
        const tail = this.#tail.slice(0, found?.index);
        const length = this.#length - this.#tail.length + tail.length;
        const gap = `\n[${length - 2 * KEPT} characters left out]\n`;
        const output = length <= 2 * KEPT ? tail : this.#head + gap + tail.slice(-KEPT);
        [this.#head, this.#tail, this.#length] = ["", "", 0];
        resolve({ output, exitCode: found ? Number(found[1]) : undefined });
      };
      const timer = setTimeout(() => finish(null), timerMs(seconds));
      this.#onOutput = () => {
        const found = ending.exec(this.#tail);
        if (found || !this.alive) finish(found);
      };
      this.#child.stdin.write(`${lineWith(`echo "${mark} $?"`)}\n`);
      this.#onOutput();
    });
  }
}
