import { applyPatch, deletePath, editFile, moveFile } from './tools/change.js';
import { gitDiff, gitStatus } from './tools/git.js';
import { deleteFile, listDirectory, readFile, writeFile } from './tools/original.js';
import { readImage, readPage } from './tools/read.js';
import { globFiles, grepFiles } from './tools/search.js';

/** The build puts the package's version here. */
declare const PACKAGE_VERSION: string;

const readOnlyTools = {
  read_file: readFile,
  read_page: readPage,
  read_image: readImage,
  list_directory: listDirectory,
  glob_files: globFiles,
  grep_files: grepFiles,
  git_status: gitStatus,
  git_diff: gitDiff,
};
const allTools = {
  ...readOnlyTools,
  write_file: writeFile,
  edit_file: editFile,
  apply_patch: applyPatch,
  move_file: moveFile,
  delete_file: deleteFile,
  delete_path: deletePath,
};

export type FilesystemTools = typeof allTools;
export type ToolName = keyof FilesystemTools;

export interface Toolset<Name extends ToolName = ToolName> {
  readonly metadata: { readonly name: string; readonly description: string; readonly version: string };
  readonly tools: Pick<FilesystemTools, Name>;
}

function toolset<Tools>(name: string, description: string, tools: Tools) {
  return { metadata: { name, description, version: PACKAGE_VERSION }, tools };
}

/** A toolset of just the named tools. */
export function createFilesystemToolset<const Name extends ToolName = ToolName>(
  options: { tools?: readonly Name[] } = {},
): Toolset<Name> {
  const known = Object.keys(allTools) as Name[];
  const { tools: names = known } = options;
  if (!Array.isArray(names)) throw new TypeError('tools must be a list of tool names.');
  const tools = {} as Pick<FilesystemTools, Name>;
  for (const name of names as Name[]) {
    if (!known.includes(name))
      throw new TypeError(`No tool is named ${String(name)}. The tools are ${known.join(', ')}.`);
    tools[name] = allTools[name];
  }
  return toolset('filesystem', 'Read, search and change files within the allowed directories', tools);
}

export const filesystemToolset: Toolset = createFilesystemToolset();

export const readOnlyFilesystemToolset: Toolset<keyof typeof readOnlyTools> = toolset(
  'filesystem-read-only',
  'Read and search files within the allowed directories',
  { ...readOnlyTools },
);
