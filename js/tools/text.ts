// Pieces of the text that a model sees.

import { isAbsolute, sep } from 'node:path';
import type { Operations } from '../generated.js';

export type Line = string | false | null | undefined;

export const plural = (count: number, one: string, many = `${one}s`): string => `${count} ${count === 1 ? one : many}`;

export const more = (shown: number, total: string): string =>
  `[${shown} shown of ${total}. Use offset for more, or narrow the call.]`;

export const atLeast = ({ totalIsLowerBound }: Summary): string => (totalIsLowerBound ? 'at least ' : '');

export const lineCounts = ({ additions, deletions }: { additions: number; deletions: number }): string =>
  `+${additions} -${deletions}`;

/** Names the folder that all absolute paths share once, and returns a way to leave it out. */
export function underSharedFolder(paths: string[]): [heading: Line, shorten: (path: string) => string] {
  let folder = paths.length > 1 && isAbsolute(paths[0] as string) ? (paths[0] as string) : '';
  folder = folder.slice(0, folder.lastIndexOf(sep) + 1);
  for (const path of paths) {
    while (!path.startsWith(folder)) folder = folder.slice(0, folder.slice(0, -1).lastIndexOf(sep) + 1);
  }
  return [folder !== '' && `In ${folder}`, (path) => path.slice(folder.length)];
}

type Summary = Omit<Operations['glob_files']['output'], 'paths'>;

export function omissionNotes({ skipped = [], note }: Pick<Summary, 'skipped' | 'note'>): Line[] {
  return [note, ...skipped.map(({ path, reason }) => `[Skipped ${path}: ${reason}]`)];
}

export const searchNotes = (summary: Summary): Line[] => [
  summary.totalMatches === 0 && 'No matches.',
  ...omissionNotes(summary),
];
