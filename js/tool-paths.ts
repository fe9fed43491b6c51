import { resolve } from 'node:path';
import { isRecord } from './context.js';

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
