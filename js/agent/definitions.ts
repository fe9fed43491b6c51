// The tools as a model is told of them, and its input as the tools take it.

import { z } from 'zod';
import { isRecord } from '../context.js';
import type { AnyTool } from '../tool.js';

export interface JsonSchema {
  type: 'object';
  properties: Record<string, { type?: string; description?: string; [keyword: string]: unknown }>;
  required?: string[];
  additionalProperties: false;
  [keyword: string]: unknown;
}

export interface ToolDefinition {
  readonly name: string;
  readonly description: string;
  readonly inputSchema: JsonSchema;
  readonly readOnly: boolean;
}

export const DEFAULT_RESULTS = 100;

/** What the agent's tools do that the plain ones do not. */
const DESCRIPTIONS: Record<string, string> = {
  read_page: 'Read a text file of any size, with numbered lines. A long one says where to go on.',
  write_file: 'Create a file, or replace one that you have read. To change part of a file, use edit_file.',
  glob_files: ` Returns ${DEFAULT_RESULTS} by default. Denied files, such as secrets, never show.`,
  grep_files: ` Returns ${DEFAULT_RESULTS} by default. Denied files, such as secrets, never show.`,
};

/** These count from 0, or are always on. */
const HIDDEN_FIELDS: Record<string, string[]> = {
  read_page: ['offset', 'line_numbers'],
  write_file: ['createDirectories'],
};

export function define({ metadata: { name, description, annotations }, inputSchema }: AnyTool): ToolDefinition {
  const { $schema: _, ...schema } = z.toJSONSchema(inputSchema, { io: 'input' });
  const { properties } = schema as JsonSchema;
  for (const key of HIDDEN_FIELDS[name] ?? []) delete properties[key];
  for (const field of Object.values(properties)) {
    // Zod bounds every integer, which costs tokens and which strict schemas reject.
    delete field.minimum;
    delete field.maximum;
    if (field.description)
      field.description = field.description.replace(', absolute or relative to the working directory', '');
  }
  const own = DESCRIPTIONS[name] ?? '';
  return {
    name,
    description: own === '' || own.startsWith(' ') ? description + own : own,
    inputSchema: schema as JsonSchema,
    readOnly: annotations.readOnly === true,
  };
}

/** Drops blank optional fields, and reads a number, a boolean or a list that was sent as a string. */
export function tidy({ inputSchema: { properties, required = [] } }: ToolDefinition, input: unknown): unknown {
  if (!isRecord(input)) return input ?? {};
  const tidied: Record<string, unknown> = {};
  for (const [key, value] of Object.entries(input)) {
    const type = Object.hasOwn(properties, key) ? properties[key]?.type : undefined;
    if (type && (value === null || value === undefined || value === '') && !required.includes(key)) continue;
    tidied[key] = typeof value === 'string' ? fromText(value, type) : value;
  }
  return tidied;
}

function fromText(text: string, type: string | undefined): unknown {
  if (type === 'integer' && /^-?\d+$/.test(text)) return Number(text);
  if (type === 'boolean' && /^(true|false)$/i.test(text)) return text.toLowerCase() === 'true';
  return type === 'array' ? (listIn(text) ?? [text]) : text;
}

/** A list of strings as JSON or Python writes it. Other text in brackets is a glob, such as `[id]`. */
function listIn(text: string): unknown {
  if (!/^\s*\[\s*["'\]]/.test(text)) return undefined;
  try {
    return JSON.parse(text.includes('"') ? text : text.replaceAll("'", '"'));
  } catch {
    return undefined;
  }
}
