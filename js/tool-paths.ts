import { resolve } from 'node:path';
import { isRecord } from './context.js';
import { addon } from './native.js';

/** Tools of other vendors, which spell the field either way, are here for hosts that gate those too. */
const EITHER_FIELD = new Set(['read_file', 'write_file', 'create_file', 'Read', 'Write', 'Edit', 'MultiEdit']);
const PATH_FIELD = new Set(['delete_file', 'list_directory', 'edit_file', 'delete_path', 'read_page', 'read_image']);

function filled(args: unknown, fields: string[]): string[] {
  const values = fields.map((field) => (isRecord(args) ? args[field] : undefined));
  return values.filter((value): value is string => typeof value === 'string' && value !== '');
}

/** The absolute path that a call is about, or `null` for an unknown tool or a call without one. */
export function extractToolFilePath(toolName: string, args: unknown, cwd: string): string | null {
  const fields = EITHER_FIELD.has(toolName) ? ['path', 'file_path'] : PATH_FIELD.has(toolName) ? ['path'] : [];
  const [path] = filled(args, fields);
  return path === undefined ? null : resolve(cwd, path);
}

/** The field that names the folder or file that a search or git tool looks in. */
const ROOT_FIELD = new Map([
  ['glob_files', 'cwd'],
  ['grep_files', 'path'],
  ['git_status', 'path'],
  ['git_diff', 'path'],
]);

/** Every absolute path that a call names, for approval policies. A malformed patch, which changes nothing, has none. */
export function extractToolFilePaths(toolName: string, args: unknown, cwd: string): string[] {
  const rootField = ROOT_FIELD.get(toolName);
  let paths: string[];
  if (rootField) paths = [filled(args, [rootField])[0] ?? '.'];
  else if (toolName === 'apply_patch') paths = filled(args, ['patch']).flatMap((patch) => addon.patchPaths(patch));
  else if (toolName === 'move_file') paths = filled(args, ['source', 'destination']);
  else paths = [extractToolFilePath(toolName, args, cwd) ?? []].flat();
  return [...new Set(paths.map((path) => resolve(cwd, path)))];
}
