/** Gives up on the user's code after `seconds`. It runs in our process, so it cannot be made to stop. */
export async function within<T>(seconds: number, what: string, work: T | Promise<T>): Promise<T> {
  if (!(work instanceof Promise)) return work;
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<never>((_, reject) => {
    timer = setTimeout(reject, 1000 * seconds, new Error(`${what} ran for more than ${seconds} s.`));
  });
  return Promise.race([work, late]).finally(() => clearTimeout(timer));
}
