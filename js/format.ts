import type { z } from 'zod';
import type { ToolResult } from './errors.js';
import { definitionOf, type FormattedResult } from './tool.js';
import { type FilesystemTools, type ToolName, toolNamed } from './toolset.js';

export type ToolData<Name extends ToolName> = z.output<FilesystemTools[Name]['outputSchema']>;

/** A tool's result as the compact text, or the image, that a model should see. */
export function formatToolResult<Name extends ToolName>(
  name: Name,
  result: ToolResult<ToolData<Name>>,
): FormattedResult {
  if (!result.success) return { type: 'text', text: `Error ${result.error.code}: ${result.error.message}` };
  const tool = toolNamed(name);
  if (!tool) throw new TypeError(`No tool is named ${String(name)}.`);
  const shown = definitionOf(tool).format(result.data);
  if (!Array.isArray(shown)) return shown;
  return { type: 'text', text: shown.filter((line) => typeof line === 'string').join('\n') };
}
