import { deleteFile, listDirectory, readFile, writeFile } from './tools/original.js';

/** The build puts the package's version here. */
declare const PACKAGE_VERSION: string;

const readOnlyTools = { read_file: readFile, list_directory: listDirectory };
const allTools = { ...readOnlyTools, write_file: writeFile, delete_file: deleteFile };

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
    if (!known.includes(name)) throw new TypeError(`No tool is named ${String(name)}. The tools are ${known.join(', ')}.`);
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
