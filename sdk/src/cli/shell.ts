/** A command's surroundings. */
export interface Shell {
  cwd: string;
  env: Record<string, string | undefined>;
  print(text: string): void;
  warn(text: string): void;
}
