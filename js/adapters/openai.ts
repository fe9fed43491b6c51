// Tools for the OpenAI Agents SDK. The types are structural, so the SDK is no dependency.

import { failure } from '../agent/failure.js';
import type { AgentResult, AgentTools, JsonSchema } from '../index.js';
import { textOf, updateFile } from './shared.js';

type Output = { type: 'text'; text: string } | { type: 'image'; image: string };

export interface OpenAiTool {
  type: 'function';
  name: string;
  description: string;
  parameters: { type: 'object'; properties: Record<string, object>; required: string[]; additionalProperties: false };
  strict: true;
  invoke(context: unknown, input: string, details?: { signal?: AbortSignal | undefined }): Promise<string | Output[]>;
  needsApproval(): Promise<boolean>;
  isEnabled(): Promise<boolean>;
}

/** In strict mode every field is required, so an optional one must take `null`. */
function toStrict({ properties, required = [] }: JsonSchema): OpenAiTool['parameters'] {
  const fields = Object.entries(properties).map(([key, { description, default: _, ...field }]) => [
    key,
    required.includes(key) ? { description, ...field } : { description, anyOf: [field, { type: 'null' }] },
  ]);
  return {
    type: 'object',
    properties: Object.fromEntries(fields),
    required: Object.keys(properties),
    additionalProperties: false,
  };
}

function toOutput(result: AgentResult): string | Output[] {
  if (result.content.every(({ type }) => type === 'text')) return `${result.isError ? 'Error: ' : ''}${textOf(result)}`;
  return result.content.map((block) =>
    block.type === 'text' ? block : { type: 'image', image: `data:${block.mimeType};base64,${block.data}` },
  );
}

export function openAiTools(agent: AgentTools): OpenAiTool[] {
  return agent.definitions.map(({ name, description, inputSchema }) => ({
    type: 'function',
    name,
    description,
    parameters: toStrict(inputSchema),
    strict: true,
    async invoke(_, json, details) {
      let input: unknown;
      try {
        input = JSON.parse(json);
      } catch {
        return toOutput(failure('The input is not JSON.'));
      }
      return toOutput(await agent.call(name, input, { signal: details?.signal }));
    },
    needsApproval: async () => false,
    isEnabled: async () => true,
  }));
}

type Outcome = Promise<{ status: 'completed' | 'failed'; output: string }>;

export interface PatchEditor {
  createFile(operation: { path: string; diff: string }): Outcome;
  updateFile(operation: { path: string; diff: string; moveTo?: string | null | undefined }): Outcome;
  deleteFile(operation: { path: string }): Outcome;
}

/** The SDK's own reader stops at this marker, so models send it. */
const withoutEnd = (diff: string): string => diff.replace(/^\*\*\* End Patch\s*$(?![\s\S])/m, '');

async function toOutcome(call: AgentResult | Promise<AgentResult>): Outcome {
  const result = await call;
  return { status: result.isError ? 'failed' : 'completed', output: textOf(result) };
}

/** The `Editor` behind the SDK's `applyPatchTool`. */
export function applyPatchEditor(agent: AgentTools): PatchEditor {
  return {
    createFile({ path, diff }) {
      const body = withoutEnd(diff);
      const lines = body === '' ? [] : body.replace(/\r?\n$/, '').split(/\r?\n/);
      if (!lines.every((line) => line.startsWith('+')))
        return toOutcome(failure('Each line of a new file must start with +.'));
      return toOutcome(agent.call('write_file', { path, content: lines.map((line) => line.slice(1)).join('\n') }));
    },
    updateFile: ({ path, diff, moveTo }) => toOutcome(updateFile(agent, path, withoutEnd(diff), moveTo)),
    deleteFile: ({ path }) => toOutcome(agent.call('delete_path', { path })),
  };
}
