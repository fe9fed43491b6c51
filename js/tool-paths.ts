import { resolve } from 'node:path';
import { isRecord } from './context.js';
import { addon } from './native.js';
import { definitionOf } from './tool.js';
import { toolNamed } from './toolset.js';

const EITHER = ['path', 'file_path'];

/** Other vendors' tools, for hosts that gate those too, with the fields that may hold their path. */
const FOREIGN_FIELDS = new Map<string, readonly string[]>([
  ...['read_file', 'write_file', 'create_file', 'Read', 'Write', 'Edit', 'MultiEdit'].map(
    (name) => [name, EITHER] as const,
  ),
  ['NotebookEdit', ['notebook_path']],
  ['Glob', ['path']],
  ['Grep', ['path']],
]);

function textFields(args: unknown): Record<string, string> {
  const entries = Object.entries(isRecord(args) ? args : {});
  return Object.fromEntries(
    entries.flatMap(([key, value]) => (typeof value === 'string' ? [[key, value.toWellFormed()]] : [])),
  );
}

/** The absolute path that a call is about, or `null` for an unknown tool or a call without one. */
export function extractToolFilePath(toolName: string | undefined, args: unknown, cwd: string): string | null {
  const isAboutOnePath = toolNamed(toolName)?.inputSchema.shape.path?.safeParse(undefined).success === false;
  const names = FOREIGN_FIELDS.get(toolName ?? '') ?? (isAboutOnePath ? ['path'] : []);
  const path = names
    .map((name) => isRecord(args) && args[name])
    .find((value) => typeof value === 'string' && value !== '');
  return path === undefined ? null : resolve(cwd, path as string);
}

/** Every absolute path that a call uses, for approval policies. A malformed patch, which changes nothing, has none. */
export function extractToolFilePaths(toolName: string | undefined, args: unknown, cwd: string): string[] {
  const tool = toolNamed(toolName);
  let paths: string[] = [];
  if (tool) {
    const { name, payload: payloadKey = '' } = definitionOf(tool);
    const { [payloadKey]: payload, ...fields } = textFields(args);
    paths = addon.pathsOf(name, JSON.stringify(fields), payload);
  }
  if (paths.length === 0) paths = [extractToolFilePath(toolName, args, cwd) ?? []].flat();
  return [...new Set(paths.map((path) => resolve(cwd, path)))];
}
