// A result as the model sees it, with each path as it can be passed back.

import { isAbsolute, relative, sep } from 'node:path';
import type { ToolResult } from '../errors.js';
import { formatToolResult, type ToolData } from '../format.js';
import type { FormattedResult } from '../tool.js';
import { ENTRY_MARKS } from '../tools/list-directory.js';
import type { ToolName } from '../toolset.js';
import { failure } from './failure.js';

/** A search or a listing may stop counting here. */
export const MOST_COUNTED = 10_000;

export interface AgentResult {
  content: FormattedResult[];
  isError: boolean;
}

const PATH_KEYS = new Set(['path', 'paths', 'file', 'from', 'source', 'destination']);
const LIST_KEYS = new Set(['entries', 'files', 'matches', 'skipped']);

function relativeTo(cwd: string, path: string): string {
  const rest = path.startsWith(cwd + sep) ? path.slice(cwd.length + 1) : isAbsolute(path) ? relative(cwd, path) : path;
  // A name that a shell would expand is refused unless it is spelled so.
  return /^(?:[~$%]|file:)/i.test(rest) ? `.${sep}${rest}` : rest || '.';
}

function shortenPaths(cwd: string, data: Record<string, unknown>): void {
  for (const key in data) {
    const value = data[key];
    if (LIST_KEYS.has(key) && Array.isArray(value)) for (const item of value) shortenPaths(cwd, item);
    else if (PATH_KEYS.has(key))
      data[key] = Array.isArray(value) ? value.map((path) => relativeTo(cwd, path)) : relativeTo(cwd, value as string);
  }
}

function pageText({
  content,
  offset,
  returnedLines,
  totalLines,
  lineCount = totalLines,
  partialLine,
  invalidBytes,
  next,
  size,
}: ToolData<'read_page'>): string {
  if (size === 0) return '[The file is empty.]';
  if (returnedLines === 0) return `[The file has only ${lineCount} lines.]`;
  const last = offset + returnedLines;
  const onward =
    partialLine && next ? ` Go on with cursor ${next}` : last < lineCount ? ` Go on with start_line ${last + 1}.` : '';
  const invalid = invalidBytes ? ' Invalid bytes are shown as U+FFFD.' : '';
  return `${content.endsWith('\n') ? content : `${content}\n`}[Lines ${offset + 1}-${last} of ${lineCount}.${invalid}${onward}]`;
}

function imageText({ width, height, original, part, parts = 1 }: ToolData<'read_image'>): string {
  const size = `${width}x${height}`;
  if (!original) return size;
  const whole = `${original.width}x${original.height}`;
  if (!part) return `${size}, scaled from ${whole}`;
  return `${size}, part ${part} of ${parts} of ${whole}.${part < parts ? ` Go on with part ${part + 1}.` : ''}`;
}

/** Each folder is followed by what it holds. */
function treeText({ entries, totalCount }: ToolData<'list_directory'>): string {
  const keyed = entries.map(({ path, type }) => [path.replaceAll(sep, '\0'), path + ENTRY_MARKS[type]] as const);
  const lines = keyed.sort(([one], [other]) => (one < other ? -1 : 1)).map(([, line]) => line);
  const total = totalCount < MOST_COUNTED ? totalCount : `at least ${totalCount}`;
  if (entries.length < totalCount) lines.push(`[${entries.length} of ${total} entries. List a subdirectory for more.]`);
  return lines.join('\n') || 'No entries.';
}

/** It changes `result`. */
export function toAnswer(cwd: string, name: ToolName, result: ToolResult<unknown>, isDryRun: boolean): AgentResult {
  if (!result.success) {
    // Only the first line is the tool's own. The rest may quote the file.
    return failure(result.error.message.replace(/^.*/, (line) => line.replaceAll(cwd + sep, '')));
  }
  shortenPaths(cwd, result.data as Record<string, unknown>);
  const content: FormattedResult[] = [];
  if (name === 'read_page') content.push({ type: 'text', text: pageText(result.data as ToolData<'read_page'>) });
  else if (name === 'list_directory')
    content.push({ type: 'text', text: treeText(result.data as ToolData<'list_directory'>) });
  else content.push(formatToolResult(name, result as never));
  if (name === 'read_image') content.push({ type: 'text', text: imageText(result.data as ToolData<'read_image'>) });
  if (isDryRun && content[0]?.type === 'text') content[0].text = `Dry run: nothing was changed.\n${content[0].text}`;
  return { content, isError: false };
}
