import { resolve } from 'node:path';
import type { Settings } from './generated.js';
import { addon } from './native.js';
import { absolute, isPath } from './strings.js';

export const FILE_ACCESS_RULES_KEY = 'fileAccessRules';

/** Secrets that the `.makaioignore` provider denies unless a rule file says otherwise. */
export const DEFAULT_DENIED_PATTERNS: readonly string[] = Object.freeze(addon.defaultDeniedPatterns());

export interface FileAccessRules {
  /** When present, replaces `constraints.allowedDirectories`. */
  readonly allowedDirectories?: readonly string[] | undefined;
  isDenied(absolutePath: string): boolean;
}

export type FileAccessRuleProvider = <List extends readonly string[] = string[]>(
  cwd: string,
  allowedDirectories?: List,
) => Promise<{ allowedDirectories?: List; isDenied(absolutePath: string): boolean }>;

type NativeRules = NonNullable<Settings['scope']['rules']>;

/** Keyed by the function, so a copy of a rules object stays native and a wrapped `isDenied` does not. */
const nativeRules = new WeakMap<object, NativeRules>();

/** A JS predicate may wrap any provider's, so tools must change none of these while one is in force. */
export const globalRuleFiles = new Set<string>();

export function nativeRulesOf(rules: FileAccessRules): NativeRules | undefined {
  return nativeRules.get(rules.isDenied);
}

/** Denies the default patterns, then applies the global file and each `.makaioignore` from the root down. */
export function createMakaioIgnoreProvider(options: { globalIgnorePath?: string | null } = {}): FileAccessRuleProvider {
  const { globalIgnorePath = null } = options;
  if (globalIgnorePath !== null && !isPath(globalIgnorePath)) {
    throw new TypeError('globalIgnorePath must be a path or null.');
  }
  const globalPath = globalIgnorePath === null ? undefined : resolve(globalIgnorePath);
  if (globalPath) globalRuleFiles.add(globalPath);

  return async (cwd, allowedDirectories) => {
    const config = { cwd: absolute(cwd), globalPath };
    let loaded: InstanceType<typeof addon.DenyRules> | undefined;
    const isDenied = (path: string): boolean => {
      try {
        loaded ??= new addon.DenyRules(JSON.stringify(config));
        return !isPath(path) || loaded.denies(path);
      } catch {
        return true;
      }
    };
    nativeRules.set(isDenied, config);
    return allowedDirectories === undefined ? { isDenied } : { allowedDirectories, isDenied };
  };
}
