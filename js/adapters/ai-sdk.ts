// Tools for Vercel's AI SDK. The types are structural, so the SDK is no dependency.

import type { AgentResult, AgentTools } from '../index.js';
import { textOf } from './shared.js';

type Part = { type: 'text'; text: string } | { type: 'file'; mediaType: string; data: { type: 'data'; data: string } };

export interface AiSdkTool {
  description: string;
  /** A Standard Schema that passes everything, since the tool tidies and checks its own input. */
  inputSchema: {
    '~standard': {
      version: 1;
      vendor: string;
      validate(value: unknown): { value: unknown };
      jsonSchema: Record<'input' | 'output', () => Record<string, unknown>>;
    };
  };
  execute(input: unknown, options: { abortSignal?: AbortSignal | undefined }): Promise<AgentResult>;
  toModelOutput(call: {
    output: AgentResult;
  }): { type: 'text' | 'error-text'; value: string } | { type: 'content'; value: Part[] };
}

const toModelOutput: AiSdkTool['toModelOutput'] = ({ output }) => {
  if (output.content.every(({ type }) => type === 'text'))
    return { type: output.isError ? 'error-text' : 'text', value: textOf(output) };
  const toPart = (block: AgentResult['content'][number]): Part =>
    block.type === 'text'
      ? block
      : { type: 'file', mediaType: block.mimeType, data: { type: 'data', data: block.data } };
  return { type: 'content', value: output.content.map(toPart) };
};

/** The `tools` of `generateText` and `streamText`. */
export function aiSdkTools(agent: AgentTools): Record<string, AiSdkTool> {
  const tools = agent.definitions.map(({ name, description, inputSchema }): [string, AiSdkTool] => {
    // The SDK changes the schema that it is given.
    const copy = () => structuredClone(inputSchema);
    const standard = {
      version: 1,
      vendor: 'makaio',
      validate: (value: unknown) => ({ value }),
      jsonSchema: { input: copy, output: copy },
    } as const;
    const execute: AiSdkTool['execute'] = (input, { abortSignal }) => agent.call(name, input, { signal: abortSignal });
    return [name, { description, inputSchema: { '~standard': standard }, execute, toModelOutput }];
  });
  return Object.fromEntries(tools);
}
