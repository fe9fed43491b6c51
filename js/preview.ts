import type { ToolContext } from './context.js';
import { refusal, type ToolResult, toToolError } from './errors.js';
import type { Preview } from './generated.js';
import { start } from './tool.js';
import { toolNamed } from './toolset.js';

/**
 * What a call of a changing tool would do. It changes and holds nothing, and never throws.
 * Pass its token as `constraints.expectedPreview` to commit exactly that change.
 */
export function previewToolCall(name: string, input: unknown, context: ToolContext): Promise<ToolResult<Preview>> {
  const tool = toolNamed(name);
  if (tool) return start(tool, input, context, true);
  const error = toToolError(refusal('VALIDATION_FAILED', 'invalid_input', `No tool is named ${String(name)}.`));
  return Promise.resolve({ success: false, error });
}
