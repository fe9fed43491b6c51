import type { AnyTool } from './tool.js';
import { applyPatch } from './tools/apply-patch.js';
import { deleteFile } from './tools/delete-file.js';
import { deletePath } from './tools/delete-path.js';
import { editFile } from './tools/edit-file.js';
import { findFiles } from './tools/find-files.js';
import { gitDiff } from './tools/git-diff.js';
import { gitStatus } from './tools/git-status.js';
import { globFiles } from './tools/glob-files.js';
import { grepFiles } from './tools/grep-files.js';
import { listDirectory } from './tools/list-directory.js';
import { moveFile } from './tools/move-file.js';
import { readFile } from './tools/read-file.js';
import { readImage } from './tools/read-image.js';
import { readPage } from './tools/read-page.js';
import { replaceInFiles } from './tools/replace-in-files.js';
import { writeFile } from './tools/write-file.js';

/** The build puts the package's version here. */
declare const PACKAGE_VERSION: string;

const readOnlyTools = {
  read_file: readFile,
  read_page: readPage,
  read_image: readImage,
  list_directory: listDirectory,
  glob_files: globFiles,
  grep_files: grepFiles,
  find_files: findFiles,
  git_status: gitStatus,
  git_diff: gitDiff,
};
const allTools = {
  ...readOnlyTools,
  write_file: writeFile,
  edit_file: editFile,
  apply_patch: applyPatch,
  replace_in_files: replaceInFiles,
  move_file: moveFile,
  delete_file: deleteFile,
  delete_path: deletePath,
};

export type FilesystemTools = typeof allTools;
export type ToolName = keyof FilesystemTools;

export function toolNamed(name: unknown): AnyTool | undefined {
  return typeof name === 'string' && Object.hasOwn(allTools, name) ? allTools[name as ToolName] : undefined;
}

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
