import { createRequire } from 'node:module';
import type { Operations } from './generated.js';

/** Hears when a call settles, or a warning. Given paths, it answers with a `0` or `1` for each. */
export type Listener = (id: number, news: string[] | string | null) => string | undefined;

/** See `src/node/values.rs`. */
export type Reply = [
  json: string,
  heapCost: number,
  blocks: string[],
  numbers: Uint32Array | null,
  bytes: Buffer | null,
];

/** A failure resolves to the error's JSON. */
type NativeOperation = (
  id: number,
  input: string,
  settings: string,
  payload?: string | Uint8Array,
) => Promise<Reply | string>;

interface Addon {
  connect(
    listener: Listener,
    hasExternalStrings: boolean,
  ): Record<keyof Operations, NativeOperation> & {
    atOnce: Partial<Record<keyof Operations, (input: string, settings: string) => Reply | null>>;
    abort(id: number): void;
    hold(isHeld: boolean): void;
  };
  DenyRules: new (config: string) => { denies(path: string): boolean };
  defaultDeniedPatterns(): string[];
  pathsOf(name: keyof Operations, fields: string, payload: string | undefined): string[];
  finishChanges(): void;
}

export const require: NodeJS.Require = createRequire(import.meta.url);

const ABIS: Partial<Record<NodeJS.Platform, string[]>> = { linux: ['-gnu', '-musl'], win32: ['-msvc'] };

/** Prefers a binary built from source beside this file to the prebuilt package for this platform. */
function load(): Addon {
  const platform = `${process.platform}-${process.arch}`;
  const packages = (ABIS[process.platform] ?? ['']).map((abi) => `@makaio/tools-filesystem-${platform}${abi}`);
  const failures: Error[] = [];
  for (const candidate of [`./tools-filesystem.${platform}.node`, ...packages]) {
    try {
      return require(candidate) as Addon;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'MODULE_NOT_FOUND') failures.push(error as Error);
    }
  }
  const cause = failures[0];
  const why = cause
    ? `its binary did not load: ${cause.message}. Reinstall it on this machine`
    : `${packages.join(' or ')} is not installed. Reinstall on this machine without --omit=optional`;
  throw new Error(
    `@makaio/tools-filesystem cannot start on ${platform}: ${why}, or build it from source with "npm run build".`,
    { cause },
  );
}

export const addon: Addon = load();
