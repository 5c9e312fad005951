/** Shorter values are placeholders such as EMPTY, and hiding them would garble ordinary text. */
const SHORTEST = 8;

export function redact(text: string, secrets: (string | undefined)[]): string {
  return secrets.reduce<string>(
    (rest, secret) => (secret && secret.length >= SHORTEST ? rest.replaceAll(secret, "[redacted]") : rest),
    text,
  );
}
