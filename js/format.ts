import { sep } from 'node:path';
import type { z } from 'zod';
import type { ToolResult } from './errors.js';
import type { FilesystemTools, ToolName } from './toolset.js';

export type ToolData<Name extends ToolName> = z.output<FilesystemTools[Name]['outputSchema']>;

/** A block of content, in the shape that MCP uses. */
export type FormattedResult = { type: 'text'; text: string } | { type: 'image'; mimeType: string; data: string };

type Line = string | false | null | undefined;

const plural = (count: number, one: string, many = `${one}s`): string => `${count} ${count === 1 ? one : many}`;

const more = (shown: number, total: string): string =>
  `[${shown} shown of ${total}. Use offset for more, or narrow the call.]`;

const lineCounts = ({ additions, deletions }: { additions: number; deletions: number }): string =>
  `+${additions} -${deletions}`;

/** Names the folder that all paths share once, and returns a way to leave it out. */
function underSharedFolder(paths: string[]): [heading: Line, shorten: (path: string) => string] {
  let folder = paths.length > 1 ? (paths[0] as string) : '';
  folder = folder.slice(0, folder.lastIndexOf(sep) + 1);
  for (const path of paths) {
    while (!path.startsWith(folder)) folder = folder.slice(0, folder.slice(0, -1).lastIndexOf(sep) + 1);
  }
  return [folder !== '' && `In ${folder}`, (path) => path.slice(folder.length)];
}

function searchNotes({ totalMatches, skipped = [], note }: Omit<ToolData<'glob_files'>, 'paths'>): Line[] {
  return [
    totalMatches === 0 && 'No matches.',
    note,
    ...skipped.map(({ path, reason }) => `[Skipped ${path}: ${reason}]`),
  ];
}

/** As ripgrep prints them: `12:` starts a match, and `13-` a line of context. */
function matchLines(matches: ToolData<'grep_files'>['matches']): Line[] {
  const [heading, shorten] = underSharedFolder(matches.map(({ file }) => file));
  const lines = [heading];
  let shownUpTo = 0;
  for (const [index, { file, line, text, clipped, before = [], after = [] }] of matches.entries()) {
    if (file !== matches[index - 1]?.file) {
      lines.push(shorten(file));
      shownUpTo = 0;
    }
    const next = matches[index + 1];
    const end = Math.min(line + after.length, next?.file === file ? next.line - 1 : Number.POSITIVE_INFINITY);
    for (let number = Math.max(line - before.length, shownUpTo + 1); number <= end; number++) {
      const context = number < line ? before.at(number - line) : after[number - line - 1];
      lines.push(number === line ? `${line}:${text}${clipped ? ' [clipped]' : ''}` : `${number}-${context}`);
    }
    shownUpTo = end;
  }
  return lines;
}

type TextTool = Exclude<ToolName, 'read_image'>;

const FORMATS: { [Name in TextTool]: (data: ToolData<Name>) => Line[] } = {
  read_file: ({ content, size, totalLines, truncated }) => [
    content || (truncated ? '' : size === 0 ? '[The file is empty.]' : '[No text at that offset.]'),
    truncated && `[More follows, of ${totalLines} lines. Use read_page or offset.]`,
  ],
  read_page: ({ content, offset, returnedLines, totalLines, digest, partialLine, next }) => {
    const lines = returnedLines === 0 ? 'No lines' : `Lines ${offset + 1}-${offset + returnedLines}`;
    const onward = next === null ? '' : ` Next cursor: ${next}`;
    return [
      content.replace(/\n$/, '') || undefined,
      `[${lines} of ${totalLines}${partialLine ? ', one in part' : ''}. Digest ${digest}.${onward}]`,
    ];
  },
  list_directory: ({ path: folder, entries, totalCount }) => {
    const start = folder.endsWith(sep) ? folder.length : folder.length + 1;
    const marks = { directory: sep, symlink: ' (link)', other: ' (special)' };
    return [
      totalCount === 0 ? `No entries in ${folder}` : `In ${folder}`,
      ...entries.map(
        ({ path, type, size }) => path.slice(start) + (type === 'file' ? ` ${size ?? '?'}B` : marks[type]),
      ),
      entries.length < totalCount &&
        `[The ${entries.length} shallowest of ${totalCount} entries. List a subdirectory for more.]`,
    ];
  },
  glob_files: (data) => {
    const [heading, shorten] = underSharedFolder(data.paths);
    return [
      heading,
      ...data.paths.map(shorten),
      data.truncated && more(data.paths.length, plural(data.totalMatches, 'path')),
      ...searchNotes(data),
    ];
  },
  grep_files: (data) => {
    const { matches, files, totalMatches, truncated } = data;
    const [heading, shorten] = underSharedFolder(files?.map(({ file }) => file) ?? []);
    const found = files
      ? [heading, ...files.map(({ file, count }) => `${shorten(file)}: ${count}`)]
      : matchLines(matches);
    const total = `${files ? 'the files with ' : ''}${plural(totalMatches, 'match', 'matches')}`;
    return [...found, truncated && more((files ?? matches).length, total), ...searchNotes(data)];
  },
  git_status: ({ branch, head, entries, totalCount, truncated }) => [
    `${branch === null ? 'Detached' : `On ${branch}`}, ${head === null ? 'with no commit yet' : `at ${head.slice(0, 12)}`}`,
    totalCount === 0 && 'No changes.',
    ...entries.map(({ area, kind, path }) => (area === 'untracked' ? `${area}: ${path}` : `${area} ${kind}: ${path}`)),
    truncated && more(entries.length, plural(totalCount, 'entry', 'entries')),
  ],
  git_diff: ({ files, totalFiles, truncated }) => [
    totalFiles === 0 && 'No changes.',
    ...files.map(
      (file) => file.patch?.slice(0, -1) ?? `${file.path}: ${file.kind === 'text' ? lineCounts(file) : file.kind}`,
    ),
    truncated &&
      `[${files.length} of ${plural(totalFiles, 'file')}, some perhaps without their patch. Pass a path or an offset.]`,
  ],
  write_file: ({ path, bytesWritten, created }) => [
    `${created ? 'Created' : 'Wrote'} ${path}: ${plural(bytesWritten, 'byte')}`,
  ],
  edit_file: ({ path, replacements, matchedVia, startLine, diff, digest }) => [
    `${path}: ${plural(replacements, 'replacement')} from line ${startLine}${matchedVia === 'exact' ? '' : ', ignoring whitespace'}. Digest ${digest}.`,
    diff === '' ? 'The text is unchanged.' : diff?.slice(diff.indexOf('\n@@') + 1, -1),
  ],
  apply_patch: ({ files, truncated }) => [
    ...files.map((file) => `${file.action} ${file.from ? `${file.from} to ` : ''}${file.path} ${lineCounts(file)}`),
    truncated && '[And more files.]',
  ],
  move_file: ({ source, destination }) => [`Moved ${source} to ${destination}`],
  delete_file: ({ path }) => [`Deleted ${path}`],
  delete_path: ({ path, files, directories }) => [
    `Deletion of ${path}: ${plural(files, 'file')} and ${plural(directories, 'directory', 'directories')}`,
  ],
};

/** A tool's result as the compact text, or the image, that a model should see. */
export function formatToolResult<Name extends ToolName>(
  name: Name,
  result: ToolResult<ToolData<Name>>,
): FormattedResult {
  if (!result.success) return { type: 'text', text: `Error ${result.error.code}: ${result.error.message}` };
  if (name === 'read_image') {
    const { mimeType, data } = result.data as ToolData<'read_image'>;
    return { type: 'image', mimeType, data };
  }
  if (!Object.hasOwn(FORMATS, name)) throw new TypeError(`No tool is named ${String(name)}.`);
  const lines = FORMATS[name as TextTool](result.data as never);
  return { type: 'text', text: lines.filter((line) => typeof line === 'string').join('\n') };
}
