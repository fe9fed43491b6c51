import { z } from 'zod';
import type { Agreeing, Disagreement } from './agreement.js';
import { call, type Request } from './channel.js';
import { isRecord, readContext, type ToolContext } from './context.js';
import { refusal, type ToolResult, toToolError } from './errors.js';
import type { Operations } from './generated.js';
import { requireWellFormed } from './strings.js';
import type { Line } from './tools/text.js';

export interface ToolMetadata<Name extends string = string> {
  readonly name: Name;
  readonly description: string;
  readonly annotations: { readonly readOnly?: boolean; readonly destructive?: boolean };
}

export interface Tool<Name extends string, Input extends z.ZodType, Output extends z.ZodType> {
  readonly metadata: ToolMetadata<Name>;
  readonly inputSchema: Input;
  readonly outputSchema: Output;
  /** Never throws or rejects. */
  execute(input: z.input<Input>, context: ToolContext): Promise<ToolResult<z.output<Output>>>;
}

/** A block of content, in the shape that MCP uses. */
export type FormattedResult = { type: 'text'; text: string } | { type: 'image'; mimeType: string; data: string };

interface Definition<Name extends keyof Operations, Input extends z.ZodObject, Output extends z.ZodType> {
  name: Name;
  description: string;
  effect: 'readOnly' | 'destructive';
  /** Schemas are built on first use, since building them all would take longer than the rest of the import. */
  input(): Input;
  output(): Output;
  /** The field that may be large. */
  payload?: keyof z.output<Input> & string;
  assemble?: Request<z.output<Output>>['assemble'];
  /** What a model should see of a result. */
  format(data: z.output<Output>): Line[] | FormattedResult;
}

const MOST_ISSUES_SHOWN = 5;

/** Their schemas are those of the TypeScript toolset, to the letter. */
const ORIGINAL_TOOLS: ReadonlySet<string> = new Set(['read_file', 'write_file', 'list_directory', 'delete_file']);

/** Models send `null` or `""` for a field that they leave out, and a registry parses the input before we see it. */
function withBlanksAsAbsent<Input extends z.ZodObject>(schema: Input): Input {
  const dropBlank = (value: unknown) => (value === null || value === '' ? undefined : value);
  const fields = Object.entries(schema.shape).map(([key, field]) => {
    if (!(field instanceof z.ZodOptional)) return [key, field];
    return [
      key,
      z
        .preprocess(dropBlank, z.optional(field.unwrap()))
        .optional()
        .describe(field.description ?? ''),
    ];
  });
  return z.strictObject(Object.fromEntries(fields)) as unknown as Input;
}

function parse(name: string, schema: z.ZodObject, input: unknown): Record<string, unknown> {
  let parsed = schema.safeParse(input);
  if (!parsed.success && isRecord(input)) {
    // Models send null for an optional field that they leave out.
    const isAbsent = (key: string) => input[key] === null && Object.hasOwn(schema.shape, key);
    parsed = schema.safeParse(Object.fromEntries(Object.entries(input).filter(([key]) => !isAbsent(key))));
  }
  if (parsed.success) return parsed.data;
  const issues = parsed.error.issues.slice(0, MOST_ISSUES_SHOWN).map(({ path, message, code }) => {
    const known = code === 'unrecognized_keys' ? ` (the keys are ${Object.keys(schema.shape).join(', ')})` : '';
    return `${path.join('.') || 'input'}: ${message.slice(0, 200)}${known}`;
  });
  throw refusal('VALIDATION_FAILED', 'invalid_input', `Invalid input for ${name}. ${issues.join('; ')}.`);
}

export type AnyTool = Tool<string, z.ZodObject, z.ZodType>;

type AnyDefinition = Definition<keyof Operations, z.ZodObject, z.ZodType>;

const definitions = new WeakMap<object, AnyDefinition>();

export function definitionOf(tool: AnyTool): AnyDefinition {
  return definitions.get(tool) as AnyDefinition;
}

/** Checks the input and the context, and starts the call. It never throws or rejects. */
export function start<Data>(
  tool: AnyTool,
  unparsed: unknown,
  context: unknown,
  isPreview: boolean,
): Promise<ToolResult<Data>> {
  try {
    const { name, effect, payload: payloadKey, assemble } = definitionOf(tool);
    const input = parse(name, tool.inputSchema, unparsed);
    for (const key in input) if (typeof input[key] === 'string') requireWellFormed(key, input[key]);
    const payload = payloadKey && (input[payloadKey] as string);
    if (payloadKey) input[payloadKey] = '';
    const request: Request<Data> = isPreview
      ? { operation: name, input, payload, isChange: false, isPreview }
      : { operation: name, input, payload, assemble, isChange: effect === 'destructive' };
    return call(request, readContext(context));
  } catch (thrown) {
    return Promise.resolve({ success: false, error: toToolError(thrown) });
  }
}

/** It does not compile unless both schemas equal the types that the Rust tool of this name declares. */
export function defineTool<const Name extends keyof Operations, Input extends z.ZodObject, Output extends z.ZodType>(
  definition: Definition<Name, Input, Output>,
  ..._agreement: Agreeing<
    | Disagreement<z.output<Input>, Operations[Name]['input']>
    | Disagreement<z.output<Output>, Operations[Name]['output']>
  >
): Tool<Name, Input, Output> {
  const { name, description, effect } = definition;
  let inputSchema: Input | undefined;
  let outputSchema: Output | undefined;
  const tool: Tool<Name, Input, Output> = {
    metadata: { name, description, annotations: { [effect]: true } },
    get inputSchema() {
      inputSchema ??= ORIGINAL_TOOLS.has(name) ? definition.input() : withBlanksAsAbsent(definition.input());
      return inputSchema;
    },
    get outputSchema() {
      outputSchema ??= definition.output();
      return outputSchema;
    },
    execute: (input, context) => start(tool as AnyTool, input, context, false),
  };
  definitions.set(tool, definition as unknown as AnyDefinition);
  return tool;
}
