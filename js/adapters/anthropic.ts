// Tools for the Anthropic SDK's runner. The types are structural, so the SDK is no dependency.

import { failure } from '../agent/failure.js';
import type { AgentResult, AgentTools, JsonSchema } from '../index.js';
import { textOf, updateFile } from './shared.js';

type MediaType = 'image/png' | 'image/jpeg' | 'image/gif' | 'image/webp';
type Block =
  { type: 'text'; text: string } | { type: 'image'; source: { type: 'base64'; media_type: MediaType; data: string } };

interface Runnable {
  parse(input: unknown): unknown;
  /** A refusal is thrown, which the runner reports as an error result. */
  run(input: unknown, context?: { signal?: AbortSignal | null | undefined }): Promise<Block[]>;
}

export type AnthropicTool = Runnable & { type: 'custom'; name: string; description: string; input_schema: JsonSchema };
export type TextEditor = Runnable & { type: 'text_editor_20250728'; name: 'str_replace_based_edit_tool' };

function runnable(call: (input: unknown, signal: AbortSignal | undefined) => Promise<AgentResult>): Runnable {
  return {
    parse: (input) => input,
    async run(input, context) {
      const result = await call(input, context?.signal ?? undefined);
      if (result.isError) throw new Error(textOf(result));
      return result.content.map((block) =>
        block.type === 'text'
          ? block
          : { type: 'image', source: { type: 'base64', media_type: block.mimeType as MediaType, data: block.data } },
      );
    },
  };
}

export function anthropicTools(agent: AgentTools): AnthropicTool[] {
  return agent.definitions.map(({ name, description, inputSchema }) => ({
    type: 'custom',
    name,
    description,
    input_schema: inputSchema,
    ...runnable((input, signal) => agent.call(name, input, { signal })),
  }));
}

interface Command {
  command?: string;
  path: string;
  view_range?: [number, number] | null;
  file_text?: string;
  old_str?: string;
  new_str?: string | null;
  insert_line?: number;
  insert_text?: string;
}

async function view(
  agent: AgentTools,
  { path, view_range }: Command,
  signal: AbortSignal | undefined,
): Promise<AgentResult> {
  if (/\.(?:png|jpe?g|gif|webp)$/i.test(path)) return agent.call('read_image', { path }, { signal });
  const [first = 1, last = -1] = view_range ?? [];
  const page = await agent.call(
    'read_page',
    { path, start_line: first, limit: last === -1 ? null : last - first + 1 },
    { signal },
  );
  const listing = page.isError && (await agent.call('list_directory', { path }, { signal }));
  return listing && !listing.isError ? listing : page;
}

async function edit(agent: AgentTools, input: Command, signal: AbortSignal | undefined): Promise<AgentResult> {
  const { command, path, file_text, old_str, new_str, insert_line, insert_text } = input;
  if (command === 'view') return view(agent, input, signal);
  if (command === 'create') return agent.call('write_file', { path, content: file_text }, { signal });
  if (command === 'str_replace') {
    // No new_str means a deletion, so the new text under another name must not pass for none.
    const isStray = ([key, value]: [string, unknown]) => !['command', 'path', 'old_str'].includes(key) && value;
    const [stray] = (typeof new_str !== 'string' && Object.entries(input).find(isStray)) || [];
    if (stray) return failure(`str_replace takes the new text in new_str, not in ${stray}.`);
    return agent.call('edit_file', { path, old_string: old_str, new_string: new_str ?? '' }, { signal });
  }
  if (command !== 'insert') return failure('command must be view, create, str_replace or insert.');
  if (!Number.isInteger(insert_line) || typeof insert_text !== 'string')
    return failure('insert needs insert_line and insert_text.');
  const added = insert_text
    .replace(/\r?\n$/, '')
    .split(/\r?\n/)
    .map((line) => `+${line}`);
  return updateFile(
    agent,
    path,
    [`@@ -${insert_line},0 +${Number(insert_line) + 1},${added.length} @@`, ...added].join('\n'),
    null,
    signal,
  );
}

/** The editor that Claude is trained on, over the agent's tools. */
export function textEditor(agent: AgentTools): TextEditor {
  return {
    type: 'text_editor_20250728',
    name: 'str_replace_based_edit_tool',
    ...runnable((input, signal) => edit(agent, input as Command, signal)),
  };
}
